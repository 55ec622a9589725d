"""What must hold for every registered metric, in every task and design."""

from dataclasses import replace
from functools import cache
from itertools import product
from math import isfinite, isnan

import numpy as np
import pytest

from cmreport.stats import engine
from cmreport.stats.metrics.registry import METRICS, NAMES, metric_of
from cmreport.stats.pair import Pair
from tests.stats import samples
from tests.stats.samples import CONTEXTS, changed, compare_all, measure_all, random_models, redesigned

DESIGNS = ["plain", "weights", "clusters", "weights and clusters", "weights and strata"]
WITHOUT_INTERVAL = {"ece"}
WITHOUT_TEST = {"ece", "calibration_slope", "calibration_intercept", "prevalence"}

every_task = pytest.mark.parametrize("task", CONTEXTS)
every_study = pytest.mark.parametrize(("task", "design"), list(product(CONTEXTS, DESIGNS)))


@cache
def study(task, design="plain"):
    baseline, model = random_models(task, design=design)
    return baseline, model, measure_all(model), compare_all(baseline, model)


def assert_same(found, expected, numbers=4):
    """Value and interval, and for a difference its p-value."""
    assert found.keys() == expected.keys()
    for key, result in found.items():
        assert result[:numbers] == pytest.approx(expected[key][:numbers], abs=1e-7, nan_ok=True), key


def assert_sound(estimates):
    for (key, _), each in estimates.items():
        floor, ceiling = metric_of(key).bounds
        if isnan(each.value):
            assert each.undefined and isnan(each.low) and isnan(each.high), key
        elif isnan(each.low):
            assert floor <= each.value <= ceiling and each.no_interval and not each.undefined, key
        else:
            assert floor <= each.low <= each.value <= each.high <= ceiling, key
            assert each.low < each.high and isfinite(each.high) and each.method and not each.undefined, key


def assert_p_agrees(differences, null=0.0):
    for key, each in differences.items():
        if isnan(each.p_value):
            assert each.no_interval and isnan(each.low), key
        else:
            assert each.low <= each.value <= each.high and 0 <= each.p_value <= 1, key
            assert (each.p_value < 1 - 0.95) == (not each.low <= null <= each.high), key


def test_the_studies_reach_every_metric():
    of_other_runs = {"consistency", "disagreement", "psi", "mean_score", "samples_f1"}
    assert {key for task in CONTEXTS for key, _ in study(task)[2]} == {
        *METRICS,
        *samples.NAMED,
    } - of_other_runs


def test_no_name_stands_for_two_metrics():
    assert len(NAMES) == sum(1 + len(metric.aliases) for metric in METRICS.values())


@every_study
def test_values_are_in_range_and_inside_their_intervals(task, design):
    estimates = study(task, design)[2]
    assert_sound(estimates)
    lacking = {key for (key, _), each in estimates.items() if isnan(each.low) and not each.undefined}
    assert lacking == WITHOUT_INTERVAL


@every_study
def test_a_difference_is_model_minus_baseline_and_has_a_test(task, design):
    baseline, _, after, differences = study(task, design)
    before = measure_all(baseline)
    assert differences.keys() == {key for key in after if not isnan(after[key].value - before[key].value)}
    for key, each in differences.items():
        assert each.value == pytest.approx(after[key].value - before[key].value, abs=1e-9), key
    assert {key for (key, _), each in differences.items() if isnan(each.p_value)} == WITHOUT_TEST


@every_study
def test_p_values_agree_with_intervals(task, design):
    baseline, model, _, differences = study(task, design)
    assert_p_agrees(differences)
    assert_p_agrees(compare_all(baseline, model, null=0.07), 0.07)
    assert_p_agrees(compare_all(baseline, model, paired=False, null=-0.03), -0.03)


@every_study
def test_row_order_changes_nothing(task, design):
    baseline, model, estimates, differences = study(task, design)
    order = np.random.default_rng(1).permutation(model.design.rows)
    baseline, model = baseline.take(order), model.take(order)
    if model.design.cluster is not None:
        baseline, model = (redesigned(each, cluster=99 - each.design.cluster) for each in (baseline, model))
    assert_same(measure_all(model), estimates)
    assert_same(compare_all(baseline, model), differences)


