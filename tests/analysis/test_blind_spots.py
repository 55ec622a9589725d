"""The search among cases with similar scores. Shares are worked out by hand, and p-values with SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import hypergeom

import cmreport

CHANNEL_A = [{"column": "channel", "value": "a"}]


def ideal(seed=0, odds=1.0, rows=2000, channels="abcde"):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"x1": random.normal(size=rows), "x2": random.normal(size=rows)}).round(2)
    table["channel"] = random.choice(list(channels), rows)
    logit = -1 + 1.6 * table.x1 + 0.8 * table.x2
    truth = random.random(rows) < expit(logit + np.log(odds) * (table.channel == "a"))
    return table.assign(y_true=1 * truth, y_score=expit(logit))


def searched(table, model=(), **keys):
    return cmreport.evaluate({"slices": True, "models": [{"name": "m", "file": table, **dict(model)}]} | keys)


def blind_spots(table, model=(), **keys):
    return [each for each in searched(table, model, **keys).slices if each["expected"] is False]


def test_the_shares_the_errors_and_the_p_value():
    """Positive at a score of 0.2: 20 of 40 in the north, 16 of 160 others. At 0.8: 19 of 20, 60 of 80."""
    counts = [("n", 0.2, 20, 20), ("s", 0.2, 16, 144), ("n", 0.8, 19, 1), ("s", 0.8, 60, 20)]
    rows = [(site, score, y, n) for site, score, *both in counts for y, n in zip((1, 0), both, strict=True)]
    counted = pd.DataFrame(rows, columns=["site", "y_score", "y_true", "times"])
    table = counted.loc[counted.index.repeat(counted.times)].drop(columns="times").reset_index(drop=True)
    results = searched(table)
    (found,) = results.slices
    assert found["conditions"] == [{"column": "site", "value": "n"}] and found["expected"] is False
    assert (found["share"], found["share_elsewhere"]) == pytest.approx((39 / 60, (40 * 0.1 + 20 * 0.75) / 60))
    assert (found["errors"], found["errors_by_scores"]) == pytest.approx((20, 4))
    exact = np.convolve(hypergeom.pmf(range(41), 200, 36, 40), hypergeom.pmf(range(21), 100, 79, 20))
    mid_p = exact[40:].sum() + exact[39] / 2
    assert 0.5 < found["p_adjusted"] / (2 * 3 * mid_p) < 5  # Two slices, and three kinds of excess.
    (message,) = [each["message"] for each in results.findings if each["code"] == "weak_slice"]
    assert all(each in message for each in ("misses 20 positive cases", "about 4."))
    (same,) = blind_spots(counted, weight={"column": "times", "kind": "frequency"})
    assert same["p_adjusted"] == pytest.approx(found["p_adjusted"])


def test_an_ideal_model_has_expected_slices_and_seldom_a_finding():
    runs = [searched(ideal(seed, rows=800)) for seed in range(15)]
    assert all(any(each["expected"] for each in run.slices) for run in runs)
    assert sum(any(each["code"] == "weak_slice" for each in run.findings) for run in runs) <= 1


@pytest.mark.parametrize(("odds", "excess", "metric"), [(7, "positives", "fnr"), (1 / 7, "negatives", "fpr")])
@pytest.mark.parametrize("channels", ["abcde", "ab"])
def test_a_blind_spot_comes_first_and_its_mirror_is_not_named(odds, excess, metric, channels):
    first, *others = searched(ideal(odds=odds, channels=channels)).slices
    assert (first["conditions"], first["excess"], first["metric"]) == (CHANNEL_A, excess, metric)
    assert all(each["expected"] for each in others)


def test_it_is_found_with_weights_clusters_raw_scores_and_another_positive_class():
    table = ideal(odds=7)
    runs = [
        blind_spots(table.assign(w=1 + table.index % 4), weight={"column": "w", "kind": "sampling"}),
        blind_spots(table.assign(ward=table.index % 200), cluster="ward"),
        blind_spots(table.assign(y_score=table.y_score * 9), {"score_type": "raw", "threshold": 4}),
        blind_spots(table.assign(y_score=1 - table.y_score), positive=0),
    ]
    assert [run[0]["conditions"] for run in runs] == [CHANNEL_A] * 4


def test_weights_clusters_and_one_unlucky_seed_create_none():
    table = ideal(rows=3000)
    is_kept = (table.channel == "a") & (table.y_true == 1)
    drawn = table.assign(w=np.where(is_kept, 1, 4))[is_kept | (table.index % 4 == 0)]
    assert blind_spots(drawn.drop(columns="w"))
    assert not blind_spots(drawn, weight={"column": "w", "kind": "sampling"})
    copies = pd.concat([ideal(rows=300).assign(ward=range(300))] * 10, ignore_index=True)
    assert blind_spots(copies.drop(columns="ward")) and not blind_spots(copies, cluster="ward")

    def with_unlucky(count):
        runs = [
            table.assign(
                id=table.index,
                seed=seed,
                y_score=table.y_score ** np.where((table.channel == "a") & (seed < count), 3 + seed / 5, 1),
            )
            for seed in range(4)
        ]
        return blind_spots(pd.concat(runs), {"repeats": {"column": "seed", "kind": "retrained"}})

    assert not with_unlucky(1) and with_unlucky(4)[0]["conditions"] == CHANNEL_A


@pytest.mark.parametrize("fault", ["noise", "zero", "missing"])
def test_scores_that_are_broken_in_one_place_are_not_called_expected(fault):
    table = ideal()
    broken = {"noise": table.y_score.to_numpy()[::-1], "zero": 0, "missing": np.nan}[fault]
    table["y_score"] = table.y_score.mask(table.channel == "a", broken)
    found = [
        each for each in searched(table, missing_prediction="wrong").findings if each["code"] == "weak_slice"
    ]
    assert CHANNEL_A[0] in found[0]["values"]["conditions"]


def test_a_subtype_is_no_blind_spot_for_giving_away_the_truth_and_a_hard_one_is_still_found():
    table = ideal()
    table["subtype"] = np.where(table.y_true, table.pop("channel"), "none")
    assert all(each["expected"] for each in searched(table).slices)
    table["y_score"] = table.y_score.mask(table.subtype == "a", table.y_score / 4)
    hard = {"column": "subtype", "value": "a"}
    assert {each["expected"] for each in searched(table).slices if hard in each["conditions"]} == {None}


def test_only_the_errors_that_the_metrics_count_are_listed():
    assert not blind_spots(ideal(odds=7), slices={"metrics": ["fpr"]})
    assert blind_spots(ideal(odds=7), slices={"metrics": ["npv"]})[0]["metric"] == "npv"


def test_without_scores_the_report_says_that_a_slice_may_mirror_the_inputs(tmp_path):
    table = ideal()
    results = searched(table.assign(y_pred=1 * (table.y_score >= 0.5)).drop(columns="y_score"))
    assert {each["expected"] for each in results.slices} == {None}
    assert "mirror the model’s inputs" in results.findings[0]["message"]
    assert "may only mirror" in results.save(tmp_path / "r.html").read_text()
