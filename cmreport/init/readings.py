"""How a column of answers is read as the truth's classes: as it is, respelled, or found in free text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmreport.errors import quoted
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead, read_by
from cmreport.init.heads import KnownLayout
from cmreport.init.proposal import Mark
from cmreport.init.words import words
from cmreport.inputs.cells import LIST_SEPARATOR
from cmreport.inputs.classes import FLAGS, PAIRS
from cmreport.spelling import folded, natural_key
from cmreport.stats.base import Array

_PREFIX = re.compile(r"^(__label__|label[_ ]|class[_ ]?)")
_MOST_MAPPED = 100
_CALLED_THE_ANSWER = r".*(?i:answer(?:\W+(?:is|option|choice)\b)*\W+)"


@dataclass(frozen=True)
class LabelReading:
    """One way to read a column."""

    spec: Any
    """The value of `truth` or `prediction`."""
    cells: Array
    """The folded class that it gives each row; empty where it gives none."""
    why: str = ""
    mark: Mark = ""
    is_free_text: bool = False


def default_positive(classes: Sequence[str]) -> str | None:
    return next((pair[1] for pair in PAIRS if set(map(folded, classes)) <= set(pair)), None)


def as_it_is(column: ColumnHead, known: KnownLayout | None = None) -> LabelReading:
    """The reading that needs no classes: plain, by a tool's pattern, or with `[0, 1, 0]` as the class 1."""
    if known and (pattern := known.label_patterns.get(column)):
        rule = {"column": column.name, "pattern": pattern}
        rule |= {"map": known.label_map} if known.label_map else {}  # type: ignore[dict-item]
        return LabelReading(rule, read_by(column, rule))
    rows = {label: re.findall(r"[\d.]+", label) for label in column.labels}
    is_one_hot = len({len(row) for row in rows.values()}) == 1 and all(
        re.fullmatch(rf"\[[01.,\s]+\]|[01.]+({LIST_SEPARATOR}[01.]+)+", label)
        and [re.sub(r"\.0*$", "", cell) for cell in sorted(row)] == ["0"] * max(len(row) - 1, 1) + ["1"]
        for label, row in rows.items()
    )
    if not is_one_hot:
        return LabelReading(column.name, column.cells)
    meant = {label: str(row.index(max(row))) for label, row in sorted(rows.items(), reverse=True)}
    printed = {
        f"[{label.strip('[]').replace(LIST_SEPARATOR, ', ')}]": place for label, place in meant.items()
    }
    why = "Each row is one-hot, so its class is the place of its 1."
    return LabelReading({"column": column.name, "map": printed}, read_by(column, {"map": meant}), why)


def _mapped(column: ColumnHead, meant: dict[str, str], why: str, mark: Mark = "") -> LabelReading:
    return LabelReading({"column": column.name, "map": meant}, read_by(column, {"map": meant}), why, mark)


def readings(column: ColumnHead, classes: Sequence[str], truth: Array | None) -> list[LabelReading]:
    """The ways that could be meant, the likeliest first. `truth` is each row's folded class, if known."""
    plain = as_it_is(column)
    known = {folded(label): label for label in classes}
    spellings = sorted((label for label in column.labels if label not in NOT_AVAILABLE), key=natural_key)
    strays = [label for label in spellings if folded(label) not in known]
    if plain.why or not classes or (column.labels and not strays) or default_positive([*classes, *spellings]):
        return [plain]
    if spellings and (respelled := _respelled(column, spellings, known)):
        return [respelled]
    is_code = len(spellings) <= len(classes) and column.is_numeric
    if not is_code and (found := list(_found_in_text(column, classes))):
        return found
    is_shifted = len(spellings) == len(classes) and _is_better_mapped(column, spellings, classes, truth)
    if (
        spellings
        and len(spellings) <= min(len(classes), _MOST_MAPPED)
        and (strays == spellings or is_shifted)
    ):
        return list(_assumed_maps(column, spellings, classes, truth))
    return [plain]


def _respelled(column: ColumnHead, spellings: list[str], known: dict[str, str]) -> LabelReading | None:
    """Where the words themselves say which is which: LABEL_0 and 0, No and 0, pos and positive."""
    bare = {each: _PREFIX.sub("", folded(each)) for each in spellings}
    if set(bare.values()) <= known.keys():
        return _mapped(column, {each: known[bare[each]] for each in spellings}, "The truth has no prefix.")
    if len(known) == 2 and {*bare.values(), *known} <= FLAGS.keys():
        by_flag = {FLAGS[label]: spelling for label, spelling in known.items()}
        if len(by_flag) == 2:
            meant = {each: by_flag[FLAGS[bare[each]]] for each in spellings}
            return _mapped(column, meant, "The truth spells these differently.")
    starts = {
        each: [label for key, label in known.items() if _is_same_word(key, bare[each])] for each in spellings
    }
    matched = {found[0] for found in starts.values() if len(found) == 1}
    if len(matched) == len(starts):  # Each spelling has one class, and no two share it.
        meant = {each: found[0] for each, found in starts.items() if folded(each) not in known}
        return _mapped(column, meant, "These seem to be the truth's classes, spelt otherwise.", "CHECK")
    return None


