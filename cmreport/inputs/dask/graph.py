"""The work that Dask is given: read each file, shuffle by id if there is a join, count, and add up.

Every step is a task that Dask can repeat, so a lost worker loses nothing.
"""

import math
import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import KilledWorker, wait

from cmreport.errors import CmreportError, FaultCode, Faults, RunError, quoted
from cmreport.inputs.dask import tasks
from cmreport.inputs.ids import may_repeat
from cmreport.inputs.join import JoinedTable
from cmreport.inputs.join.repeated_ids import ids_notice
from cmreport.inputs.load import Gathered
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.raw_table import stack
from cmreport.inputs.scan import Progress, Receipts, by_source_set, rows_read
from cmreport.inputs.sources import LocalFile
from cmreport.results.notices import Notice
from cmreport.version import __version__

ROWS_PER_JOIN = 2**20
HASHES_PER_TASK = 2**25
SHARES_PER_MERGE = 8
SECONDS_WITHOUT_WORKERS = 60
_OR_WITHOUT = "or run without --dask."

Future = Any


def gather_on(client: Any, plan: Plan, progress: Progress | None) -> Gathered:
    Faults(map(FaultCode.NOT_ON_DASK.error, _refused_keys(plan))).raise_any()
    Faults(map(FaultCode.NOT_ON_DASK.error, _refused_sources(plan))).raise_any()
    for selection in plan.selections:
        selection.knows_all_ids = False
    try:
        with client.as_current():
            job = _Job(client, plan)
            counted, read = job.run(progress)
            if job.ids_may_repeat:  # Only a shuffle of the ids themselves can settle it.
                plan.collapse = False
                job = _Job(client, plan)
                counted, read = job.run(progress)
    except CmreportError:
        raise
    except KilledWorker as error:
        raise RunError(
            "Dask workers kept dying on one task, probably for lack of memory. "
            "Use smaller files or larger workers."
        ) from error
    except CancelledError as error:
        raise RunError(
            "the Dask scheduler was lost, or it cancelled the work. Check it and run again."
        ) from error
    except Exception as error:  # Whatever a worker, the scheduler or the network can raise.
        raise RunError(
            f"the Dask cluster failed: {type(error).__name__}: {quoted(error, 300)}. Check that its "
            "scheduler and workers are running, with the same versions of cmreport and Dask as here."
        ) from error
    joined = [JoinedTable(table, [plan.entries[each] for each in own]) for own, table in counted.items()]
    return joined, read, job.notices


def _refused_keys(plan: Plan) -> Iterator[str]:
    """Why the config needs each case's row, which only one process has."""
    if any(entry.sentence or entry.truth.selection.wants_lines for entry in plan.entries):
        yield "--dask keeps no order of rows, which `task: entities` needs. Run without it."
        return
    if plan.keep_rows:
        yield (
            "--dask keeps counts and no single case, which `slices`, `examples`, `strata.file` "
            f"and the format `cases` need. Remove them, {_OR_WITHOUT}"
        )
    for key in ("repeats", "folds"):
        if any(getattr(entry.model, key) for entry in plan.entries):
            yield f"--dask cannot read `{key}`, which needs each case's row. Remove it, {_OR_WITHOUT}"
    if any(selection.keeps_first_of_id for selection in plan.selections):
        yield f"--dask keeps no order of rows, which `repeated_ids: first` needs. Remove it, {_OR_WITHOUT}"
    if len(plan.selections) > 1 and any(selection.keeps_all_of_id for selection in plan.selections):
        yield f"--dask cannot join under `repeated_ids: cluster`. Remove it, {_OR_WITHOUT}"


def _refused_sources(plan: Plan) -> Iterator[str]:
    """Why workers cannot read a source, or join it to the others."""
    for selections in by_source_set(plan.selections):
        name = selections[0].name
        if any(type(reader.source) is not LocalFile for reader in selections[0].sources.readers):
            yield f"--dask reads local files, and not {name}. Save it as Parquet, {_OR_WITHOUT}"
        elif len(plan.selections) > 1 and any(selection.id_column is None for selection in selections):
            yield (
                f"{name} has no ids, and --dask cannot match cases by position or keep `tune_on` cases "
                f"apart without them. Name an `id` column, {_OR_WITHOUT}"
            )
        elif not plan.collapse and selections[0].id_column is None:
            yield f"--dask cannot check two `truth` columns of {name} without ids. Use one, {_OR_WITHOUT}"
        elif len({selection.id_column for selection in selections}) > 1:
            yield f"--dask cannot read {name} with two different `id` columns. Use one, {_OR_WITHOUT}"


