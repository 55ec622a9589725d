"""One model's keys, from the columns that were found for it. A guess with a suspect outcome is marked."""

from collections.abc import Sequence

import numpy as np

from cmreport.errors import listed, quoted
from cmreport.init import roles
from cmreport.init.answers import ModelColumns
from cmreport.init.class_columns import ColumnsByClass, columns_of
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.proposal import Proposal
from cmreport.init.readings import LabelReading, as_it_is, default_positive, readings
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import says, words
from cmreport.spelling import folded
from cmreport.stats.base import Array

_ENOUGH_TO_JUDGE = 20


def model_keys(
    top: Proposal, table: TableHead, model: ModelColumns, truth: GuessedTruth, grade: ColumnHead | None
) -> Proposal:
    keys, answers = Proposal(), None
    if model.grade:
        return _grade_keys(top, table, model.grade)
    for key, value in table.known.keys.items() if not table.said.answers else ():
        keys.add(key, value)
    if isinstance(model.prediction, ColumnsByClass):
        keys.add("prediction", model.prediction.spec, "A column of 0 and 1 for each label.")
    elif model.prediction and table.known.listed_scores:
        keys.add("scores", table.known.listed_scores, "Each cell lists every class with its score.")
        reading, *others = readings(model.prediction, truth.classes, truth.cells)
        if reading.mark == "CHOOSE":
            keys.choose("label_map", [each.spec["map"] for each in (reading, *others)], reading.why)
        elif isinstance(reading.spec, dict) and "map" in reading.spec:
            keys.check("label_map", reading.spec["map"], "The truth spells these differently.")
        answers = reading.cells
    elif model.prediction:
        reading = _add_prediction(keys, table, model.prediction, truth, grade)
        answers = reading.cells
        if reading.is_free_text:
            top.check("missing_prediction", "wrong", "An answer that names no class counts as an error.")
        if table.known.label_patterns and (answers == "").any():
            choose_missing(top, table)
        if not (model.is_named or table.said.predictions):
            keys.doubt("Its name does not say so, but it holds the truth's labels.", "prediction")
    if model.rivals:
        keys.offer(
            "score", [each.name for each in model.rivals], "Which score is this model's? It adds curves."
        )
    if model.score:
        _add_scores(keys, top, model, answers, truth)
    if model.is_left_over and not table.said.scores:
        keys.doubt(
            "No prediction is named like it, so it is taken for a model of its own.", "score", "scores"
        )
    if answers is None and isinstance(model.score, ColumnsByClass):
        answers = model.score.cells
    if answers is not None and truth.cells is not None and (doubt := _suspicion(answers, truth.cells, grade)):
        keys.doubt(doubt, "prediction", "scores")
    for doubt in filter(None, [table.known.doubt, table.reader.caveat]):
        keys.doubt(doubt, "prediction", "scores")
    _add_missing(top, table, model, truth)
    model.answers = answers
    return keys


def _grade_keys(top: Proposal, table: TableHead, grade: ColumnHead) -> Proposal:
    keys = Proposal()
    meant = {each: found for each in grade.labels if (found := roles.OTHER_GRADES.get(folded(each)))}
    spec = {"column": grade.name, "map": meant} if meant else grade.name
    if table.said.grades:
        keys.add("correct", spec)
    else:
        why = "The file's own grades, since no classes were found that give them."
        keys.add("correct", spec, why, "" if table.known.maker else "CHECK")
    partial = "P is partial credit. Here it fails, so the log's own score is higher." if "P" in meant else ""
    for doubt in filter(None, [partial, table.reader.caveat, table.known.doubt * (not table.said.grades)]):
        keys.doubt(doubt, "correct")
    if (grade.holds("") & ~table.is_unanswered).any():
        choose_missing(top, table)
    return keys


