"""What each table is for: the truth, a model's answers, or one fold or seed of those."""

from typing import Any

import numpy as np

from cmreport.init import multilabel, roles, truths
from cmreport.init.answers import find_models
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.ids import is_index, shared_id
from cmreport.init.model_keys import model_keys
from cmreport.init.opening import head_of
from cmreport.init.proposal import Proposal
from cmreport.init.source_keys import last_number
from cmreport.init.words import ROLES, says, words
from cmreport.inputs.formats.tool_logs import SUBJECT, SUBJECT_CASE
from cmreport.spelling import folded

_MOST_CLASSES = 20
"""With more, and most of them met once, the truths are open answers."""


def names_a_role(table: TableHead) -> bool:
    return any(len(words(each.name)) <= 3 and says(each.name, *ROLES) for each in table.columns)


def with_headers_settled(tables: list[TableHead]) -> list[TableHead]:
    """Read a narrow file again without a header if its first line is a label in one of the files."""
    narrow = [table for table in tables if len(table.columns) <= 2 and not table.reader.is_typed]
    labels = {label for table in narrow for column in table.columns for label in column.folded_labels}
    return [
        head_of(table.file, table.options, labels=labels)
        if table in narrow
        and table.options.keys() <= {"encoding"}
        and folded(table.columns[-1].name) in labels
        else table
        for table in tables
    ]


def is_complete(table: TableHead) -> bool:
    """Whether a table seems to hold both a truth and a model's answers."""
    if multilabel.flag_truth(table, is_test_set=False):
        return True
    truth = truths.add_truth(Proposal(), Proposal(), table, is_test_set=False)
    if not isinstance(column := truth.columns, ColumnHead):
        return False
    models = find_models(table, truth, truth_is_apart=False)
    if (
        table.said.truth
        or table.known.truths
        or table.said.answers
        or roles.truth_claim(column, roles.named_predictions(table)) > 0
    ):
        return any(model.is_named or model.prediction for model in models)
    return any(roles.are_alike(column, each) for each in roles.named_predictions(table))


def needs_its_grades(table: TableHead) -> bool:
    """Whether a table has grades, and no classes that give them."""
    grades = roles.grade_columns(table)
    if not grades or table.said.is_truth_settled or table.said.predictions or table.said.scores:
        return bool(table.said.grades)
    if table.said.grades or table.known.lacks_classes:
        return True
    truth = truths.add_truth(Proposal(), Proposal(), table, is_test_set=False)
    if truth.columns in grades:  # `success` beside a score is an outcome to predict.
        is_predicted = any(roles.are_alike(grades[0], each) for each in roles.named_predictions(table))
        return not (is_predicted or (roles.named_scores(table) and not says(grades[0].name, "truth")))
    models = find_models(table, truth, truth_is_apart=False)
    if not (truth.columns and models) or len(truth.classes) > max(_MOST_CLASSES, table.rows / 2):
        return True
    if not table.known.maker:
        return not any(model.is_named for model in models) and len(grades) > 1
    keys = model_keys(Proposal(), table, models[0], truth, grades[0])
    differs = (models[0].answers == truth.cells) != roles.graded_right(grades[0])
    return truth.cells is None or bool(keys.marked("CHOOSE")) or bool(np.any(differs & ~table.is_unanswered))


def test_set_claim(table: TableHead) -> int:
    """Points for being the test set, from a table's name and columns. Holding answers counts against it."""
    title = f"{table.file.stem} {table.options.get('sheet', '')}"
    is_titled = says(title, "truth", "label", "answer") or "key" in words(title)
    best = max(map(roles.truth_claim, roles.label_columns(table)), default=None)
    if table.said.is_truth_settled:
        best = roles.NAMED_TRUTH if table.said.truth else None
    if best is None:
        return -10
    by_title = 2 * (is_titled - says(title, "prediction", "score")) + ("test" in words(title))
    by_columns = 4 * (best >= roles.NAMED_TRUTH) + (best >= roles.NAMED_LABEL)
    return by_title + by_columns - 3 * roles.has_answers(table)


def find_test_set(tables: list[TableHead]) -> TableHead | None:
    """The table that holds the truth for the others. None if each has its own."""
    if len(tables) < 2 or all(map(is_complete, tables)):
        return None
    best = max(tables, key=test_set_claim)
    is_same_layout = len({tuple(each.reader.columns) for each in tables}) == 1
    if (
        is_same_layout
        and (roles.has_answers(best) or (test_set_claim(best) <= 0 and len(roles.label_columns(best)) == 2))
        and not best.said.answers
    ):
        return None
    return best if truths.candidates(best) else None


def with_siblings_merged(tables: list[TableHead]) -> list[TableHead]:
    """Files with the same columns are one table if their paths differ only by a fold's or a seed's number."""
    alike: dict[Any, list[TableHead]] = {}
    for table in tables:
        path = table.file.path.as_posix()
        number = last_number(path)
        rest = (path[: number.start()], path[number.end() :], *table.reader.columns) if number else table
        alike.setdefault((rest, repr(table.options)), []).append(table)
    found = []
    for first, *others in alike.values():
        if others and (number := last_number(first.file.path.as_posix())):
            word = (number["word"] or "").lower()
            pair = shared_id(first, others[0])
            is_same_cases = pair is not None and not is_index(pair[0].column)
            # Bare numbered folders are folds, unless they hold the same cases: those are runs to compare.
            if word or not is_same_cases:
                first.sibling_kind = "fold" if not word else word if word in ("fold", "seed") else "part"
                first.siblings, others = [each.file for each in others], []
        found += [first, *others]
    return _with_subjects_joined(_with_outcomes_joined(found))


def _with_subjects_joined(tables: list[TableHead]) -> list[TableHead]:
    """One model's logs of several tasks are one table, unless they ask the same questions."""
    by_model: dict[Any, list[TableHead]] = {}
    for table in tables:
        is_task = table.known.name and table.column(SUBJECT_CASE)
        by_model.setdefault((table.known.name, repr(table.options)) if is_task else table, []).append(table)
    found = []
    for first, *others in by_model.values():
        asked = [(each.column(SUBJECT), each.column("doc_hash", "input")) for each in (first, *others)]
        subjects = {subject.cells[0] for subject, _ in asked if subject}
        questions = [tuple(column.first_texts) for _, column in asked if column]
        is_one = others and len(subjects) == len(asked) and len(set(questions)) == len(questions)
        found += [first.joined(others, "subject")] if is_one else [first, *others]
    return found


def _with_outcomes_joined(tables: list[TableHead]) -> list[TableHead]:
    """A file that is right on every row, and one beside it that is wrong on every row, are one run."""
    if len(tables) < 2:
        return tables
    shares = {table: _share_right(table) for table in tables}
    for right in [table for table in tables if shares[table] == 1]:
        beside = [
            each
            for each in tables
            if shares.get(each) == 0 and each.file.path.parent == right.file.path.parent
        ]
        if len(wrong := [each for each in beside if each.reader.columns == right.reader.columns]) == 1:
            tables = [
                right.joined(wrong, "outcome") if each is right else each
                for each in tables
                if each not in wrong
            ]
    return tables


def _share_right(table: TableHead) -> float | None:
    predictions = roles.named_predictions(table)
    found = truths.candidates(table) if predictions else []
    return float((found[0].cells == predictions[0].cells).mean()) if found else None
