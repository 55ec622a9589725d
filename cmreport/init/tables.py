"""What each table is for: the truth, a model's answers, or one fold or seed of those."""

from typing import Any

import pyarrow as pa

from cmreport.init import foreign, multilabel, roles, truths
from cmreport.init.answers import find_models
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.ids import is_index, shared_id
from cmreport.init.opening import head_of
from cmreport.init.proposal import Proposal
from cmreport.init.source_keys import last_number
from cmreport.init.words import ROLES, says, words
from cmreport.spelling import folded


def names_a_role(table: TableHead) -> bool:
    return any(len(words(each.name)) <= 3 and says(each.name, *ROLES) for each in table.columns)


def with_headers_settled(tables: list[TableHead]) -> list[TableHead]:
    """Read a narrow file again without a header if its first line is a label in one of the files."""
    narrow = [table for table in tables if len(table.columns) <= 2 and not table.reader.is_typed]
    labels = {label for table in narrow for column in table.columns for label in column.folded_labels}
    return [
        head_of(table.path, table.options, labels)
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
    if table.known.truths or roles.truth_claim(column, roles.named_predictions(table)) > 0:
        return any(model.is_named or model.prediction for model in models)
    return any(roles.are_alike(column, each) for each in roles.named_predictions(table))


def test_set_claim(table: TableHead) -> int:
    """Points for being the test set, from a table's name and columns. Holding answers counts against it."""
    title = f"{table.stem} {table.options.get('sheet', '')}"
    is_titled = says(title, "truth", "label", "answer") or "key" in words(title)
    best = max(map(roles.truth_claim, roles.label_columns(table)), default=None)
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
    if is_same_layout and test_set_claim(best) <= 0 and len(roles.label_columns(best)) == 2:
        return None
    return best if truths.candidates(best) else None


def with_siblings_merged(tables: list[TableHead]) -> list[TableHead]:
    """Files with the same columns are one table if their paths differ only by a fold's or a seed's number."""
    alike: dict[Any, list[TableHead]] = {}
    for table in tables:
        path = table.path.as_posix()
        number = last_number(path)
        rest = (path[: number.start()], path[number.end() :], *table.reader.columns) if number else table
        alike.setdefault((rest, repr(table.options)), []).append(table)
    found = []
    for first, *others in alike.values():
        if others and (number := last_number(first.path.as_posix())):
            word = (number["word"] or "").lower()
            pair = shared_id(first, others[0])
            is_same_cases = pair is not None and not is_index(pair[0].column)
            # Bare numbered folders are folds, unless they hold the same cases: those are runs to compare.
            if word or not is_same_cases:
                first.sibling_kind = "fold" if not word else word if word in ("fold", "seed") else "part"
                first.siblings, others = [each.path for each in others], []
        found += [first, *others]
    return _with_outcomes_joined(found)


def _with_outcomes_joined(tables: list[TableHead]) -> list[TableHead]:
    """A file that is right on every row, and one beside it that is wrong on every row, are one run."""
    if len(tables) < 2:
        return tables
    shares = {table: _share_right(table) for table in tables}
    for right in [table for table in tables if shares[table] == 1]:
        beside = [each for each in tables if shares[each] == 0 and each.path.parent == right.path.parent]
        if len(wrong := [each for each in beside if each.reader.columns == right.reader.columns]) == 1:
            right.siblings, right.sibling_kind = [wrong[0].path], "outcome"
            right.columns = [
                ColumnHead(own.name, pa.concat_arrays([own.ids, other.ids]))
                for own, other in zip(right.columns, wrong[0].columns, strict=False)
            ]
            right.known = foreign.recognise(right)
            tables = [each for each in tables if each is not wrong[0]]
    return tables


def _share_right(table: TableHead) -> float | None:
    predictions = roles.named_predictions(table)
    found = truths.candidates(table) if predictions else []
    return float((found[0].cells == predictions[0].cells).mean()) if found else None
