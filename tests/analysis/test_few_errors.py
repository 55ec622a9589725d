"""Errors never earn a better bound than none, whatever the design."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cmreport import InputError
from cmreport.stats.metrics.registry import metric_of
from tests.analysis.studies import evaluate
from tests.support import row

DESIGNS = {
    "plain": ({}, {}),
    "weights": ({}, {"weight": {"column": "weight", "kind": "sampling"}}),
    "strata": ({}, {"strata": {"column": "site", "sizes": {0: 5000, 1: 900}}}),
    "clusters": ({}, {"cluster": "patient"}),
    "weighted clusters": ({}, {"cluster": "patient", "weight": {"column": "weight", "kind": "sampling"}}),
    **{
        kind: ({"repeats": {"column": "seed", "kind": kind}}, {})
        for kind in ("retrained", "readers", "resampled")
    },
    "folds": ({"folds": "fold"}, {}),
    "repeated folds": ({"folds": "fold", "repeats": {"column": "seed", "kind": "retrained"}}, {}),
    "bootstrap": ({}, {"intervals": {"method": "bootstrap", "resamples": 300}}),
    "clustered bootstrap": (
        {},
        {"cluster": "patient", "intervals": {"method": "bootstrap", "resamples": 300}},
    ),
}
NOISE_OF_DRAWS = 0.006


def study(design, classes):
    """40 patients of each class, with three images each, answered four times if the design has repeats."""
    rng, cases = np.random.default_rng(classes), 120 * classes
    frame = pd.DataFrame({"id": range(cases), "patient": np.arange(cases) // 3})
    frame = frame.assign(
        y_true=frame.patient % classes, site=rng.integers(2, size=cases), weight=rng.uniform(1, 3, cases)
    )
    seeds = range(4 if "repeats" in DESIGNS[design][0] else 1)
    stacked = [frame.assign(seed=seed, fold=rng.permutation(cases) % 5) for seed in seeds]
    return pd.concat(stacked, ignore_index=True)


def bounds(frame, design, wrong_rows):
    """Each metric's worse end, signed so that higher is better, for a model with each set of errors."""
    (keys, config), classes, models = DESIGNS[design], frame.y_true.nunique(), []
    for place, rows in enumerate(wrong_rows):
        answers = frame.y_true.where(~frame.index.isin(rows), (frame.y_true + 1) % classes)
        column = {"score": "answer"} if classes == 2 else {"prediction": "answer"}
        table = frame.assign(answer=0.02 + 0.96 * answers if classes == 2 else answers)
        models.append(evaluate(table, {"name": f"m{place}", **column, **keys}, **config))
    return [
        {
            (each["metric"], each["class"]): each["low"] if sign > 0 else -each["high"]
            for each in results.metrics
            if (sign := metric_of(each["metric"]).direction) and each["method"]
        }
        for results in models
    ]


def risen(before, after):
    return {
        key: (before[key], after[key])
        for key in before.keys() & after.keys()
        if after[key] > before[key] + NOISE_OF_DRAWS
    }


@pytest.mark.parametrize(
    ("design", "classes"),
    [*((each, 2) for each in DESIGNS), ("clusters", 3), ("retrained", 3), ("bootstrap", 3)],
)
def test_errors_never_give_a_better_bound_than_none(design, classes):
    frame, rng = study(design, classes), np.random.default_rng(0)
    errors = [rng.choice(len(frame), count, replace=False) for count in (0, 1, 5)]
    none, *others = bounds(frame, design, errors)
    assert len(none) > 15
    assert [risen(none, each) for each in others] == [{}, {}]


@pytest.mark.parametrize("design", ["clusters", "retrained", "bootstrap"])
def test_a_first_miss_raises_no_bound_of_a_model_with_false_alarms(design):
    frame = study(design, 2)
    alarms = list(frame.index[frame.y_true == 0][::5])
    without, with_one = bounds(frame, design, [alarms, [*alarms, frame.index[frame.y_true == 1][0]]])
    assert risen(without, with_one) == {}


def thirty_positives(misses):
    """Each unit, a case or a patient, is answered ten times. The misses fall on different units in turn."""
    unit, turn = np.tile(np.arange(60), 10), np.arange(600) // 60
    is_missed = (unit < 30) & (30 * turn + unit < misses)
    return pd.DataFrame({"unit": unit, "turn": turn, "y_true": unit < 30, "y_pred": (unit < 30) & ~is_missed})


def test_one_miss_among_seeds_has_the_bound_of_thirty_cases():
    seeds = {"name": "m", "id": "unit", "repeats": {"column": "turn", "kind": "retrained"}}
    found = row(evaluate(thirty_positives(1), seeds).metrics, metric="sensitivity")
    assert found["low"] == pytest.approx(30 / (30 + stats.norm.ppf(0.975) ** 2) - 1 / 600)


def test_one_miss_among_clusters_has_the_bound_of_thirty_patients():
    found = evaluate(thirty_positives(1), cluster="unit").metrics
    low = 30 / (30 + stats.t.ppf(0.975, 29) ** 2) - 1 / 600
    assert row(found, metric="sensitivity")["low"] == pytest.approx(low)
    assert row(found, metric="fnr")["high"] == pytest.approx(1 - low)


def test_many_errors_keep_their_interval():
    """75 misses fall evenly, so the images count as independent, and t has 29 degrees of freedom."""
    found = row(evaluate(thirty_positives(75), cluster="unit").metrics, metric="sensitivity")
    level = 2 * stats.norm.cdf(stats.t.ppf(0.975, 29)) - 1
    assert (found["low"], found["high"]) == pytest.approx(
        tuple(stats.binomtest(225, 300).proportion_ci(level, "wilson"))
    )


def test_a_threshold_cannot_reach_a_bound_by_missing_an_image():
    frame = thirty_positives(0).assign(y_score=lambda each: 0.5 * each.y_true + each.index / 1500)
    model = {"name": "m", "threshold": {"sensitivity": 0.95, "use": "bound"}}
    with pytest.raises(InputError, match=r"0\.87|87\.\d"):
        evaluate(frame.drop(columns="y_pred"), model, cluster="unit")
