"""Stored answers from R (stats, pROC, epiR, survey), scikit-learn and statsmodels."""

import json
from functools import cache
from math import sqrt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from cmreport.stats import thresholds
from cmreport.stats.base import MetricContext
from cmreport.stats.uncertainty.differences import holm
from tests.stats import samples

ORACLE = Path(__file__).parents[1] / "data" / "oracle"
EXPECTED = {
    key: entry["value"] for key, entry in json.loads((ORACLE / "expected.json").read_text())["values"].items()
}
BINARY, MULTICLASS = pd.read_csv(ORACLE / "binary.csv"), pd.read_csv(ORACLE / "multiclass.csv")
ANIMALS = ["bird", "cat", "dog", "fish"]
CLASSIC = MetricContext(proportion_method="clopper_pearson", auc_method="delong")
SITES = [None, "north", "south", "east"]
PAIRS = ["ab", "ac", "bc"]
OUR_KEY = {"ppv": "precision", "recall": "sensitivity", "auc_ovr": "auc"}


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def binary(model, site=None, context=None, weighted=False, clustered=False):
    rows = BINARY if site is None else BINARY[BINARY.site == site]
    design = {"weight": rows.weight} if weighted else {}
    if clustered:
        design["cluster"] = pd.factorize(rows.patient)[0]
    return samples.binary(rows.truth, rows[f"pred_{model}"], rows[f"score_{model}"], context, **design)


def multiclass(model, weighted=False):
    truth, prediction = (MULTICLASS[column].map(ANIMALS.index) for column in ("truth", f"pred_{model}"))
    scores = MULTICLASS[[f"prob_{model}_{name}" for name in ANIMALS]].to_numpy()
    design = {"weight": MULTICLASS.weight} if weighted else {}
    return samples.multiclass(truth, prediction, ANIMALS, scores, **design)


@cache
def measured(build, *arguments, **options):
    return samples.measure_all(build(*arguments, **options))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", "abc")
def test_binary_values(model, weighted):
    prefix = f"binary.{model}." + "sample_weight." * weighted
    found = measured(binary, model, weighted=weighted)
    names = "accuracy error_rate sensitivity specificity ppv npv f1 f2 f0_5 mcc kappa balanced_accuracy auc"
    for name in [*names.split(), "average_precision", "brier", "log_loss"]:
        assert found[OUR_KEY.get(name, name), None].value == close(EXPECTED[prefix + name]), name
    ratios = [found[key, None].value for key in ("lr_positive", "lr_negative")]
    assert ratios == close(EXPECTED[prefix + "lr_pos_neg"])


@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("model", "abc")
def test_proportions_with_wilson_and_clopper_pearson_intervals(model, site):
    prefix = f"binary.{model}." + (f"site={site}." if site else "")
    names = ["accuracy", "sensitivity", "specificity", "selection_rate"]
    for name in names if site else [*names, "error_rate", "ppv", "npv", "fpr", "jaccard"]:
        for method, context in (("wilson", None), ("clopper_pearson", CLASSIC)):
            found = measured(binary, model, site, context)[OUR_KEY.get(name, name), None]
            assert [found.low, found.high] == close(EXPECTED[f"{prefix}{name}.{method}"]), name
            assert [found.numerator, found.denominator] == EXPECTED[f"{prefix}{name}.count"]
            assert found.method == method


@pytest.mark.parametrize(("hits", "cases"), [(0, 15), (15, 15), (1, 30)])
def test_proportions_at_the_edges(hits, cases):
    for method, context in (("wilson", None), ("clopper_pearson", CLASSIC)):
        found = samples.measure(samples.from_counts(hits, cases - hits, 0, 0, context), "sensitivity")
        assert [found.low, found.high] == close(EXPECTED[f"edge.{hits}_of_{cases}.{method}"])


