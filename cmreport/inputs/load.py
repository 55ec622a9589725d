"""From a config to each model's Cases. Each step has a module or a folder of its name.

1. plan: open the `sources` in their `formats`, and find the `columns` that each model needs.
2. scan: read those columns into raw tables.
3. join: put the rows of one case side by side.
4. classes: settle the classes from the spellings that were seen.
5. encode: turn cells into class codes and scores, and check them.
6. assemble: make Cases of the rows that are used, and account for the others.

Tags become `spans` after step 3. Ready-made `matrices` join in at step 4, and `dask` can do steps 2 and 3.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cmreport.cases import Classes, Dataset, StoredCases
from cmreport.config import Config
from cmreport.errors import ConfigPlace, Fault, FaultCode, Faults, InputError
from cmreport.inputs import assemble
from cmreport.inputs.assemble import accounting
from cmreport.inputs.assemble.groups import GroupNames
from cmreport.inputs.classes import resolve_classes
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.encode.free_text import find_classes_in_text
from cmreport.inputs.encode.scores import classes_only_scored
from cmreport.inputs.faults import try_each
from cmreport.inputs.join import JoinedTable, Joiner
from cmreport.inputs.join.agreement import match_truths
from cmreport.inputs.join.repeated_ids import tie_repeated_ids
from cmreport.inputs.join.tuning import check_tuning_is_no_copy
from cmreport.inputs.matrices import read_matrices
from cmreport.inputs.matrices.parsing import ParsedMatrix
from cmreport.inputs.plan import make_plan
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.scan import Progress, Receipts, scan
from cmreport.inputs.sheet import check_sheet
from cmreport.inputs.spans import as_entities, as_multiclass, as_spans
from cmreport.results.notices import Notice, each_once, notice
from cmreport.results.provenance import Input
from cmreport.spelling import Vocabulary
from cmreport.stats.base import Array

Gathered = tuple[list[JoinedTable], Receipts, list[Notice]]
Gather = Callable[[Plan, Progress | None], Gathered]
"""Reads and joins. Dask can do this step in place of `gather_locally`."""


@dataclass(kw_only=True)
class PlannedDataset(Dataset):
    """With the plan that it was read by, which `cmreport check` describes."""

    plan: Plan


def gather_locally(plan: Plan, progress: Progress | None) -> Gathered:
    tables, receipts = scan(plan, progress)
    joiner = Joiner(plan, tables, receipts)
    return joiner.joined(), receipts, joiner.notices


def load_dataset(
    config: Config,
    stored: Mapping[str, StoredCases],
    keep_rows: bool = False,
    progress: Progress | None = None,
    gather: Gather = gather_locally,
    quotes_any: bool = False,
) -> PlannedDataset:
    """Every model's Cases. `keep_rows` keeps each case's place and id, for the history or a list of cases."""
    read, quotes_any = _read(config, keep_rows, progress, gather), quotes_any or bool(config.examples)
    if config.has_spans:
        spans = as_spans(config, read.joined, stored.values())
        of_spans = read._replace(joined=[each.joined for each in spans])
        dataset, _ = _assemble(as_multiclass(config), of_spans, stored)
        as_entities(dataset, spans)
        dispositions = accounting.of_tokens(config, read.joined)
    else:
        dataset, dispositions = _assemble(config, read, stored)
    dataset.flow += accounting.flows(read.plan, read.receipts, dispositions, quotes_any)
    return dataset


def faults_of_each_model(config: Config) -> list[Fault]:
    """For `cmreport check`: what each model's files give when they are read alone.

    Read together, one model's fault in an early step would hide another's in a later step.
    """
    faults: list[Fault] = []
    for model in config.models if len(config.models) > 1 else ():
        try:
            if model.reads_cases:
                load_dataset(config.model_copy(update={"models": [model]}), {})
        except InputError as error:
            # A fault of the config may come only from reading it alone, as when it lacks the positive class.
            faults += [fault for fault in error.faults if not isinstance(fault.place, ConfigPlace)]
    return faults


class _Read(NamedTuple):
    """All that was read, before its spellings mean anything."""

    plan: Plan
    matrices: dict[str, list[ParsedMatrix]]
    joined: list[JoinedTable]
    receipts: Receipts
    notices: list[Notice]
    strata_file: list[Input]


def _read(config: Config, keep_rows: bool, progress: Progress | None, gather: Gather) -> _Read:
    """Steps 1 to 3."""
    faults, matrices = Faults(), {}
    for model in config.models:
        with faults.collect():
            if model.matrix:
                matrices[model.name] = read_matrices(config, model.matrix)
    with faults.collect():
        plan = make_plan(config, keep_rows)
        joined, receipts, notices = gather(plan, progress) if plan.selections else ([], {}, [])
    faults.raise_any()
    has_sheet = config.strata and config.strata.file
    strata_file = [check_sheet(config, plan.test_set, joined[0].table)] if has_sheet and plan.test_set else []
    return _Read(plan, matrices, joined, receipts, notices, strata_file)


def _assemble(
    config: Config, read: _Read, stored: Mapping[str, StoredCases]
) -> tuple[PlannedDataset, dict[EncodedRows, Array]]:
    """Steps 4 to 6. It also returns each row's disposition."""
    plan, matrices, joined, receipts, notices, strata_file = read
    inputs = accounting.inputs(receipts) + strata_file
    encodings = [
        EncodedRows(config, table, entry, frame)
        for frame, (table, entries) in enumerate(joined)
        for entry in entries
    ]
    classes, group_names = _encode(config, encodings, matrices, stored), GroupNames(config, joined)
    check_tuning_is_no_copy(plan, receipts)
    notices = [*classes.notices, *group_names.notices, *notices]
    notices += match_truths(encodings) + tie_repeated_ids(config, encodings)
    dataset = PlannedDataset(
        classes, plan=plan, inputs=inputs, notices=notices, has_single_cases=plan.keep_rows
    )
    faults, dispositions = Faults(), {each: accounting.dispositions(each, encodings) for each in encodings}
    for model in config.models:
        with faults.collect():
            if own := {each: dispositions[each] for each in encodings if each.entry.model.name == model.name}:
                assemble.add_model(dataset, own, group_names)
            elif not model.from_history:
                assemble.add_ready_made(config, dataset, model, matrices.get(model.name, []))
    faults.raise_any()
    dataset.notices += [*assemble.notices_of_inputs(config, dataset), *_of_failed_requests(plan)]
    dataset.notices = each_once(dataset.notices)  # Each repeat of a model gives the same ones.
    return dataset, dispositions


