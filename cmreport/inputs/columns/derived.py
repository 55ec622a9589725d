"""Columns derived from another: by a dotted name, `pattern`, `map` or `find`, or as one class's score."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.errors import listed
from cmreport.inputs.cells import LIST_SEPARATOR, UNREAD, as_ids, as_strings, as_text
from cmreport.inputs.columns import nested
from cmreport.spelling import Vocabulary, canonical, folded, tidy

SHOWN_CHARACTERS = 80
# Chinese, Japanese and Thai put no space between words.
_LETTER = r"[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
_WORD = r"_\pL\pM\pN"
_GAP = re.compile(r"[\s_]+")
_CLAUSE_END, _ENDING_CHARACTERS = re.compile(r"([.,:;!?])\s"), 500


class BadCell(Exception):
    """Its arguments are the row's place in the batch, and the problem."""


@dataclass(eq=False)
class DerivedColumn:
    """A column that is made from the column `parent`, one batch at a time."""

    parent: str
    heading: str
    takes_nested: ClassVar[bool] = False
    """Whether the parent's cells may be records, or lists of lists."""

    @property
    def needs(self) -> list[str]:
        return [self.parent]

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        """`shared` gives the batch's other columns by key, and holds work that they can use too."""
        raise NotImplementedError


def unread(text: str) -> str:
    """The spelling for a cell that gave nothing. It counts as missing, and keeps its start for messages."""
    start = " ".join(text[: 8 * SHOWN_CHARACTERS].replace(LIST_SEPARATOR, ", ").split())
    return start and UNREAD + start[:SHOWN_CHARACTERS] + ("…" if len(start) > SHOWN_CHARACTERS else "")


def _or_unread(found: Any, cells: Any) -> Any:
    """The values that were found, with the `unread` spelling of the cell in place of each null."""
    if not found.null_count:
        return found
    lacks = found.is_null()
    texts = (nested.shown(each) for each in nested.values_of(cells.filter(lacks)))
    marked = pa.array(
        [each if each.startswith(UNREAD) else unread(each) for each in texts], pa.large_string()
    )
    return pc.replace_with_mask(as_strings(found).cast(pa.large_string()), lacks, marked)


@dataclass(eq=False)
class InnerValue(DerivedColumn):
    """What a dotted name reaches: for `content.label`, the parent is `content` and the steps are [label]."""

    steps: Sequence[str]
    keeps_unread: bool
    takes_nested = True

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        found = nested.reach(array, self.steps)
        return _or_unread(found, array) if self.keeps_unread and not pa.types.is_nested(found.type) else found


@dataclass(eq=False)
class PatternMatch(DerivedColumn):
    """What a `pattern` takes from each cell. Arrow uses RE2, which takes linear time whatever the pattern."""

    pattern: str
    match: str

    def __post_init__(self) -> None:
        """Raises ArrowInvalid for a pattern that is wrong."""
        empty = pa.array([""])
        pc.match_substring_regex(empty, self.pattern)
        self.pattern = _with_all_letters(self.pattern)
        self._marked = "\x02\\1\x03"
        try:
            pc.replace_substring_regex(empty, self.pattern, self._marked)
        except pa.ArrowInvalid:  # It has no group.
            self._marked = "\x02\\0\x03"

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        # Arrow extracts only named groups, so each match is marked, and then the first or last mark is taken.
        cells = as_strings(array)
        clean = pc.replace_substring_regex(cells, f"[\x02\x03]|(?s:^{UNREAD}.*)", "")
        marked = pc.replace_substring_regex(clean, self.pattern, self._marked)
        before = "(?s:.*)" if self.match == "last" else ""
        found = pc.extract_regex(marked, f"{before}\x02(?P<value>[^\x02\x03]+)\x03")
        return _or_unread(found.flatten()[0], cells)


def _with_all_letters(pattern: str) -> str:
    r"""The pattern with \w widened to every script.

    In RE2 it is ASCII alone, and would take "citt" from "città".
    """

    def widened(token: re.Match[str]) -> str:
        if token[0].startswith("["):
            return re.sub(r"\\.", lambda each: _WORD if each[0] == r"\w" else each[0], token[0])
        return {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}.get(token[0], token[0])

    return re.sub(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]\\])*+\]", widened, pattern)


@dataclass(eq=False)
class MappedIds(DerivedColumn):
    """Ids, after their `map`."""

    renamed: Mapping[str, str]

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        ids = as_ids(array)
        old, new = (pa.array(list(each), ids.type) for each in (self.renamed, self.renamed.values()))
        return pc.coalesce(new.take(pc.index_in(ids, old)), ids)


