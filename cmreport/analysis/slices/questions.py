"""What each search asks of a model, and the rows of Results that answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import exp
from typing import NamedTuple

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.rows import amount
from cmreport.analysis.slices.blind_spots import Surprises
from cmreport.analysis.slices.evidence import Answers, Failures
from cmreport.analysis.slices.restating import is_wrong
from cmreport.analysis.slices.search import Searcher, Slice
from cmreport.results.examples import OF_FALSE_ALARMS, OF_MISSES
from cmreport.results.slice_rows import SliceRow, SliceSearchRow
from cmreport.stats.base import Array

_OF_ALL_ERRORS = ("error_rate", "accuracy")


class Question(NamedTuple):
    model: MeasuredModel
    metric: str
    pairing: Pairing | None = None

    @property
    def baseline(self) -> str | None:
        return None if self.pairing is None else self.pairing.baseline.name


def _answers(model: MeasuredModel, metric: str, truth: Array, rows: Array | slice) -> Iterator[Answers]:
    for cases in model.each_repeat:
        assert cases.prediction is not None
        judged = cases.with_columns(truth=truth, prediction=cases.prediction[rows])
        assert judged.prediction is not None
        positive = model.context.positive
        trials = np.ones(len(truth), bool)
        if metric in ("fnr", "sensitivity", "fpr", "specificity"):
            trials = truth == (positive if metric in ("fnr", "sensitivity") else 1 - positive)
        elif metric in ("precision", "npv"):
            trials = judged.prediction == (positive if metric == "precision" else 1 - positive)
        yield trials, trials & is_wrong(judged)


def failures_of(question: Question) -> Failures:
    model, metric, pairing = question
    before, rows = pairing.rows if pairing and pairing.rows else (None, np.arange(model.cases.design.rows))
    truth, design = model.cases.truth[rows], model.cases.design.take(rows)
    sides = [list(_answers(model, metric, truth, rows))]
    if pairing and before is not None:
        sides.append(list(_answers(pairing.baseline, metric, truth, before)))
    (trials, errors), *others = [side[0] if len(side) == 1 else np.mean(side, axis=0) for side in sides]
    failed, fixed = errors, None
    if others:
        change = errors.astype(float) - others[0][1]
        failed, fixed = np.maximum(change, 0), np.maximum(-change, 0)
    refits = sides if any(len(side) > 1 for side in sides) else []
    failures = Failures(rows, trials, errors, failed, replace(design, stratum=None), fixed, refits)
    mass = design.powered(1)
    return failures.take((trials > 0) & (True if mass is None else mass > 0))


def _as_metric(key: str, errors: float, trials: float) -> float:
    """The numerator of a metric that counts either the errors or the rest."""
    return errors if key in ("fnr", "fpr", "error_rate") else trials - errors


def search_row(question: Question, searcher: Searcher, failures: Failures | None) -> SliceSearchRow:
    row: SliceSearchRow = {
        "model": question.model.name,
        "baseline": question.baseline,
        "metric": question.metric,
        "tried": 0,
        "value": None,
        "detectable": None,
        "skipped": None,
    }
    if failures is None:
        return {**row, "skipped": "unpaired"}
    if not (tried := searcher.space.size):
        return {**row, "skipped": "no_columns"}
    if failures.totals[0] < 2 * searcher.least:
        return {**row, "skipped": "few_cases"}
    errors, trials = (
        failures.weighed(each, failures.trials > 0) for each in (failures.errors, failures.trials)
    )
    detectable = failures.detectable((1 - searcher.level) / (tried * searcher.searches))
    return {
        **row,
        "tried": tried,
        "value": _as_metric(question.metric, errors, trials) / trials,
        "detectable": detectable,
    }


def slice_row(question: Question, failures: Failures, found: Slice) -> SliceRow | None:
    """None if the metric is undefined inside the slice or outside it."""
    inside = found.flags[failures.rows]
    fixed = 0 * failures.failed if failures.fixed is None else failures.fixed
    trials, errors, failed, mended = (
        np.array([failures.weighed(each, part) for part in (inside, ~inside)])
        for each in (failures.trials, failures.errors, failures.failed, fixed)
    )
    if not trials.all() or not failed.sum():
        return None
    net = (failed - mended) / trials
    numerator, rest = (_as_metric(question.metric, errors[side], trials[side]) for side in (0, 1))
    before = [
        None
        if question.pairing is None
        else float(_as_metric(question.metric, errors[side] / trials[side] - net[side], 1))
        for side in (0, 1)
    ]
    return {
        "model": question.model.name,
        "baseline": question.baseline,
        "metric": question.metric,
        "conditions": found.conditions,
        "cases": round(question.model.cases.design.weighted(found.flags, 0).sum()),
        "numerator": amount(numerator),
        "denominator": amount(trials[0]),
        "value": float(numerator / trials[0]),
        "rest": float(rest / trials[1]),
        "baseline_value": before[0],
        "baseline_rest": before[1],
        "share_of_errors": float(failed[0] / failed.sum()),
        "p_adjusted": exp(found.log_p_adjusted),
        "expected": None,
    }


def stands_out(failures: Failures, found: Slice) -> bool:
    """False for a slice that does so only once the stronger ones are set aside."""
    net = failures.failed.astype(float) - (0 if failures.fixed is None else failures.fixed)
    here, there = _rates(failures, net, found)
    return here > max(there, 0)


def _rates(failures: Failures, amounts: Array, found: Slice) -> list[float]:
    """Inside the slice, and outside it."""
    inside = found.flags[failures.rows]
    return [
        failures.weighed(amounts, part) / failures.weighed(failures.trials, part)
        for part in (inside, ~inside)
    ]


def blind_search_row(model: MeasuredModel, searcher: Searcher, surprises: Surprises) -> SliceSearchRow:
    tried = searcher.space.size
    return {
        "model": model.name,
        "baseline": None,
        "metric": "error_rate",
        "tried": tried,
        "value": surprises.design.mean(surprises.errors),
        "detectable": surprises.detectable((1 - searcher.level) / (tried * searcher.searches)),
        "skipped": None,
        "blind_spots": True,
    }


def blind_spot_row(
    model: MeasuredModel, metrics: Sequence[str], surprises: Surprises, found: Slice, level: float
) -> SliceRow | None:
    """None if none of the metrics counts its errors, or if it stands out only beside the stronger ones."""
    inside = found.flags[surprises.rows]
    if (excess := surprises.strongest(inside, level)[1]) is None:
        return None
    counting = {"positives": OF_MISSES, "negatives": OF_FALSE_ALARMS, "errors": ()}[excess]
    suitable = [each for kind in (counting, _OF_ALL_ERRORS) for each in metrics if each in kind]
    if counting and not suitable:
        return None
    questions = (Question(model, metric) for metric in [*suitable, "error_rate"])
    row = next(filter(None, (slice_row(each, failures_of(each), found) for each in questions)), None)
    if row is None:
        return None
    outcome, size = surprises.outcome(excess), surprises.design.weighted(inside).sum()
    share, elsewhere = surprises.shares(inside, outcome)
    errors, by_scores = surprises.shares(inside, outcome * surprises.errors if counting else outcome)
    return {
        **row,
        "expected": False,
        "excess": excess,
        "share": share,
        "share_elsewhere": elsewhere,
        "errors": amount(round(float(errors * size), 9)),
        "errors_by_scores": float(by_scores * size),
    }


def is_mostly_unscored(model: MeasuredModel, failures: Failures, found: Slice) -> bool:
    """Whether most of the slice's extra errors are on cases without a score, which no score can explain."""
    unscored = np.mean(
        [np.isnan(np.asarray(each.scores))[failures.rows] for each in model.each_repeat], axis=0
    )
    of_unscored, of_all = (_rates(failures, failures.errors * part, found) for part in (unscored, 1))
    return 2 * (of_unscored[0] - of_unscored[1]) > of_all[0] - of_all[1]