def _of_failed_requests(plan: Plan) -> Iterator[Notice]:
    for selection in plan.selections:
        for reader in selection.sources.readers:
            column = reader.failure_column
            if column and selection.sources.find(column) not in selection.conditions:
                yield notice("failed_requests", files=[reader.name], other=column)


def _encode(
    config: Config,
    encodings: Sequence[EncodedRows],
    matrices: Mapping[str, list[ParsedMatrix]],
    stored: Mapping[str, StoredCases],
) -> Classes:
    """Settle the classes, and encode every entry. A fault comes with all the others that can be found."""
    find_classes_in_text(config, encodings)
    try:
        classes = _find_classes(config, encodings, matrices, stored)
        try_each(lambda encoded: encoded.encode(classes), encodings)
    except InputError as error:
        faults = Faults([error])
        with faults.collect():
            try_each(EncodedRows.check_cells, encodings)
        faults.raise_any()
    return classes


def _find_classes(
    config: Config,
    encodings: Sequence[EncodedRows],
    matrices: Mapping[str, list[ParsedMatrix]],
    stored: Mapping[str, StoredCases],
) -> Classes:
    """Unless the config lists them: the labels of cases, score columns and stored runs."""
    found = [encoded.spellings() for encoded in encodings]
    parsed = [matrix for each in matrices.values() for matrix in each]
    truths = [column for truth, _ in found for column in truth]
    truths += [matrix.truth for matrix in parsed if matrix.truth]
    answers = [column for _, answer in found for column in answer]
    answers += [matrix.prediction for matrix in parsed if matrix.prediction]
    if not (config.classes or truths) and parsed:
        raise FaultCode.BAD_CLASSES.at(
            parsed[0].name,
            "a matrix of bare numbers does not name its classes. List `classes`, in its order.",
        )
    if config.classes or config.has_labels:
        return resolve_classes(config, truths, answers, ())
    known = Vocabulary()
    known.include(label for column in truths + answers for label in column.labels)
    scored = {
        label
        for encoded in encodings
        for label in classes_only_scored(encoded.table, encoded.entry, encoded.is_answered, known)
    }
    known.include(scored)
    stored_only = {label for each in stored.values() for label in each.classes if known.find(label) is None}
    classes = resolve_classes(config, truths, answers, scored | stored_only)
    is_multiclass = classes.task.shape == "multiclass"
    return replace(classes, stored_only=frozenset(stored_only)) if is_multiclass else classes
