"""Answers in free text: the classes that `find` looks for, and an account of those that could not be read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cmreport.config import Config
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import UNREAD
from cmreport.inputs.columns.derived import FoundClass
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.encode.labels import label_spellings
from cmreport.results.provenance import Unread
from cmreport.spelling import canonical
from cmreport.stats.base import Array

_COMMONEST, _FEWEST_SHARERS = 5, 5


def find_classes_in_text(config: Config, encodings: Sequence[EncodedRows]) -> None:
    """Replace each text that `find` applies to by the class that it names.

    Raises if `find`, a `pattern` or a dotted name read nothing from a whole column.
    """
    derived = [
        (each, labels, rows) for each in encodings for labels, rows in each.label_columns if labels.derived
    ]
    classes = set(map(canonical, [*(config.classes or ()), *as_list(config.positive)]))
    if not config.classes and any(isinstance(labels.derived, FoundClass) for _, labels, _ in derived):
        for each in encodings:
            if not isinstance(each.entry.truth.derived, FoundClass):
                classes |= label_spellings(each.table, each.entry.truth, each.is_case).labels
    done = set()
    for encoded, labels, rows in derived:
        column, texts, fix = labels.each[0], encoded.table.texts, "Correct the name or the pattern."
        if isinstance(finder := labels.derived, FoundClass):
            fix = "List `classes`."
            if words := finder.look_for(sorted(classes)):
                fix = f"`find` looks for {listed(words)}; give other words in `map`."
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
        source = encoded.entry.truth.selection if of_truth else encoded.entry.selection
        for labels, rows in encoded.label_columns:
            if labels.derived and labels.selection is source:
                for text, size, sharers in _unread_cells(encoded, labels.each[0], rows):
                    tally[text] += size
                    if quotes_any or sharers >= _FEWEST_SHARERS:
                        quotable.add(text)
    if not tally:
        return None
    commonest = sorted(quotable, key=lambda text: (-tally[text], text))[:_COMMONEST]
    return {"rows": tally.total(), "commonest": [{"text": each, "rows": tally[each]} for each in commonest]}


def _unread_cells(encoded: EncodedRows, column: ColumnRef, rows: Array) -> list[tuple[str, int, int]]:
    """Each text that gave nothing, its rows, and its cases, of which an id or a cluster counts as one."""
    table, cluster = encoded.table, encoded.entry.covariates.get(encoded.config.cluster or "")
    codes, spellings = table.texts[column.key].take(rows)
    sizes = sharers = np.bincount(codes, None if table.count is None else table.count[rows])
    unread = [code for code in np.flatnonzero(sizes) if spellings[code].startswith(UNREAD)]
    clusters = table.texts[cluster.key].codes if cluster else encoded.clusters
    if unread and clusters is not None:
        sharers = np.bincount(np.unique(codes.astype(np.int64) << 32 | clusters[rows]) >> 32)
    return [(spellings[code][1:], int(sizes[code]), sharers[code]) for code in unread]
