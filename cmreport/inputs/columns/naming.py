"""From the names and patterns of a config to the columns of a source."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cmreport.config import Config
from cmreport.config.sources import CLASS_SLOT, IN_ORDER, ColumnRule, Model, SourceKeys, TestSet, is_false
from cmreport.config.values import as_list
from cmreport.errors import MOST_LISTED, FaultCode, InputError, listed, nearest, printable, quoted
from cmreport.inputs.columns.derived import DerivedColumn
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.columns.source_set import SourceSet
from cmreport.spelling import folded

DEFAULT_NAMES = TRUTH, PREDICTION, SCORE, ID = "y_true", "y_pred", "y_score", "id"
INDEX_NAMES = ("", "unnamed: 0", "__index_level_0__")
"""What an index column without a name of its own is called."""


class PerClassColumns(NamedTuple):
    """A column for each class. Which of them are classes is settled once the labels are known."""

    selection: Selection
    columns: dict[str, ColumnRef]
    """By the class that the column's name or mapping gives."""
    spec: str | None
    """The pattern or `in_order`; None for a mapping."""

    @property
    def is_in_order(self) -> bool:
        return self.spec == IN_ORDER

    @property
    def each(self) -> list[ColumnRef]:
        return list(self.columns.values())


class LabelColumns(NamedTuple):
    """Where a truth or a prediction is, and how its file spells it."""

    columns: ColumnRef | PerClassColumns
    label_map: dict[str, str]
    is_list: bool = False
    """Whether a cell may hold several labels."""
    separator: str | None = None

    @property
    def selection(self) -> Selection:
        return self.columns.selection

    @property
    def each(self) -> list[ColumnRef]:
        return self.columns.each if isinstance(self.columns, PerClassColumns) else [self.columns]

    @property
    def derived(self) -> DerivedColumn | None:
        """What takes the labels out of the cells of one column, if a rule or a dotted name does."""
        return (
            self.selection.sources.derived.get(self.columns.name)
            if isinstance(self.columns, ColumnRef)
            else None
        )


def is_per_class(spec: str | None) -> bool:
    return spec is not None and (CLASS_SLOT in spec or spec == IN_ORDER)


def label_columns(
    config: Config,
    selection: Selection,
    keys: Model | TestSet,
    written: str | ColumnRule,
    key: str,
    reserved: Sequence[str],
) -> LabelColumns:
    """Find what the config's `key`, truth or prediction, names, and add it to the selection."""
    rule, sources, separator = _as_rule(written), selection.sources, keys.label_separator
    spec, label_map = rule.column, keys.label_map | rule.map
    if is_per_class(spec):
        if not config.has_labels:
            problem = f"`{key}: {printable(spec)}` names a column for each label. Add `task: multilabel`."
            raise FaultCode.WRONG_TASK.at(selection.name, problem)
        per_class = per_class_columns(config, selection, spec, key, reserved)
        selection.texts += [column.name for column in per_class.each]
        return LabelColumns(per_class, label_map)
    found = find_column(sources, spec, key, keeps_unread=True)
    column = ColumnRef(selection, sources.labels_by_rule(found, rule, label_map))
    selection.texts.append(column.name)
    selection.mapped_spellings += len(label_map)
    # In these two, the limits on labels apply only to what is later found in the cells.
    if config.has_spans:
        return LabelColumns(column, label_map, separator=separator)
    if rule.find:
        return LabelColumns(column, label_map, config.has_labels)
    if not config.has_labels:
        selection.labels.add(column.name)
        return LabelColumns(column, label_map)
    holds_lists = sources.readers[0].has_lists or (column.name in sources.derived and not rule.pattern)
    if separator is None and not holds_lists:
        raise FaultCode.AMBIGUOUS_LAYOUT.at(
            selection.name,
            f"it is not said how the column {quoted(spec)} lists several labels. Set `label_separator`, "
            f'or for 0/1 columns give `{key}` a pattern such as "{{class}}".',
        )
    selection.lists[column.name] = separator
    return LabelColumns(column, label_map, True, separator)


