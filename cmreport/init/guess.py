"""From the files given to `init` to a whole config."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from cmreport.errors import FaultCode, Faults, printable, quoted
from cmreport.init import foreign, offers, roles, truths
from cmreport.init.answers import ModelColumns, find_models
from cmreport.init.class_columns import columns_of
from cmreport.init.columns import ColumnHead
from cmreport.init.counts import named_counts
from cmreport.init.files import GivenFile, given_files
from cmreport.init.heads import TableHead
from cmreport.init.ids import IdReading, id_columns, is_index, shared_id
from cmreport.init.long_files import RowLayout, row_layout
from cmreport.init.matrices import guess_matrix
from cmreport.init.model_keys import choose_missing, model_keys
from cmreport.init.opening import head_of, tables_in
from cmreport.init.proposal import Proposal
from cmreport.init.readings import default_positive
from cmreport.init.source_keys import possible_names, source_keys
from cmreport.init.tables import (
    find_test_set,
    is_complete,
    names_a_role,
    needs_its_grades,
    test_set_claim,
    with_headers_settled,
    with_siblings_merged,
)
from cmreport.init.told import Told
from cmreport.init.truths import GuessedTruth
from cmreport.init.unused import add_unused
from cmreport.inputs.cells import LIST_SEPARATOR
from cmreport.inputs.formats.tool_logs import SUBJECT, SUBJECT_CASE


class Guessed(NamedTuple):
    config: Proposal
    unused: list[str]
    """The columns that were left out, and are likely to matter."""


def guess_config(arguments: Sequence[str], folder: Path, told: Told) -> Guessed:
    """`folder` is where the config will be, which its paths are relative to."""
    guess, faults = _Guess(folder, told), Faults()
    for file in given_files(arguments, folder):
        with faults.collect():
            guess.look_at(file)
    faults.raise_any()
    return guess.config()


class _Model(NamedTuple):
    names: list[str]
    """Those that it could have, the best first."""
    keys: Proposal
    columns: ModelColumns | None = None
    """If it is the only model of its table."""


class _Guess:
    def __init__(self, folder: Path, told: Told) -> None:
        self._folder, self._told, self._top = folder, told, Proposal()
        for key in ("task", "classes", "positive"):  # Other guesses depend on these.
            self._top.replace(key, told.keys.get(key))
        self._tables: list[TableHead] = []
        self._models: list[_Model] = []
        self._test_set: TableHead | None = None
        self._test_keys = Proposal()
        self._truth = GuessedTruth()
        self._truth_of: dict[TableHead, GuessedTruth] = {}
        self._is_graded = False
        self._used: set[ColumnHead] = set()
        """The columns that have been given a role."""

    def look_at(self, file: GivenFile) -> None:
        """A matrix or counts become a model at once. Other tables wait until all files have been seen."""
        tables, faults, models, told = [], Faults(), len(self._models), self._told
        may_be_counts = not told.columns or "rows" in told.keys
        for options in tables_in(file.source, told.reading_keys):
            with faults.collect():
                if may_be_counts and self._add_matrix(file, options):
                    continue
                table = head_of(file, options, told.names)
                if table.columns and not (may_be_counts and self._add_counts(table)):
                    tables.append(self._recognised(table))
        has_matrix = len(self._models) > models
        if not (tables or has_matrix):
            faults.raise_any()
            raise FaultCode.MISSING_COLUMN.error(
                f"{printable(file.source.name)} has no column of labels or numbers. Give a file of results."
            )
        # Keep the tables of results: a workbook also has sheets of notes, and a JSON log has other arrays.
        named = [each for each in tables if each.said.others] or list(filter(names_a_role, tables))
        complete = (
            list(filter(is_complete, named)) if len(named) > 1 and "records" in named[0].options else []
        )
        recognised = [each for each in tables if each.known.maker]
        self._tables += recognised or complete or named or ([] if has_matrix else tables[:1])

    def _recognised(self, table: TableHead) -> TableHead:
        table.known, table.said = foreign.recognise(table), self._told.columns_in(table)
        if table.sibling_kind == "subject":
            table.known = replace(table.known, id=table.column(SUBJECT_CASE))
        return table

    def _add_matrix(self, file: GivenFile, options: dict[str, Any]) -> bool:
        if matrix := guess_matrix(file.source, options, self._top):
            source, keys = Proposal(), Proposal()
            source.add("file", file.written)
            if rows := self._told.keys.get("rows"):
                matrix.replace("rows", rows)
            keys.add("matrix", source + matrix)
            self._models.append(_Model(possible_names(file, options), keys))
        return bool(matrix)

    def _add_counts(self, table: TableHead) -> bool:
        found = named_counts(table)
        for name, counts in found:
            keys = Proposal()
            keys.add("counts", counts, f"Copied from {table.reader.name}, which a run does not read.")
            names = possible_names(table.file, table.options, *([name] if len(found) > 1 else []))
            self._models.append(_Model(names, keys))
        return bool(found)

    def config(self) -> Guessed:
        top, seen = self._top, self._tables
        if "rows" in self._told.keys and not any(model.keys.get("matrix") for model in self._models):
            raise FaultCode.BAD_OPTION.at("--rows", "no file holds a ready-made matrix. Leave it out.")
        tables = [each if each in seen else self._recognised(each) for each in with_headers_settled(seen)]
        tables = [each if each in tables else self._recognised(each) for each in with_siblings_merged(tables)]
        self._tables = tables
        self._told.require_columns(tables)
        self._is_graded = "correct" in self._told.columns or (
            all(map(roles.grade_columns, tables)) and any(map(needs_its_grades, tables))
        )
        if test_set := None if self._is_graded else find_test_set(tables):
            self._test_set = test_set
            self._truth = self._truth_of[test_set] = truths.add_truth(self._test_keys, top, test_set, True)
        is_told = self._told.columns.keys() & {"prediction", "score"}
        for table in tables:
            if table is not test_set or (table.said.answers if is_told else roles.has_answers(table)):
                self._add_models(table)
        if test_set:
            self._test_keys = source_keys(test_set, self._folder) + self._test_keys
            top.add("test_set", self._test_keys)
            if test_set_claim(test_set) <= max(
                test_set_claim(each) for each in tables if each is not test_set
            ):
                top.doubt("Nothing says which file is the truth, so the first is taken.", "test_set")
        self._drop_answers_that_scores_give()
        self._apply_settings()
        self._add_named_models()
        if any(table.sibling_kind == "subject" for table in tables):
            top.add("groups", [SUBJECT])
        classes = [] if self._truth.is_multilabel else self._truth.classes
        if len(classes) == 2 and not default_positive(classes):
            top.offer("positive", classes, "Name the class to detect, for sensitivity and specificity.")
        has_truth = self._is_graded or self._truth.columns is not None
        offers.offer_order(top, classes * has_truth)
        self._used.update(columns_of(self._truth.columns))
        offers.add_offers(top, tables, self._used, has_truth)
        self._told.apply_to_top(top)
        return Guessed(top, add_unused(top, self._truth_of, self._used))

    def _apply_settings(self) -> None:
        of_cases = [keys for _, keys, _ in self._models if keys.get("file")]
        matrices = [found.value for _, keys, _ in self._models if (found := keys.get("matrix"))]
        self._told.apply([*of_cases, *matrices, *([self._test_keys] if self._test_set else [])], of_cases)

    def _add_models(self, table: TableHead) -> None:
        """Add each model that the table holds, in columns of its own or in some of the rows."""
        shared, truth_is_apart = source_keys(table, self._folder), self._test_set not in (None, table)
        ids, rows = self._ids(table)
        if self._is_graded:
            truth = self._truth
        elif self._test_set:
            truth = self._truth.for_rows(rows)
        elif pair := truths.either_way(table):
            self._add_either_way(table, shared, pair)
            return
        else:
            truths.refuse_regression(table)
            truth = self._truth = truths.add_truth(shared, self._top, table, is_test_set=False)
        self._truth_of[table] = truth
        if self._is_graded:
            found = [ModelColumns(grade=each) for each in roles.grade_columns(table)]
        else:
            found = find_models(table, truth, truth_is_apart)
        if not found and table is self._test_set:
            return
        if truth_is_apart and not found and self._describes_the_cases(table):
            why = (
                f"No predictions were found in {table.reader.name}. With `groups`, it can describe the cases."
            )
            self._top.offer("attributes", [{"file": table.file.written, **table.options}], why)
            return
        if truth.separator not in (None, LIST_SEPARATOR):
            shared.add("label_separator", truth.separator, "Splits the labels in a cell.")
        grade = roles.grade_column(table)
        grade = None if grade is truth.columns else grade
        self._used.update(filter(None, [*columns_of(truth.columns), grade, ids.column if ids else None]))
        self._used.update(column for model in found for column in model.columns)
        free = [each for each in table.columns if each not in self._used]
        if truth.is_tagged and not table.said.models:  # Tokens and their numbers come again in each sentence.
            layout = RowLayout(has_ids=bool(ids and ids.column.is_unique))
        else:
            layout = row_layout(table, free, ids.column if ids else None, truth.cells)
        self._used.update(layout.used)
        if layout.doubt:
            shared.doubt(layout.doubt, "file")
        if (padded := layout.keys.get("id")) and not table.said.id:
            shared.add("id", ids.spec if ids and ids.column.name == padded.value else padded.value)
        elif ids and (layout.has_ids or truth_is_apart or table.said.id):
            shared.add("id", ids.spec)
        elif (default := table.column("id")) and not default.is_unique:
            shared.add("id", False, "The column `id` repeats, so it does not name cases.")
        for model in found or [ModelColumns()]:
            keys = model_keys(self._top, table, model, truth, grade if len(found) == 1 else None)
            if not model.columns:
                options = [each for each in free if each.labels and each not in layout.used] or table.columns
                why = "Which column holds the predicted classes? For a score, write `score`."
                if self._is_graded:
                    keys.choose("correct", [each.name for each in options], "Which column holds the grades?")
                else:
                    keys.choose("prediction", [each.name for each in options], why)
            for words, selection in layout.models:
                within = [*words, *([model.name] if len(found) > 1 else [])]
                names = possible_names(table.file, table.options, *within, logged=table.known.name)
                is_alone = len(found) == len(layout.models) == 1
                own = shared + selection + keys + layout.keys
                self._models.append(_Model(names, own, model if is_alone else None))

    def _drop_answers_that_scores_give(self) -> None:
        """One model's answers and its probabilities may be in two files. The scores then say it all."""
        alone = [(model, model.columns) for model in self._models if model.columns]
        for plain, said in [each for each in alone if each[1].answers is not None and not each[1].score]:
            for scored, own in [each for each in alone if each[1].score and not each[1].prediction]:
                if any(each is plain for each in self._models) and own.gives(
                    said.answers, self._truth.classes
                ):
                    self._models = [each for each in self._models if each is not plain]
                    why = (
                        f"These give the very answers of {quoted(plain.names[0])}, so the two are one model."
                    )
                    scored.keys.doubt(why, "score", "scores")

    def _add_either_way(self, table: TableHead, source: Proposal, pair: list[ColumnHead]) -> None:
        """For two columns that could each be the truth."""
        ways = [{"truth": first.name, "prediction": second.name} for first, second in (pair, pair[::-1])]
        self._top.choose("defaults", ways, "Which column is the truth, and which the prediction?")
        self._truth = truths.add_truth(Proposal(), self._top, table, is_test_set=False)
        self._used.update(pair)
        self._truth_of[table] = self._truth
        self._models.append(_Model(possible_names(table.file, table.options), source))

    def _describes_the_cases(self, table: TableHead) -> bool:
        """Whether a table without answers can be `attributes`, since some other table holds a model."""
        later = self._tables[self._tables.index(table) + 1 :]
        return not roles.has_answers(table) and bool(self._models or set(later) - {self._test_set})

    def _ids(self, table: TableHead) -> tuple[IdReading | None, np.ndarray | None]:
        """The table's ids, and which row of the test set each of its rows is."""
        test_set = self._test_set
        partner = test_set or next((each for each in self._tables if each is not table), None)
        pair = shared_id(table, partner) if partner and partner is not table else None
        if pair and test_set and pair[1].column not in columns_of(self._truth.columns):
            own, their = pair
            self._test_keys.add("id", their.spec)
            self._used.add(their.column)
            is_all_seen = table.is_whole and not table.siblings
            if is_all_seen and not pc.all(pc.is_in(their.values, own.values)).as_py():
                choose_missing(self._top, table)
            return own, pc.index_in(own.values, their.values).fill_null(-1).to_numpy()
        if table.said.id and not (pair and test_set):
            return IdReading(table.said.id), np.arange(table.rows) if table is test_set else None
        if test_set:
            if table is not test_set and all(
                any(not is_index(each) for each in id_columns(one)) for one in (table, test_set)
            ):
                self._test_keys.check(
                    "id", False, "The files' ids do not match, so rows are matched by position."
                )
            return None, np.arange(table.rows) if table.rows == test_set.rows else None
        own_ids = [each for each in id_columns(table) if not is_index(each) and table.reader.has_header]
        if pair and not pair[0].pattern and not pair[1].pattern and pair[0].column in id_columns(table):
            return pair[0], None
        is_usable = own_ids and (partner is None or not own_ids[0].is_unique or table.known.id)
        return IdReading(own_ids[0]) if is_usable else None, None

    def _add_named_models(self) -> None:
        """Give each model its shortest unique name.

        Keys that all share go to `defaults`, to be chosen once.
        """
        models, chosen, shared = [], [], Proposal()
        if len(self._models) > 1 and not self._top.get("defaults"):
            first, *others = (model.keys for model in self._models)
            shared.keys = [
                each
                for each in first.keys
                if each.key not in ("matrix", "counts") and all(each in keys.keys for keys in others)
            ]
        if shared.keys:
            self._top.add("defaults", shared)
        rivals = Counter(option for model in self._models for option in set(model.names))
        for options, keys, _ in self._models:
            name = next((option for option in options if rivals[option] == 1), options[-1])
            chosen.append(name)
            named = Proposal()
            named.add("name", name if chosen.count(name) == 1 else f"{name} {chosen.count(name)}")
            models.append(named + Proposal([each for each in keys.keys if each not in shared.keys]))
        self._top.add("models", models, "The first is the baseline." if len(models) > 1 else "")
