"""Finds a column that only says again what the truth, an answer, a score or the error is.

A slice of it would be true and useless: "the model is wrong where `correct` is false".
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cmreport.analysis.slices.columns import SearchColumn
from cmreport.cases import Cases
from cmreport.results.slice_rows import LeftOut
from cmreport.stats.base import Array

_MOST_ROWS = 4000
_LIKE_A_SCORE = 0.98
"""The rank correlation from which a column is taken for a score."""
_FEW_NUMBERS = 10
_MOST_CLASS_SCORES = 100


class Restatements:
    """The truth, answers and scores of a sample of rows, with which each column is compared."""

    def __init__(self, models: Sequence[Cases]) -> None:
        wrong = is_wrong(models[0])
        # Rare errors would be missed by a plain sample.
        parts = [np.flatnonzero(wrong), np.flatnonzero(~wrong)]
        self._rows = np.concatenate([part[:: len(part) // _MOST_ROWS + 1] for part in parts])
        self._targets: list[dict[LeftOut, Array]] = []
        scores: list[Array] = []
        for cases in models:
            assert cases.prediction is not None
            truth, answer = cases.truth[self._rows], cases.prediction[self._rows]
            self._targets.append(
                {
                    "truth": _coded(truth),
                    "answer": _coded(answer),
                    "error": is_wrong(cases)[self._rows].astype(int),
                }
            )
            if cases.scores is not None:
                scores += _forms_of_a_score(np.nan_to_num(cases.scores[self._rows]), truth)
        self._score_ranks = np.array([_ranks(each) for each in scores]).reshape(-1, len(self._rows))

    def restated_by(self, column: SearchColumn) -> LeftOut | None:
        assert column.codes is not None
        if column.use == "text":
            return None
        codes = column.codes[self._rows] + 1
        numbers = None if column.numbers is None else column.numbers[self._rows]
        if numbers is not None:
            codes = codes + (len(column.labels) + 1) * _coded(np.nan_to_num(numbers))
        codes = _coded(codes)
        has_many = numbers is not None and codes.max() >= _FEW_NUMBERS
        if not codes.any():
            return None
        for targets in self._targets:
            for name, target in targets.items():
                if _follows_from(codes, target):
                    return name
            # Such as TP, FP, FN and TN, or a kind of error that is blank wherever there is none.
            if _follows_from(codes, _coded(targets["truth"] * len(codes) + targets["answer"])):
                return "error"
            if _follows_from(targets["error"], codes) and len(np.unique(codes[targets["error"] == 0])) == 1:
                return "error"
        if numbers is None or not has_many:
            return None
        if (np.abs(self._score_ranks @ _ranks(np.nan_to_num(numbers))) >= _LIKE_A_SCORE).any():
            return "score"
        if any(_is_a_threshold_of(each["answer"], numbers) for each in self._targets):
            return "score"
        return "error" if any(_is_a_threshold_of(each["error"], numbers) for each in self._targets) else None


def is_wrong(cases: Cases) -> Array:
    """A multilabel case is wrong if any of its labels is."""
    differs = np.asarray(cases.truth != cases.prediction)
    return differs if differs.ndim == 1 else np.asarray(differs.any(axis=1))


def _coded(values: Array) -> Array:
    return np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)[1].reshape(-1)


def _follows_from(codes: Array, causes: Array) -> bool:
    """Whether rows with the same cause always have the same code."""
    effect = np.zeros(causes.max() + 1, codes.dtype)
    effect[causes] = codes
    # Where nearly every row has a cause of its own, anything would follow.
    return 2 * len(effect) <= len(causes) and np.array_equal(effect[causes], codes)


def _is_a_threshold_of(flags: Array, numbers: Array) -> bool:
    if flags.max() != 1 or min(np.bincount(flags)) < _FEW_NUMBERS:
        return False
    first, second = numbers[flags == 0], numbers[flags == 1]
    return bool(first.max() <= second.min() or second.max() <= first.min())


def _forms_of_a_score(scores: Array, truth: Array) -> Iterator[Array]:
    """The scores, and stand-ins that rank the cases as a confidence, margin, entropy or loss would."""
    if scores.ndim == 1:
        for middle in (0, 0.5):  # Of logits, and of probabilities.
            yield np.abs(scores - middle)
            yield np.where(truth == truth[0], 1, -1) * (scores - middle)
        yield scores
        return
    second, first = np.sort(scores, axis=1)[:, -2:].T if scores.shape[1] > 1 else (0, scores[:, 0])
    yield from (first, first - second, (scores * np.log(np.maximum(scores, 1e-12))).sum(axis=1))
    yield from scores.T[:_MOST_CLASS_SCORES]
    if truth.ndim == 1:
        yield scores[np.arange(len(truth)), truth]


def _ranks(values: Array) -> Array:
    """Centred and of length one, so that the product of two is their rank correlation."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[places] - len(values) / 2
    return ranks / (np.linalg.norm(ranks) or 1)