@pytest.mark.parametrize("paired", [True, False])
@every_task
def test_swapping_the_models_mirrors_every_result(task, paired):
    baseline, model = study(task)[:2]
    mirrored = {key: each.mirrored() for key, each in compare_all(model, baseline, paired).items()}
    assert_same(compare_all(baseline, model, paired), mirrored)


def test_models_with_equal_counts_are_mirrored_too():
    truth = [1, 1, 1, 0, 0, 0] * 5
    first, second = (
        samples.binary(truth, answers * 5) for answers in ([1, 1, 0, 0, 0, 1], [0, 1, 1, 1, 0, 0])
    )
    forward = engine.compare(Pair(first, second, 0.0, True, tie_break=False), [metric_of("mcc")])
    backward = engine.compare(Pair(second, first, 0.0, True, tie_break=True), [metric_of("mcc")])
    assert_same(forward, {key: each.mirrored() for key, each in backward.items()})


@pytest.mark.parametrize("design", ["plain", "clusters"])
@every_task
def test_frequency_weights_are_repeated_rows(task, design):
    models = study(task, design)[:2]
    count = np.random.default_rng(2).integers(1, 4, models[0].design.rows)
    counted = [redesigned(model, count=count.astype(float)) for model in models]
    repeated = [model.take(np.repeat(np.arange(len(count)), count)) for model in models]
    assert_same(measure_all(counted[1]), measure_all(repeated[1]))
    assert_same(compare_all(*counted), compare_all(*repeated))


@pytest.mark.parametrize("design", ["plain", "weights"])
@every_task
def test_the_scale_of_sampling_weights_changes_nothing(task, design):
    baseline, model, estimates, differences = study(task, design)
    weight = 1024.0 * model.design.weighted(np.ones(model.design.rows))
    scaled = [redesigned(each, weight=weight) for each in (baseline, model)]
    # With weights, draws take the place of the log method.
    same_method = {key: each for key, each in estimates.items() if each.method != "log"}
    assert_same(
        {key: each for key, each in measure_all(scaled[1]).items() if key in same_method}, same_method
    )
    assert_same(compare_all(*scaled), differences)


def relabelled(sample, order, names):
    """The same cases, with class `order[k]` now at code k, and called `names[k]`."""
    new_code = np.argsort(order)
    context = replace(sample.context, classes=tuple(names))
    if context.shape == "multilabel":
        truth, prediction = sample.truth[:, order], sample.prediction[:, order]
    else:
        truth, prediction = new_code[sample.truth], new_code[sample.prediction]
        costs = {(new_code[row], new_code[column]): cost for (row, column), cost in context.costs.items()}
        positions, parents = (
            tuple(each[code] for code in order) for each in (context.positions, context.parents)
        )
        context = replace(context, costs=costs, positions=positions, parents=parents)
    return changed(
        sample, truth=truth, prediction=prediction, scores=sample.scores[:, order], context=context
    )


def with_old_codes(results, order):
    return {(key, None if code is None else order[code]): each for (key, code), each in results.items()}


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_display_order_of_classes_changes_nothing(task):
    baseline, model, estimates, differences = study(task)
    order = np.roll(np.arange(len(model.context.classes))[::-1], 1)
    names = [model.context.classes[code] for code in order]
    baseline, model = (relabelled(each, order, names) for each in (baseline, model))
    assert_same(with_old_codes(measure_all(model), order), estimates)
    assert_same(with_old_codes(compare_all(baseline, model), order), differences)


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_renaming_classes_moves_only_the_draws_and_their_prior(task):
    _, model, estimates, _ = study(task)
    order = np.arange(len(model.context.classes))[::-1]
    found = with_old_codes(measure_all(relabelled(model, order, model.context.classes)), order)
    for key, each in estimates.items():
        if key == ("ece", None):
            continue  # Of two classes with the same highest score, the first by name is the answer.
        assert found[key].value == pytest.approx(each.value, nan_ok=True), key
        noise = 0.1 * (each.high - each.low) if each.method == "dirichlet" and key[1] is None else 1e-9
        assert found[key][1:3] == pytest.approx(each[1:3], abs=noise, nan_ok=True), key


