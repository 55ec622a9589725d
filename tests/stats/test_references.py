"""Live comparisons with scikit-learn, statsmodels, SciPy and plain arithmetic, on seeded random cases."""

from math import isnan, log, sqrt

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from cmreport.stats.base import MISSING, MetricContext
from cmreport.stats.scores.ranking import sorting_order
from cmreport.stats.uncertainty.differences import holm
from tests.stats import samples
from tests.stats.samples import changed, compare, measure, measure_all, random_models, redesigned

approx = pytest.approx


@pytest.mark.parametrize("design", ["plain", "weights"])
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_averages(task, design):
    model = random_models(task, seed=3, design=design)[0]
    found, weight = measure_all(model), model.design.weight
    indicators = model.truth if task == "multilabel" else np.eye(6)[model.truth]
    for average in ("micro", "macro", "weighted"):
        options = {"average": average, "sample_weight": weight}
        expected = {
            "precision": sk.precision_score(model.truth, model.prediction, **options),
            "sensitivity": sk.recall_score(model.truth, model.prediction, **options),
            "jaccard": sk.jaccard_score(model.truth, model.prediction, **options),
            "auc": sk.roc_auc_score(indicators, model.scores, **options),
            "average_precision": sk.average_precision_score(indicators, model.scores, **options),
        }
        for key, beta in {"f1": 1, "f2": 2, "f0_5": 0.5}.items():
            expected[key] = sk.fbeta_score(model.truth, model.prediction, beta=beta, **options)
        assert {key: found[f"{average}_{key}", None].value for key in expected} == approx(expected)


def test_multilabel_metrics_of_whole_cases():
    model = random_models("multilabel", design="weights")[0]
    truth, prediction, weight = model.truth, model.prediction, model.design.weight
    costs = (5 * (truth & ~prediction) + 2 * (~truth & prediction)).sum(axis=1)
    expected = {
        "subset_accuracy": sk.accuracy_score(truth, prediction, sample_weight=weight),
        "hamming_loss": sk.hamming_loss(truth, prediction, sample_weight=weight),
        "brier": sk.mean_squared_error(truth, model.scores, sample_weight=weight),
        "log_loss": sk.log_loss(truth.ravel(), model.scores.ravel(), sample_weight=weight.repeat(3)),
        "expected_cost": np.average(costs, weights=weight),
    }
    assert {key: measure(model, key).value for key in expected} == approx(expected)


def test_top_five_accuracy_counts_a_tie_as_a_miss():
    model = random_models("multiclass")[0]
    untied = changed(model, scores=model.scores + np.random.default_rng(0).random(model.scores.shape) / 1e6)
    expected = sk.top_k_accuracy_score(model.truth, untied.scores, k=5)
    assert measure(untied, "top_5_accuracy").value == approx(expected)
    sure_of_the_first = samples.multiclass([0, 1], [0, 0], "abcdef", np.eye(6)[[0, 0]])
    assert measure(sure_of_the_first, "top_5_accuracy").value == 0.5


def test_a_missing_prediction_is_a_wrong_class_of_its_own():
    model = random_models("multiclass")[0]
    prediction = np.where(np.arange(120) % 7 == 0, MISSING, model.prediction)
    found = measure_all(changed(model, prediction=prediction))
    expected = {
        "accuracy": sk.accuracy_score(model.truth, prediction),
        "mcc": sk.matthews_corrcoef(model.truth, prediction),
        "kappa": sk.cohen_kappa_score(model.truth, prediction),
        "macro_f1": sk.f1_score(model.truth, prediction, labels=range(6), average="macro"),
        "micro_sensitivity": sk.accuracy_score(model.truth, prediction),
    }
    assert {key: found[key, None].value for key in expected} == approx(expected)


def test_averages_run_over_the_classes_in_the_truth():
    found = measure_all(samples.multiclass([0, 0, 1, 1, 2], [0, 0, 1, 3, 1], "abcde"))
    assert found["precision", 2].undefined == "no_predicted_positives"
    assert found["macro_precision", None].value == approx((1 + 0.5 + 0) / 3)
    assert found["macro_sensitivity", None].value == approx((1 + 0.5 + 0) / 3)


def test_costs_and_predictive_values_at_a_target_prevalence():
    found = measure_all(samples.from_counts(80, 20, 10, 90, samples.CONTEXTS["binary"]))
    assert found["precision_at_prevalence", None].value == approx(0.08 / (0.08 + 0.09))
    assert found["npv_at_prevalence", None].value == approx(0.81 / (0.81 + 0.02))
    assert found["expected_cost", None].value == approx(0.02 * 5 + 0.09 * 2)


