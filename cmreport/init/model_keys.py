"""One model's keys, from the columns that were found for it. A guess with a suspect outcome is marked."""

from collections.abc import Sequence

import numpy as np

from cmreport.errors import listed, quoted
from cmreport.init.answers import ModelColumns
from cmreport.init.class_columns import ColumnsByClass, columns_of
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead, are_equal
from cmreport.init.proposal import Proposal
from cmreport.init.readings import LabelReading, default_positive, readings
from cmreport.init.roles import OTHER_GRADES, ResultTable
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import words
from cmreport.spelling import folded
from cmreport.stats.base import Array

_ENOUGH_TO_JUDGE = 20


def model_keys(
    top: Proposal, table: ResultTable, model: ModelColumns, truth: GuessedTruth, is_alone: bool
) -> Proposal:
    """The log's grades can check only a model that is alone in its table."""
    keys, passes = Proposal(), table.passes if is_alone and truth.cells is not None else None
    if model.grade:
        _add_grade(keys, table, model.grade)
    elif isinstance(model.prediction, ColumnsByClass):
        keys.add("prediction", model.prediction.spec, "A column of 0 and 1 for each label.")
    elif model.prediction:
        model.answers = _add_prediction(keys, top, table, _ways(table, model.prediction, truth, passes))
    if isinstance(model.score, ColumnsByClass):
        _add_class_scores(keys, model, model.score, are_equal(model.score.cells == truth.cells, passes))
    elif model.score:
        _add_score(keys, top, model.score, model.answers, truth)
    if model.score:
        _add_score_type(keys, table, model)
    doubts = [model.doubt, "" if table.told_answers else table.tool.doubt, table.reader.caveat]
    if model.answers is not None and truth.cells is not None and not keys.marked("CHOOSE"):
        doubts.insert(1, _suspicion(model.answers, truth.cells, passes, table))
    keys.doubt(" ".join(filter(None, doubts)), "correct", "prediction", "scores", "score")
    _add_missing(top, table, model, truth)
    return keys


def _add_grade(keys: Proposal, table: ResultTable, grade: ColumnHead) -> None:
    meant = {each: found for each in grade.labels if (found := OTHER_GRADES.get(folded(each)))}
    why = "" if table.told_answers else "The file's own grades, since no classes were found that give them."
    spec = LabelReading(grade, {"map": meant} if meant else {}).spec
    keys.add("correct", spec, why, "CHECK" if why and not table.tool.maker else "")
    if "P" in meant:
        keys.doubt("P is partial credit. Here it fails, so the log's own score is higher.", "correct")


def _ways(
    table: ResultTable, column: ColumnHead, truth: GuessedTruth, passes: Array | None
) -> list[LabelReading]:
    """How the answers can be read, the likeliest first. The log's own grades settle it."""
    if truth.is_multilabel or truth.is_tagged or column in table.tool.rules:
        return [LabelReading(column, table.tool.rules.get(column, {}))]
    ways = readings(column, truth.classes, truth.cells)
    if passes is None:
        return ways
    disagreements = {way: int(((way.cells == truth.cells) != passes).sum()) for way in ways}
    best, *others = sorted(ways, key=disagreements.__getitem__)
    if ways[0].mark == "CHOOSE" and not disagreements[best]:
        return [
            LabelReading(column, best.rule, f"This agrees with {quoted(table.grades[0].name)} on every row.")
        ]
    return ways if ways[0].mark == "CHOOSE" else [best, *others]


def _add_prediction(keys: Proposal, top: Proposal, table: ResultTable, ways: list[LabelReading]) -> Array:
    first, key, values = ways[0], "prediction", [way.spec for way in ways]
    if first.mark == "CHOOSE":  # A bare name would only ask the question again.
        ways = [way for way in ways if way.rule or set(way.cells) & set(first.cells)]
        values = [{"column": way.column.name, **way.rule} for way in ways]
    if table.tool.listed_scores:
        keys.add("scores", table.tool.listed_scores, "Each cell lists every class with its score.")
        key, values = "label_map", [way.rule.get("map", {}) for way in ways]
    if values[0]:
        keys.add(key, values if first.mark == "CHOOSE" else values[0], first.why, first.mark)
    if first.classes:
        top.check("missing_prediction", "wrong", "An answer that names no class counts as an error.")
    return first.cells


def _suspicion(answers: Array, truth: Array, passes: Array | None, table: ResultTable) -> str:
    """Why these answers may have been misread, or nothing."""
    is_case = truth != ""
    is_right, classes = (answers == truth)[is_case], len(set(truth[is_case]))
    if passes is not None and (differing := int((is_right != passes[is_case]).sum())):
        rows, grade = f"{differing:,} of {len(is_right):,} rows", quoted(table.grades[0].name)
        return f"Read so, {rows} disagree with the file's {grade}. To go by that, give --correct."
    if is_right.all():
        return "It equals the truth on every row. Is it a copy of the truth, or a file of only the successes?"
    if not is_right.any():
        return "It is wrong on every row. Is it spelt otherwise than the truth, or a file of only the errors?"
    if len(is_right) >= _ENOUGH_TO_JUDGE and is_right.mean() < 0.6 / classes:
        return "It is far worse than chance. Are its classes numbered otherwise, or its rows reordered?"
    if (strays := ~np.isin(answers, [*set(truth), ""])).mean() > 0.05:
        example = quoted(answers[strays][0], 40)
        return f"{strays.mean():.0%} of the answers, such as {example}, are no class of the truth."
    return ""