@pytest.mark.parametrize("model", "abc")
def test_f1_interval_is_the_jaccard_interval_mapped(model):
    found = measured(binary, model)["f1", None]
    jaccard = np.array(EXPECTED[f"binary.{model}.jaccard.wilson"])
    assert [found.low, found.high] == close(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize("model", "abc")
def test_likelihood_and_odds_ratios(model):
    for key, name in {"lr_positive": "lr_pos", "lr_negative": "lr_neg", "dor": "diag_or"}.items():
        assert measured(binary, model)[key, None][:3] == close(EXPECTED[f"binary.{model}.{name}.est_lo_hi"])


@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("model", "abc")
def test_delong_interval(model, site):
    prefix = f"binary.{model}." + (f"site={site}." if site else "")
    found = measured(binary, model, site, CLASSIC)["auc", None]
    assert found[:3] == close([EXPECTED[prefix + "auc_proc"], *EXPECTED[prefix + "auc.delong_wald_ci"]])


@pytest.mark.parametrize("model", "abc")
def test_calibration(model):
    for key in ("calibration_slope", "calibration_intercept"):
        expected = EXPECTED[f"binary.{model}.{key}"]
        assert measured(binary, model)[key, None].value == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("model", "abc")
def test_youden_threshold(model):
    choice = thresholds.optimum(binary(model).ranking(0), MetricContext(), "youden")
    assert choice.threshold == EXPECTED[f"binary.{model}.youden.observed_threshold"]
    rates = [EXPECTED[f"binary.{model}.youden.{name}"] for name in ("sensitivity", "specificity")]
    assert choice.best == close(sum(rates) - 1)


@pytest.mark.parametrize("name", ["accuracy", "sensitivity", "specificity"])
@pytest.mark.parametrize("pair", PAIRS)
def test_mcnemar_and_tango(pair, name):
    first, second = pair
    prefix = f"binary.{first}_vs_{second}.{name}."
    found = samples.compare(binary(second), binary(first), name)
    assert found.p_value == close(EXPECTED[prefix + "mcnemar_chi2_p"][1])
    assert [found.low, found.high] == pytest.approx(EXPECTED[prefix + "tango_ci"], abs=1e-8)
    assert [found.gained, found.lost] == EXPECTED[prefix + "first_only_second_only_n"][:2]


@pytest.mark.parametrize("pair", PAIRS)
def test_delong_tests(pair):
    first, second = pair
    prefix = f"binary.{first}_vs_{second}."
    paired = samples.compare(binary(second), binary(first), "auc")
    assert [paired.low, paired.high] == close(EXPECTED[prefix + "delong_paired.ci"])
    assert paired.p_value == close(EXPECTED[prefix + "delong_paired.z_p"][1])
    apart = samples.compare(binary(second), binary(first), "auc", paired=False)
    statistic = EXPECTED[prefix + "delong_unpaired.t_df_p"][0]
    assert apart.p_value == close(2 * stats.norm.sf(abs(statistic)))


@pytest.mark.parametrize("model", "abc")
def test_newcombe_interval(model):
    found = samples.compare(binary(model, "south"), binary(model, "north"), "sensitivity", paired=False)
    assert [found.low, found.high] == close(
        EXPECTED[f"binary.{model}.north_minus_south.sensitivity.newcombe"]
    )


def test_holm():
    p_values = [EXPECTED[f"binary.{first}_vs_{second}.accuracy.mcnemar_exact_p"] for first, second in PAIRS]
    assert holm(p_values) == close(EXPECTED["binary.holm.accuracy_exact.ab_ac_bc"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", "abc")
def test_clustered_sensitivity_has_the_jackknifes_standard_error(model, weighted):
    value, linearised = EXPECTED[f"binary.{model}.sensitivity.{'weighted_' * weighted}clustered.est_se"]
    sample = binary(model, weighted=weighted, clustered=True)
    found, patient = sample.prediction[sample.truth], sample.design.cluster[sample.truth]
    weight = sample.design.weighted(np.ones(sample.design.rows))[sample.truth]
    left_out = np.array([np.average(found, weights=weight * (patient != each)) for each in set(patient)])
    error = sqrt(((left_out - value) ** 2).sum() * (len(left_out) - 1) / len(left_out))
    assert error == pytest.approx(linearised, rel=0.02)  # R's survey package
    size = min(weight.sum() ** 2 / (weight**2).sum(), value * (1 - value) / error**2)
    clusters = weight.sum() ** 2 / (np.bincount(patient, weight) ** 2).sum()
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, clusters - 1))
    found = samples.measure(binary(model, weighted=weighted, clustered=True), "sensitivity")
    assert found[:3] == close([value, *proportion_confint(value * size, size, alpha, "wilson")])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", "ab")
def test_multiclass_values(model, weighted):
    prefix = f"multiclass.{model}." + "sample_weight." * weighted
    found = measured(multiclass, model, weighted)
    for key in ("accuracy", "error_rate", "balanced_accuracy", "mcc", "kappa", "brier", "log_loss"):
        assert found[key, None].value == close(EXPECTED[prefix + key]), key
    for name in ("precision", "recall", "f1", "jaccard", "auc_ovr", "average_precision"):
        key = OUR_KEY.get(name, name)
        assert [found[key, code].value for code in range(4)] == close(EXPECTED[f"{prefix}{name}.per_class"])
        for average in ("macro", "weighted", "micro"):
            assert found[f"{average}_{key}", None].value == close(EXPECTED[f"{prefix}{name}.{average}"]), name


def test_multiclass_accuracy_interval_and_test():
    found = measured(multiclass, "a", False)
    for key in ("accuracy", "micro_f1", "weighted_sensitivity"):
        assert found[key, None][1:3] == close(EXPECTED["multiclass.a.accuracy.wilson"])
    difference = samples.compare(multiclass("b"), multiclass("a"), "accuracy")
    assert difference[1:3] == pytest.approx(EXPECTED["multiclass.a_vs_b.accuracy.tango_ci"], abs=1e-8)
    assert difference.p_value == close(EXPECTED["multiclass.a_vs_b.accuracy.mcnemar_chi2_p"][1])