@every_task
def test_copies_within_a_cluster_add_no_certainty(task):
    _, model, estimates, _ = study(task)
    rows = np.repeat(np.arange(model.design.rows), 5)
    copied = measure_all(redesigned(model.take(rows), cluster=rows))
    for key, each in estimates.items():
        assert copied[key].value == pytest.approx(each.value, nan_ok=True), key
        if not isnan(each.low) and metric_of(key[0]).style != "ratio":
            assert 0.85 < (copied[key].high - copied[key].low) / (each.high - each.low) < 1.3, key


@every_task
def test_a_higher_level_gives_a_wider_interval(task):
    _, model, estimates, _ = study(task)
    wider = measure_all(replace(model, context=replace(model.context, level=0.99)))
    for key, each in estimates.items():
        if not isnan(each.low):
            assert wider[key].low <= each.low and each.high <= wider[key].high, key
            assert wider[key].high - wider[key].low > each.high - each.low, key


@every_task
def test_huge_counts_keep_the_values_and_narrow_the_intervals(task):
    baseline, model, estimates, _ = study(task)
    baseline, model = (redesigned(each, count=np.full(each.design.rows, 1e10)) for each in (baseline, model))
    huge = measure_all(model)
    assert_sound(huge)
    assert_p_agrees(compare_all(baseline, model))
    for key, each in estimates.items():
        assert huge[key].value == pytest.approx(each.value, abs=1e-7, nan_ok=True), key
        if not isnan(each.low):
            assert huge[key].high - huge[key].low < (each.high - each.low) / 1000, key


@pytest.mark.parametrize("cells", [cells for cells in product((0, 1, 7), repeat=4) if any(cells)])
def test_degenerate_tables(cells):
    estimates = measure_all(samples.from_counts(*cells, CONTEXTS["binary"]))
    assert_sound(estimates)
    for key, each in estimates.items():
        assert each.undefined != "zero_denominator" and each.no_interval is None, key


@pytest.mark.parametrize("cases", [1, 2, 5])
@every_study
def test_a_handful_of_cases(task, design, cases):
    baseline, model = (each.take(np.arange(cases)) for each in study(task, design)[:2])
    results = [measure_all(model), compare_all(baseline, model), compare_all(baseline, model, paired=False)]
    assert_sound(results[0])
    assert_p_agrees(results[1])
    assert_p_agrees(results[2])
    if model.design.cluster is None:
        assert all(each.no_interval != "too_few_clusters" for found in results for each in found.values())


@every_task
def test_a_model_against_itself_is_never_significant(task):
    model = study(task)[1]
    for key, each in compare_all(model, model).items():
        assert each.value == 0 and not each.p_value < 0.5, key


@every_task
def test_one_cluster_or_an_unknown_design_gives_no_interval(task):
    baseline, model = study(task)[:2]
    for columns in ({"cluster": np.zeros(model.design.rows, int)}, {"known": False}):
        before, after = redesigned(baseline, **columns), redesigned(model, **columns)
        for key, each in [*measure_all(after).items(), *compare_all(before, after).items()]:
            assert isnan(each.low) and (each.no_interval or each.undefined), key


@every_task
def test_a_missing_score_leaves_score_metrics_undefined(task):
    baseline, model, estimates, _ = study(task)
    scores = model.scores.copy()
    scores[3] = np.nan
    model = changed(model, scores=scores)
    for key, each in measure_all(model).items():
        assert each.undefined == (
            "missing_scores" if metric_of(key[0]).uses_scores else estimates[key].undefined
        )
    assert not any(metric_of(key).uses_scores for key, _ in compare_all(baseline, model))


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_working_in_small_blocks_without_keeping_rankings_changes_nothing(task, monkeypatch):
    estimates, differences = study(task)[2:]
    monkeypatch.setattr("cmreport.stats.sample._TABLES_PER_BLOCK", 2)
    monkeypatch.setattr("cmreport.stats.sample._MOST_SCORES_KEPT_RANKED", 0)
    baseline, model = random_models(task)
    assert_same(measure_all(model), estimates)
    assert_same(compare_all(baseline, model), differences)
