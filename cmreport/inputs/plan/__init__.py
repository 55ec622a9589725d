"""Which columns of which source each model needs."""

from collections.abc import Hashable, Sequence

from cmreport.config import Config
from cmreport.config.sources import Model, SourceKeys
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, Faults, listed
from cmreport.inputs.columns.naming import ID, absent_column, find_column, id_column_of
from cmreport.inputs.columns.selection import ColumnRef, Repeat, Selection
from cmreport.inputs.columns.source_set import SourceSet
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.plan.opening import ExpectedSources, expect_sources
from cmreport.inputs.plan.other_columns import plan_other_columns
from cmreport.inputs.plan.repeats import repeat_names
from cmreport.inputs.plan.roles import plan_entry, truth_of_test_set
from cmreport.spelling import folded


def make_plan(config: Config, keep_rows: bool) -> Plan:
    return _Planner(config, keep_rows).plan()


class _Planner:
    def __init__(self, config: Config, keep_rows: bool) -> None:
        needs_rows = (
            config.slices or config.examples or config.has_spans or (config.strata and config.strata.file)
        )
        self._config, self._plan = config, Plan(keep_rows=keep_rows or bool(needs_rows))
        self._expected: dict[int, ExpectedSources] = {}
        """By the `id` of the config's keys."""
        self._selections: dict[Hashable, Selection] = {}

    def plan(self) -> Plan:
        config, plan, faults = self._config, self._plan, Faults()
        models = [(model, False) for model in config.models if model.reads_cases]
        models += [(_tuning_model(config, model), True) for model, _ in models if model.tune_on]
        known: dict[Hashable, ExpectedSources] = {}
        for keys, is_tuning in [(config.test_set, False), (config.attributes, False), *models]:
            with faults.collect():
                if keys is not None:
                    self._expected[id(keys)] = expect_sources(config, keys, is_tuning, known)
        faults.raise_any()

        with faults.collect():
            if config.attributes:
                plan.attributes = self._selection(config.attributes, "attributes")
        with faults.collect():
            if config.test_set:
                plan.test_set = self._selection(config.test_set, "test_set")
                plan.test_truth = truth_of_test_set(config, config.test_set, plan.test_set)
        faults.raise_any()

        for model, is_tuning in models:
            with faults.collect():
                for repeat in self._repeats(model, is_tuning):
                    selection = self._selection(model, "tune_on" if is_tuning else "model", repeat)
                    plan.entries.append(plan_entry(config, plan, model, selection, is_tuning))
        faults.raise_any()
        for name in config.measures:
            if plan.entries and not any(name in entry.measures for entry in plan.entries):
                raise absent_column(plan.entries[0].selection.sources, name, "measures")
        plan_other_columns(config, plan)
        _collapse_if_possible(config, plan)
        return plan

    def _repeats(self, model: Model, is_tuning: bool) -> Sequence[Repeat | None]:
        if model.repeats is None:
            return [None]
        sources = self._expected[id(model)].opened
        if is_tuning and sources.find(model.repeats.column) is None:
            return [None]  # One set of tuning cases serves all repeats.
        whole = Selection(-1, sources, _where(sources, model), None, self._config.missing_values)
        column = find_column(sources, model.repeats.column, "repeats")
        names = repeat_names(whole, column)
        evaluated = [each.repeat for each in self._plan.entries if each.model.name == model.name]
        if is_tuning and evaluated and evaluated != names:
            raise FaultCode.BAD_DESIGN.error(
                f"{sources.name} has the repeats {listed(names)} to tune on, but {listed(evaluated)} are "
                "evaluated. Give each repeat its own tuning cases."
            )
        # If there are no names, no row passes `where`, which the scan will report.
        return [Repeat(column, name) for name in names] or [None]

    def _selection(self, keys: SourceKeys, role: str, repeat: Repeat | None = None) -> Selection:
        """Models that read the same rows share one selection."""
        sources = self._expected[id(keys)].opened
        where, id_column = _where(sources, keys), id_column_of(sources, keys)
        keeps_first = keys.repeated_ids == "first"
        if keeps_first and id_column is None:
            raise FaultCode.CONFLICTING_KEYS.error(
                f"{sources.name} has no ids for `repeated_ids`. Set `id`, or remove that key."
            )
        keeps_all = role == "model" and not keeps_first and "repeated_ids" in keys.model_fields_set
        identity = sources, repr(sorted(where.items())), id_column, role, repeat, keeps_first, keeps_all
        if identity not in self._selections:
            number, missing = len(self._selections), self._config.missing_values
            selection = Selection(number, sources, where, id_column, missing, repeat, keeps_first, keeps_all)
            selection.keeps_left_out = self._config.test_set is not None and role in ("model", "test_set")
            _refuse_mixed_rows(self._config, selection)
            self._selections[identity] = selection
            self._plan.selections.append(selection)
        return self._selections[identity]


def _refuse_mixed_rows(config: Config, selection: Selection) -> None:
    """Refuse a log whose rows would be miscounted, unless the config says what they are."""
    id_column = selection.id_column and selection.sources.origin(selection.id_column)
    for reader in selection.sources.readers:
        mixed = reader.mixed_rows
        if mixed is None or mixed.column in selection.conditions:
            continue
        # Rows that only repeat a case are counted rightly under a better id, or in clusters.
        if not (mixed.row_ids and (config.cluster or id_column not in mixed.row_ids)):
            raise FaultCode.AMBIGUOUS_LAYOUT.at(reader.name, mixed.problem)


def _where(sources: SourceSet, keys: SourceKeys) -> dict[str, list[str]]:
    return {find_column(sources, column, "where"): as_list(values) for column, values in keys.where.items()}


def _tuning_model(config: Config, model: Model) -> Model:
    """The model with the keys of `tune_on`. Its truth column is by default named like the test set's."""
    assert model.tune_on is not None
    tuning = model.overlaid(model.tune_on, keep_own=False)
    if config.test_set and not tuning.truth:
        return tuning.model_copy(update={"truth": config.test_set.truth})
    return tuning


def _collapse_if_possible(config: Config, plan: Plan) -> None:
    """Equal rows can be counted as they are read if nothing is joined, and nothing needs a single row."""
    # Two truth columns could differ, and the message would then have to name the row.
    truths = {entry.truth.columns for entry in plan.entries if isinstance(entry.truth.columns, ColumnRef)}
    if len(plan.selections) != 1 or len(truths) > 1 or plan.keep_rows:
        return
    (selection,) = plan.selections
    if selection.keeps_first_of_id:
        return
    plan.collapse = True
    # Ids now serve only to show whether they repeat. `cluster` already allows for that, except in folds.
    repeats_do_no_harm = config.cluster and not any(entry.folds for entry in plan.entries)
    some_file_lacks_id = any(ID not in map(folded, each.columns) for each in selection.sources.readers)
    if repeats_do_no_harm or (selection.id_column == ID and some_file_lacks_id):
        selection.id_column = None