def _add_missing(top: Proposal, table: ResultTable, model: ModelColumns, truth: GuessedTruth) -> None:
    gaps = {label for each in columns_of(model.score) for label in each.gaps}
    for column in columns_of(model.prediction):
        gaps |= column.labels.keys() & set(NOT_AVAILABLE) - set(truth.classes)
    if (told := top.told_missing()) is not None:
        gaps &= set(told)
    elif listing := top.get("missing_values"):
        listing.value = sorted({*listing.value, *gaps})
    elif gaps:
        why = f"{listed(sorted(gaps), 5)} may stand for no answer. If not, give --set missing_values=[]"
        top.check("missing_values", sorted(gaps), why)
    # An empty list of labels is an answer.
    is_listed = truth.is_multilabel and isinstance(model.prediction, ColumnHead)
    required = columns_of(model.score) if is_listed else model.columns
    cells = [each.cells for each in required if each.has_blanks]
    if table.tool.rules and model.answers is not None:
        cells.append(model.answers)
    if gaps or any((each == "")[table.is_answered].any() for each in cells):
        choose_missing(top, f"{quoted(model.columns[0].name)} in {table.reader.name}")


def choose_missing(top: Proposal, place: str) -> None:
    why = f"{place} has no answer for some cases. Count them as errors, or leave them out?"
    top.choose("missing_prediction", ["wrong", "drop"], why)


def _add_class_scores(keys: Proposal, model: ModelColumns, scores: ColumnsByClass, is_proved: bool) -> None:
    """`is_proved` says that they give the log's own grades."""
    if scores.is_assumed and model.answers is not None:
        scores = scores.ordered_by(model.answers)
    if scores.is_assumed and not is_proved:
        keys.check("scores", scores.spec, f"Assumes that the columns' order is {listed(scores.columns)}.")
    keys.add("scores", scores.spec, "A column for each class.")
    if model.answers is None:
        model.answers = scores.cells


def _add_score_type(keys: Proposal, table: ResultTable, model: ModelColumns) -> None:
    columns = columns_of(model.score)
    if columns[0] not in table.tool.class_scores and all(column.is_probability for column in columns):
        return
    if columns[0] in table.tool.class_scores or columns[0].says("logit"):
        keys.add("score_type", "logit")
        return
    keys.check("score_type", "raw", "These are not probabilities. If they are logits, write logit.")
    if model.answers is None:
        low, median, high = np.nanquantile(columns[0].numbers, [0.1, 0.5, 0.9])
        why = "From what score on is a case positive? The first is the middle of the scores."
        keys.choose("threshold", ["0" if low < 0 < high else f"{median:g}", "youden"], why)


def _add_score(
    keys: Proposal, top: Proposal, score: ColumnHead, answers: Array | None, truth: GuessedTruth
) -> None:
    """Add a lone score and, unless the default fits, `positive`: the class that it is high for."""
    classes, name, given = truth.classes, quoted(score.name), top.get("positive")
    positive = folded(str(given.value)) if given and given.mark != "CHOOSE" else default_positive(classes)
    keys.add("score", score.name)
    if len(classes) > 2 or _is_confidence(score, answers):
        keys.check("score_type", "confidence", "It seems to be the probability of the predicted class.")
        if len(classes) == 2 and not positive:
            top.choose("positive", classes, "Which class is to be detected?")
        return
    named = [label for label in classes if _mentions(score.name, label)]
    if scored := named[0] if len(named) == 1 else _leaning(score, answers, classes):
        why = f"{name} is {'named after' if len(named) == 1 else 'higher for answers of'} this class."
        if folded(scored) != positive and given and positive:
            keys.check("score_of", scored, why)
        elif folded(scored) != positive:
            top.add("positive", scored, why, "CHECK" if positive else "")
    elif (higher := _leaning(score, truth.cells, classes)) and not positive:
        top.check("positive", higher, f"The class to detect. {name} is higher for this one.")
    elif higher and folded(higher) != positive:
        keys.doubt(f"It is higher for {quoted(higher)}. If it scores that class, set `score_of`.", "score")
    elif classes and not positive:
        top.choose("positive", classes, "Which class is to be detected? A higher score must mean that class.")


def _leaning(score: ColumnHead, cells: Array | None, classes: Sequence[str]) -> str | None:
    """The class whose rows have the higher scores."""
    rows = {label: (cells == folded(label)) & np.isfinite(score.numbers) for label in classes}
    if not rows or not all(each.any() for each in rows.values()):
        return None
    return max(rows, key=lambda label: score.numbers[rows[label]].mean())


def _is_confidence(score: ColumnHead, answers: Array | None) -> bool:
    """Whether the score is of the predicted class: never below a half, and not split by any threshold."""
    labels = set() if answers is None else set(answers) - {""}
    if len(labels) != 2 or not score.is_probability or np.nanmin(score.numbers) < 0.5:
        return False
    first, second = (np.nan_to_num(score.numbers[answers == label]) for label in labels)
    is_split = first.max() < second.min() or second.max() < first.min()
    return not is_split or min(len(first), len(second)) < 10


def _mentions(name: str, label: str) -> bool:
    """Whether a column is named after the label. Not for a number: score_1 is often the first model's."""
    is_named = f" {' '.join(words(label))} " in f" {' '.join(words(name))} "
    return is_named and bool(words(label)) and not label.lstrip("-").isdecimal()
