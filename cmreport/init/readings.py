"""How a column of answers is read as the truth's classes: as it is, respelled, or found in free text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cmreport.errors import quoted
from cmreport.init.class_columns import sorted_classes
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead
from cmreport.init.proposal import Mark
from cmreport.init.words import words
from cmreport.inputs.cells import LIST_SEPARATOR, UNREAD, as_text
from cmreport.inputs.classes import FLAGS, PAIRS
from cmreport.inputs.columns.derived import FoundClass, PatternMatch
from cmreport.spelling import folded, natural_key
from cmreport.stats.base import Array

_PREFIX = re.compile(r"^(__label__|label[_ ]|class[_ ]?)")
_MOST_MAPPED, _RARE = 100, 0.01
_CALLED_THE_ANSWER = r".*(?i:answer(?:\W+(?:is|option|choice)\b)*\W+)"


@dataclass(frozen=True, eq=False)
class LabelReading:
    """One way to read a column: under the `pattern`, `find` and `map` of its rule, as a run would."""

    column: ColumnHead
    rule: dict[str, Any] = field(default_factory=dict)
    why: str = ""
    mark: Mark = ""
    classes: Sequence[str] = ()
    """Those to look for, if it is free text."""

    @property
    def spec(self) -> Any:
        return {"column": self.column.name, **self.rule} if self.rule else self.column.name

    @cached_property
    def cells(self) -> Array:
        """The folded class that it gives each row; empty where it gives none."""
        if not self.rule:
            return self.column.cells
        array, respelled = self.column.array, self.rule.get("map", {})
        if "pattern" in self.rule:
            array = PatternMatch("", "", self.rule["pattern"], "first").made_from(array, {})
        if "find" in self.rule:
            finder = FoundClass("", "", self.rule["find"], respelled)
            finder.look_for(self.classes)
            array = finder.made_from(array, {})
        meant = {folded(spelling): label for spelling, label in respelled.items()}
        codes, spellings = as_text(array)
        labels = (meant.get(folded(_as_printed(each)), each) for each in spellings)
        return np.array(["" if each.startswith(UNREAD) else folded(each) for each in labels], object)[codes]


def _as_printed(cell: str) -> str:
    return f"[{cell.replace(LIST_SEPARATOR, ', ')}]" if LIST_SEPARATOR in cell else cell


def default_positive(classes: Sequence[str]) -> str | None:
    return next((pair[1] for pair in PAIRS if set(map(folded, classes)) <= set(pair)), None)


def as_it_is(column: ColumnHead) -> LabelReading:
    """The reading that needs no classes: plain, or with `[0, 1, 0]` as the class 1."""
    texts = sorted(map(_as_printed, column.labels), reverse=True)
    rows = {text: re.findall(r"(\d)\.?0*", text) for text in texts if re.fullmatch(r"\[[01.,\s]+\]", text)}
    are_one_hot = len(rows) == len(texts) and all(row.count("1") == 1 < len(row) for row in rows.values())
    if not are_one_hot or len(set(map(len, rows.values()))) != 1:
        return LabelReading(column)
    meant = {text: str(row.index("1")) for text, row in rows.items()}
    return LabelReading(column, {"map": meant}, "Each row is one-hot, so its class is the place of its 1.")


def readings(column: ColumnHead, classes: Sequence[str], truth: Array | None = None) -> list[LabelReading]:
    """The ways that could be meant, the likeliest first. `truth` is each row's folded class, if known."""
    plain, known = as_it_is(column), {folded(label): label for label in classes}
    spellings = sorted((label for label in column.labels if label not in NOT_AVAILABLE), key=natural_key)
    strays = [label for label in spellings if folded(label) not in known]
    is_known = (column.labels and not strays) or default_positive([*classes, *spellings])
    if plain.rule or is_known or not classes:
        return [plain]
    if meant := _respelled(spellings, known):
        return [LabelReading(column, {"map": meant}, "The truth spells these differently.")]
    if any(LIST_SEPARATOR in text for text in column.first_texts):
        why = "The cells are lists, and the first item is taken for the answer."
        return [LabelReading(column, {"pattern": r"^[^\x1f]+"}, why, "CHECK")]
    if not column.is_numeric and (found := list(_found_in_text(column, classes))):
        return found
    # Equally many values may be the classes, as when the truth counts from 1 and the model from 0.
    is_recoded = len(spellings) == len(classes) or (strays == spellings and 0 < len(spellings) < len(classes))
    # Open answers are met once or twice each, and those that the truth lacks are simply wrong.
    if not column.is_numeric and len(classes) > 3 and len(column.array) < 3 * len(classes):
        return [plain]
    if is_recoded and len(spellings) <= _MOST_MAPPED and column.share_in(set(map(folded, strays))) > _RARE:
        return [*_assumed_maps(column, spellings, classes, truth), plain]
    return [plain]


