"""From spellings to classes: which classes there are, in what order, and which is the positive one."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from cmreport.cases import Classes
from cmreport.config import Config
from cmreport.config.values import LONGEST_LABEL, MOST_CLASSES
from cmreport.errors import FaultCode, Faults, InputError, listed, quoted, suggestion
from cmreport.inputs.cells import LIST_SEPARATOR, UNREAD, is_listed, is_missing, split_labels
from cmreport.results.notices import Notice, notice
from cmreport.spelling import Vocabulary, canonical, folded, natural_key, tidy
from cmreport.tasks import TASKS, task_of
from cmreport.tasks.graded import GRADES, PASS

PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive"))
"""Pairs of labels whose second is the positive class."""
FLAGS = {label: flag for pair in (PAIRS[0], *PAIRS[2:]) for flag, label in enumerate(pair)}
"""How a column for one label of a multilabel task may spell 0 and 1."""
_NUMBER = re.compile(r"[+-]?\d{1,100}([.,]\d*)?([eE][+-]?\d\d?)?", re.ASCII)


@dataclass(frozen=True)
class Spellings:
    """The spellings in one column of labels, and what each means after `label_map` and `missing_values`."""

    source: str
    seen: Collection[str]
    label_map: dict[str, str]
    missing_values: Collection[str]
    fault: Callable[[Collection[str], str], InputError]
    """Makes the error, with its lines, from some spellings and what is wrong with them."""
    is_list: bool = False
    separator: str | None = None
    tally: Callable[[], Mapping[str, float]] = dict
    """Counts the rows of each spelling."""

    @cached_property
    def _mapped(self) -> tuple[Vocabulary, dict[str, str]]:
        targets = {canonical(spelling): canonical(label) for spelling, label in self.label_map.items()}
        return Vocabulary(targets), targets

    def pieces(self, spelling: str) -> list[str] | None:
        """A cell's labels as written, or None if it is missing."""
        cell = tidy(spelling)
        if self.is_list and not cell.startswith(UNREAD):
            is_absent = cell and is_listed(cell, self.missing_values)
            return None if is_absent else split_labels(cell, self.separator)
        if is_missing(cell, self.missing_values) and canonical(cell) not in self._mapped[1]:
            return None
        # A map names a real list, such as a one-hot row, as it would be printed.
        if (
            LIST_SEPARATOR in cell
            and (printed := f"[{cell.replace(LIST_SEPARATOR, ', ')}]") in self._mapped[1]
        ):
            return [printed]
        return cell.split(LIST_SEPARATOR)

    def label(self, piece: str) -> str:
        """One of a cell's pieces, after `label_map`."""
        keys, targets = self._mapped
        key = keys.find(canonical(piece))
        return canonical(piece) if key is None else targets[key]

    @cached_property
    def meanings(self) -> dict[str, list[str] | None]:
        """Each spelling's labels, or None if it is a missing value."""
        cells = {spelling: self.pieces(spelling) for spelling in self.seen}
        return {
            spelling: None if pieces is None else list(map(self.label, pieces))
            for spelling, pieces in cells.items()
        }

    @cached_property
    def labels(self) -> set[str]:
        return {label for labels in self.meanings.values() for label in labels or ()}

    def fault_for(self, labels: Collection[str], problem: str) -> InputError:
        wanted = set(labels)
        cells = {cell for cell, found in self.meanings.items() if not wanted.isdisjoint(found or ())}
        return self.fault(cells, problem)