@dataclass(eq=False)
class FoundClass(DerivedColumn):
    """The class that each text names, for `find`.

    The classes are known only once the truth is read, so until `look_for` is called this passes the text on.
    """

    which: str
    label_map: Mapping[str, str]
    _words: re.Pattern[str] | None = None
    _known: Vocabulary = field(default_factory=Vocabulary)

    def look_for(self, classes: Sequence[str]) -> list[str]:
        """Set the classes to find, and return every word that is looked for."""
        mapped = {canonical(spelling): canonical(label) for spelling, label in self.label_map.items()}
        self._known = Vocabulary(filter(None, [*mapped, *classes]))
        self._known.include(mapped.values())
        self._meaning = {each: mapped.get(each, each) for each in self._known.labels}
        self._by_words = {
            _GAP.sub(" ", folded(each)).replace("’", "'"): each for each in reversed(self._known.labels)
        }
        longest_first = sorted(self._by_words, key=len, reverse=True)
        self._words = re.compile("|".join(map(_as_whole_word, longest_first)) or "(?!)")
        self._longest_spelling = 1 + max(map(len, map(folded, self._known.labels)), default=0)  # As in +1.
        self._characters = set("".join(longest_first))
        return list(self._known.labels)

    def named_in(self, cell: str) -> str:
        label = canonical(cell)
        if cell.startswith(UNREAD) or label in self._known.labels:
            return cell
        if len(label) <= self._longest_spelling and (whole := self._known.find(label)):
            return whole
        named = (self.which == "last" and self._all_named(self._ending(cell))) or self._all_named(cell)
        if not named or (self.which == "only" and len({folded(self._meaning[each]) for each in named}) > 1):
            return unread(cell)
        return named[-1] if self.which == "last" else named[0]

    def _all_named(self, cell: str) -> list[str]:
        assert self._words is not None
        text = tidy(cell).casefold().replace("’", "'")
        return [self._by_words[_GAP.sub(" ", each)] for each in self._words.findall(text)]

    def _ending(self, cell: str) -> str:
        """A long text's last clauses. No class can lie across the cut, so they read as in the whole text."""
        cuts = _CLAUSE_END.finditer(cell, len(cell) - _ENDING_CHARACTERS)
        return next((cell[cut.start() :] for cut in cuts if cut[1] not in self._characters), "")

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        if self._words is None:
            return array
        codes, spellings = as_text(array).respelled(self.named_in)
        return pa.array(spellings, pa.large_string()).take(codes)


def _as_whole_word(label: str) -> str:
    body = _GAP.pattern.join(map(re.escape, label.split(" ")))
    not_before = [_LETTER] if re.match(_LETTER, label) else []
    after = f"(?!{_LETTER})" if re.match(_LETTER, label[-1]) else ""
    if len(label) == 1:  # Not the d of "I'd".
        not_before.append(f"{_LETTER}'")
    if label[0].isdigit():  # Not the 5 of 0.5 or of -5.
        not_before += [r"\d[.,]", r"\s-", "^-"]
    # Looking back only after the first word lets `re` skip to its first letter in a long text.
    word = re.escape(label.partition(" ")[0])
    looks = "".join(f"(?<!{each}{word})" for each in not_before)
    return word + looks + body.removeprefix(word) + after + r"(?![.,]\d)" * label[-1].isdigit()


@dataclass(eq=False)
class LabelledScores(DerivedColumn):
    """Lists of scores in order of rank, as mappings. The column `labels` says whose each score is."""

    labels: str
    takes_nested = True

    @property
    def needs(self) -> list[str]:
        return [self.parent, self.labels]

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        cells, pairs = [], zip(nested.values_of(shared[self.labels]), nested.values_of(array), strict=True)
        for row, (labels, scores) in enumerate(pairs):
            names, numbers = list(map(str, nested.structure(labels) or ())), nested.by_class(scores) or ()
            if not len(set(names)) == len(names) == len(numbers):
                raise BadCell(
                    row, f"has {len(numbers):,} scores for {len(set(names)):,} labels. Give one each."
                )
            cells.append(json.dumps(dict(zip(names, numbers, strict=True)), default=str) if names else "")
        return pa.array(cells, pa.large_string())


@dataclass(eq=False)
class ClassScore(DerivedColumn):
    """One class's score, from a column whose cells hold the scores of all classes."""

    members: Sequence[str] | int
    """The keys that every cell has, or the length of every list."""
    place: int
    steps: Sequence[str]
    takes_nested = True

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        if (key := (self.parent, bool(self.steps))) not in shared:
            shared[key] = self._taken_apart(array)
        if isinstance(shared[key], nested.ListItems):
            return shared[key].at(self.place)
        values = [cell and nested.follow(cell[self.place], self.steps) for cell in shared[key]]
        if pa.types.is_nested(array.type) and all(isinstance(each, float | None) for each in values):
            doubles = pa.array(values, pa.float64())
            singles = doubles.cast(pa.float32())
            return singles if singles.cast(pa.float64()) == doubles else doubles
        return pa.array(list(map(nested.as_cell, values)), pa.large_string())

    def _taken_apart(self, array: Any) -> Any:
        """Each cell's scores in the order of `members`. This is done once for all the classes."""
        members = self.members
        if isinstance(members, int) and not self.steps and (lists := nested.number_lists(array)) is not None:
            items = nested.ListItems(lists)
            for row in np.flatnonzero((items.lengths != members) & (items.lengths > 0))[:1].tolist():
                raise self._unlike(row, range(items.lengths[row]))
            return items
        cells = [nested.by_class(each) or None for each in nested.values_of(array)]
        for row, cell in enumerate(cells):
            if cell is not None:
                keys = set(cell) if isinstance(cell, dict) else len(cell)
                if keys != (members if isinstance(members, int) else set(members)):
                    raise self._unlike(row, cell)
                cells[row] = cell if isinstance(members, int) else [cell[key] for key in members]
        return cells

    def _unlike(self, row: int, cell: Any) -> BadCell:
        own = f"scores for {listed(cell, 6)}" if isinstance(cell, dict) else f"{len(cell):,} scores"
        first = (
            f"{self.members:,}" if isinstance(self.members, int) else f"them for {listed(self.members, 6)}"
        )
        return BadCell(row, f"has {own}, and the first has {first}. Give every case a score for every class.")