def _by_flag(known: dict[str, str]) -> dict[int | None, str]:
    """The classes by 0 and 1, if they are such a pair as no and yes."""
    found = {FLAGS.get(label): spelling for label, spelling in known.items()}
    return found if len(known) == 2 and found.keys() == {0, 1} else {}


def _respelled(spellings: list[str], known: dict[str, str]) -> dict[str, str]:
    """Where the words themselves say which is which: LABEL_0 and 0, or No and 0."""
    by_flag = _by_flag(known)
    bare = {each: _PREFIX.sub("", folded(each)) for each in spellings}
    meant = {each: known.get(word) or by_flag.get(FLAGS.get(word), "") for each, word in bare.items()}
    return meant if all(meant.values()) else {}


def _found_in_text(column: ColumnHead, classes: Sequence[str]) -> Iterator[LabelReading]:
    if len(classes) > 1000:
        return
    known = {folded(label): label for label in classes}
    meant = _words_for_flags(column, known)
    rules = [{"find": which, **meant} for which in ("last", "first", "only")]
    if all(re.fullmatch("[A-Z]", label) for label in classes):
        # `find` ignores letter case, and would take the article in "a cat" for the choice A.
        letter = rf"\b([{''.join(classes)}])\b"
        rules = [{"pattern": rf"(?s)^(?:{_CALLED_THE_ANSWER}|{before}){letter}"} for before in (".*", ".*?")]
    ways = [LabelReading(column, rule, "", "CHECK", classes) for rule in rules]
    last, first = ways[0].cells, ways[1].cells
    others = np.flatnonzero(~np.isin(column.cells, ["", *known, *map(folded, NOT_AVAILABLE)]))
    shown = [*others[last[others] != ""], *(row for row in others if column.cells[row].count(" ") > 2)]
    if not (shown and (last != "").any()):
        return
    example = quoted(column.ids[shown[0]].as_py(), 40)
    why = f"Free text, such as {example}. `cmreport check` shows what is read."
    if (last == first).all():
        yield replace(ways[-1], why=why)
        return
    if "find" in rules[0] and any(re.search(r"answer(:| is)", text) for text in column.cells[last != first]):
        rule = rules[1] | {"pattern": rf"(?s)^(?:{_CALLED_THE_ANSWER})?(.+)"}
        yield replace(ways[1], rule=rule, why=f"{why} Of two classes, the one called the answer counts.")
    yield replace(ways[0], why=f"{why} Of two classes, the last counts.")
    yield replace(ways[1], why=f"{why} Of two classes, the first counts.")


def _words_for_flags(column: ColumnHead, known: dict[str, str]) -> dict[str, Any]:
    """A `map` of the words, such as no and yes, with which most answers speak of a truth of 0 and 1."""
    if not (by_flag := _by_flag(known)):
        return {}
    texts = [set(words(text)) for text in column.first_texts]
    pair = max([tuple(known), *PAIRS[2:]], key=lambda pair: sum(not text.isdisjoint(pair) for text in texts))
    meant = {word: by_flag[FLAGS[word]] for word in pair if word not in known}
    return {"map": meant} if meant else {}


def _assumed_maps(
    column: ColumnHead, spellings: list[str], classes: Sequence[str], truth: Array | None
) -> list[LabelReading]:
    """Maps to choose from, where nothing but order or agreement ties the spellings to the classes."""
    from scipy.optimize import linear_sum_assignment

    codes = [_PREFIX.sub("", folded(each)) for each in spellings]
    are_places = all(code.isdecimal() and int(code) < len(classes) for code in codes)
    ordered = sorted_classes(classes)
    in_order = [ordered[int(code)] for code in codes] if are_places else ordered
    maps = [dict(zip(spellings, in_order, strict=False))]
    why = f"{quoted(column.name)} is not spelt like the truth. The first choice maps it in sorted order"
    if truth is not None:
        pairs = Counter(zip(column.cells, truth, strict=True))
        counts = [[pairs[folded(each), folded(label)] for label in classes] for each in spellings]
        places = linear_sum_assignment(counts, maximize=True)[1]
        if (best := {each: classes[place] for each, place in zip(spellings, places, strict=True)}) != maps[0]:
            maps.append(best)
            why += ", and the second agrees most with the truth"
    why += "."
    if column.is_flag:
        why += " If these are passes and fails, name the column with --correct instead."
    return [LabelReading(column, {"map": meant}, why, "CHOOSE") for meant in maps]
