"""What each table is for: the truth, a model's answers, or grades."""

import numpy as np

from cmreport.init import truths
from cmreport.init.answers import find_models
from cmreport.init.class_columns import columns_of
from cmreport.init.columns import ColumnHead
from cmreport.init.model_keys import model_keys
from cmreport.init.proposal import Proposal
from cmreport.init.roles import Claim, ResultTable, claim
from cmreport.init.words import ROLES, says, words

_MOST_CLASSES = 20
"""With more, and most of them met once, the truths are open answers."""


def of_results(tables: list[ResultTable]) -> list[ResultTable]:
    """Of one file's tables. A workbook also has sheets of notes, and a JSON log has other arrays."""
    named = [each for each in tables if each.named_by("truth") or each.told_answers]
    named = named or [each for each in tables if any(map(_names_a_role, each.columns))]
    complete = list(filter(_is_complete, named)) if len(named) > 1 and "records" in named[0].options else []
    return [each for each in tables if each.tool.maker] or complete or named


def _names_a_role(column: ColumnHead) -> bool:
    return len(words(column.name)) <= 3 and column.says(*ROLES)


def _is_complete(table: ResultTable) -> bool:
    """Whether a table seems to hold both a truth and a model's answers."""
    truth = truths.add_truth(Proposal(), Proposal(), table)
    if not isinstance(column := truth.columns, ColumnHead):
        return column is not None
    if table.named_by("truth") or table.tool.truths or table.told_answers or table.claim(column) > Claim.NONE:
        return any(model.prediction or not model.doubt for model in find_models(table, truth))
    return any(each.has_labels_of(column) for each in table.predictions)


def needs_its_grades(table: ResultTable) -> bool:
    """Whether a table has grades, and no classes that give them."""
    grades = table.grades
    if not grades or "truth" in table.told or table.told_answers:
        return False
    truth = truths.add_truth(Proposal(), Proposal(), table)
    if truth.columns in grades:  # `success` beside a score is an outcome to predict.
        is_predicted = any(each.has_labels_of(grades[0]) for each in table.predictions)
        return not (is_predicted or (table.scores and not grades[0].says("truth")))
    models = find_models(table, truth)
    is_open = len(truth.classes) > max(_MOST_CLASSES, table.rows / 2) or any(
        each.is_prose for each in columns_of(truth.columns)
    )
    if table.tool.lacks_classes or is_open or not (truth.columns and models):
        return True
    if not table.tool.maker:
        return all(model.doubt for model in models) and len(grades) > 1
    keys = model_keys(Proposal(), table, models[0], truth, is_alone=True)
    differs = (models[0].answers == truth.cells) != table.passes
    return truth.cells is None or bool(keys.marked("CHOOSE")) or bool(np.any(differs & table.is_answered))


def test_set_claim(table: ResultTable) -> int:
    """Points for being the test set, from a table's name and columns. Holding answers counts against it."""
    title = f"{table.file.stem} {table.options.get('sheet', '')}"
    is_titled = says(title, "truth", "label", "answer") or "key" in words(title)
    is_told = "truth" in table.told
    claims = [Claim.TRUTH if is_told else claim(each) for each in table.told.get("truth", table.labelled)]
    if (best := max(claims, default=None)) is None:
        return -10
    by_title = 2 * (is_titled - says(title, "prediction", "score")) + ("test" in words(title))
    return by_title + 4 * (best >= Claim.TRUTH) + (best >= Claim.LABEL) - 3 * table.has_answers


def find_test_set(tables: list[ResultTable]) -> ResultTable | None:
    """The table that holds the truth for the others. None if each has its own."""
    if len(tables) < 2 or all(map(_is_complete, tables)):
        return None
    best = max(tables, key=test_set_claim)
    is_same_layout = len({tuple(each.reader.columns) for each in tables}) == 1
    is_a_models = best.has_answers or (test_set_claim(best) <= 0 and len(best.labelled) == 2)
    if is_same_layout and is_a_models and not best.told_answers:
        return None
    return best if truths.candidates(best) else None
