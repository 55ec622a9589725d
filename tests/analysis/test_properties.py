"""What holds for whole Results, in every task and design."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.analysis.studies import evaluate, evaluate_scored, random_cases, scored
from tests.support import row

TASKS = ["binary", "multiclass", "multilabel"]
DESIGNS = {
    "plain": {},
    "weights and clusters": {"weight": {"column": "weight", "kind": "sampling"}, "cluster": "patient"},
}
NUMERIC_TABLES = [
    "cells",
    "metrics",
    "comparisons",
    "pairs",
    "groups",
    "gaps",
    "curves",
    "sweeps",
    "operating_points",
]
OPPOSITE = {"better": "worse", "worse": "better"}

every_task = pytest.mark.parametrize("task", TASKS)
every_design = pytest.mark.parametrize("design", DESIGNS)


@cache
def study(task, design="plain", names="ab"):
    return evaluate_scored(task, random_cases(task), names, groups=["site"], **DESIGNS[design])


def by_subject(rows):
    keys = ("model", "baseline", "metric", "class", "group", "truth", "prediction", "kind", "rule", "target")
    return sorted(rows, key=lambda each: str([each.get(key) for key in keys]))


def assert_same_rows(found, expected):
    for first, second in zip(by_subject(found), by_subject(expected), strict=True):
        for key, value in first.items():
            assert value == second[key] or value == pytest.approx(second[key], abs=2e-6), (key, first)


@every_design
@every_task
def test_swapping_two_models_mirrors_every_result(task, design):
    def negated(number):
        return None if number is None else -number

    forward, backward = study(task, design), study(task, design, "ba")
    mirrored = [
        {
            **each,
            "model": each["baseline"],
            "baseline": each["model"],
            "difference": -each["difference"],
            "low": negated(each["high"]),
            "high": negated(each["low"]),
            "verdict": OPPOSITE.get(each["verdict"], each["verdict"]),
            "fixed": each["broken"],
            "broken": each["fixed"],
        }
        for each in backward.comparisons
    ]
    assert_same_rows(mirrored, forward.comparisons)
    assert by_subject(backward.metrics) == by_subject(forward.metrics)


@every_design
@every_task
def test_row_order_changes_nothing(task, design):
    shuffled = random_cases(task).sample(frac=1, random_state=1)
    results = evaluate_scored(task, shuffled, groups=["site"], **DESIGNS[design])
    for table in NUMERIC_TABLES:
        assert_same_rows(results[table], study(task, design)[table])


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_display_order_of_classes_changes_nothing(task):
    results = evaluate_scored(task, random_cases(task), groups=["site"], classes=list("zxy"))
    for table in NUMERIC_TABLES:
        assert_same_rows(results[table], study(task)[table])


@every_design
@every_task
def test_each_p_value_agrees_with_its_interval(task, design):
    tested = [each for each in study(task, design).comparisons if each["p_value"] is not None]
    assert {each["p_value"] < 0.05 for each in tested} == {True, False}
    for each in tested:
        assert (each["p_value"] < 0.05) == (not each["low"] <= 0 <= each["high"]), each


@every_task
def test_frequency_weights_are_repeated_rows(task):
    frame = random_cases(task).drop(columns="id")
    counted = evaluate_scored(task, frame, groups=["site"], weight={"column": "weight", "kind": "frequency"})
    repeated = evaluate_scored(task, frame.loc[frame.index.repeat(frame.weight)], groups=["site"])
    for table in NUMERIC_TABLES:
        assert_same_rows(counted[table], repeated[table])


@every_design
@every_task
def test_a_group_has_the_results_of_its_cases_alone(task, design):
    frame = random_cases(task)
    alone = evaluate_scored(task, frame[frame.site == "north"], **DESIGNS[design])
    for table in ("cells", "metrics", "comparisons"):
        north = [
            {**each, "group": None}
            for each in study(task, design)[table]
            if each["group"] == {"site": "north"}
        ]
        assert_same_rows(north, alone[table])


def numbers_in(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(each)
    elif isinstance(value, float):
        yield value


@pytest.mark.parametrize("cases", [4, 12, 150])
@every_task
def test_no_case_reaches_the_json(task, cases):
    frame = random_cases(task).head(cases).copy()
    frame.loc[:2, "site"] = ["alone", "also alone", "third"]
    text = evaluate_scored(task, frame, groups=["site"], cluster="id").to_json()
    assert not re.search(r"case-\d", text)
    shown = np.array(list(numbers_in(json.loads(text))))
    scores = frame.filter(regex="^[ab]_").to_numpy().ravel()
    assert not np.isin(np.round([scores, 1 - scores], 12), shown.round(12)).any()
    curves = np.array(
        [x for each in json.loads(text)["curves"] if each["kind"] == "reliability" for x in each["x"]]
    )
    assert not np.isin(scores.round(6), curves).any()


def test_the_only_score_in_the_json_is_a_chosen_threshold():
    frame = random_cases("binary")
    results = evaluate(frame, scored("binary", "a", threshold={"sensitivity": 0.8}), costs={"fn": 2})
    assert set(numbers_in(json.loads(results.to_json()))) & set(frame.a_x) == {results.models[0]["threshold"]}


def test_a_lone_cases_probability_metrics_are_withheld():
    results = evaluate(
        {"y_true": [0, 1, 0], "y_score": [0.1, 0.7, 0.4], "site": list("xxy")}, groups=["site"]
    )
    assert row(results.metrics, metric="ece", group={"site": "y"})["undefined"] == "single_case"
    assert row(results.metrics, metric="brier", group={"site": "x"})["value"] == pytest.approx(0.05)


def test_results_do_not_grow_with_the_cases():
    small, large = (
        len(evaluate_scored("binary", random_cases("binary", cases)).to_json()) for cases in (3000, 30_000)
    )
    assert large < 1.15 * small


@pytest.mark.parametrize("seed", range(12))
def test_tiny_random_studies_give_strict_json_with_a_reason_for_each_gap(seed):
    rng = np.random.default_rng(seed)
    task = TASKS[seed % 3]
    frame = random_cases(task, 9, seed).head(rng.integers(1, 9))
    if task != "multiclass":
        frame = pd.concat([frame.filter(regex="^(?![ab]_)"), frame.filter(regex="^[ab]_").round()], axis=1)
    results = evaluate_scored(
        task, frame, groups=["site"], min_group_size=1, **list(DESIGNS.values())[seed % 2]
    )
    json.dumps(results.to_dict(), allow_nan=False)
    for each in results.metrics:
        assert (each["value"] is None) == (each["undefined"] is not None), each
        assert each["value"] is None or (each["low"] is None) == (each["no_interval"] is not None), each
