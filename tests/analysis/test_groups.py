"""Groups, and the gaps between them."""

from math import hypot

import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from cmreport import InputError
from cmreport.analysis.models import preparing as models
from tests.analysis.studies import evaluate, evaluate_scored, notice, oracle, oracle_cases, random_cases
from tests.support import notice_codes, row


def found_by_site(**sites):
    """Positive cases only: for each site, how many were found and how many there are."""
    rows = [(1, int(case < found), site) for site, (found, cases) in sites.items() for case in range(cases)]
    return pd.DataFrame(rows, columns=["y_true", "y_pred", "site"])


def sensitivity_gap(results):
    return row(results.gaps, metric="sensitivity")


def test_every_group_agrees_with_scikit_learn():
    results = oracle("a", groups=["site", ["site", {"column": "weight", "bins": [2]}]])
    cases = oracle_cases().assign(
        weight=lambda frame: frame.weight.map(lambda each: "<2" if each < 2 else ">=2")
    )
    for columns in (["site"], ["site", "weight"]):
        for labels, members in cases.groupby(columns):
            group = dict(zip(columns, labels, strict=True))
            assert row(results.groups, group=group)["cases"] == len(members)
            for key, expected in {
                "mcc": sk.matthews_corrcoef(members.truth, members.pred_a),
                "auc": sk.roc_auc_score(members.truth, members.score_a),
            }.items():
                assert row(results.metrics, metric=key, group=group)["value"] == pytest.approx(expected)


def test_the_gap_between_two_groups_has_newcombes_interval():
    gap = sensitivity_gap(evaluate(found_by_site(x=(90, 100), y=(30, 50)), groups=["site"]))
    assert (gap["difference"], gap["ratio"]) == pytest.approx((0.3, 2 / 3))
    assert (gap["lowest"], gap["highest"]) == ({"site": "y"}, {"site": "x"})
    assert (gap["low"], gap["high"]) == pytest.approx(confint_proportions_2indep(90, 100, 30, 50, "newcomb"))


def test_the_lower_end_allows_for_every_pair_of_groups():
    gap = sensitivity_gap(evaluate(found_by_site(x=(90, 100), y=(30, 50), z=(75, 100)), groups=["site"]))
    arm = hypot(
        0.9 - proportion_confint(90, 100, method="wilson")[0],
        proportion_confint(30, 50, method="wilson")[1] - 0.6,
    )
    assert gap["low"] == pytest.approx(0.3 - arm * stats.norm.isf(0.025 / 3) / stats.norm.isf(0.025))


def test_equal_groups_have_a_gap_of_zero_that_is_not_certain():
    gap = sensitivity_gap(evaluate(found_by_site(x=(8, 10), y=(8, 10)), groups=["site"]))
    assert (gap["difference"], gap["ratio"], gap["low"]) == (0, 1, 0)
    assert gap["high"] > 0.3 and gap["lowest"] != gap["highest"]


def test_a_small_group_is_shown_and_marked_and_sets_no_gap():
    frame = found_by_site(x=(9, 10), y=(8, 10), z=(0, 9))
    results = evaluate(frame, groups=["site"], metrics=["sensitivity"])
    marked = [row(results.metrics, metric="sensitivity", group={"site": site})["small"] for site in "xyz"]
    assert marked == [False, False, True]
    assert sensitivity_gap(results)["difference"] == pytest.approx(0.1)
    assert notice(results, "small_group") == {"groups": [{"site": "z"}], "count": 1, "size": 10}
    lenient = evaluate(frame, groups=["site"], metrics=["sensitivity"], min_group_size=9)
    assert sensitivity_gap(lenient)["difference"] == 0.9
    assert "small_group" not in notice_codes(lenient)


def test_it_is_the_denominator_that_must_be_large_enough_whatever_its_weight():
    frame = {"y_true": [1] * 3 + [0] * 30, "y_pred": [1] * 33, "site": ["x"] * 33, "w": [50] * 33}
    results = evaluate(frame, groups=["site"], weight={"column": "w", "kind": "sampling"})
    marked = {
        key: row(results.metrics, metric=key, group={"site": "x"})["small"]
        for key in ("sensitivity", "fpr", "f1")
    }
    assert marked == {"sensitivity": True, "fpr": False, "f1": False}


def test_an_undefined_value_is_no_gap_of_zero():
    frame = {"y_true": [1, 0, 0, 0], "y_pred": [1, 0, 0, 0], "site": list("xxyy")}
    gap = sensitivity_gap(evaluate(frame, groups=["site"], min_group_size=1))
    assert [gap[key] for key in ("difference", "low", "high", "ratio", "lowest", "highest")] == [None] * 6


def test_no_ratio_is_given_for_a_negative_value_or_for_two_zeros():
    frame = {"y_true": [1, 0, 1, 0], "y_pred": [1, 0, 0, 1], "site": list("xxyy")}
    gap = row(evaluate(frame, groups=["site"], min_group_size=1).gaps, metric="mcc")
    assert (gap["difference"], gap["ratio"], gap["high"]) == (2, None, 2)
    assert sensitivity_gap(evaluate(found_by_site(x=(0, 10), y=(0, 10)), groups=["site"]))["ratio"] is None


def test_cases_without_a_group_are_one_and_can_set_the_gap():
    frame = found_by_site(x=(10, 10), unknown=(5, 10)).replace({"site": {"unknown": None}})
    assert sensitivity_gap(evaluate(frame, groups=["site"]))["lowest"] == {"site": None}


def test_a_model_can_be_better_overall_and_worse_in_a_group():
    frame = found_by_site(x=(100, 200), y=(30, 30)).assign(new=found_by_site(x=(190, 200), y=(15, 30)).y_pred)
    results = evaluate(frame, "old", {"name": "new", "prediction": "new"}, groups=["site"])
    verdicts = [
        row(results.comparisons, metric="accuracy", group=each)["verdict"] for each in (None, {"site": "y"})
    ]
    assert verdicts == ["better", "worse"]


def test_past_a_limit_groups_have_values_by_class_only_for_a_gate(monkeypatch):
    def has_values_by_class(**config):
        results = evaluate_scored("multiclass", random_cases("multiclass"), "a", groups=["site"], **config)
        return any(each["group"] and each["class"] for each in results.metrics)

    assert has_values_by_class()
    monkeypatch.setattr(models, "MOST_CLASS_TABLES", 5)
    assert not has_values_by_class()
    assert has_values_by_class(gates=[{"metric": "sensitivity", "class": "x", "by": "site", "min": 0.1}])


@pytest.mark.parametrize(
    ("groups", "message"),
    [(["region"], "region"), ([{"column": "site", "bins": [1]}], "north|south"), (["id"], "1,000")],
)
def test_bad_groupings_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        evaluate_scored("binary", random_cases("binary", 1200), groups=groups)