def _add_prediction(
    keys: Proposal,
    table: TableHead,
    column: ColumnHead,
    truth: GuessedTruth,
    grade: ColumnHead | None,
) -> LabelReading:
    if truth.is_multilabel or truth.is_tagged:
        ways = [LabelReading(column.name, column.cells)]
    elif table.known.label_patterns:
        ways = [as_it_is(column, table.known)]
    else:
        ways = readings(column, truth.classes, truth.cells)
    if grade and truth.cells is not None:  # The log's own grade settles which way it was read.
        is_right = roles.graded_right(grade)
        ways += [as_it_is(column)] if ways[0].mark == "CHOOSE" else []
        ways.sort(key=lambda way: int(((way.cells == truth.cells) != is_right).sum()))
        if ways[0].mark == "CHOOSE" and ((ways[0].cells == truth.cells) == is_right).all():
            keys.add("prediction", ways[0].spec, f"This agrees with {quoted(grade.name)} on every row.")
    first = ways[0]
    keys.add(
        "prediction",
        [way.spec for way in ways] if first.mark == "CHOOSE" else first.spec,
        first.why,
        first.mark,
    )
    return first


def _suspicion(answers: Array, truth: Array, grade: ColumnHead | None) -> str:
    """Why these answers may have been misread, or nothing."""
    is_case = truth != ""
    is_right, classes = (answers == truth)[is_case], len(set(truth[is_case]))
    if grade and (differing := int((is_right != roles.graded_right(grade)[is_case]).sum())):
        return (
            f"Read so, {differing:,} of {len(is_right):,} rows disagree with the file's {quoted(grade.name)}."
            " To go by that, give --correct."
        )
    if is_right.all():
        return "It equals the truth on every row. Is it a copy of the truth, or a file of only the successes?"
    if not is_right.any():
        return "It is wrong on every row. Is it spelt otherwise than the truth, or a file of only the errors?"
    if len(is_right) >= _ENOUGH_TO_JUDGE and is_right.mean() < 0.6 / classes:
        return (
            "It does far worse than chance. Are its classes numbered otherwise, or its rows in another order?"
        )
    if (strays := ~np.isin(answers, [*set(truth), ""])).mean() > 0.05:
        example = quoted(answers[strays][0], 40)
        return f"{strays.mean():.0%} of the answers, such as {example}, are no class of the truth."
    return ""


def _add_missing(top: Proposal, table: TableHead, model: ModelColumns, truth: GuessedTruth) -> None:
    gaps = {label for each in columns_of(model.score) for label in each.gaps}
    for column in columns_of(model.prediction):
        gaps |= column.labels.keys() & set(NOT_AVAILABLE) - set(truth.classes)
    if listing := top.get("missing_values"):
        listing.value = sorted({*listing.value, *gaps})
    elif gaps:
        top.check("missing_values", sorted(gaps), f"{listed(sorted(gaps), 5)} seem to stand for no answer.")
    is_listed = truth.is_multilabel and isinstance(model.prediction, ColumnHead)
    blank = [each for each in (columns_of(model.score) if is_listed else model.columns) if each.has_blanks]
    if gaps or any(not table.known.status or (each.holds("") & ~table.is_unanswered).any() for each in blank):
        choose_missing(top, table)


def choose_missing(top: Proposal, table: TableHead) -> None:
    why = f"{table.reader.name} has no answer for some cases. Count them as errors, or leave them out?"
    top.choose("missing_prediction", ["wrong", "drop"], why)


