"""Order, parents, abstention and ranking, against scikit-learn, SciPy and plain arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from cmreport.stats import curves
from cmreport.stats.base import MISSING
from cmreport.stats.metrics.registry import key_named, metric_of
from tests.stats import samples
from tests.stats.samples import changed, compare, measure, measure_all, random_models, redesigned

approx = pytest.approx
every_design = pytest.mark.parametrize("design", ["plain", "weights"])


def values(sample, keys):
    return {key: measure(sample, key).value for key in keys}


@every_design
def test_ordered_classes_keep_their_distances(design):
    model = random_models("multiclass", design=design)[0]
    weight, positions = model.design.weight, np.array(model.context.positions)
    truth, answer = positions[model.truth], positions[model.prediction]
    options = {"labels": range(1, 8), "sample_weight": weight}  # No case has grade 6.
    expected = {
        "kappa_linear": sk.cohen_kappa_score(truth, answer, weights="linear", **options),
        "kappa_quadratic": sk.cohen_kappa_score(truth, answer, weights="quadratic", **options),
        "mae": sk.mean_absolute_error(truth, answer, sample_weight=weight),
        "mean_error": np.average(answer - truth, weights=weight),
        "within_one": np.average(abs(answer - truth) <= 1, weights=weight),
    }
    assert values(model, expected) == approx(expected)


def test_a_missing_grade_is_as_far_off_as_any_could_be():
    sample = samples.multiclass([0, 1, 2, 2], [1, MISSING, MISSING, 2], "abc")
    sample = replace(sample, context=replace(sample.context, positions=(0, 1, 2)))
    # The four answers are 1 + 2 + 2 + 2 steps from a, 0 + 1 + 1 + 1 from b, and 1 + 2 + 2 + 0 from c.
    expected = {"mae": 1, "within_one": 0.5, "mean_error": 0.5, "kappa_linear": 1 - 1 / (20 / 16)}
    assert values(sample, expected) == approx(expected)


def test_the_mean_errors_interval_is_close_to_the_t_interval():
    model = random_models("multiclass", cases=2000)[0]
    errors = np.array(model.context.positions)[[model.prediction, model.truth]].T @ [1, -1]
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    assert measure(model, "mean_error")[1:3] == approx(tuple(expected), abs=0.008)


@every_design
def test_parents(design):
    model = random_models("multiclass", design=design)[0]
    parent, weight = np.array(model.context.parents), model.design.weight
    truth, answer = parent[model.truth], parent[model.prediction]
    expected = {
        "parent_accuracy": sk.accuracy_score(truth, answer, sample_weight=weight),
        "parent_macro_f1": sk.f1_score(truth, answer, average="macro", sample_weight=weight),
    }
    assert values(model, expected) == approx(expected)


def test_f_beta_and_top_k():
    model = random_models("multiclass")[0]
    model = changed(model, scores=model.scores + np.random.default_rng(0).random(model.scores.shape) / 1e6)
    expected = {
        "macro_f_beta(1.5)": sk.fbeta_score(model.truth, model.prediction, beta=1.5, average="macro"),
        "top_k_accuracy(2)": sk.top_k_accuracy_score(model.truth, model.scores, k=2),
    }
    assert values(model, expected) == approx(expected)


@every_design
@pytest.mark.parametrize("decimals", [1, 9])
def test_metrics_of_the_roc_curve(design, decimals):
    model = random_models("binary", cases=300, design=design)[0]
    scores = np.round(model.scores + np.random.default_rng(0).random(300) / 100, decimals)
    model, truth, weight = changed(model, scores=scores), model.truth, model.design.weight
    false, true, _ = sk.roc_curve(truth, scores, sample_weight=weight, drop_intermediate=False)
    # scikit-learn rescales a partial area, from chance at one half to perfect at 1.
    rescaled, chance = sk.roc_auc_score(truth, scores, sample_weight=weight, max_fpr=0.25), 0.25**2 / 2
    expected = {
        "gini": 2 * sk.roc_auc_score(truth, scores, sample_weight=weight) - 1,
        "ks": (true - false).max(),
        "sensitivity_at_specificity(0.8)": true[false <= 0.2 + 1e-12].max(),
        "sensitivity_at_specificity(1)": true[false == 0].max(),
        "specificity_at_sensitivity(0.9)": 1 - false[true >= 0.9 - 1e-12].min(),
        "specificity_at_sensitivity(1)": 1 - false[true >= 1 - 1e-12].min(),
        "partial_auc(0.75)": chance + (2 * rescaled - 1) * (0.25 - chance),
    }
    assert values(model, expected) == approx(expected)
    if weight is None:
        assert expected["ks"] == approx(stats.ks_2samp(scores[truth], scores[~truth]).statistic)


def test_the_top_shares_out_a_tie():
    sample = samples.binary([1, 1, 0, 0, 0, 0, 0, 0, 0, 1], scores=[0.9] + [0.6] * 4 + [0.1] * 5)
    # The top three are the first case and half of the four at 0.6, of which one is positive.
    expected = {"precision_at_top(0.3)": 1.5 / 3, "gain(0.3)": 1.5 / 3, "lift(0.3)": 0.5 / 0.3}
    assert values(sample, expected) == approx(expected)
    shares = np.array([0, 0.1, 0.3, 0.5, 0.75, 1])
    assert curves.gains(sample.ranking(0), shares) == approx(np.array([0, 1, 1.5, 2, 2.5, 3]) / 3)


def test_with_many_scores_the_interval_at_a_specificity_is_the_large_sample_one():
    rng, cases = np.random.default_rng(0), 100_000
    truth = np.arange(2 * cases) < cases
    sample = samples.binary(truth, scores=rng.standard_normal(2 * cases) + truth, score_type="raw")
    cut = stats.norm.ppf(0.9)
    found, slope = stats.norm.sf(cut - 1), stats.norm.pdf(cut - 1) / stats.norm.pdf(cut)
    error = np.sqrt((found * (1 - found) + slope**2 * 0.9 * 0.1) / cases)
    estimate = measure(sample, "sensitivity_at_specificity(0.9)")
    assert estimate.high - estimate.low == approx(3.92 * error, rel=0.12)


def declining(truth, answers):
    truth, answers = np.array(truth, bool), np.array(answers)
    sample = samples.binary(truth, np.where(answers == MISSING, ~truth, answers))
    return replace(sample.with_columns(unanswered=answers == MISSING), context=samples.CONTEXTS["binary"])


def test_a_missing_answer_is_an_error_but_no_call():
    cells = {(1, 1): 30, (1, 0): 10, (1, MISSING): 5, (0, 1): 8, (0, 0): 40, (0, MISSING): 7}
    sample = declining(*np.repeat(list(cells), list(cells.values()), axis=0).T)
    precision, sensitivity = 30 / 38, 30 / 45
    expected = {
        "accuracy": 0.7,
        "sensitivity": sensitivity,
        "specificity": 40 / 55,
        "precision": precision,
        "npv": 40 / 50,
        "selection_rate": 0.38,
        "f1": 2 / (1 / precision + 1 / sensitivity),
        "precision_at_prevalence": 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * 8 / 55),
        "coverage": 0.88,
        "answered_accuracy": 70 / 88,
    }
    assert values(sample, expected) == approx(expected)


@pytest.mark.parametrize("design", ["plain", "clusters"])
def test_a_missing_answer_clears_no_class(design):
    baseline, model = random_models("multiclass", design=design)
    answered = np.arange(120) % 7 > 0
    model = changed(model, prediction=np.where(answered, model.prediction, MISSING))
    matrices = sk.multilabel_confusion_matrix(model.truth[answered], model.prediction[answered])
    expected = matrices[:, 0, 0] / matrices[:, :, 0].sum(axis=1)
    found, differences = measure_all(model), samples.compare_all(baseline, model)
    assert [found["npv", code].value for code in range(6)] == approx(expected)
    assert found["macro_npv", None].value == approx(expected.mean())
    assert differences["npv", 2].value == approx(expected[2] - measure(baseline, "npv", 2).value)


def test_accuracy_when_answering_is_compared_on_each_models_own_cases():
    truth = [1] * 400
    careful = declining(truth, [1] * 180 + [0] * 20 + [MISSING] * 200)
    other = declining(truth, [MISSING] * 200 + [1] * 160 + [0] * 40)
    found = compare(careful, other, "answered_accuracy")
    half = 1.96 * np.sqrt((0.9 * 0.1 + 0.8 * 0.2) / 200)
    assert found[:3] == approx((-0.1, -0.1 - half, -0.1 + half), abs=0.006)


def test_one_confidence_for_each_case_gives_calibration_and_no_ranking():
    model = random_models("multiclass")[0]
    model = changed(model, scores=model.scores + np.random.default_rng(0).random(model.scores.shape) / 1e6)
    model = changed(model, prediction=model.scores.argmax(axis=1))
    found = measure_all(changed(model, scores=model.scores.max(axis=1), score_type="confidence"))
    gaps = (model.correct - model.scores.max(axis=1))[np.argsort(model.scores.max(axis=1))]
    assert found["ece", None].value == approx(np.abs(gaps.reshape(10, 12).mean(axis=1)).mean())
    assert [key for key in found if metric_of(key[0]).uses_scores] == [("ece", None)]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("QWK", "kappa_quadratic"),
        ("Lift( 0.1 )", "lift(0.1)"),
        ("lift(0.10)", "lift(0.10)"),
        ("macro fbeta(3)", "macro_f_beta(3)"),
        ("top-k accuracy(2)", "top_k_accuracy(2)"),
        ("F0.5", "f0_5"),
    ],
)
def test_names_that_are_accepted(name, key):
    assert key_named(name) == key == metric_of(key).key


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("weighted_kappa", "kappa_quadratic or kappa_linear"),
        ("lift(10)", r"like lift\(0.1\)"),
        ("gain(25%)", r"like gain\(0.25\)"),
        ("lift", r"like lift\(0.1\)"),
        ("lift(0.1", r"like lift\(0.1\)"),
        ("lift(nan)", "above 0 and below 1"),
        ("f_beta(0)", "from 0.001"),
        ("f_beta(-1)", "from 0.001"),
        ("top_k_accuracy(2.5)", "whole number"),
        ("top_k_accuracy(1e999)", "whole number"),
        ("partial_auc(1)", "below 1"),
        ("top_3_accuracy", r"top_k_accuracy\(3\)"),
        ("f1.5", r"f_beta\(1.5\)"),
        ("auc(0.5)", "takes no parameter"),
        ("macro_lift(0.1)", "no averages"),
        ("lfit(0.1)", r"lift\(0.1\)"),
    ],
)
def test_names_that_are_refused_with_the_fix(name, fix):
    with pytest.raises(ValueError, match=fix):
        key_named(name)


def test_influences_of_a_formula_of_all_classes_are_its_slopes():
    model = random_models("multiclass", design="weights")[0]
    nudged = redesigned(model, weight=model.design.weight + 1e-5 * (np.arange(120) == 7))
    keys = ["kappa_quadratic", "macro_f1"]
    found = model.table.slopes([metric_of(key).multiclass.statistic for key in keys])[
        :, model.table.pattern[7]
    ]
    expected = [(measure(nudged, key).value - measure(model, key).value) / 1e-5 for key in keys]
    assert found == approx(expected, rel=1e-3)
