"""Each group against its reference, the intervals of ratios, and the best of several models."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn import metrics as sk
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from cmreport import InputError
from cmreport.stats.uncertainty import gaps
from cmreport.stats.uncertainty.fisher import fisher_p
from tests.analysis.studies import evaluate
from tests.analysis.test_groups import found_by_site
from tests.support import row

SITES = {"a": (300, 1000), "b": (5, 25), "c": (90, 200), "d": (1, 4)}


def disparity(results, site, metric="sensitivity"):
    return row(results.disparities, metric=metric, group={"site": site})


def counted(columns, *runs):
    return pd.DataFrame([cells for count, *cells in runs for _ in range(count)], columns=columns.split())


def lowest_ratio(top, top_low, bottom, bottom_high):
    """By its definition: where the lower bound of top − R × bottom is 0."""
    return optimize.brentq(
        lambda r: top - r * bottom - np.hypot(top - top_low, r * (bottom_high - bottom)), 0, 1e6
    )


def test_a_group_is_compared_with_the_largest():
    results = evaluate(found_by_site(**SITES), groups=["site"])
    found = disparity(results, "b")
    assert found["reference"] == {"site": "a"}
    assert (found["difference"], found["ratio"]) == pytest.approx((-0.1, 2 / 3))
    assert (found["low"], found["high"]) == pytest.approx(
        confint_proportions_2indep(5, 25, 300, 1000, method="newcomb")
    )
    (low, high), (other_low, other_high) = (proportion_confint(*SITES[s], method="wilson") for s in "ba")
    assert found["ratio_low"] == pytest.approx(lowest_ratio(0.2, low, 0.3, other_high))
    assert found["ratio_high"] == pytest.approx(1 / lowest_ratio(0.3, other_low, 0.2, high))


def test_small_groups_are_not_tested_and_the_rest_are_one_family():
    results = evaluate(found_by_site(**SITES), groups=["site"])
    tested = [disparity(results, site) for site in "bc"]
    adjusted = multipletests([each["p_value"] for each in tested], method="holm")[1]
    assert [each["p_adjusted"] for each in tested] == pytest.approx(adjusted)
    assert tested[0]["p_value"] == pytest.approx(2 * stats.hypergeom.cdf(5, 1025, 305, 25))
    assert (disparity(results, "d")["small"], disparity(results, "d")["p_adjusted"]) == (True, None)


def test_a_reference_is_found_in_any_letter_case_and_within_an_intersection():
    frame = found_by_site(**SITES).assign(half=lambda each: np.arange(len(each)) % 3 > 0)
    site = {"column": "site", "reference": "C"}
    results = evaluate(frame, groups=[site, [site, "half"]])
    assert {each["reference"]["site"] for each in results.disparities} == {"c"}
    assert disparity(results, "a")["difference"] == pytest.approx(-0.15)


def test_an_unknown_reference_is_refused():
    with pytest.raises(InputError, match=r"reference 'e' is not one of the groups. Choose from 'a'"):
        evaluate(found_by_site(**SITES), groups=[{"column": "site", "reference": "e"}])


def test_fishers_test_agrees_with_scipy():
    rng = np.random.default_rng(0)
    cases, others = rng.integers(1, 10 ** rng.integers(1, 6, (2, 200)))
    share = rng.random(200)
    hits, other_hits = rng.binomial(cases, share), rng.binomial(others, share**1.05)
    law = stats.hypergeom(cases + others, hits + other_hits, cases)
    tail = np.where(hits * others > other_hits * cases, law.sf(hits - 1), law.cdf(hits))
    found = fisher_p(*np.array([hits, cases, other_hits, others], float))
    assert found == pytest.approx(np.minimum(2 * tail, 1), rel=1e-6)


@pytest.mark.parametrize("groups", [2, 3, 12])
def test_the_bounds_of_a_gap_are_those_of_its_extreme_pairs(groups):
    rng = np.random.default_rng(groups)
    stretch = stats.norm.isf(0.05 / (groups * (groups - 1))) / stats.norm.isf(0.025)
    for _ in range(10):
        values, (down, up) = rng.uniform(0.4, 0.9, groups).round(1), rng.uniform(0.01, 0.15, (2, groups))
        pairs = list(permutations(range(groups), 2))
        low = max(values[i] - values[j] - stretch * np.hypot(down[i], up[j]) for i, j in pairs)
        high = max(values[i] - values[j] + np.hypot(up[i], down[j]) for i, j in pairs)
        bounds = gaps.gap_bounds(gaps.Spread(values, down, up), 0.95)
        assert bounds[:2] == pytest.approx((max(low, 0), high))
        least, surest = (
            [
                lowest_ratio(values[i], values[i] - s * down[i], values[j], values[j] + s * up[j])
                for i, j in pairs
            ]
            for s in (1, stretch)
        )
        assert bounds[2:] == pytest.approx((min(least), min(1 / max(surest), 1)))


def test_a_gap_in_a_macro_average_is_over_the_classes_in_common():
    shared = [(n, site, c, p) for site in "ns" for c, d in ("ab", "ba") for n, p in ((190, c), (10, d))]
    frame = counted("site y_true y_pred", *shared, (2, "s", "c", "c"), (10, "s", "c", "a"))
    results = evaluate(frame, groups=["site"], parents={"A": ["a"], "B": ["b"], "C": ["c"]})
    gap = row(results.gaps, metric="balanced_accuracy")
    assert (gap["difference"], gap["low"], gap["common_classes"]) == (0, 0, 2)
    assert 0.02 < gap["high"] < 0.06
    north, south = (
        sk.f1_score(each.y_true, each.y_pred, labels=["a", "b"], average="macro")
        for _, each in frame.groupby("site")
    )
    for metric in ("macro_f1", "parent_macro_f1"):
        assert row(results.gaps, metric=metric)["difference"] == pytest.approx(north - south)
    found = disparity(results, "n", "macro_f1")
    assert (found["value"], found["reference_value"]) == pytest.approx((north, south))
    assert row(results.gaps, metric="accuracy")["common_classes"] is None


def test_groups_with_no_class_in_common_have_no_gap_in_a_macro_average():
    frame = counted("site y_true y_pred", (20, "n", "a", "a"), (20, "s", "b", "b"), (5, "s", "c", "b"))
    gap = row(evaluate(frame, groups=["site"]).gaps, metric="macro_f1")
    assert (gap["difference"], gap["common_classes"]) == (None, 0)


@pytest.mark.parametrize(("fixed", "best"), [(20, ["two", "one"]), (21, ["two"])])
def test_a_model_stays_among_the_best_until_a_rival_beats_it(fixed, best):
    frame = counted(
        "y_true weak one two", (400, 1, 1, 1, 1), (100, 0, 1, 0, 0), (fixed + 1, 0, 1, 1, 0), (9, 0, 1, 0, 1)
    )
    p_value = stats.chi2.sf((fixed + 1 - 9) ** 2 / (fixed + 10), 1)
    assert (p_value < 0.05 / 2) == (best == ["two"]) and p_value < 0.05
    models = [{"name": name, "prediction": name} for name in ("weak", "one", "two")]
    assert evaluate(frame, *models).best == best
    assert evaluate(frame, *models, primary_metric="error_rate", compare="all").best == best