def _add_scores(
    keys: Proposal, top: Proposal, model: ModelColumns, answers: Array | None, truth: GuessedTruth
) -> None:
    score, columns = model.score, columns_of(model.score)
    if isinstance(score, ColumnHead) and len(truth.classes) > 2:
        keys.add("score", score.name)
        keys.check("score_type", "confidence", "It seems to be the probability of the predicted class.")
    elif isinstance(score, ColumnHead):
        _add_binary_score(keys, top, score, answers, truth)
        if not model.is_named and answers is None:
            keys.doubt("Its name does not say so, but its values could be scores.", "score")
    elif score and score.is_assumed:
        keys.check(
            "scores", score.spec, f"Assumes that the columns are in the order {listed(score.columns)}."
        )
    elif score:
        keys.add("scores", score.spec, "A column for each class.")
    if keys.get("score_type") or all(column.is_probability for column in columns):
        return
    if says(columns[0].name, "logit"):
        keys.add("score_type", "logit")
        return
    keys.check("score_type", "raw", "These are not probabilities. If they are logits, write logit.")
    if answers is None and isinstance(score, ColumnHead):
        is_signed = np.nanquantile(score.numbers, 0.1) < 0 < np.nanquantile(score.numbers, 0.9)
        middle = "0" if is_signed else f"{np.nanmedian(score.numbers):g}"
        why = "From what score on is a case positive?" + (
            " The first is the median." if not is_signed else ""
        )
        keys.choose("threshold", [middle, "youden"], why)


def _add_binary_score(
    keys: Proposal, top: Proposal, score: ColumnHead, answers: Array | None, truth: GuessedTruth
) -> None:
    """Add a lone score and, unless the default fits, `positive`: the class that it is high for."""
    classes, positive, name = truth.classes, default_positive(truth.classes), quoted(score.name)
    keys.add("score", score.name)
    scored_class = by_truth = None
    given = top.get("positive")  # By the user, or for an earlier model.
    positive = folded(str(given.value)) if given and given.mark != "CHOOSE" else positive
    if answers is not None and _is_confidence(score, answers):
        keys.check(
            "score_type", "confidence", "It is never below 0.5, so it seems to be of the predicted class."
        )
        question = "Which class is to be detected?"
    else:
        named = [label for label in classes if _mentions(score.name, label)]
        scored_class = named[0] if len(named) == 1 else _leaning(score, answers, classes)
        by_truth = _leaning(score, truth.cells, classes)
        question = "Which class is to be detected? A higher score must mean that class."
        if scored_class and folded(scored_class) != positive:
            how = "named after" if len(named) == 1 else "higher where the model predicts"
            why = f"{name} is {how} this class."
            if given and positive:
                keys.check("score_of", scored_class, why)
            top.add("positive", scored_class, why, "CHECK" if positive else "")
    if scored_class or not classes:
        return
    if positive and by_truth and folded(by_truth) != positive:
        keys.doubt(
            f"It is higher for {quoted(by_truth)}. If it is that class's score, set `score_of`.", "score"
        )
    elif not positive and by_truth:
        top.check("positive", by_truth, f"The class to detect. {name} is higher for this one.")
    elif not positive:
        top.choose("positive", classes, question)


def _leaning(score: ColumnHead, cells: Array | None, classes: Sequence[str]) -> str | None:
    """The class whose rows have the higher scores."""
    rows = (
        [] if cells is None else [(cells == folded(label)) & np.isfinite(score.numbers) for label in classes]
    )
    if not rows or not all(each.any() for each in rows):
        return None
    return classes[int(np.argmax([score.numbers[each].mean() for each in rows]))]


def _is_confidence(score: ColumnHead, answers: Array) -> bool:
    """Whether the score is of the predicted class: never below a half, and not split by any threshold."""
    labels = set(answers) - {""}
    if len(labels) != 2 or not score.is_probability or np.nanmin(score.numbers) < 0.5:
        return False
    first, second = (np.nan_to_num(score.numbers[answers == label]) for label in labels)
    is_split = first.max() < second.min() or second.max() < first.min()
    return not is_split or min(len(first), len(second)) < 10


def _mentions(name: str, label: str) -> bool:
    """Whether a column is named after the label.

    Not for a number: score_1 is more often the first model's.
    """
    own, wanted = words(name), words(label)
    is_inside = bool(wanted) and any(own[at : at + len(wanted)] == wanted for at in range(len(own)))
    return is_inside and not label.lstrip("-").isdecimal()
