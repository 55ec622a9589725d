"""Each case's groups, from columns of labels or of numbers in bins."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

from cmreport.cases import Grouping, GroupLabel
from cmreport.config import Config
from cmreport.config.groups import GroupColumn
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import UNREAD, code_type, is_missing
from cmreport.inputs.classes import merge_notice
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.covariates import sampling_groups
from cmreport.inputs.dates import periods
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.faults import NOT_A_NUMBER, refuse_numbers
from cmreport.inputs.join import JoinedTable
from cmreport.results.notices import Notice
from cmreport.spelling import canonical, folded, natural_key
from cmreport.stats.base import Array

MOST_GROUPS = 1000
_Column = tuple[Array, list[str | None]]


class GroupNames:
    """Makes a group the same in all files. Of `Male` and `male`, the commoner spelling names it."""

    def __init__(self, config: Config, joined: list[JoinedTable]) -> None:
        self._missing = config.missing_values
        self._cuts: dict[tuple[str, int], list[float]] = {}
        specs = chain(*config.groupings.values())
        plain = {spec.column for spec in specs if not (spec.is_binned or spec.every)}
        tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for table, entries in joined:
            columns = [each for entry in entries if not entry.is_tuning for each in entry.covariates.items()]
            for column in {each for name, each in columns if name in plain}:
                codes, spellings = table.texts[column.key]
                for spelling, rows in zip(spellings, np.bincount(codes, table.count), strict=False):
                    if rows and self.is_given(spelling):
                        tallies[column.name, folded(spelling)][canonical(spelling)] += rows
        self._chosen = {key: max(sorted(rows), key=rows.__getitem__) for key, rows in tallies.items()}
        merged = {each: name for key, name in self._chosen.items() for each in tallies[key] if each != name}
        self.notices: list[Notice] = [merge_notice(merged)] if merged else []

    def cuts(self, spec: GroupColumn, numbers: Array, count: Array | None) -> list[float]:
        """The first model's cases decide the quantiles, so that all models have the same groups."""
        if not spec.quantiles:
            return spec.bins or []
        if (key := (spec.column, spec.quantiles)) not in self._cuts:
            self._cuts[key] = quantile_cuts(numbers, count, spec.quantiles)
        return self._cuts[key]

    def is_given(self, spelling: str) -> bool:
        return not is_missing(spelling, self._missing)

    def label(self, column: ColumnRef, spelling: str) -> str | None:
        return self._chosen.get((column.name, folded(spelling))) if self.is_given(spelling) else None


def quantile_cuts(numbers: Array, count: Array | None, groups: int) -> list[float]:
    """Cut points for groups of about equal size. Ties can leave fewer groups.

    Each is rounded, as 41.37 to 41, as far as it can be without moving over 1% of a group.
    """
    is_known = ~np.isnan(numbers)
    values, places = np.unique(numbers[is_known], return_inverse=True)
    below = np.append(0, np.cumsum(np.bincount(places, None if count is None else count[is_known])))
    if len(values) < 2:
        return values.tolist() or [0.0]
    cuts, size = set(), below[-1] / groups
    for group in range(1, groups):
        place = 1 + np.abs(below[1:-1] - group * size).argmin()
        rounded = (float(f"{values[place]:.{digits}g}") for digits in range(2, 18))
        cuts.add(
            next(cut for cut in rounded if abs(below[values.searchsorted(cut)] - below[place]) <= size / 100)
        )
    return sorted(cuts)


def groupings(
    encoded: EncodedRows,
    rows: Array,
    names: GroupNames,
    count: Array | None,
    wanted: Iterable[tuple[str, ...]],
) -> dict[tuple[str, ...], Grouping]:
    """Each grouping's codes for the rows that are used. `count` is the cases in each of those."""
    config, found = encoded.config, {}
    for key in wanted:
        columns = [_group_column(encoded, spec, rows, names, count) for spec in config.groupings[key]]
        columns = _with_unknown_as_missing(columns, [config.unknown_in(name) for name in key])
        codes: Array = np.zeros(len(columns[0][0]), np.intp)
        labels: list[GroupLabel] = [()]
        for column_codes, values in columns:
            combined = codes * len(values) + column_codes
            is_small = len(labels) * len(values) < 10**7
            used = np.flatnonzero(np.bincount(combined)) if is_small else np.unique(combined)
            if len(used) > MOST_GROUPS:
                raise FaultCode.OVER_LIMIT.at(
                    config.at("groups"),
                    f"{listed(key)} makes {len(used):,} groups, over the limit of {MOST_GROUPS:,}. "
                    "Give a column of numbers `bins`, give dates a longer `every`, or group by a column "
                    "with fewer values.",
                )
            codes = used.searchsorted(combined)
            labels = [(*labels[each // len(values)], values[each % len(values)]) for each in used]
        found[key] = Grouping(labels, codes.astype(code_type(len(labels))))
    return found | sampling_groups(config, encoded.table, encoded.entry, rows)


def _with_unknown_as_missing(columns: list[_Column], unknown: list[list[str] | None]) -> list[_Column]:
    """A case that is unknown in any of the columns is missing in all of them."""
    if all(each is None for each in unknown):
        return columns
    is_unknown = np.zeros(len(columns[0][0]), bool)
    for (codes, values), spellings in zip(columns, unknown, strict=True):
        meant = set(map(folded, spellings or ()))
        is_unknown |= np.array([value is None or folded(value) in meant for value in values])[codes]
    return [(np.where(is_unknown, len(values) - 1, codes), values) for codes, values in columns]


def _group_column(
    encoded: EncodedRows, spec: GroupColumn, rows: Array, names: GroupNames, count: Array | None
) -> _Column:
    """Codes into the column's groups, which are in display order with the missing value last."""
    table, column = encoded.table, encoded.entry.covariates[spec.column]
    if not column.selection.presence(table)[rows].any():
        examples = listed(table.ids.take(np.flatnonzero(rows)[:3]).to_pylist())
        raise FaultCode.MISMATCHED_CASES.error(
            f"{column.selection.name} has a row for none of the cases, whose ids are like {examples}. "
            "Check that both use the same ids."
        )
    if spec.is_binned:
        problem = f"{NOT_A_NUMBER} `{'bins' if spec.bins else 'quantiles'}` needs numbers."
        refuse_numbers(table, column, rows, np.isinf, problem)
        numbers = table.numbers[column.key][rows]
        points = names.cuts(spec, numbers, count)
        cuts = [f"{cut:.15g}" for cut in points]
        bins = [f"<{cuts[0]}", *(f"{low}-{high}" for low, high in pairwise(cuts)), f">={cuts[-1]}"]
        places = np.searchsorted(points, numbers, "right")
        return np.where(np.isnan(numbers), len(bins), places), [*bins, None]
    text = table.texts[column.day_key if spec.every else column.key].take(rows)
    if spec.every:
        given = [each for each in text.seen() if names.is_given(each.removeprefix(UNREAD))]
        source = f"{column.selection.name}, column {quoted(column.heading)}"
        labels = list(map(periods(given, spec, source).get, text.spellings))
    else:
        labels = [names.label(column, spelling) for spelling in text.spellings]
    values = [*sorted(set(filter(None, labels)), key=natural_key), None]
    code_of = {value: code for code, value in enumerate(values)}
    return text.by_row([code_of[label] for label in labels], np.intp), values
