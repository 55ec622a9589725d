"""`task: entities`: from tags, a row or a list item for each token, to a row for each distinct span.

The spans are then read like any cases of a multiclass task, whose classes are the types and `O`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cmreport.cases import Cases, Dataset, StoredCases
from cmreport.config.schema import Config
from cmreport.errors import FaultCode, quoted
from cmreport.inputs.cells import LIST_SEPARATOR, CodedText, as_text, code_type, split_labels
from cmreport.inputs.columns.naming import LabelColumns
from cmreport.inputs.columns.selection import LINE, OUT
from cmreport.inputs.faults import text_fault
from cmreport.inputs.join import JoinedTable
from cmreport.inputs.plan.entries import PlanEntry
from cmreport.inputs.raw_table import ColumnKey, RawTable
from cmreport.same_cases import hash_ids
from cmreport.spelling import Vocabulary, canonical, tidy
from cmreport.stats.base import MISSING, Array, is_same
from cmreport.tasks import TASKS
from cmreport.tasks.entities import OUTSIDE, TAG

_MARKS = "⟦", "⟧"
_NO_TYPE = "entity"
_WORDS_AROUND = 12


@dataclass
class _Tokens:
    """A joined table, token by token."""

    table: RawTable
    entries: list[PlanEntry]
    row: Array
    """Each token's row in the table."""
    sentence: Array
    """Numbered from 0."""
    names: list[str]
    """Of the sentences."""
    tags: dict[ColumnKey, CodedText]

    @cached_property
    def starts(self) -> Array:
        """Each sentence's first token."""
        return self.sentence.searchsorted(np.arange(len(self.names) + 1))

    def has_text_of(self, other: "_Tokens") -> bool:
        """Whether the two hold the same true tags, row for row."""
        first, second = (each.tags[each.entries[0].truth.each[0].key] for each in (self, other))
        if not (is_same(self.row, other.row) and is_same(self.sentence, other.sentence)):
            return False
        return np.array_equal(first.by_row(first.spellings, str), second.by_row(second.spellings, str))


class Spans(NamedTuple):
    joined: JoinedTable
    columns: dict[str, Array]
    """`sentence` (a hash of its name), `start` and `end` (tokens, counted from 0 within the sentence)."""
    sentences: int


def as_spans(config: Config, joined: Sequence[JoinedTable], stored: Iterable[StoredCases]) -> list[Spans]:
    """The spans that a stored run marks get rows too, so that it can be paired."""
    texts: list[_Tokens] = []
    for each in (_tokens(config, table, entries) for table, entries in joined):
        if same := next((other for other in texts if other.has_text_of(each)), None):
            same.table = same.table.beside(each.table)
            same.entries, same.tags = same.entries + each.entries, same.tags | each.tags
        else:
            texts.append(each)
    repeats = (cases for each in stored for cases in each.repeats.values() or [each.cases])
    earlier = [cases for cases in repeats if "start" in cases.columns]
    return [_spans(each, earlier) for each in texts]


def _tokens(config: Config, table: RawTable, entries: list[PlanEntry]) -> _Tokens:
    first = entries[0]
    is_case = first.truth.selection.presence(table) & ~first.selection.presence(table, OUT)
    table, truth = table.take(np.flatnonzero(is_case)), first.truth.each[0]
    roles = (labels for each in entries for labels in (each.truth, each.own_truth, each.prediction) if labels)
    columns = {labels.each[0]: labels for labels in roles}
    cells = {
        column: [_pieces(each, labels.separator) for each in table.texts[column.key].spellings]
        for column, labels in columns.items()
    }
    lengths = table.texts[truth.key].by_row(list(map(len, cells[truth])), np.intp)
    holds_lists = bool((lengths > 1).any())
    lengths = lengths if holds_lists else np.ones_like(lengths)
    answers = {entry.prediction.each[0] for entry in entries if entry.prediction}
    may_lack = answers if config.missing_prediction == "wrong" else set()
    tags = {
        column.key: _tags(table, labels, cells[column], lengths, column in may_lack)
        for column, labels in columns.items()
    }
    starts_one, names = _sentences(table, first, holds_lists)
    row = np.repeat(np.arange(table.rows), lengths)
    return _Tokens(table, entries, row, (np.cumsum(starts_one) - 1)[row], names, tags)


