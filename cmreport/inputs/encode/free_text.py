"""Answers in free text: the classes that `find` looks for, and an account of those that could not be read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cmreport.config import Config
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import UNREAD
from cmreport.inputs.columns.derived import FoundClass
from cmreport.inputs.columns.naming import LabelColumns
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.encode.labels import label_spellings
from cmreport.results.provenance import Unread
from cmreport.spelling import canonical
from cmreport.stats.base import Array

_COMMONEST, _FEWEST_SHARERS = 5, 5


def _finder(labels: LabelColumns) -> FoundClass | None:
    field = labels.selection.sources.derived.get(labels.each[0].name)
    return field if isinstance(field, FoundClass) else None


def find_classes_in_text(config: Config, encodings: Sequence[EncodedRows]) -> None:
    """Replace each text that `find` applies to by the class that it names.

    Raises if `find`, a `pattern` or a dotted name read nothing from a whole column.
    """
    derived = [
        (encoded, labels, rows)
        for encoded in encodings
        for labels, rows in encoded.label_columns
        if labels.each[0].name in labels.selection.sources.derived
    ]
    classes = set(map(canonical, [*(config.classes or ()), *as_list(config.positive)]))
    if not config.classes and any(_finder(labels) for _, labels, _ in derived):
        for each in encodings:
            if not _finder(each.entry.truth):
                classes |= label_spellings(config, each.table, each.entry.truth, each.is_case).labels
    done = set()
    for encoded, labels, rows in derived:
        column, texts, fix = labels.each[0], encoded.table.texts, "Correct the name or the pattern."
        if finder := _finder(labels):
            words = finder.look_for(sorted(classes))
            fix = (
                f"`find` looks for {listed(words)}; give other words in `map`."
                if words
                else "List `classes`."
            )
            if (id(texts), column) not in done:
                texts[column.key] = texts[column.key].respelled(finder.named_in)
                done.add((id(texts), column))
        seen = [each for each in texts[column.key].seen(rows) if each]
        if seen and all(each.startswith(UNREAD) for each in seen):
            raise FaultCode.BAD_CELL.at(
                column.selection.name,
                f"nothing is read from the column {quoted(column.heading)}, whose "
                f"cells are like {listed((each[1:] for each in seen[:3]), longest=100)}. {fix}",
            )


def unread_answers(encodings: Sequence[EncodedRows], of_truth: bool, quotes_any: bool) -> Unread | None:
    """How many cells gave nothing, and the commonest of them: in one model's source, or in the test set.

    A reply may reveal its case, so unless `quotes_any`, it is quoted only if many cases share it.
    """
    tally: Counter[str] = Counter()
    quotable = set()
    for encoded in encodings:
        entry = encoded.entry
        for labels, rows in encoded.label_columns:
            is_own = labels.selection is (entry.truth.selection if of_truth else entry.selection)
            if (
                is_own
                and isinstance(labels.columns, ColumnRef)
                and labels.columns.name in labels.selection.sources.derived
            ):
                (codes, spellings), count = encoded.table.texts[labels.columns.key], encoded.table.count
                sizes = np.bincount(codes[rows], None if count is None else count[rows])
                if not (
                    unread := [each for each in np.flatnonzero(sizes) if spellings[each].startswith(UNREAD)]
                ):
                    continue
                sharers = _clusters_with_each(encoded, codes, rows, sizes)
                for code in unread:
                    tally[spellings[code][1:]] += int(sizes[code])
                    if quotes_any or sharers[code] >= _FEWEST_SHARERS:
                        quotable.add(spellings[code][1:])
    commonest = sorted(quotable, key=lambda text: (-tally[text], text))[:_COMMONEST]
    return (
        {"rows": tally.total(), "commonest": [{"text": each, "rows": tally[each]} for each in commonest]}
        if tally
        else None
    )


def _clusters_with_each(encoded: EncodedRows, codes: Array, rows: Array, sizes: Array) -> Array:
    """How many cases have each spelling, where the rows of one id, or of one cluster, count once."""
    column = encoded.entry.covariates.get(encoded.config.cluster or "")
    clusters = encoded.table.texts[column.key].codes if column else encoded.id_clusters
    if clusters is None:
        return sizes
    return np.bincount(np.unique(codes[rows].astype(np.int64) << 32 | clusters[rows]) >> 32)
