"""The Cases record: one model's answers beside the truth, as aligned columns."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cmreport.stats.base import MISSING, Array, Setting
from cmreport.stats.design import Design
from cmreport.stats.sample import Sample

GroupLabel = tuple[str | None, ...]


class Grouping(NamedTuple):
    labels: list[GroupLabel]
    """In display order; one value for each of the grouping's columns."""
    codes: Array

    def members(self) -> dict[GroupLabel, Array]:
        """Each group's rows, from one pass over the cases. Empty groups are left out."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.cumsum(np.bincount(self.codes, minlength=len(self.labels)))
        return {
            label: rows
            for label, rows in zip(self.labels, np.split(order, ends[:-1]), strict=True)
            if len(rows)
        }


@dataclass(frozen=True)
class Cases:
    """A row stands for `design.count` equal cases, so a ready-made matrix is a few rows with large counts."""

    truth: Array
    """Class codes; in a multilabel task, cases × labels of 0 and 1."""
    prediction: Array | None
    """Like the truth, with MISSING where there is none. None until a threshold has been applied."""
    design: Design
    scores: Array | None = None
    """Of the positive class, or cases × classes. NaN where missing."""
    score_type: str = "probability"
    groups: dict[tuple[str, ...], Grouping] = field(default_factory=dict)
    ids: Any = None
    """An Arrow array of text, if the run needs ids."""
    frame: int | None = None
    """Models with the same frame were read or joined side by side, and `places` pairs their cases."""
    places: Array | None = None
    """Each row's place in the frame, ascending. None when the model has all of the frame's rows."""

    def take(self, rows: Array) -> "Cases":
        return replace(
            self,
            truth=self.truth[rows],
            prediction=None if self.prediction is None else self.prediction[rows],
            design=self.design.take(rows),
            scores=None if self.scores is None else self.scores[rows],
            groups={key: Grouping(labels, codes[rows]) for key, (labels, codes) in self.groups.items()},
            ids=None if self.ids is None else self.ids.take(rows),
            places=rows if self.places is None else self.places[rows],
        )

    @property
    def size(self) -> int:
        return round(self.design.total(0))

    def sample(self, setting: Setting) -> Sample:
        """The cases as the statistics take them. In a 2×2 table a missing answer is the wrong one."""
        prediction = np.full_like(self.truth, MISSING) if self.prediction is None else self.prediction
        truth = self.truth
        if setting.task != "multiclass":
            positive = setting.positive if setting.task == "binary" else 1
            truth = truth == positive
            prediction = (prediction == positive) | ((prediction == MISSING) & ~truth)
        return Sample(truth, prediction, self.scores, self.score_type, self.design, setting)


@dataclass(frozen=True)
class StoredCases:
    """A model's cases as the history keeps them, with codes that refer to their own run's classes."""

    cases: Cases
    task: str
    classes: list[str]
    positive: str | None
    is_whole: bool
    """False once the run has been pruned to counts, which leaves nothing to pair on."""
    hashed_ids: Array | None = None


def hash_ids(ids: Any) -> Array:
    """The first eight bytes of each id's BLAKE2b hash. Stored histories depend on this never changing."""
    from hashlib import blake2b

    digests = (blake2b(text, digest_size=8).digest() for text in ids.cast("large_binary").to_pylist())
    return np.frombuffer(b"".join(digests), "<u8")
