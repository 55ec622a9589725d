"""The test set, and the models that each table of cases holds."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from cmreport.errors import FaultCode, quoted
from cmreport.init import truths
from cmreport.init.answers import ModelColumns, find_models
from cmreport.init.class_columns import columns_of
from cmreport.init.columns import ColumnHead
from cmreport.init.ids import IdReading, shared_id
from cmreport.init.long_files import RowLayout, row_layout
from cmreport.init.model_keys import choose_missing, model_keys
from cmreport.init.opening import source_keys
from cmreport.init.proposal import Proposal
from cmreport.init.roles import ResultTable
from cmreport.init.tables import find_test_set, needs_its_grades, test_set_claim
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import words
from cmreport.inputs.cells import LIST_SEPARATOR

_MOST_WORDS_IN_A_NAME = 9


class GuessedModel(NamedTuple):
    names: list[str]
    """Those that it could have, the best first."""
    keys: Proposal
    columns: ModelColumns | None = None
    """If it is the only model of its table."""


class ModelFinder:
    def __init__(self, tables: list[ResultTable], top: Proposal) -> None:
        self._tables, self._top = tables, top
        needs_grades = all(each.grades for each in tables) and any(map(needs_its_grades, tables))
        self.is_graded = needs_grades or any("correct" in each.told for each in tables)
        self._test_set = test_set = None if self.is_graded else find_test_set(tables)
        self.test_keys = source_keys(test_set) if test_set else Proposal()
        self.truth = truths.add_truth(self.test_keys, top, test_set, True) if test_set else GuessedTruth()
        self.truth_of = {test_set: self.truth} if test_set else {}
        self.used = set(columns_of(self.truth.columns))
        """The columns that have been given a role."""
        if test_set:
            top.add("test_set", self.test_keys)
            if list(map(test_set_claim, tables)).count(test_set_claim(test_set)) > 1:
                top.doubt("Nothing says which file is the truth, so the first is taken.", "test_set")

    def models(self) -> Iterator[GuessedModel]:
        for table in self._tables:
            is_told = "prediction" in table.told or "score" in table.told
            if table is not self._test_set or (table.told_answers if is_told else table.has_answers):
                yield from self._models_in(table)

    def _models_in(self, table: ResultTable) -> Iterator[GuessedModel]:
        """Each has columns of its own, or some of the rows."""
        shared, (ids, truth) = source_keys(table), self._ids(table)
        if not (self.is_graded or self._test_set):
            truths.refuse_regression(table)
            truth = self.truth = truths.add_truth(shared, self._top, table)
        self.truth_of[table] = truth
        if not (self.is_graded or self._test_set) and (pair := truths.either_way(table)):
            ways = [{"truth": one.name, "prediction": other.name} for one, other in permutations(pair)]
            why = "Which column is the truth? If neither is, give --truth false and --prediction."
            self._top.choose("defaults", ways, why)
            self.used.update(pair)
            yield GuessedModel(table.file.model_names(table.options), source_keys(table))
            return
        graded = [ModelColumns(grade=each) for each in table.grades]
        found = graded if self.is_graded else find_models(table, truth)
        if not found and table is self._test_set:
            return
        if truth.separator not in (None, LIST_SEPARATOR):
            shared.add("label_separator", truth.separator, "Splits the labels in a cell.")
        self.used.update(columns_of(truth.columns), *(model.columns for model in found))
        self.used.update([ids.column] if ids else [], table.grades if len(graded) == 1 else [])
        layout = self._add_layout(shared, table, ids, truth)
        can_be_checked = len(found) == 1 and truth.columns not in table.grades
        for model in found or [ModelColumns()]:
            keys = model_keys(self._top, table, model, truth, can_be_checked) if found else self._ask(table)
            alone = model if len(found) == len(layout.models) == 1 else None
            for name, selection in layout.models:
                within = [*name, model.name] if len(found) > 1 else name
                names = table.file.model_names(table.options, *within, logged=table.tool.name)
                yield GuessedModel(names, shared + selection + keys + layout.keys, alone)

    def _ask(self, table: ResultTable) -> Proposal:
        """For a table in which no model was found."""
        keys, free = Proposal(), [each for each in table.columns if each not in self.used] or table.columns
        if all(len(words(each.name)) > _MOST_WORDS_IN_A_NAME for each in free):
            raise FaultCode.AMBIGUOUS_LAYOUT.error(
                f"{table.reader.name} does not start like a table of results. It needs a row for each case "
                "or token, and a column for the answers. If it has those, name the columns with --truth and "
                "--prediction, or give --set delimiter=space or --set header=false."
            )
        labels = [each.name for each in free if each.labels and not each.is_prose]
        key = "correct" if self.is_graded else "prediction" if labels else "score"
        why = f"Which column of {table.reader.name} is a model's? If none is, leave the file out."
        if isinstance(truth := self.truth.columns, ColumnHead) and truth in table.columns:
            why += f" If it is {quoted(truth.name)}, give --truth false too, and that name as --prediction."
        keys.choose(key, labels or [each.name for each in free], why)
        return keys

    def _add_layout(
        self, keys: Proposal, table: ResultTable, ids: IdReading | None, truth: GuessedTruth
    ) -> RowLayout:
        """Find how the rows divide, and add `id` if it then names the cases."""
        column, free = ids.column if ids else None, [each for each in table.columns if each not in self.used]
        if truth.is_tagged and "models-by" not in table.told:  # Tokens' numbers come again in each sentence.
            layout = RowLayout(has_ids=bool(column and column.is_unique))
        else:
            layout = row_layout(table, free, column, truth.cells)
        self.used.update(layout.used)
        keys.doubt(layout.doubt, "file")
        if (padded := layout.keys.get("id")) and not table.named_by("id"):
            keys.add("id", ids.spec if ids and ids.column.name == padded.value else padded.value)
        elif ids and (layout.has_ids or self._test_set not in (None, table) or table.named_by("id")):
            keys.add("id", ids.spec)
        elif (default := table.column("id")) and not default.is_unique:
            keys.add("id", False, "The column `id` repeats, so it does not name cases.")
        return layout

    def _ids(self, table: ResultTable) -> tuple[IdReading | None, GuessedTruth]:
        """The table's ids, and the test set's truth in the order of its rows."""
        test_set, truth = self._test_set, self.truth
        partner = test_set or next((each for each in self._tables if each is not table), None)
        pair = shared_id(table, partner) if partner and partner is not table else None
        if pair and test_set and pair[1].column not in columns_of(truth.columns):
            own, their = (each.values for each in pair)
            self.test_keys.add("id", pair[1].spec)
            self.used.add(pair[1].column)
            if table.is_whole and not table.file_keys.keys and pc.is_in(their, own).false_count:
                choose_missing(self._top, table.reader.name)
            rows = pc.index_in(own, their).fill_null(-1).to_numpy()
            return pair[0], truth._replace(
                cells=None if truth.cells is None else np.append(truth.cells, "")[rows]
            )
        if not test_set or table.rows != test_set.rows:
            truth = truth._replace(cells=None)
        named = [each for each in table.ids if not each.is_index and table.reader.has_header]
        if table.named_by("id"):
            return IdReading(table.ids[0]), truth
        if test_set:
            if table is not test_set and named and not all(each.is_index for each in test_set.ids):
                self.test_keys.check("id", False, "The files' ids do not match, so rows go by position.")
            return None, truth
        if pair and not any(each.pattern for each in pair) and pair[0].column in table.ids:
            return pair[0], truth
        is_usable = named and (partner is None or not named[0].is_unique or table.tool.id)
        return IdReading(named[0]) if is_usable else None, truth
