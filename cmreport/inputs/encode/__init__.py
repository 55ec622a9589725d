"""Raw columns to class codes and scores, checked, before the rows that cannot be used are left out."""

from functools import cached_property

import numpy as np

from cmreport.cases import Classes, reversed_scores
from cmreport.config import Config
from cmreport.errors import FaultCode, Faults, listed, quoted
from cmreport.inputs import covariates
from cmreport.inputs.cells import UNREAD, code_type
from cmreport.inputs.classes import Spellings
from cmreport.inputs.columns.naming import LabelColumns, PerClassColumns
from cmreport.inputs.columns.selection import ABSENT, OUT, ColumnRef
from cmreport.inputs.encode.labels import (
    any_missing,
    cell_spellings,
    in_class_order,
    label_codes,
    label_spellings,
)
from cmreport.inputs.encode.scores import (
    add_up_to_one,
    check_order,
    checked_numbers,
    class_scores,
    for_task,
    highest_class,
)
from cmreport.inputs.faults import NOT_A_NUMBER, id_fault, refuse_numbers, row_fault, text_fault
from cmreport.inputs.plan.entries import PlanEntry
from cmreport.inputs.raw_table import RawTable
from cmreport.results.notices import Notice, notice
from cmreport.stats.base import MISSING, Array

_MISSING_PREDICTION = (
    "Set `missing_prediction` to `drop` to leave such cases out, or to `wrong` to count them as errors."
)
_NO_PREDICTION = f"is a missing prediction. {_MISSING_PREDICTION}"
_NO_TRUTH = "is a missing truth. Fill it in, or set `missing_truth` to `drop` or `estimate`."