def per_class_columns(
    config: Config, selection: Selection, spec: str | dict[str, str], key: str, reserved: Sequence[str]
) -> PerClassColumns:
    """The columns that a mapping, a pattern, `in_order` or one column of lists gives.

    A pattern passes over the `reserved` columns, which have another use.
    """
    sources = selection.sources
    for name in spec.values() if isinstance(spec, dict) else [spec]:
        outer, _, place = name.rpartition(".")
        is_place = place.isdecimal() or place == CLASS_SLOT
        if is_place and folded(outer) in sources.columns and sources.ranked_labels(folded(outer)):
            raise FaultCode.AMBIGUOUS_LAYOUT.at(
                selection.name,
                f"the lists in {quoted(outer)} are in order of rank, so a place in them is no class. "
                f"Set `{key}` to {quoted(outer)} alone.",
            )
    if isinstance(spec, dict):
        columns = {
            label: ColumnRef(selection, find_column(sources, name, key)) for label, name in spec.items()
        }
        return PerClassColumns(selection, columns, None)
    if not is_per_class(spec):
        if sources.outer_column(spec) is not None:
            return _scores_in_cells(selection, spec)
        if not any(name.startswith(f"{folded(spec)}.") for name in sources.columns):
            raise absent_column(sources, spec, key)
        spec += f".{CLASS_SLOT}"  # The reader has taken each record apart.
    columns = _matching_columns(selection, spec, reserved) or _matching_parts_of_cells(selection, spec)
    if config.classes and spec != IN_ORDER:
        known = {*map(folded, config.classes), *_mapped_spellings(config)}
        columns = {label: each for label, each in columns.items() if folded(label) in known}
    if not columns:
        raise FaultCode.MISSING_COLUMN.error(
            f"{selection.name} has no column like {quoted(spec)}. "
            f"Its columns are {listed(sources.columns.values(), 40)}. Correct `{key}`."
        )
    return PerClassColumns(selection, columns, spec)


def _matching_columns(selection: Selection, pattern: str, reserved: Sequence[str]) -> dict[str, ColumnRef]:
    """By class: the columns without another use that the pattern matches. `in_order` matches any."""
    sources, others = selection.sources, [*reserved, ID]
    taken = {
        *INDEX_NAMES,
        selection.id_column and sources.origin(selection.id_column),
        *map(sources.origin, selection.where),
        *sources.path_columns,
        *(folded(sources.outer_column(name) or name) for name in others),
    }
    # A more specific pattern of the same model, such as pred_{class} beside {class}, has first claim.
    rivals = [class_matcher(name) for name in others if CLASS_SLOT in name and len(name) > len(pattern)]
    matches = class_matcher(CLASS_SLOT if pattern == IN_ORDER else pattern)
    return {
        match[1]: ColumnRef(selection, name)
        for name, heading in sources.columns.items()
        if name not in taken and not any(rival(heading) for rival in rivals) and (match := matches(heading))
    }


def _matching_parts_of_cells(selection: Selection, pattern: str) -> dict[str, ColumnRef]:
    """For a pattern that reaches into a column's cells, such as `filtered_resps.{class}.0`."""
    outer, slot, inner = pattern.partition(f".{CLASS_SLOT}")
    if not slot or inner[:1] not in ("", ".") or (cells := selection.sources.find(outer)) is None:
        return {}
    found, _ = selection.sources.class_scores(cells, inner.split(".")[1:])
    return {label: ColumnRef(selection, name) for label, name in found.items()}


def _mapped_spellings(config: Config) -> set[str]:
    """The spellings that any `label_map` or `map` turns into a class. A column may be named after one."""
    sources = [*config.models, *as_list(config.test_set)]
    rules = [getattr(source, key, None) for source in sources for key in ("truth", "prediction")]
    maps = [source.label_map for source in sources]
    maps += [rule.map for rule in rules if isinstance(rule, ColumnRule)]
    return {folded(spelling) for each in maps for spelling in each}


