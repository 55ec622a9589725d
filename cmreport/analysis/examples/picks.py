"""A case that may be shown, and its row of Results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from cmreport.analysis.models.confidence import confidences, sureness
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.config.examples import ExampleOptions
from cmreport.results.examples import LONGEST_TEXT, Example, Reason
from cmreport.stats.base import MISSING, Array

_CLAIM_OF_A_LIST = 100
"""Lists share the room by their claims."""


@dataclass
class ModelAnswers:
    """A model's answers as cases × labels, where any task but multilabel has one label."""

    model: MeasuredModel

    def _table(self, values: Array | None) -> Array:
        return np.asarray(values).reshape(self.model.cases.design.rows, -1)

    @cached_property
    def truth(self) -> Array:
        return self._table(self.model.cases.truth)

    @cached_property
    def given(self) -> Array:
        return self._table(self.model.cases.prediction)

    @cached_property
    def sureness(self) -> Array:
        return self._table(sureness(self.model))

    @cached_property
    def confidences(self) -> Array | None:
        found = confidences(self.model)
        return None if found is None else self._table(found)

    def worst_labels(self, rows: Array) -> Array:
        """Of each case, the label that is most confidently wrong."""
        keys = self.sureness[rows], self.truth[rows] != self.given[rows]
        return np.lexsort(keys, axis=1)[:, -1]

    def name(self, code: int) -> str | None:
        context = self.model.context
        if code == MISSING:
            return context.task.no_class
        return str(code) if context.task.has_labels else context.classes[code]


@dataclass
class Pick:
    """A case that may be shown, before its texts have been read."""

    answers: ModelAnswers
    row: int
    label: int
    reason: Reason
    among: int
    depth: int
    """Its place in its list, from 1."""
    rank: float
    """Those that are taken stand in this order."""
    claim: float = _CLAIM_OF_A_LIST
    cell: tuple[str | None, ...] = ()
    """Its label, truth and answer, if its list is a matrix's cell."""
    depth_in_class: int = 0
    """For an error in a cell, its place among those of its actual class, the commonest kind first."""
    is_among_surest: bool = False
    """Whether it is one of the model's most confident errors of all, which the report prints."""
    columns: Sequence[str] = ()
    """Shown beside those that the config names."""
    source: tuple[MeasuredModel, int] | None = None
    """Where its id and texts are, if the model comes from the history."""
    values: dict[str, Any] = field(default_factory=dict)
    """What its row has that the model's answers do not say."""

    @cached_property
    def list_key(self) -> tuple[Any, ...]:
        place = self.values.get("slice", self.values.get("finding"))
        return self.answers.model.name, self.reason, place, self.cell


def stated_confidence(values: Array | None, place: Any) -> float | None:
    return None if values is None or isnan(values[place]) else round(float(values[place]), 12)


def _text(column: Any, row: int, longest: int | None = LONGEST_TEXT) -> str | None:
    if column is None or (value := column[row].as_py()) is None:
        return None
    text = str(value)
    return text if longest is None or len(text) <= longest else f"{text[:longest]}…"


def as_example(pick: Pick, options: ExampleOptions) -> Example:
    answers, at = pick.answers, (pick.row, pick.label)
    source, row = pick.source or (answers.model, pick.row)
    cases, context = source.cases, source.context
    example: Example = {
        "model": answers.model.name,
        "reason": pick.reason,
        "id": _text(cases.ids, row),
        "row": int(np.asarray(cases.source_rows)[row]),
        "class": context.classes[pick.label] if context.task.has_labels else None,
        "truth": answers.name(answers.truth[at]) or "",
        "prediction": answers.name(answers.given[at]),
        "confidence": stated_confidence(answers.confidences, at),
        "columns": {name: _text(cases.others.get(name), row) for name in (*options.show, *pick.columns)},
        "image": _text(cases.others.get(options.image.column), row, None) if options.image else None,
        "baseline": None,
        "baseline_prediction": None,
        "slice": None,
        "among": pick.among,
    }
    return example | pick.values  # type: ignore[return-value]