class EncodedRows:
    """One plan entry's truth, answers and weights, with a place for each row of its joined table.

    The arrays are filled in by `encode`, once the classes are known.
    """

    truth: Array
    prediction: Array | None = None
    scores: Array | None = None
    weights: Array | None = None

    def __init__(self, config: Config, table: RawTable, entry: PlanEntry, frame: int) -> None:
        self.config, self.table, self.entry, self.frame = config, table, entry, frame
        self.clusters = table.clusters
        """Each row's cluster, if the rows of an id, or the spans of a sentence, are tied."""
        kind = entry.model.score_type
        self.score_type: str = "probability" if kind == "confidence" else kind
        self.notices: list[Notice] = []
        self._score_columns: list[ColumnRef] = []
        self.has_row = entry.selection.presence(table)
        """The rows that the model's own source has, and that pass its `where`."""
        self.is_case = entry.truth.selection.presence(table) & ~entry.selection.presence(table, OUT)
        """The rows that the truth's source has, and that no `where` leaves out."""
        if config.missing_truth != "error":  # An answer whose id the test set lacks then only has no truth.
            self.is_case |= self.has_row & entry.truth.selection.presence(table, ABSENT)
        self.is_answered = self.is_case & self.has_row

    @property
    def label_columns(self) -> list[tuple[LabelColumns, Array]]:
        """The truth, the model's own truth and the prediction, each with the rows where it matters."""
        answers = [(each, self.is_answered) for each in (self.entry.own_truth, self.entry.prediction) if each]
        return [(self.entry.truth, self.is_case), *answers] if self.entry.has_truth else answers

    def spellings(self) -> tuple[list[Spellings], list[Spellings]]:
        """The spellings in the columns of truths, and those in the column of predictions."""
        found = [label_spellings(self.table, *each) for each in self.label_columns]
        if (prediction := self.entry.prediction) is None:
            return found, []
        return found[:-1], [] if isinstance(prediction.columns, PerClassColumns) else found[-1:]

    def encode(self, classes: Classes) -> None:
        entry, faults = self.entry, Faults()
        if entry.has_truth:
            self.truth = self._codes(entry.truth, self.is_case, classes)
        else:
            blank = np.where(self.is_case, classes.task.blank_truth, MISSING)
            self.truth = blank.astype(code_type(len(classes.names)))
        with faults.collect():
            self._check_known_cases()
        with faults.collect():
            self._check_truth(classes)
        with faults.collect():
            if entry.prediction:
                self.prediction = self._codes(entry.prediction, self.is_answered, classes)
            self._read_scores(classes)
            self._check_answers()
        with faults.collect():
            for column in entry.measures.values():
                refuse_numbers(self.table, column, self.is_answered, np.isinf, NOT_A_NUMBER)
        with faults.collect():
            is_weighed = self.is_case & ~any_missing(self.truth)
            if self.config.missing_prediction == "drop":
                is_weighed &= self.has_row
            self.weights = covariates.weights(self.config, self.table, entry, is_weighed)
        faults.raise_any()

    def check_cells(self) -> None:
        """Find the faults that need no classes, so that a fault in the classes does not hide them."""
        config, entry, faults = self.config, self.entry, Faults()
        if entry.score and (entry.model.score or not entry.prediction):
            with faults.collect():
                checked_numbers(self.table, entry.score, self.is_answered, self.score_type == "probability")
        for labels, rows, policy, problem in (
            (entry.truth, self.is_case, config.missing_truth, _NO_TRUTH),
            (entry.prediction, self.is_answered, config.missing_prediction, _NO_PREDICTION),
        ):
            with faults.collect():
                if labels and policy == "error" and config.missing_truth == "error":
                    self._refuse_missing(labels, rows, problem)
        faults.raise_any()

    def _codes(self, labels: LabelColumns, rows: Array, classes: Classes) -> Array:
        codes = label_codes(self.table, labels, rows, classes)
        codes[~rows] = MISSING
        return codes

    def ids_at(self, rows: Array) -> object:
        return self.table.ids.take(np.flatnonzero(rows))

    def _check_known_cases(self) -> None:
        test_set = self.entry.truth.selection
        unknown = self.has_row & test_set.presence(self.table, ABSENT)
        if unknown.any() and self.config.missing_truth == "error":
            problem = (
                f"is a prediction for a case that {test_set.name} does not have. "
                "Check that both use the same ids, or leave it out with `where`. If its label is still to "
                "come, set `missing_truth`."
            )
            raise id_fault(self.entry.selection, self.ids_at(unknown), problem)

    def _check_truth(self, classes: Classes) -> None:
        if self.config.missing_truth == "error" and (self.is_case & any_missing(self.truth)).any():
            self._refuse_missing(self.entry.truth, self.is_case, _NO_TRUTH)
        if self.entry.own_truth:
            own = self._codes(self.entry.own_truth, self.is_answered, classes)
            self.check_same_truth(own, self.is_answered, self.entry.own_truth)

    def check_same_truth(self, other: Array, rows: Array, source: LabelColumns) -> None:
        """Refuse a case whose truth differs from `other`, which was read from `source`, in any of `rows`."""
        differs = rows & self.is_case & ~any_missing(other) & ~any_missing(self.truth)
        differs &= (other != self.truth).reshape(len(rows), -1).any(axis=1)
        if not differs.any():
            return
        column, rival = self.entry.truth.each[0], source.each[0]
        fix = "Correct one, or keep the truth only in a `test_set`."
        if column == rival:
            spellings = self.table.texts[column.key].seen(differs)
            problem = "is a truth that the models' `label_map`s turn into different classes. Make them agree."
            raise text_fault(column, spellings, problem)
        if self.table.ids is not None:
            first, second = (
                f"{each.selection.name} (column {quoted(each.heading)})" for each in (rival, column)
            )
            fix += " If the ids only number the rows, set `id: false`."
            problem = f"has one truth in {first} and another in {second}. {fix}"
            raise id_fault(self.entry.selection, self.ids_at(differs), problem)
        problem = (
            f"is not the truth that {rival.selection.name} gives in its column {quoted(rival.heading)}. {fix}"
        )
        raise row_fault(column, self.table.row_numbers()[differs], problem)

    def _refuse_missing(self, labels: LabelColumns, rows: Array, problem: str) -> None:
        for column in labels.each:
            cells = cell_spellings(self.table, labels, column, rows)
            if found := {spelling for spelling, meaning in cells.meanings.items() if meaning is None}:
                unread = {spelling for spelling in found if spelling.startswith(UNREAD)}
                raise text_fault(
                    column, unread or found, ("gives no class, so it " if unread else "") + problem
                )

    def _read_scores(self, classes: Classes) -> None:
        entry, model = self.entry, self.entry.model
        where = self.config.at_model(model.name)
        is_confidence = model.score_type == "confidence" and entry.score is not None
        needs_positive = (model.score or model.score_type == "confidence") and not is_confidence
        if classes.task.shape == "multiclass" and (
            model.has_threshold or needs_positive or not (entry.prediction or entry.scores)
        ):
            raise FaultCode.WRONG_TASK.at(
                where,
                f"a `score` or `threshold` needs a positive class. "
                f"For a binary task, set `positive` to one of {listed(classes.names)}; "
                "for more classes, give `scores`, a column for each, "
                "or the predicted class's with `score_type: confidence`.",
            )
        if entry.scores:
            self._read_class_scores(entry.scores, classes)
        elif entry.score and (classes.positive is not None or is_confidence):
            self._score_columns, is_probability = [entry.score], self.score_type == "probability"
            self.scores = checked_numbers(self.table, entry.score, self.is_answered, is_probability)
            if is_confidence:
                self._take_as_confidence(self.scores, classes)
            elif classes.is_other_than_positive(model.score_of, self.config.at_model(model.name, "score_of")):
                self.scores = reversed_scores(self.scores, self.score_type)
        has_every_threshold = model.threshold is not None or len(model.class_thresholds) == len(classes.names)
        if self.prediction is None and self.score_type == "raw" and not has_every_threshold:
            raise FaultCode.NO_THRESHOLD.at(
                where,
                "raw scores have no natural cut-off. Set `threshold` to a number or to `false`, or name a "
                "`prediction` column.",
            )

    def _read_class_scores(self, columns: PerClassColumns, classes: Classes) -> None:
        entry = self.entry
        found = in_class_order(columns, entry.model.label_map, classes)
        if columns.is_in_order and not self.config.classes:
            check_order(entry, found, classes)
        self._score_columns = [column for own in found for column in own]
        scores = class_scores(self.table, found, self.is_answered, entry.model.score_type)
        if not classes.task.has_labels:
            if self.score_type == "probability" and not add_up_to_one(scores, self.is_answered):
                self.notices.append(notice("scores_not_normalised", models=[entry.model.name]))
            if self.prediction is None and not entry.model.has_threshold:
                self.prediction = highest_class(scores, found, entry.selection.sources).astype(
                    self.truth.dtype
                )
        self.scores, self.score_type = for_task(scores, self.score_type, classes)

    def _take_as_confidence(self, scores: Array, classes: Classes) -> None:
        """A confidence is the predicted class's probability. A binary task needs the positive class's."""
        prediction = self.prediction
        if classes.positive is None:
            self.score_type = "confidence"
        else:
            is_positive = prediction == classes.code(classes.positive)
            scores = np.where(is_positive, scores, reversed_scores(scores, "probability"))
            if self.entry.model.has_threshold:
                self.prediction = None
        self.scores = np.where(prediction == MISSING, np.nan, scores)

    @cached_property
    def lacks_answer(self) -> Array:
        """The cases that have a truth, but no prediction or not all of their scores."""
        lacks = np.zeros(self.table.rows, bool) if self.prediction is None else any_missing(self.prediction)
        if self.scores is not None:
            lacks |= np.isnan(self.scores if self.scores.ndim == 1 else self.scores.min(axis=1))
        return lacks & self.is_case & ~any_missing(self.truth)

    def _check_answers(self) -> None:
        if self.config.missing_prediction != "error" or not self.lacks_answer.any():
            return
        entry = self.entry
        if (absent := self.lacks_answer & ~self.has_row).any():
            problem = (
                f"is a case whose prediction is missing from {entry.selection.name}. {_MISSING_PREDICTION}"
            )
            raise id_fault(entry.truth.selection, self.ids_at(absent), problem)
        for column in self._score_columns:
            problem = f"is a missing score. {_MISSING_PREDICTION}"
            refuse_numbers(self.table, column, self.lacks_answer, np.isnan, problem)
        assert entry.prediction is not None
        self._refuse_missing(entry.prediction, self.is_answered, _NO_PREDICTION)