def _scores_in_cells(selection: Selection, name: str) -> PerClassColumns:
    sources = selection.sources
    cells = find_column(sources, name, "scores")
    found, is_list = sources.class_scores(cells, ())
    if not found:
        raise FaultCode.MISSING_COLUMN.at(
            selection.name,
            f"`scores` does not name a column for each class, or one of lists or mappings. "
            f"{sources.example_cells(cells)} A column with one number for each case is `score`.",
        )
    columns = {label: ColumnRef(selection, column) for label, column in found.items()}
    return PerClassColumns(selection, columns, IN_ORDER if is_list else None)


def _as_rule(written: str | ColumnRule) -> ColumnRule:
    return ColumnRule.model_construct(column=written) if isinstance(written, str) else written


def shared_column(holders: Sequence[Selection], name: str) -> ColumnRef:
    """The column in the first selection that has it. A file's own column comes before a folder's name."""
    for holder in sorted(holders, key=lambda each: folded(name) in each.sources.path_columns):
        if (column := holder.sources.find(name)) is not None:
            return ColumnRef(holder, column)
    held = "; ".join(
        f"{each.sources.name} has {listed_columns(name, each.sources.columns.values())}" for each in holders
    )
    raise FaultCode.MISSING_ATTRIBUTE.error(
        f"the column {quoted(name)} is not found: {held}.",
        fix="Correct the name, or give `attributes` a file that has it.",
    )


def id_column_of(sources: SourceSet, source: SourceKeys) -> str | None:
    if source.id is None:
        return ID if ID in sources.columns and ID not in sources.path_columns else None
    if is_false(source.id):
        return None
    rule = _as_rule(source.id)
    return sources.ids_by_rule(find_column(sources, rule.column, "id", keeps_unread=True), rule)


def class_matcher(pattern: str) -> Callable[[str], re.Match[str] | None]:
    """For a pattern such as `prob_{class}`: a test of a column's name, whose first group is the class."""
    before, _, after = pattern.partition(CLASS_SLOT)
    return re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE | re.DOTALL).fullmatch


def find_column(sources: SourceSet, name: str, key: str, keeps_unread: bool = False) -> str:
    """The key of a column that the config's `key` names. Raises if there is none."""
    if (column := sources.find(name, keeps_unread)) is None:
        raise absent_column(sources, name, key)
    return column


def listed_columns(wanted: str, names: Iterable[str]) -> str:
    """All the names or, if they are many, the nearest few and then those that are no log's inner fields."""
    names = list(dict.fromkeys(names))
    if len(names) <= MOST_LISTED:
        return listed(names, MOST_LISTED)
    first = [*nearest(wanted, names), *(name for name in names if "." not in name)]
    return listed(dict.fromkeys([*first, *names]), min(len(set(first)), 20))


def absent_column(sources: SourceSet, name: str, key: str) -> InputError:
    if (outer := sources.outer_column(name)) is not None:
        return FaultCode.MISSING_COLUMN.at(
            sources.name,
            f"no cell has {quoted(name)}. {sources.example_cells(folded(outer))} Correct `{key}`.",
        )
    fix = f"Set `{key}` to one of them" if key != "where" else "Correct `where`"
    if sources.has_header and name in (TRUTH, PREDICTION, SCORE):
        fix += ", or let `cmreport init` write the config"
    if name == TRUTH and key == "truth":
        fix += ". If the cases have no truth, set `truth: false`"
    return FaultCode.MISSING_COLUMN.error(
        f"{sources.name} has no column {quoted(name)}. "
        f"Its columns are {listed_columns(name, sources.columns.values())}. {fix}.{sources.readers[0].note}"
    )
