"""What a guessed config gives, in a few lines, so that a wrong guess shows at once."""

from collections import Counter
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal

from cmreport.errors import printable
from cmreport.results import ResultsRecord
from cmreport.tasks.entities import OUTSIDE

_MOST_CLASSES = 6
_MOST_MODELS = 10
_LONGEST_NAME = 16
_SHOWN = {
    "multilabel": ("macro_f1", "macro F1"),
    "graded": ("accuracy", "pass rate"),
    "entities": ("micro_f1", "F1 of entities"),
}


def outcomes(results: ResultsRecord) -> Iterator[str]:
    """A line for each model."""
    key, title = _SHOWN.get(results.task, ("accuracy", "accuracy"))
    if results.lacks:
        key, title = ("auc", "AUC") if results.lacks == "answers" else ("selection_rate", "selection rate")
    overall = {
        row["model"]: row["value"]
        for row in results.metrics
        if row["metric"] == key and row["class"] is None and row["group"] is None
    }
    for model in results.models[:_MOST_MODELS]:
        value = overall.get(model["name"])
        text = "undefined" if value is None else f"{value:.3f}" if key == "auc" else _percent(value)
        shown = f", {title} {text}" if overall else ""
        unit = "spans that the truth or a model marks" if results.task == "entities" else "cases"
        yield f"{printable(model['name'])}: {model['cases']:,} {unit}{shown}"
    if more := len(results.models[_MOST_MODELS:]):
        yield f"and {more:,} more models"


def _percent(share: float) -> str:
    """With a half rounded up, as in the reports: 88.65% is 88.7%."""
    return f"{Decimal(f'{100 * share:.12g}').quantize(Decimal('0.1'), ROUND_HALF_UP)}%"


def small_matrix(results: ResultsRecord) -> list[list[str]]:
    """The first model's confusion matrix as text, with the rarer classes as one.

    Labels and grades have none, nor has a run without a truth or without answers.
    """
    if results.task in ("multilabel", "graded") or results.lacks:
        return []
    classes = [*results.classes, *([OUTSIDE] if results.task == "entities" else [])]
    cells = [
        cell for cell in results.cells if cell["model"] == results.models[0]["name"] and cell["group"] is None
    ]
    sizes: Counter[str | None] = Counter()
    for cell in cells:
        sizes.update({cell["truth"]: cell["count"]})
        sizes.update({cell["prediction"]: cell["count"]})
    all_fit = len(classes) <= 10 and max(map(len, classes)) <= 5  # As the ten digits do.
    most = None if all_fit else _MOST_CLASSES
    common = set(sorted(classes, key=lambda label: -sizes[label])[:most])
    names: dict[str | None, str] = {
        label: label if len(label) <= _LONGEST_NAME else label[: _LONGEST_NAME - 1] + "…"
        for label in classes
        if label in common
    }
    places = {label: place for place, label in enumerate([*names, None])}
    counts: Counter[tuple[int, int]] = Counter()
    for cell in cells:
        counts.update({(places.get(cell["truth"], -1), places.get(cell["prediction"], -1)): cell["count"]})
    titles = dict(enumerate(names.values())) | {-1: "(others)", len(names): "(no answer)"}
    down, across = (
        [place for place in titles if any(pair[axis] == place for pair in counts) or 0 <= place < len(names)]
        for axis in (0, 1)
    )
    rows = [[titles[row], *(f"{counts[row, column]:,.0f}" for column in across)] for row in down]
    return [["truth \\ predicted", *(titles[column] for column in across)], *rows]