@pytest.mark.parametrize("seed", range(5))
def test_tests_of_proportions(seed):
    baseline, model = random_models("binary", cases=40, seed=seed)
    table = sk.confusion_matrix(baseline.correct, model.correct)
    assert compare(baseline, model, "accuracy").p_value == approx(mcnemar(table, False, False).pvalue)
    expected = confint_proportions_2indep(model.correct.sum(), 40, baseline.correct.sum(), 40, "newcomb")
    assert compare(baseline, model, "accuracy", paired=False)[1:3] == approx(expected)


def test_holm_leaves_out_what_was_not_tested():
    p_values = (np.random.default_rng(0).random(9) ** 3).tolist()
    adjusted = holm([np.nan, *p_values])
    assert isnan(adjusted[0])
    assert adjusted[1:] == approx(multipletests(p_values, method="holm")[1])


def test_losses_have_the_t_interval_and_test():
    baseline, model = random_models("binary", cases=400)
    for key, loss in {"brier": lambda p: (1 - p) ** 2, "log_loss": lambda p: -np.log(p)}.items():
        before, after = (
            loss(np.where(each.truth, each.scores, 1 - each.scores)) for each in (baseline, model)
        )
        found = measure(model, key)
        assert found.method == "t"
        assert found[1:3] == approx(tuple(stats.ttest_1samp(after, 0).confidence_interval()))
        test = stats.ttest_rel(after, before)
        assert compare(baseline, model, key)[1:4] == approx((*test.confidence_interval(), test.pvalue))


def test_brier_of_hard_answers_with_few_misses_reaches_wilsons_upper_end():
    found = measure(samples.binary([1] * 50, scores=[1] * 48 + [0] * 2), "brier")
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 49))
    assert found.method == "t_widened"
    assert found.high == approx(proportion_confint(2, 50, alpha, "wilson")[1])


def test_a_sample_without_a_miss_does_not_rule_misses_out():
    scores = np.linspace(0.98, 0.999, 30)
    true_brier, true_log_loss = 0.02, 0.02 * log(50)  # If one case in 50 is a confident miss.
    assert measure(samples.binary([1] * 30, scores=scores), "brier").high > true_brier
    assert measure(samples.binary([1] * 30, scores=scores), "log_loss").high > true_log_loss


def test_a_loss_that_never_varies_has_no_interval():
    assert measure(samples.binary([1, 0, 1], scores=[1, 0, 1]), "brier").no_interval == "zero_variance"


def test_log_loss_clips_at_machine_epsilon():
    assert measure(samples.binary([1, 0], scores=[0, 0]), "log_loss").value == approx(52 * log(2) / 2)


def test_logits_give_what_their_probabilities_do():
    model = random_models("binary")[0]
    expected = measure_all(model)
    for key, each in measure_all(
        changed(model, scores=special.logit(model.scores), score_type="logit")
    ).items():
        assert each[:3] == approx(expected[key][:3], nan_ok=True), key


def test_auc_envelope_holds_both_of_its_parts():
    model = random_models("binary", cases=60)[1]
    positives, negatives = model.scores[model.truth], model.scores[~model.truth]
    wins = (positives[:, None] > negatives) + (positives[:, None] == negatives) / 2
    auc, (m, n), z = wins.mean(), wins.shape, stats.norm.ppf(0.975)
    error = sqrt(wins.mean(axis=1).var(ddof=1) / m + wins.mean(axis=0).var(ddof=1) / n)
    delong = special.expit(special.logit(auc) + np.array([-z, z]) * error / (auc * (1 - auc)))

    def excess(theta):
        shape = 1 + ((m + n) / 2 - 1) * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        return abs(auc - theta) - z * sqrt(theta * (1 - theta) * shape / (m * n))

    newcombe = optimize.brentq(excess, 0, auc), optimize.brentq(excess, auc, 1)
    assert measure(model, "auc")[:3] == approx(
        (auc, min(delong[0], newcombe[0]), max(delong[1], newcombe[1]))
    )


def test_perfect_ranking_keeps_an_interval_unless_delong_is_asked_for():
    truth, scores = [0] * 10 + [1] * 10, np.linspace(0.1, 0.9, 20)
    assert 0.7 < measure(samples.binary(truth, scores=scores), "auc").low < 0.9
    assert measure(samples.binary(truth, scores=scores), "average_precision").low == approx(0.025**0.1)
    classic = samples.binary(truth, scores=scores, context=MetricContext(auc_method="delong"))
    assert measure(classic, "auc").no_interval == "zero_variance"


def test_average_precision_test_is_close_to_the_jackknife():
    baseline, model = random_models("binary", cases=100)
    left_out = [
        np.diff(
            [sk.average_precision_score(model.truth[rows], each.scores[rows]) for each in (baseline, model)]
        )
        for rows in ~np.eye(100, dtype=bool)
    ]
    half = stats.t.ppf(0.975, model.truth.sum() - 1) * sqrt(99 * np.var(left_out))
    found = compare(baseline, model, "average_precision")
    assert found.high - found.value == approx(half, rel=0.05)