def resolve_classes(
    config: Config, truths: Sequence[Spellings], answers: Sequence[Spellings], others: Collection[str]
) -> Classes:
    """`others` are classes known without a case: from score columns, or from a stored run."""
    for column in [*truths, *answers]:
        _check_limits(column)
    if config.is_graded:
        return _grades(answers)
    if config.lacks == "truth":  # The answers then name the classes, and scores alone are of 0 and 1.
        truths, answers = answers, []
        if not (truths or others or config.positive):
            others = PAIRS[0]
    declared = Vocabulary(map(canonical, config.classes or ()))
    if len(declared.labels) < len(config.classes or ()):
        raise FaultCode.BAD_CLASSES.at(config.at("classes"), "a class is listed twice. List each once.")
    known = declared if config.classes else _truth_classes(truths)
    actual = {known.find(label) or label for column in truths for label in column.labels}
    if config.classes:
        fix = "Add it to `classes`, `label_map` or `missing_values`."
        _refuse_strays(
            [*truths, *answers], known.find, f"is not among the classes {listed(known.labels)}. {fix}"
        )
    else:
        known.include({label for column in answers for label in column.labels})
        known.include(others)
    if len(known.labels) > MOST_CLASSES:
        raise FaultCode.OVER_LIMIT.error(
            f"the files hold over {MOST_CLASSES:,} classes between them. "
            "One of the columns is probably an id or a score." + hint_if_continuous(known.labels)
        )

    known, positive = _with_positive(config, known)
    is_pair = positive is not None and set(map(folded, known.labels)) in map(set, PAIRS)
    if not (config.classes or is_pair):
        for column in answers:
            _check_overlap(column, known, actual, positive)
    task = task_of(config.task or ("multiclass" if positive is None else "binary"), config.lacks)
    if task.has_positive and len(known.labels) > 2:
        raise _third_class(config, known, positive, truths, answers)
    if task.has_positive and positive is None:
        raise FaultCode.BAD_CLASSES.at(
            config.at("task"),
            f"a binary task needs `positive`, the class to detect: one of {listed(known.labels)}.",
        )
    if not known.labels and task.has_labels:
        raise FaultCode.BAD_CLASSES.error("no case has a label. Check `truth` and `label_separator`.")
    return Classes(task, known, positive, _merge_notices(known, [*truths, *answers]))


def _grades(answers: Sequence[Spellings]) -> Classes:
    fix = (
        "is not a grade, such as true/false, 1/0, pass/fail or C/I. Say which it is under `map`, as in "
        "`correct: {column: grade, map: {good: pass}}`. For partial credit, list the column under `measures`."
    )
    _refuse_strays(answers, GRADES.__contains__, fix)
    return Classes(TASKS["graded"], Vocabulary(GRADES), PASS, [])


def _refuse_strays(columns: Sequence[Spellings], is_known: Callable[[str], object], problem: str) -> None:
    strays = ((column, set(filterfalse(is_known, column.labels))) for column in columns)
    Faults(column.fault_for(labels, problem) for column, labels in strays if labels).raise_any()


def looks_continuous(labels: Collection[str]) -> bool:
    """Many numbers, which are mostly fractions, or whole but far apart, as prices are."""
    numbers = [float(each.replace(",", ".")) for each in labels if _NUMBER.fullmatch(each)]
    if len(numbers) < max(20, 0.95 * len(labels)):
        return False
    is_sparse = len(numbers) >= 100 and max(numbers) - min(numbers) > 2 * len(numbers)
    return is_sparse or 2 * sum(not each.is_integer() for each in numbers) > len(numbers)


def hint_if_continuous(labels: Collection[str]) -> str:
    hint = " The values look continuous: numbers that are predicted must be sorted into classes first."
    return hint if looks_continuous(labels) else ""


def _check_overlap(column: Spellings, known: Vocabulary, actual: set[str], positive: str | None) -> None:
    """Refuse predictions that have no class in common with the truth."""
    found = {known.find(label) for label in column.labels}
    if found and actual and not found & actual and found != {positive}:
        predicted, true = (listed(sorted(each, key=natural_key), 6) for each in (column.labels, actual))
        raise FaultCode.BAD_CLASSES.at(
            column.source,
            f"none of the predictions ({predicted}) is in the truth ({true}). Add a `label_map` "
            "from this file's spellings to the classes or, if they are scores, name the column as `score`."
            + hint_if_continuous(actual),
        )


