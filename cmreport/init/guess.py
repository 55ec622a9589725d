"""From the files given to `init` to a whole config."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from cmreport.errors import FaultCode, Faults, printable
from cmreport.init import foreign, offers, roles, truths
from cmreport.init.answers import ModelColumns, find_models
from cmreport.init.class_columns import columns_of
from cmreport.init.columns import ColumnHead
from cmreport.init.counts import named_counts
from cmreport.init.heads import TableHead
from cmreport.init.ids import IdReading, id_columns, is_index, shared_id
from cmreport.init.long_files import row_layout
from cmreport.init.matrices import guess_matrix
from cmreport.init.model_keys import choose_missing, model_keys
from cmreport.init.opening import head_of, tables_in
from cmreport.init.proposal import Proposal
from cmreport.init.readings import default_positive
from cmreport.init.source_keys import as_written, possible_names, source_keys
from cmreport.init.tables import (
    find_test_set,
    is_complete,
    names_a_role,
    test_set_claim,
    with_headers_settled,
    with_siblings_merged,
)
from cmreport.init.truths import GuessedTruth
from cmreport.inputs.cells import LIST_SEPARATOR


def guess_config(paths: Sequence[Path], folder: Path, encoding: str | None = None) -> Proposal:
    """`folder` is where the config will be, which its paths are relative to."""
    guess, faults = _Guess(folder), Faults()
    for path in dict.fromkeys(paths):
        with faults.collect():
            guess.look_at(path, encoding)
    faults.raise_any()
    return guess.config()


class _Guess:
    def __init__(self, folder: Path) -> None:
        self._folder, self._top = folder, Proposal()
        self._tables: list[TableHead] = []
        self._models: list[tuple[list[str], Proposal]] = []
        """Each model's keys, with the names that it could have, shortest first."""
        self._test_set: TableHead | None = None
        self._test_keys = Proposal()
        self._truth = GuessedTruth()
        self._used: list[ColumnHead] = []
        """The columns that have been given a role."""

    def look_at(self, path: Path, encoding: str | None) -> None:
        """A matrix or counts become a model at once. Other tables wait until all files have been seen."""
        with suppress(OSError):  # Reading it will say what else is wrong.
            if not path.exists():
                raise FaultCode.NO_SUCH_FILE.at(
                    printable(str(path)), "no such file. Check its name and folder."
                )
        tables, faults, models = [], Faults(), len(self._models)
        for options in tables_in(path, encoding):
            with faults.collect():
                if matrix := guess_matrix(path, options, self._top):
                    source, keys = Proposal(), Proposal()
                    source.add("file", as_written(path, self._folder))
                    keys.add("matrix", source + matrix)
                    self._models.append((possible_names(path, options), keys))
                elif (table := head_of(path, options)).columns and not self._add_counts(table):
                    table.known = foreign.recognise(table)
                    tables.append(table)
        has_matrix = len(self._models) > models
        if not (tables or has_matrix):
            faults.raise_any()
            raise FaultCode.MISSING_COLUMN.error(
                f"{path} has no column of labels or numbers. Give a file of results."
            )
        # Keep the tables of results: a workbook also has sheets of notes, and a JSON log has other arrays.
        named = list(filter(names_a_role, tables))
        complete = (
            list(filter(is_complete, named)) if len(named) > 1 and "records" in named[0].options else []
        )
        recognised = [each for each in tables if each.known.maker]
        self._tables += recognised or complete or named or ([] if has_matrix else tables[:1])

    def _add_counts(self, table: TableHead) -> bool:
        found = named_counts(table)
        for name, counts in found:
            keys = Proposal()
            keys.add("counts", counts, f"Copied from {table.reader.name}, which a run does not read.")
            self._models.append((possible_names(table.path, table.options, *[name] * (len(found) > 1)), keys))
        return bool(found)

    def config(self) -> Proposal:
        top = self._top
        self._tables = with_siblings_merged(with_headers_settled(self._tables))
        if test_set := find_test_set(self._tables):
            self._test_set = test_set
            self._truth = truths.add_truth(self._test_keys, top, test_set, is_test_set=True)
        for table in self._tables:
            if table is not test_set or roles.has_answers(table):
                self._add_models(table)
        if test_set:
            rivals = [test_set_claim(each) for each in self._tables if each is not test_set]
            top.add("test_set", source_keys(test_set, self._folder) + self._test_keys)
            if test_set_claim(test_set) <= max(rivals):
                top.doubt("Nothing says which file is the truth, so the first is taken.", "test_set")
        self._add_named_models()
        classes = [] if self._truth.is_multilabel else self._truth.classes
        if len(classes) == 2 and not default_positive(classes):
            top.offer("positive", classes, "Name the class to detect, for sensitivity and specificity.")
        offers.offer_order(top, classes)
        offers.add_offers(top, self._tables, self._used + columns_of(self._truth.columns))
        return top

    def _add_models(self, table: TableHead) -> None:
        """Add each model that the table holds, in columns of its own or in some of the rows."""
        shared, truth_is_apart = source_keys(table, self._folder), self._test_set not in (None, table)
        ids, rows = self._ids(table)
        if self._test_set:
            truth = self._truth.for_rows(rows)
        elif pair := truths.either_way(table):
            self._add_either_way(table, shared, pair)
            return
        else:
            truth = self._truth = truths.add_truth(shared, self._top, table, is_test_set=False)
        found = find_models(table, truth, truth_is_apart)
        if truth_is_apart and not found and self._describes_the_cases(table):
            why = (
                f"No predictions were found in {table.reader.name}. With `groups`, it can describe the cases."
            )
            source = {"file": as_written(table.path, self._folder), **table.options}
            self._top.offer("attributes", [source], why)
            return
        if truth.separator not in (None, LIST_SEPARATOR):
            shared.add("label_separator", truth.separator, "Splits the labels in a cell.")
        grade = roles.grade_column(table)
        grade = None if grade is truth.columns else grade
        self._used += filter(None, [*columns_of(truth.columns), grade, ids.column if ids else None])
        self._used += [column for model in found for column in model.columns]
        free = [each for each in table.columns if each not in self._used]
        layout = row_layout(table, free, ids.column if ids else None, truth.cells)
        self._used += layout.used
        if layout.doubt:
            shared.doubt(layout.doubt, "file")
        if padded := layout.keys.get("id"):
            shared.add("id", ids.spec if ids and ids.column.name == padded.value else padded.value)
        elif ids and (layout.has_ids or truth_is_apart):
            shared.add("id", ids.spec)
        elif (default := table.column("id")) and not default.is_unique:
            shared.add("id", False, "The column `id` repeats, so it does not name cases.")
        for model in found or [ModelColumns()]:
            keys = model_keys(self._top, table, model, truth, grade if len(found) == 1 else None)
            if not model.columns:
                options = [each for each in free if each.labels and each not in layout.used] or table.columns
                why = "Which column holds the predicted classes? For a score, write `score`."
                keys.choose("prediction", [each.name for each in options], why)
            for words, selection in layout.models:
                names = possible_names(table.path, table.options, *words, *[model.name] * (len(found) > 1))
                self._models.append((names, shared + selection + keys + layout.keys))

    def _add_either_way(self, table: TableHead, source: Proposal, pair: list[ColumnHead]) -> None:
        """For two columns that could each be the truth."""
        ways = [{"truth": first.name, "prediction": second.name} for first, second in (pair, pair[::-1])]
        self._top.choose("defaults", ways, "Which column is the truth, and which the prediction?")
        self._truth = truths.add_truth(Proposal(), self._top, table, is_test_set=False)
        self._used += pair
        self._models.append((possible_names(table.path, table.options), source))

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
            self._used.append(their.column)
            is_all_seen = table.is_whole and not table.siblings
            if is_all_seen and not pc.all(pc.is_in(their.values, own.values)).as_py():
                choose_missing(self._top, table)
            return own, pc.index_in(own.values, their.values).fill_null(-1).to_numpy()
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
            first, *others = (keys for _, keys in self._models)
            shared.keys = [
                each
                for each in first.keys
                if each.key not in ("matrix", "counts") and all(each in keys.keys for keys in others)
            ]
        if shared.keys:
            self._top.add("defaults", shared)
        rivals = Counter(option for options, _ in self._models for option in set(options))
        for options, keys in self._models:
            name = next((option for option in options if rivals[option] == 1), options[-1])
            chosen.append(name)
            named = Proposal()
            named.add("name", name if chosen.count(name) == 1 else f"{name} {chosen.count(name)}")
            models.append(named + Proposal([each for each in keys.keys if each not in shared.keys]))
        self._top.add("models", models, "The first is the baseline." if len(models) > 1 else "")