def test_calibration_intervals_are_the_wider_of_model_and_sandwich():
    model = random_models("binary", cases=300)[0]
    logits = special.logit(model.scores)
    fits = {
        "calibration_slope": sm.GLM(model.truth, sm.add_constant(logits), sm.families.Binomial()),
        "calibration_intercept": sm.GLM(model.truth, np.ones(300), sm.families.Binomial(), offset=logits),
    }
    for key, fit in fits.items():
        ends = np.array([fit.fit(cov_type=kind).conf_int()[-1] for kind in ("nonrobust", "HC0")])
        assert measure(model, key)[1:3] == approx((ends[:, 0].min(), ends[:, 1].max()), abs=1e-5)


@pytest.mark.parametrize(
    ("truth", "scores", "reason"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8], "separation"),
        ([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.8], "separation"),
        ([0, 1, 0, 1], [0.5] * 4, "constant_score"),
        ([1, 1], [0.2, 0.9], "no_negatives"),
    ],
)
def test_a_slope_that_cannot_be_fitted_says_why(truth, scores, reason):
    assert measure(samples.binary(truth, scores=scores), "calibration_slope").undefined == reason


def test_calibration_error_uses_equal_bins_and_keeps_ties_together():
    rng = np.random.default_rng(0)
    scores, truth = np.sort(rng.random(200)), rng.random(200) < 0.5
    expected = np.abs((truth - scores).reshape(10, 20).mean(axis=1)).mean()
    assert measure(samples.binary(truth, scores=scores), "ece").value == approx(expected)
    assert measure(samples.binary([1] * 30 + [0] * 70, scores=[0.3] * 100), "ece").value == approx(0)


def test_weighted_proportions_use_kishs_size():
    model = random_models("binary", design="weights")[0]
    weight = model.design.weight[model.truth]
    size = weight.sum() ** 2 / (weight**2).sum()
    value = np.average(model.prediction[model.truth], weights=weight)
    expected = proportion_confint(value * size, size, method="wilson")
    assert measure(model, "sensitivity")[:3] == approx((value, *expected))


def test_weights_that_fall_on_the_errors_leave_fewer_effective_cases():
    weight = np.array([1.0] * 180 + [3.0] * 20)
    model = samples.binary([1] * 200, [1] * 180 + [0] * 20, weight=weight)
    variance = (180 * 0.25**2 + 20 * 9 * 0.75**2) / 240**2
    size = 0.75 * 0.25 / variance
    assert size < 240**2 / (weight**2).sum() / 1.2
    assert measure(model, "sensitivity")[1:3] == approx(
        proportion_confint(0.75 * size, size, method="wilson")
    )


def test_clustered_loss_has_the_sandwich_interval():
    model = random_models("binary", cases=600)[0]
    losses = (model.scores - model.truth) ** 2
    cluster = np.argsort(np.argsort(losses + np.random.default_rng(0).random(600))) // 5
    fit = sm.OLS(losses, np.ones(600)).fit(cov_type="cluster", cov_kwds={"groups": cluster}, use_t=True)
    assert measure(redesigned(model, cluster=cluster), "brier")[1:3] == approx(fit.conf_int()[0])


def test_perfect_clusters_each_count_as_one_case():
    model = samples.binary([1] * 50, [1] * 50, cluster=np.arange(50) // 5)
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 9))
    assert measure(model, "sensitivity").low == approx(proportion_confint(10, 10, alpha, "wilson")[0])


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (0.05, 3), (-2, -4)])
def test_calibration_of_many_distinct_scores(slope, shift):
    rng = np.random.default_rng(0)
    logits = 4 * rng.standard_normal(20_000)
    truth = rng.random(20_000) < special.expit(shift + slope * logits)
    model = samples.binary(truth, logits > 0, logits, score_type="logit")
    expected = sm.GLM(truth, sm.add_constant(logits), sm.families.Binomial()).fit(tol=1e-12).params[1]
    assert measure(model, "calibration_slope").value == approx(expected, abs=1e-8)
    intercept = optimize.brentq(lambda shift: (truth - special.expit(shift + logits)).sum(), -30, 30)
    assert measure(model, "calibration_intercept").value == approx(intercept, abs=1e-8)


def test_ranks_tell_apart_scores_that_differ_in_their_last_bit():
    rng = np.random.default_rng(0)
    bases = rng.choice([-1e300, -2.5, -1e-310, -0.0, 0.0, 0.3, 7e10], 5000)
    scores = np.where(rng.random(5000) < 0.5, bases, np.nextafter(bases, rng.choice([-np.inf, np.inf], 5000)))
    assert np.array_equal(scores[sorting_order(scores)], np.sort(scores))


def test_the_fast_order_is_stable_and_puts_missing_scores_last():
    scores = np.random.default_rng(0).choice([np.nan, -np.inf, -1.5, 0.25, 0.5, np.inf], 5000)
    assert np.array_equal(sorting_order(scores), np.argsort(scores, kind="stable"))