def _check_limits(column: Spellings) -> None:
    if len(column.labels) > MOST_CLASSES:
        raise FaultCode.OVER_LIMIT.error(
            f"{column.source} has {len(column.labels):,} distinct labels, over the limit of "
            f"{MOST_CLASSES:,} classes. It is probably an id or a score. Name a column of labels."
        )
    if overlong := [label for label in column.labels if len(label) > LONGEST_LABEL]:
        raise column.fault_for(
            overlong, f"holds a label of over {LONGEST_LABEL:,} characters. Is this the right column?"
        )
    for spelling, labels in column.meanings.items():
        if labels and len(labels) > 1 and not column.is_list:
            raise column.fault({spelling}, "holds several labels. Add `task: multilabel`.")
        if labels and len(labels) > 2 and set(labels) <= {"0", "1"}:
            raise column.fault(
                {spelling}, "is a row of 0s and 1s, not a list of labels. Give each label its own column."
            )


def _truth_classes(truths: Sequence[Spellings]) -> Vocabulary:
    known = Vocabulary()
    for column in truths:
        if clash := Vocabulary(sorted(column.labels)).clash():
            raise FaultCode.BAD_CLASSES.error(
                f"{column.source} holds {listed(clash)}, which differ only in letter case. "
                "List `classes`: with one of them if they are the same class, or with each if they are not."
            )
        known.include(column.labels)
    return Vocabulary(sorted(known.labels, key=natural_key))


def _with_positive(config: Config, known: Vocabulary) -> tuple[Vocabulary, str | None]:
    """The classes with the other half of a binary pair added, and the positive class if one is known."""
    if config.task and not TASKS[config.task].has_positive:
        return known if known.labels or config.has_labels else Vocabulary(PAIRS[-1]), None
    named = None if config.positive is None else canonical(config.positive)
    if not known.labels:  # There are only counts.
        known = Vocabulary([named or "positive"])
    found = {*map(folded, known.labels), *map(folded, filter(None, [named]))}
    for pair in PAIRS:
        if found <= set(pair) and not known.clash():
            both = [
                known.find(label) or (named if named and folded(named) == label else label) for label in pair
            ]
            known = Vocabulary([*(known.labels if config.classes else ()), *both])
            return known, known.find(named or pair[1])
    if named is None:
        return known, None
    if (positive := known.find(named)) is None:
        raise FaultCode.UNKNOWN_NAME.at(
            config.at("positive"), f"{quoted(named)} is not a class. {suggestion(named, known.labels)}"
        )
    return (known if len(known.labels) > 1 else Vocabulary(["negative", positive])), positive


def _third_class(
    config: Config,
    known: Vocabulary,
    positive: str | None,
    truths: Sequence[Spellings],
    answers: Sequence[Spellings],
) -> InputError:
    """The error for a binary task with more than two classes. It blames the rarest."""
    sizes: Counter[str | None] = Counter()
    for column in [*truths, *answers]:
        for spelling, rows in column.tally().items():
            for label in column.meanings.get(spelling) or ():
                sizes[known.find(label)] += int(rows)
    two = sorted(known.labels, key=lambda label: (label != positive, -sizes[label]))[:2]
    fix = (
        "Merge classes with `label_map`, list it under `missing_values`, "
        "or remove `positive` for a multiclass task."
    )
    for column in [] if config.classes else [*truths, *answers]:
        if strays := {label for label in column.labels if known.find(label) not in two}:
            return column.fault_for(
                strays, f"is a third class in a binary task, among {listed(known.labels)}. {fix}"
            )
    return FaultCode.BAD_CLASSES.at(
        config.at("classes"), f"a binary task has two classes, not {listed(known.labels)}. {fix}"
    )


def _merge_notices(known: Vocabulary, columns: Sequence[Spellings]) -> list[Notice]:
    """A notice of the spellings that were read as a class in another form, such as `Cat` or `1.0`."""
    merged = {
        piece: found
        for column in columns
        for spelling in column.seen
        for piece in column.pieces(spelling) or ()
        if (found := known.find(column.label(piece))) not in (None, piece)
        and folded(found or "") == folded(piece)
    }
    return [merge_notice(merged)] if merged else []


def merge_notice(merged: Mapping[str, str]) -> Notice:
    return notice(
        "labels_merged", count=len(merged), examples=[[old, merged[old]] for old in sorted(merged)[:5]]
    )