def _pieces(cell: str, separator: str | None) -> list[str]:
    """A tag's type may hold a space, so a cell is split at spaces only if every piece is then a tag."""
    pieces = split_labels(cell, separator or " ")
    is_one_tag = (
        separator is None
        and LIST_SEPARATOR not in cell
        and not all(each == OUTSIDE or TAG.fullmatch(each) or each.isdecimal() for each in pieces)
    )
    return [tidy(cell)] if is_one_tag and not cell.startswith("[") else pieces


def _tags(
    table: RawTable, labels: LabelColumns, cells: list[list[str]], lengths: Array, may_lack: bool
) -> CodedText:
    """Each token's tag, after `label_map`. A model that gave none marks nothing, if it may."""
    column = labels.each[0]
    codes, spellings = table.texts[column.key]
    mapped = {canonical(key): tag for key, tag in labels.label_map.items()}
    cells = [[mapped.get(canonical(piece), piece) for piece in cell] for cell in cells]
    own = np.array([len(cell) for cell in cells])[codes]
    if len(wrong := np.flatnonzero((own != lengths) & ~((own == 0) & may_lack))):
        problem = (
            f"has {own[wrong[0]]} tags for {lengths[wrong[0]]} tokens. Give each token one."
            if own[wrong[0]]
            else "is a missing tag. Fill it in or, for a model's answer, set `missing_prediction: wrong`."
        )
        raise text_fault(column, {spellings[codes[wrong[0]]]}, problem)
    for code in np.unique(codes).tolist():
        if stray := next((tag for tag in cells[code] if tag != OUTSIDE and not TAG.fullmatch(tag)), None):
            problem = f"holds {quoted(stray)}, which is not a tag such as O or B-PER. Map it in `label_map`."
            raise text_fault(column, {spellings[code]}, problem)
    pieces = pa.array([OUTSIDE, *chain.from_iterable(cells)], pa.string())
    first_piece = np.cumsum([1, *map(len, cells)])[codes]
    places = np.repeat(first_piece - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    return as_text(pieces.take(np.where(np.repeat(own > 0, lengths), places, 0)))


def _sentences(table: RawTable, entry: PlanEntry, holds_lists: bool) -> tuple[Array, list[str]]:
    """Which rows start a sentence, and each sentence's name: its own if those are unique, else its number."""
    names: list[str] = []
    if holds_lists:
        starts = np.ones(table.rows, bool)
        names = [] if table.ids is None else table.ids.to_pylist()
    elif entry.sentence:
        codes, spellings = table.texts[entry.sentence.key].respelled(canonical)
        # Some files name a sentence only at its first token.
        named = np.flatnonzero(~CodedText(codes, spellings).among({""}) | (np.arange(table.rows) == 0))
        starts = np.zeros(table.rows, bool)
        starts[named] = np.diff(codes[named], prepend=-1) != 0
        names = [spellings[code] for code in codes[starts]]
    else:
        starts = np.diff(table.numbers[entry.truth.selection.number, LINE], prepend=np.inf) != 1
        if starts.sum() == 1:
            raise FaultCode.AMBIGUOUS_LAYOUT.at(
                entry.truth.selection.name,
                "nothing says where its sentences end. Name their column as `sentence`, or part them with "
                "blank lines.",
            )
    is_named = len(set(names)) == starts.sum()
    return starts, names if is_named else [str(number) for number in range(1, starts.sum() + 1)]


def _entities(tags: CodedText, sentence: Array) -> tuple[Array, Array, CodedText]:
    """The first token, the last token and the type of each, as conlleval reads them."""
    found = [TAG.fullmatch(tag) for tag in tags.spellings]
    prefix = np.array([each[1] if each else OUTSIDE for each in found])[tags.codes]
    types = tags.respelled(lambda tag: (each[2] or _NO_TYPE) if (each := TAG.fullmatch(tag)) else OUTSIDE)
    is_inside = prefix != OUTSIDE
    goes_on = np.isin(prefix[1:], list("IEL")) & np.isin(prefix[:-1], list("BI"))
    goes_on &= (np.diff(types.codes) == 0) & (np.diff(sentence) == 0)
    first, last = (
        np.flatnonzero(is_inside & ~each) for each in (np.append(False, goes_on), np.append(goes_on, False))
    )
    return first, last, CodedText(types.codes[first], types.spellings)


def _spans(tokens: _Tokens, earlier: Sequence[Cases]) -> Spans:
    size, hashes = len(tokens.row), hash_ids(pa.array(tokens.names))
    found = {key: _entities(tags, tokens.sentence) for key, tags in tokens.tags.items()}
    keys = [first * size + last for first, last, _ in found.values()]
    keys += [_stored_keys(tokens, hashes, cases) for cases in earlier]
    if not len(distinct := np.unique(np.concatenate(keys))):
        raise FaultCode.NO_ROWS.at(
            tokens.entries[0].selection.name, "no tag marks an entity. Check the columns."
        )
    first, last = np.divmod(distinct, size)
    table, sentence = tokens.table.take(tokens.row[first]), tokens.sentence[first]
    for (key, (*_, types)), own in zip(found.items(), keys, strict=False):
        codes = np.full(len(distinct), len(types.spellings))
        codes[distinct.searchsorted(own)] = types.codes
        table.texts[key] = CodedText(codes, [*types.spellings, OUTSIDE]).respelled(str)
    start, end = first - tokens.starts[sentence], last - tokens.starts[sentence]
    places = list(zip(sentence.tolist(), start.tolist(), end.tolist(), strict=True))
    first_shown = (list(entry.others.values())[len(entry.searched) :][:1] for entry in tokens.entries)
    for key in {column.key for column in chain(*first_shown)}:
        table.others[key] = pa.array(_marked(tokens, tokens.table.others[key], places), pa.large_string())
    ids = [f"{tokens.names[number]}:{low + 1}-{high + 1}" for number, low, high in places]
    clusters = np.unique(hashes[sentence], return_inverse=True)[1]
    table = replace(table, ids=pa.array(ids, pa.large_string()), has_unique_ids=True, clusters=clusters)
    joined = JoinedTable(table, tokens.entries)
    return Spans(joined, {"sentence": hashes[sentence], "start": start, "end": end}, len(tokens.names))


def _stored_keys(tokens: _Tokens, hashes: Array, cases: Cases) -> Array:
    number_of = {hashed: number for number, hashed in enumerate(hashes.tolist())}
    marked = cases.take(np.flatnonzero(cases.columns["prediction"] != MISSING)).columns
    sentence = np.array([number_of.get(each, -1) for each in marked["sentence"].tolist()], np.intp)
    first, last = (tokens.starts[sentence] + marked[end] for end in ("start", "end"))
    return (first * len(tokens.row) + last)[(sentence >= 0) & (last < tokens.starts[sentence + 1])]


def _marked(tokens: _Tokens, values: Any, places: Sequence[tuple[int, int, int]]) -> list[str]:
    """For `examples`: each span within its sentence, from the first column that is shown."""
    cells, texts = [str(each or "") for each in values.to_pylist()], []
    for sentence, start, end in places:
        rows = tokens.row[tokens.starts[sentence] : tokens.starts[sentence + 1]].tolist()
        words = [cells[row] for row in rows]
        if rows[0] == rows[-1]:  # One cell then holds them all.
            ways = (cells[rows[0]].split(", "), cells[rows[0]].split())
            if not (words := next((each for each in ways if len(each) == len(rows)), [])):
                texts.append(cells[rows[0]])
                continue
        words[start] = _MARKS[0] + words[start]
        words[end] += _MARKS[1]
        texts.append(" ".join(words[max(start - _WORDS_AROUND, 0) : end + 1 + _WORDS_AROUND]))
    return texts


def as_multiclass(config: Config) -> Config:
    classes = config.classes and [*config.classes, OUTSIDE]
    return config.model_copy(update={"task": "multiclass", "classes": classes})


def as_entities(dataset: Dataset, spans: Sequence[Spans]) -> None:
    """Take `O` out of the classes again, and say where each span stands."""
    names = dataset.classes.names
    types = [name for name in names if name != OUTSIDE]
    codes = [types.index(name) if name in types else MISSING for name in names]
    recode = np.array(codes, code_type(len(names)))

    def restated(cases: Cases) -> Cases:
        rows = slice(None) if cases.places is None else cases.places
        where = {name: column[rows] for name, column in spans[cases.frame or 0].columns.items()}
        return cases.with_columns(
            truth=recode[cases.truth], prediction=recode[cases.columns["prediction"]], **where
        )

    dataset.classes = replace(dataset.classes, task=TASKS["entities"], vocabulary=Vocabulary(types))
    dataset.sentences = {name: spans[cases.frame or 0].sentences for name, cases in dataset.cases.items()}
    dataset.cases = {name: restated(cases) for name, cases in dataset.cases.items()}
    for repeats in dataset.repeats.values():
        repeats.update({name: restated(cases) for name, cases in repeats.items()})