class _Job:
    def __init__(self, client: Any, plan: Plan) -> None:
        self._client, self._plan, self._source_sets = client, plan, by_source_set(plan.selections)
        self.notices: list[Notice] = []
        self.ids_may_repeat = False
        self._repeated: list[Future] = []
        # The plan lists every file, so it is sent once and not with each task.
        (self._shared_plan,) = self._each(tasks.load_plan, [(pickle.dumps(plan), __version__)])

    def run(self, progress: Progress | None) -> tuple[tasks.Counted, Receipts]:
        plan, files = self._shared_plan, []
        for source_set, (first, *_) in enumerate(self._source_sets):
            calls = [(plan, __version__, source_set, file) for file in range(len(first.sources.readers))]
            # Reading comes last, so that what has been read is merged before more piles up.
            files.append(self._each(tasks.read_file, calls, priority=-1))
        receipts = [self._each(tasks.summary, [(file,) for file in source_set]) for source_set in files]
        # Dask frees a file's rows once no future refers to them, hence each `del`.
        if self._plan.collapse:
            total = self._total(self._each(tasks.counted_alone, [(plan, file) for file in files[0]]))
            has_ids = self._plan.selections[0].id_column is not None
            hashes = self._each(tasks.id_hashes, [(file,) for file in files[0]]) if has_ids else []
            del files
            read = self._receipts(receipts, progress)
            self.ids_may_repeat = has_ids and self._any_repeats(hashes, self._most_rows(read))
        else:
            read = self._receipts(receipts, progress)
            total = self._total(self._joined(files, self._most_rows(read)))
            del files
        counted = self._result(total)
        self._judge_repeated_ids([self._result(each) for each in self._repeated])
        return counted, read

    def _most_rows(self, read: Receipts) -> int:
        return max(rows_read(read, each) for each in self._plan.selections)

    def _any_repeats(self, hashes: Sequence[Future], rows: int) -> bool:
        shares = math.ceil(rows / HASHES_PER_TASK)
        pieces = [
            self._each(tasks.share_of_hashes, [(each, share, shares) for each in hashes])
            for share in range(shares)
        ]
        return any(map(self._result, self._each(may_repeat, [(each,) for each in pieces])))

    def _judge_repeated_ids(self, shares: Sequence[tuple[int, bool]]) -> None:
        if not (count := sum(ids for ids, _ in shares)):
            return
        (selection,) = self._plan.selections
        if not any(has_two_truths for _, has_two_truths in shares):
            raise FaultCode.NOT_ON_DASK.error(
                f"{selection.name} has ids that repeat, and --dask cannot make their rows clusters. Set "
                f"`cluster` to the column of ids, or `id: false` if the rows are independent, {_OR_WITHOUT}"
            )
        self.notices.append(ids_notice(selection, "row_numbers", count))

    def _each(self, task: Any, calls: Sequence[tuple[Any, ...]], priority: int = 0) -> list[Future]:
        """Submit the task once for each tuple of arguments."""
        # Not pure: on a lasting cluster, an earlier run may have read other contents from the same path.
        return self._client.map(task, *zip(*calls, strict=True), pure=False, priority=priority)

    def _receipts(self, receipts: Sequence[Sequence[Future]], progress: Progress | None) -> Receipts:
        """Waits for the files in order, so that the first fault is the one that one process would find."""
        read, faults, done = {}, Faults(), 0
        total = sum(reader.source.size for each in self._source_sets for reader in each[0].sources.readers)
        for selections, futures in zip(self._source_sets, receipts, strict=True):
            with faults.collect():
                sources, arrived = selections[0].sources, []
                for future, reader in zip(futures, sources.readers, strict=True):
                    arrived.append(self._result(future))
                    done += reader.source.size
                    if progress:
                        progress(done, total)
                read[sources] = [receipt for receipt, _ in arrived]
                for reader in sources.readers:
                    reader.source.check_unchanged()
                if not rows_read(read, selections[0]):
                    raise FaultCode.NO_ROWS.error(
                        f"{sources.name} has no rows. Check the job that writes it."
                    )
                for place, selection in enumerate(selections):
                    selection.check_where(stack([values[place] for _, values in arrived]))
        faults.raise_any()
        return read

    def _joined(self, files: Sequence[Sequence[Future]], rows: int) -> list[Future]:
        """Dask's shuffle sends equal ids to the partitions with equal numbers, in every selection."""
        import dask.dataframe

        count = max(math.ceil(rows / ROWS_PER_JOIN), sum(self._client.nthreads().values()), 2)
        # The futures are kept until the graph is submitted: a Dask dataframe does not keep them alive.
        pieces = {
            selection: self._each(tasks.to_dataframe, [(file, place) for file in own])
            for selections, own in zip(self._source_sets, files, strict=True)
            for place, selection in enumerate(selections)
        }
        shuffled = [
            dask.dataframe.from_delayed(
                pieces[selection], meta=tasks.empty_dataframe(selection), verify_meta=False
            )
            .shuffle(tasks.ID_COLUMN, ignore_index=True, npartitions=count, shuffle_method="p2p")
            .to_delayed()
            for selection in self._plan.selections
        ]
        join = dask.delayed(tasks.joined)
        shares = [join(self._shared_plan, *each) for each in zip(*shuffled, strict=True)]
        checks = [dask.delayed(tasks.repeated_ids)(self._shared_plan, each) for each in shuffled[0]]
        futures = self._client.compute(shares + checks * (len(shuffled) == 1))
        self._repeated = futures[len(shares) :]
        return futures[: len(shares)]

    def _total(self, shares: list[Future]) -> Future:
        """Add up the shares, a few at a time."""
        while len(shares) > 1:
            starts = range(0, len(shares), SHARES_PER_MERGE)
            shares = self._each(tasks.merged, [(shares[at : at + SHARES_PER_MERGE],) for at in starts])
        return shares[0]

    def _result(self, future: Future) -> Any:
        """Wait for a future, but give up on a cluster without workers, where Dask would wait for ever."""
        had_workers = time.monotonic()
        while not future.done():
            try:
                wait(future, timeout=1)
            except TimeoutError:
                if self._client.nthreads():
                    had_workers = time.monotonic()
                elif time.monotonic() - had_workers > SECONDS_WITHOUT_WORKERS:
                    raise RunError(
                        f"the Dask cluster has had no workers for {SECONDS_WITHOUT_WORKERS} s. Start some."
                    ) from None
        return future.result()
