"""Each job names the commands that it needs, and turns their timings into rows of the table."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from timing.commands import Command, Timing
from timing.dask_estimates import estimate, merged_bytes
from timing.data import Data
from timing.features import FEATURES, ClassScores, Study
from timing.peers import CLASS_SCRIPT, EVIDENTLY, FAIRLEARN, PYCM, SCRIPT, SEQEVAL
from timing.rows import Job, Row, against_release, cost, faster, html_size, slower, under
from timing.shapes import Dated, LongAnswers, Seeds, Tagged, Wide

MILLION = 10**6
SAMPLE = Command(None)
SAMPLE_CASES = 569
DASK = ("--dask", "local")


class Jobs:
    """Every public method is a job. `scale` shrinks the numbers of cases, for a quick trial."""

    def __init__(self, scale: float, cache: Path) -> None:
        self._scale, self._cache = scale, cache

    def _cases(self, full_size: int) -> int:
        return max(round(full_size * self._scale), 100)

    def sample(self) -> Job:
        def rows(ours: Timing, script: Timing) -> Iterator[Row]:
            yield slower("The three-model sample, with PDF", ours, script, SCRIPT.name, 1)
            yield html_size(ours)

        return Job([SAMPLE, Command(Data(SAMPLE_CASES), peer=SCRIPT)], rows)

    def small(self) -> Job:
        data = Data(5000)

        def rows(ours: Timing, no_pdf: Timing, script: Timing) -> Iterator[Row]:
            yield faster(f"{data.rows:,} cases, HTML, PDF and JSON", ours, script, SCRIPT, 1.7)
            yield faster("The same, without the PDF", no_pdf, script, SCRIPT, 1.3)

        return Job([Command(data), Command(data, "html,json"), Command(data, peer=SCRIPT)], rows)

    def large(self) -> Job:
        data = Data(self._cases(10 * MILLION))

        def rows(ours: Timing, script: Timing) -> Iterator[Row]:
            yield faster(f"{data.rows:,} cases, HTML, PDF and JSON", ours, script, SCRIPT, 7)
            yield under("The same: memory, against the script's", ours.megabytes, script.megabytes, "MB")
            yield html_size(ours)

        return Job([Command(data), Command(data, peer=SCRIPT)], rows)

    def class_scores(self) -> Job:
        wide = ClassScores(self._cases(50_000), 1000)
        long, multilabel = ClassScores(self._cases(500_000), 100), replace(wide, multilabel=True)

        def rows(ours: Timing, theirs: Timing, longer: Timing, labelled: Timing) -> Iterator[Row]:
            yield faster(f"{wide.rows:,} cases × 1,000 class scores, JSON", ours, theirs, CLASS_SCRIPT, 3)
            yield under("The same: memory", ours.megabytes, 1000, "MB")
            for job, timing in (
                (f"{long.rows:,} × 100 scores", longer),
                (f"Multilabel, {wide.rows:,} × 1,000", labelled),
            ):
                yield under(f"{job}, JSON", timing.megabytes, 1500, "MB")._replace(measured=cost(timing))

        ours = [Command(data, "json") for data in (wide, long, multilabel)]
        return Job([ours[0], Command(wide, peer=CLASS_SCRIPT), *ours[1:]], rows)

    def many(self) -> Job:
        return against_release(
            {
                "Two models, 1,000 groups, JSON": Command(
                    Data(self._cases(100_000), models=2, groups=1000), "json"
                ),
                "100 models, `compare: all`, JSON": Command(
                    Data(2000, "unscored", models=100), "json", ("--set", "compare=all")
                ),
            },
            1,
        )

    def release(self) -> Job:
        many = self._cases(10 * MILLION)
        return against_release(
            {
                f"{many:,} scores to six decimals, with PDF": Command(Data(many, "rounded")),
                f"{10 * many:,} labels, JSON": Command(Data(10 * many, "unscored"), "json"),
                f"{many:,} rounded scores, three models, shuffled text ids, with PDF": Command(
                    Data(many, "rounded", models=3)
                ),
                "1,000 classes, three models, with PDF": Command(
                    Data(50_000, "unscored", classes=1000, models=3)
                ),
                "50 groups, JSON": Command(Data(self._cases(MILLION), "rounded", groups=50), "json"),
            },
            1,
        )

    def features(self) -> Job:
        usual, tenfold = self._cases(10_000), self._cases(100_000)

        def rows(*timings: Timing) -> Iterator[Row]:
            base = timings[1]
            for feature, before, after in zip(FEATURES, timings[::2], timings[1::2], strict=True):
                yield Row(
                    f"Feature: {feature}, from {usual:,} to {tenfold:,} cases, HTML and JSON",
                    f"{cost(before)}; then {cost(after)}",
                    f"{after.seconds / before.seconds:.2f}× the time; "
                    f"{after.seconds / base.seconds:.2f}× that with no feature",
                    "at most 10×",
                    after.seconds <= 10 * before.seconds,
                )

        return Job(
            [Command(Study(size, each), "html,json") for each in FEATURES for size in (usual, tenfold)], rows
        )

    def seeds(self) -> Job:
        ours = Command(Seeds(self._cases(10_000)), "html,json")

        def rows(timing: Timing, released: Timing) -> Iterator[Row]:
            job = f"5 models × 50 seeds × {self._cases(10_000):,} cases × 10 class scores, HTML and JSON"
            yield slower(job, timing, released, "the last release", 0.333)
            yield under("The same: memory", timing.megabytes, 1000, "MB")

        return Job([ours, replace(ours, is_released=True)], rows)

    def long_answers(self) -> Job:
        size = self._cases(10_000)

        def rows(found: Timing, matched: Timing) -> Iterator[Row]:
            yield slower(f"`find: last` on {size:,} answers of 20 kB, JSON", found, matched, "a `pattern`", 2)

        return Job([Command(LongAnswers(size, how), "json") for how in ("find", "pattern")], rows)

    def wide(self) -> Job:
        data = Wide(1000)

        def rows(init: Timing, check: Timing) -> Iterator[Row]:
            yield slower(f"`init` on 2,000 columns of {data.rows:,} cases", init, check, "`check`", 3)

        return Job([Command(data, verb="init"), Command(data, verb="check")], rows)

    def periods(self) -> Job:
        size = self._cases(10 * MILLION)

        def rows(weekly: Timing, labels: Timing, undated: Timing) -> Iterator[Row]:
            job = f"{size:,} answers without a truth, by week, HTML and JSON"
            yield slower(job, weekly, labels, "the same file's labels alone", 2)
            yield slower("The same", weekly, undated, "labels in a file without times", 2)

        inputs = Dated(size, "weekly"), Dated(size), Data(size, "unscored")
        return Job([Command(data, "html,json") for data in inputs], rows)

    def entities(self) -> Job:
        data = Tagged(self._cases(50_000))

        def rows(ours: Timing, theirs: Timing) -> Iterator[Row]:
            yield faster(f"Entities in {data.rows:,} sentences of 15 tokens, JSON", ours, theirs, SEQEVAL, 1)

        return Job([Command(data, "json"), Command(data, peer=SEQEVAL)], rows)

    def evidently(self) -> Job:
        data = Data(self._cases(10 * MILLION))

        def rows(ours: Timing, theirs: Timing) -> Iterator[Row]:
            yield faster(f"{data.rows:,} cases, HTML, PDF and JSON", ours, theirs, EVIDENTLY, 20)

        return Job([Command(data), Command(data, peer=EVIDENTLY)], rows)

    def labels(self) -> Job:
        data = Data(self._cases(10 * MILLION), "unscored")

        def rows(ours: Timing, theirs: Timing) -> Iterator[Row]:
            yield faster(f"{data.rows:,} cases, labels only, JSON", ours, theirs, PYCM, None)

        return Job([Command(data, "json"), Command(data, peer=PYCM)], rows)

    def stream(self) -> Job:
        data, tenth = (Data(self._cases(size * MILLION), "unscored") for size in (100, 10))

        def rows(ours: Timing, smaller: Timing) -> Iterator[Row]:
            yield slower(f"{data.rows:,} cases, labels only, JSON", ours, smaller, "a tenth of the rows", 10)
            yield under("The same: memory", ours.megabytes, 600, "MB")

        return Job([Command(data, "json"), Command(tenth, "json")], rows)

    def ids(self) -> Job:
        data = Data(self._cases(10 * MILLION), models=3)

        def rows(ours: Timing, script: Timing) -> Iterator[Row]:
            job = f"{data.rows:,} cases, three models, shuffled text ids, with PDF"
            yield faster(f"{job}; the script has one model", ours, script, SCRIPT, 2)
            yield under("The same: memory, against the script's", ours.megabytes, script.megabytes, "MB")
            yield html_size(ours)

        return Job([Command(data), Command(Data(data.rows), peer=SCRIPT)], rows)

    def classes(self) -> Job:
        data = Data(50_000, "unscored", classes=1000, models=3)

        def rows(ours: Timing, sample: Timing) -> Iterator[Row]:
            from pypdf import PdfReader

            yield slower("1,000 classes, 50,000 cases, three models, with PDF", ours, sample, "the sample", 4)
            yield under("The same: PDF", len(PdfReader(ours.out / "report.pdf").pages), 25, "pages")

        return Job([Command(data), SAMPLE], rows)

    def groups(self) -> Job:
        data = Data(self._cases(MILLION), groups=50)

        def rows(ours: Timing, ungrouped: Timing, theirs: Timing) -> Iterator[Row]:
            yield slower(f"{data.rows:,} cases, 50 groups, JSON", ours, ungrouped, "without groups", 3)
            yield faster("The same", ours, theirs, FAIRLEARN, 5)

        ungrouped = Command(data, "json", ("--set", "groups=[]"))
        return Job([Command(data, "json"), ungrouped, Command(data, peer=FAIRLEARN)], rows)

    def growth(self) -> Job:
        many, fewer = self._cases(MILLION), self._cases(100_000)
        classes = Data(50_000, "unscored", classes=1000, models=3)
        pairs = {
            "rows": (Data(many), Data(self._cases(10 * MILLION))),
            "classes": (replace(classes, classes=100), classes),
            "models": (Data(fewer, models=2), Data(fewer, models=20)),
            "groups": (Data(many, groups=50), Data(many, groups=500)),
        }

        def rows(*timings: Timing) -> Iterator[Row]:
            for (what, pair), before, after in zip(pairs.items(), timings[::2], timings[1::2], strict=True):
                sizes = " to ".join(f"{getattr(data, what):,}" for data in pair)
                cases = "" if what == "rows" else f" ({pair[0].rows:,} cases)"
                time, memory = after.seconds / before.seconds, after.megabytes / before.megabytes
                yield Row(
                    f"From {sizes} {what}{cases}, with PDF",
                    f"{cost(before)}; then {cost(after)}",
                    f"{time:.2f}× the time, {memory:.2f}× the memory",
                )

        return Job([Command(data) for pair in pairs.values() for data in pair], rows)

    def memory(self) -> Job:
        few, many = self._cases(MILLION), self._cases(10 * MILLION)
        kinds = {
            "labels only": Data(many, "unscored"),
            "scores to six decimals": Data(many, "rounded"),
            "unrounded scores": Data(many),
            "three models with scores and text ids": Data(many, models=3),
        }

        def rows(*timings: Timing) -> Iterator[Row]:
            for kind, before, after in zip(kinds, timings[::2], timings[1::2], strict=True):
                yield Row(
                    f"From {few:,} to {many:,} cases, {kind}, JSON",
                    f"{cost(before)}; then {cost(after)}",
                    f"{(after.peak_bytes - before.peak_bytes) / (many - few):,.1f} bytes per added case",
                )

        sized = [replace(data, rows=size) for data in kinds.values() for size in (few, many)]
        return Job([Command(data, "json") for data in sized], rows)

    def dask(self) -> Job:
        full = self._cases(MILLION)
        kinds = {
            "100 labels": Data(100, "unscored"),
            f"{full:,} labels": Data(full, "unscored"),
            f"{full:,} scores to six decimals": Data(full, "rounded"),
        }
        pairs = [
            [replace(one, rows=one.rows * files, files=files, format="parquet") for files in (10, most)]
            for one, most in zip(kinds.values(), (1000, 100, 100), strict=True)
        ]

        def rows(*timings: Timing) -> Iterator[Row]:
            per_file = {}
            for kind, (few, many), before, after in zip(
                kinds, pairs, timings[::2], timings[1::2], strict=True
            ):
                per_file[kind] = (after.seconds - before.seconds) / (many.files - few.files)
                one, total = merged_bytes(many, self._cache)
                yield Row(
                    f"`--dask local`, from {few.files} to {many.files} Parquet files of {kind}, JSON",
                    f"{cost(before)}; then {cost(after)}",
                    f"{1000 * per_file[kind]:,.1f} ms per added file; "
                    f"counts take {one:,} bytes for one file and {total:,} merged",
                )
            nearly_empty, *filled = kinds
            for kind in filled:
                yield estimate(kind, full, per_file[kind], per_file[nearly_empty])

        return Job([Command(data, "json", DASK) for pair in pairs for data in pair], rows)

    def dask_join(self) -> Job:
        data = Data(self._cases(10 * MILLION), "unscored", models=3, files=10, format="parquet")

        def rows(cluster: Timing, alone: Timing) -> Iterator[Row]:
            is_same = cluster.results()["cells"] == alone.results()["cells"]
            yield Row(
                f"`--dask local`, {data.rows:,} cases, three models, shuffled text ids, labels only, JSON",
                f"{cost(cluster)}; one process {cost(alone)}",
                f"{cluster.seconds / alone.seconds:.2f}× the time",
                "the same matrices",
                is_same,
            )

        return Job([Command(data, "json", DASK), Command(data, "json")], rows)


JOB_NAMES = [name for name in vars(Jobs) if not name.startswith("_")]
SETS = {
    "headline": ["ids", "large", "small", "seeds", "long_answers", "wide"],
    "all_features": ["features", "periods", "entities"],
}
"""Names that stand for several jobs."""
