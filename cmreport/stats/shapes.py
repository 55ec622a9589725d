"""The three shapes of a sample's answers: one flag, a flag for each label, or a class code."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import MISSING, Array, MetricContext
from cmreport.stats.counts.tally import Tally
from cmreport.stats.design import Design
from cmreport.stats.design.strata import StrataProfile
from cmreport.stats.sample import Reading, Sample


def make_sample(
    columns: Mapping[str, Array], score_type: str, design: Design, context: MetricContext
) -> Sample:
    shapes = {"binary": BinarySample, "multilabel": LabelSample, "multiclass": ClassSample}
    return shapes[context.shape](columns, score_type, design, context)


def _columns(samples: list[Sample]) -> list[Array]:
    return [samples[-1].truth, *(each.prediction for each in samples)]


class BinarySample(Sample):
    """Boolean columns. Where `unanswered` is set, there was no answer and `prediction` has the wrong one."""

    def changes_when_read(self, reading: Reading) -> bool:
        return reading != "as_given" and self.has_missing_predictions

    def _read(self, reading: Reading) -> Sample:
        if (unanswered := self.columns.get("unanswered")) is None:
            return self
        return self.with_columns(
            prediction=np.where(unanswered, reading == "missing_as_positive", self.prediction)
        )

    @cached_in_parallel
    def answered(self) -> Array:
        if (unanswered := self.columns.get("unanswered")) is None:
            return np.ones(self.design.rows, bool)
        return np.asarray(~unanswered.reshape(self.design.rows, -1).any(axis=1))

    def flags(self, column: Array, table: int) -> Array:
        return column

    def joint_tally(self, *others: Sample) -> Tally:
        samples = [*others, self]
        columns, design, profile = _columns(samples), self.design, None
        if design.stratum is not None:
            profile = StrataProfile.of(columns, design, [None, *(each.scores for each in samples)])
        return Tally.of_flags([columns], design, self.stream, profile)


class LabelSample(BinarySample):
    """The same, as cases × labels."""

    def flags(self, column: Array, table: int) -> Array:
        return column[:, table]

    def joint_tally(self, *others: Sample) -> Tally:
        by_label = zip(*(column.T for column in _columns([*others, self])), strict=True)
        return Tally.of_flags(by_label, self.design, self.stream)


class ClassSample(Sample):
    """Class codes, with MISSING for no answer."""

    code_type = np.int8

    def changes_when_read(self, reading: Reading) -> bool:
        # A missing answer names no class, and so is negative already.
        return reading == "parents" or (reading == "missing_as_positive" and self.has_missing_predictions)

    def _read(self, reading: Reading) -> Sample:
        if reading != "parents":
            is_positive = reading == "missing_as_positive"
            return replace(self, context=replace(self.context, missing_is_positive=is_positive))
        context, parent = self.context.of_parents
        columns = {"truth": parent[self.truth], "prediction": parent[self.prediction]}
        return replace(self, columns=columns, context=context)

    @cached_in_parallel
    def answered(self) -> Array:
        return self.prediction != MISSING

    def flags(self, column: Array, table: int) -> Array:
        return np.asarray(column == table)

    def joint_tally(self, *others: Sample) -> Tally:
        columns, context = _columns([*others, self]), self.context
        return Tally.of_classes(
            columns, context.tables, self.design, self.stream, context.missing_is_positive
        )

    def distinguishing(self, column: Array) -> Iterator[Array]:
        if column.dtype.kind in "iu":
            column = np.append(np.argsort(self.context.by_name), MISSING)[column]
        return super().distinguishing(column)