def _is_same_word(first: str, second: str) -> bool:
    short, long = sorted((re.sub(r"[\s_-]", "", each) for each in (first, second)), key=len)
    return first == second or (
        short.isalpha() and (short == long or (long.isalpha() and long.startswith(short) and len(short) > 2))
    )


def _found_in_text(column: ColumnHead, classes: Sequence[str]) -> Iterator[LabelReading]:
    if column.is_numeric or len(classes) > 1000:
        return
    known = {folded(label): label for label in classes}
    meant = _words_for_flags(column, known)
    rules: list[dict[str, Any]] = [{"find": which} for which in ("last", "first", "only")]
    if all(re.fullmatch("[A-Z]", label) for label in classes):
        # `find` ignores letter case, and would take the article in "a cat" for the choice A.
        patterns = (
            rf"(?s)^(?:{_CALLED_THE_ANSWER}|{any_text})\b([{''.join(classes)}])\b"
            for any_text in (".*", ".*?")
        )
        rules = [{"pattern": pattern} for pattern in patterns]
    rules = [{"column": column.name, **rule, **({"map": meant} if meant else {})} for rule in rules]
    last, first = (read_by(column, rule, classes) for rule in rules[:2])
    others = np.flatnonzero(~np.isin(column.cells, ["", *known, *map(folded, NOT_AVAILABLE)]))
    named = others[last[others] != ""]
    if not (len(named) or ((last != "").any() and any(text.count(" ") > 2 for text in column.cells[others]))):
        return
    example = column.ids[(named if len(named) else others)[0]].as_py()
    why = f"Free text, such as {quoted(example, 40)}. `cmreport check` shows what is read."
    if (last == first).all():
        yield LabelReading(rules[-1], last, why, "CHECK", is_free_text=True)
        return
    notes = ["the last counts", "the first counts"]
    if "find" in rules[0] and any(re.search(r"answer(:| is)", text) for text in column.cells[last != first]):
        rules.insert(0, rules[1] | {"pattern": rf"(?s)^(?:{_CALLED_THE_ANSWER})?(.+)"})
        notes.insert(0, "the one that is called the answer counts")
    for rule, note in zip(rules, notes, strict=False):
        yield LabelReading(
            rule, read_by(column, rule, classes), f"{why} Of two classes, {note}.", "CHECK", True
        )


def _words_for_flags(column: ColumnHead, known: dict[str, str]) -> dict[str, str]:
    """The words, such as no and yes, with which most answers speak of a truth such as 0 and 1."""
    by_flag = {FLAGS.get(label): spelling for label, spelling in known.items()}
    if len(known) != 2 or by_flag.keys() != {0, 1}:
        return {}
    texts = [set(words(text)) for text in column.first_texts]
    pair = max([tuple(known), *PAIRS[2:]], key=lambda pair: sum(not text.isdisjoint(pair) for text in texts))
    return {word: by_flag[FLAGS[word]] for word in pair if word not in known}


def _is_better_mapped(
    column: ColumnHead, spellings: list[str], classes: Sequence[str], truth: Array | None
) -> bool:
    """Whether numbers fit the truth better once mapped, as when it counts from 1 and the model from 0."""
    if truth is None or not column.is_numeric:
        return column.is_numeric
    return _best_map(column, spellings, classes, truth)[1] > np.mean(column.cells == truth)


def _assumed_maps(
    column: ColumnHead, spellings: list[str], classes: Sequence[str], truth: Array | None
) -> Iterator[LabelReading]:
    """Maps to choose from, where nothing but order or agreement ties the spellings to the classes."""
    ordered = sorted(classes, key=natural_key) if all(map(str.isdecimal, classes)) else sorted(classes)
    codes = [_PREFIX.sub("", folded(each)) for each in spellings]
    are_places = all(code.isdecimal() and int(code) < len(classes) for code in codes)
    maps = [
        {each: ordered[int(codes[place]) if are_places else place] for place, each in enumerate(spellings)}
    ]
    why = (
        "The predictions are not spelt like the classes. Which is which? The first line assumes sorted order."
    )
    if truth is not None and (best := _best_map(column, spellings, classes, truth)[0]) != maps[0]:
        maps.append(best)
        why += " The second agrees most with the truth."
    return (_mapped(column, meant, why, "CHOOSE") for meant in maps)


def _best_map(
    column: ColumnHead, spellings: Sequence[str], classes: Sequence[str], truth: Array
) -> tuple[dict[str, str], float]:
    """The pairing of spellings with classes that makes most rows right, and the share of those."""
    from scipy.optimize import linear_sum_assignment

    pairs = Counter(zip(column.cells, truth, strict=True))
    counts = np.array([[pairs[folded(each), folded(label)] for label in classes] for each in spellings])
    down, across = linear_sum_assignment(counts, maximize=True)
    meant = {spellings[row]: classes[place] for row, place in zip(down, across, strict=True)}
    return meant, counts[down, across].sum() / len(truth)
