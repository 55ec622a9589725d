"""Seeds, readers and repeated answers, against Obuchowski and Rockette with jackknife covariances."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from cmreport import InputError
from cmreport.stats.base import MetricContext
from cmreport.stats.design import Design
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.repeats.means import Series
from cmreport.stats.repeats.series import measure_series
from tests.analysis.studies import evaluate, notice
from tests.stats.samples import sample_of
from tests.support import ORACLE, row


def repeated(name, kind="retrained", column="seed", **keys):
    return {"name": name, "where": {"model": name}, "repeats": {"column": column, "kind": kind}, **keys}


def fits(seeds=(3, 3), cases=300, spread=0.25, gain=0.0, seed=0):
    """A binary task, with the models `old` and `new` in one long table."""
    rng = np.random.default_rng(seed)
    truth, difficulty = (rng.random(cases) < 0.4).astype(int), rng.standard_normal(cases)
    shared = {"id": range(cases), "y_true": truth, "site": rng.choice(["n", "s"], cases)}
    frames = []
    for model, count, skill in zip(("old", "new"), seeds, (1.0, 1.0 + gain), strict=True):
        for fit in range(count):
            evidence = (skill + spread * rng.standard_normal()) * (2 * truth - 1)
            evidence += 0.9 * difficulty + 0.4 * rng.standard_normal(cases)
            frames.append(
                pd.DataFrame(shared | {"model": model, "seed": fit, "y_score": special.expit(evidence)})
            )
    return pd.concat(frames)


def jackknife(statistic, truth, answers):
    """Each repeat's value, and their covariance from leaving out one case at a time."""
    left_out = np.array(
        [[statistic(np.delete(truth, i), np.delete(each, i)) for i in range(len(truth))] for each in answers]
    )
    return np.array([statistic(truth, each) for each in answers]), np.cov(left_out, bias=True) * (
        len(truth) - 1
    )


def columns(frame, answer="y_score", repeat="seed"):
    wide = frame.pivot(index="id", columns=["model", repeat], values=answer)
    return frame.groupby("id").y_true.first().to_numpy(), wide.to_numpy().T


def between(covariance):
    return covariance[~np.eye(len(covariance), dtype=bool)].mean()


def unpaired_p(values, covariance, split):
    """The two-sided p-value for the mean of the later repeats minus that of the first `split`."""
    sides = slice(split), slice(split, None)
    spreads = [values[side].var(ddof=1) / len(values[side]) if len(values[side]) > 1 else 0 for side in sides]
    own = [between(covariance[s, s]) if len(values[s]) > 1 else covariance[s, s].item() for s in sides]
    variance = sum(spreads) + max(sum(own) - 2 * covariance[sides].mean(), 0)
    freedom = variance**2 / sum(
        s**2 / (len(values[side]) - 1) for s, side in zip(spreads, sides, strict=True) if s
    )
    return 2 * stats.t.sf(abs(values[split:].mean() - values[:split].mean()) / variance**0.5, freedom)


def auc(truth, scores):
    return (stats.rankdata(scores)[truth == 1].mean() - (truth.sum() + 1) / 2) / (truth == 0).sum()


def f1(truth, scores):
    return 2 * (truth * (scores >= 0.5)).sum() / (truth.sum() + (scores >= 0.5).sum())


def accuracy(truth, scores):
    return (truth == (scores >= 0.5)).mean()


def brier(truth, scores):
    return ((truth - scores) ** 2).mean()


@cache
def three_seeds_each():
    frame = fits(gain=0.3)
    return frame, evaluate(
        frame, repeated("old"), repeated("new"), groups=["site"], intervals={"auc": "delong"}
    )


@pytest.mark.parametrize("statistic", [accuracy, f1, auc, brier])
def test_seeds_follow_the_published_formulas(statistic):
    frame, results = three_seeds_each()
    values, covariance = jackknife(statistic, *columns(frame))
    found = row(results.comparisons, metric=statistic.__name__)
    assert found["difference"] == pytest.approx(values[3:].mean() - values[:3].mean())
    assert found["p_value"] == pytest.approx(unpaired_p(values, covariance, 3), rel=0.05)

    spread = values[:3].var(ddof=1) / 3
    variance = spread + between(covariance[:3, :3])
    # With three repeats, the degrees of freedom take their spread twice over.
    width = 2 * stats.t.ppf(0.975, 2 * ((variance + spread) / (2 * spread)) ** 2) * variance**0.5
    own = row(results.metrics, model="old", metric=statistic.__name__)
    assert own["value"] == pytest.approx(values[:3].mean())
    assert own["high"] - own["low"] == pytest.approx(width, rel=0.08)
    listed = [each["value"] for each in results.repeats if each["metric"] == statistic.__name__]
    assert listed == pytest.approx(values)


def test_counts_are_pooled_and_cases_are_distinct():
    frame, results = three_seeds_each()
    old = frame[frame.model == "old"]
    right = int(((old.y_score >= 0.5) == old.y_true).sum())
    found = row(results.metrics, model="old", metric="accuracy")
    assert (found["numerator"], found["denominator"]) == (right, 900)
    assert sum(each["count"] for each in results.cells if each["model"] == "old" and not each["group"]) == 900
    assert {key: results.models[0][key] for key in ("cases", "repeats", "repeat_kind")} == {
        "cases": 300,
        "repeats": 3,
        "repeat_kind": "retrained",
    }
    assert results.pairs[0]["fixed"] is None


def test_a_group_is_measured_as_if_it_were_alone():
    frame, results = three_seeds_each()
    alone = evaluate(frame[frame.site == "n"], repeated("old"), repeated("new"))
    for table, selector in (("metrics", {"model": "new"}), ("comparisons", {})):
        inside = row(results[table], metric="mcc", group={"site": "n"}, **selector)
        outside = row(alone[table], metric="mcc", **selector)
        assert (inside["low"], inside["high"]) == pytest.approx((outside["low"], outside["high"]))


def test_swapping_the_models_mirrors_the_comparison():
    frame, results = three_seeds_each()
    swapped = evaluate(frame, repeated("new"), repeated("old"))
    for metric in ("accuracy", "kappa", "auc"):
        first, second = (row(each.comparisons, metric=metric) for each in (results, swapped))
        assert (first["low"], first["p_value"]) == pytest.approx((-second["high"], second["p_value"]))


def test_a_lucky_seed_is_no_verdict():
    results = evaluate(pd.read_csv(ORACLE / "seeds.csv"), repeated("old"), repeated("new"))
    found = row(results.comparisons, metric="accuracy")
    assert 0.34 < found["p_value"] < 0.39
    assert found["retraining_share"] > 0.8 and found["cases_to_settle"] is None


def test_averages_over_classes_follow_the_formulas_too():
    """Each model's seeds share most of their errors, so the covariance decides the test."""
    rng, frames = np.random.default_rng(0), []
    truth = rng.choice(3, 400, p=[0.6, 0.25, 0.15])
    for model, errors in (("old", 0.25), ("new", 0.17)):
        is_hard = rng.random(400) < errors
        for seed in range(3):
            answers = (truth + (is_hard ^ (rng.random(400) < 0.03))) % 3
            frames.append(
                pd.DataFrame(
                    {"id": range(400), "y_true": truth, "y_pred": answers, "model": model, "seed": seed}
                )
            )
    frame = pd.concat(frames)

    def balanced_accuracy(truth, answers):
        return (np.bincount(truth, truth == answers) / np.bincount(truth)).mean()

    values, covariance = jackknife(balanced_accuracy, *columns(frame, "y_pred"))
    results = evaluate(frame, repeated("old"), repeated("new"))
    found = row(results.comparisons, metric="balanced_accuracy")
    assert stats.norm.isf(found["p_value"] / 2) == pytest.approx(
        stats.norm.isf(unpaired_p(values, covariance, 3) / 2), rel=0.03
    )


def test_one_fit_can_be_compared_with_several():
    frame = fits(seeds=(1, 4), gain=0.3)
    results = evaluate(frame, {"name": "old", "where": {"model": "old"}}, repeated("new"))
    expected = unpaired_p(*jackknife(auc, *columns(frame)), 1)
    assert row(results.comparisons, metric="auc")["p_value"] == pytest.approx(expected, rel=0.03)


def readers(frame):
    keys = {"score": "rating", "score_type": "raw", "threshold": 4}
    return evaluate(frame, *(repeated(name, "readers", "reader", **keys) for name in ("unaided", "aided")))


def test_readers_are_paired_by_name():
    frame = pd.read_csv(ORACLE / "readers.csv")
    values, covariance = jackknife(auc, *columns(frame.sort_values(["model", "reader"]), "rating", "reader"))
    contrast = np.hstack([np.eye(6), -np.eye(6)])
    gains = contrast @ values
    variance = gains.var(ddof=1) / 6 + max(between(contrast @ covariance @ contrast.T), 0)
    freedom = 5 * (variance / (gains.var(ddof=1) / 6)) ** 2
    found = row(readers(frame.sample(frac=1, random_state=0)).comparisons, metric="auc")
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(gains.mean() / variance**0.5, freedom), rel=0.05)


def test_the_standard_result_is_given_only_where_the_floor_widens_it():
    """Each reader gains the same two cases' worth, but on cases of their own, so they agree by luck."""
    rng, truth, tables = np.random.default_rng(0), np.arange(100) % 2, []
    for reader, (model, errors) in ((reader, each) for reader in range(5) for each in (("a", 20), ("b", 17))):
        wrong = rng.permutation(100) < errors + (model == "b") * (reader % 2)
        tables.append(
            pd.DataFrame({"id": range(100), "y_true": truth, "y_pred": truth ^ wrong}).assign(
                model=model, reader=reader
            )
        )
    frame, keys = pd.concat(tables), {"repeats": {"column": "reader", "kind": "readers"}}
    results = evaluate(frame, *({"name": name, "where": {"model": name}, **keys} for name in "ab"))
    right = (frame.y_true == frame.y_pred).to_numpy(float).reshape(5, 2, 100)
    gained = right[:, 1] - right[:, 0]
    own = gained.mean(axis=1).var(ddof=1) / 5
    variance = own + max(between(np.cov(gained) / 100), 0)
    freedom, found = 4 * (variance / own) ** 2, row(results.comparisons, metric="accuracy")
    half = stats.t.ppf(0.975, freedom) * variance**0.5
    assert (found["standard_low"], found["standard_high"]) == pytest.approx(
        (0.026 - half, 0.026 + half), abs=2e-3
    )
    assert found["standard_p_value"] == pytest.approx(2 * stats.t.sf(0.026 / variance**0.5, freedom), rel=0.2)
    assert found["standard_p_value"] < found["p_value"]
    assert "standard_p_value" not in row(
        readers(pd.read_csv(ORACLE / "readers.csv")).comparisons, metric="auc"
    )


def test_readers_that_differ_between_models_are_refused():
    frame = pd.read_csv(ORACLE / "readers.csv").query("not (model == 'aided' and reader == 'r2')")
    with pytest.raises(InputError, match="different readers: only one of them has 'r2'"):
        readers(frame)


def test_repeats_that_agree_add_nothing():
    once = fits(seeds=(1, 1)).assign(patient=lambda each: each.id // 3, weight=lambda each: 1 + each.id % 4)
    design = {"cluster": "patient", "weight": {"column": "weight", "kind": "sampling"}}
    plain = evaluate(once, {"name": "old", "where": {"model": "old"}}, **design)
    thrice = evaluate(pd.concat([once.assign(seed=seed) for seed in range(3)]), repeated("old"), **design)
    for before, after in zip(plain.metrics, thrice.metrics, strict=True):
        ends = ("value", "low", "high")
        first, second = (np.array([each[end] for end in ends], float) for each in (before, after))
        assert second == pytest.approx(first, rel=1e-4, nan_ok=True)


def test_perfect_repeats_still_have_an_interval():
    frame = fits(cases=40).assign(y_score=lambda each: each.y_true.astype(float))
    found = row(evaluate(frame, repeated("old")).metrics, metric="accuracy")
    assert (found["low"], found["high"]) == pytest.approx(proportion_confint(40, 40, method="wilson"))


def test_a_value_that_one_repeat_lacks_is_undefined():
    frame = fits().assign(y_score=lambda each: each.y_score * (each.seed != 1))
    found = row(evaluate(frame, repeated("old")).metrics, metric="precision")
    assert (found["value"], found["undefined"]) == (None, "no_predicted_positives")


def test_frequency_weights_stand_for_cases():
    frame = fits(cases=120, gain=0.3).assign(times=lambda each: 1 + each.id % 3)
    spelled_out = pd.concat(
        [frame[frame.times > n].assign(id=lambda f, n=n: f.id + 1000 * n) for n in range(3)]
    )
    models = repeated("old"), repeated("new")
    weighted = evaluate(frame, *models, weight={"column": "times", "kind": "frequency"})
    plain = evaluate(spelled_out, *models)
    for metric in ("accuracy", "mcc", "auc"):
        first, second = (row(each.comparisons, metric=metric) for each in (weighted, plain))
        assert (first["low"], first["high"]) == pytest.approx((second["low"], second["high"]), rel=1e-4)


def test_each_repeat_chooses_its_own_threshold():
    frame = fits(seeds=(3, 0))
    results = evaluate(frame, repeated("old", threshold={"sensitivity": 1}))
    lowest = frame[frame.y_true == 1].groupby("seed").y_score.min()
    assert results.models[0]["repeat_thresholds"] == {str(seed): score for seed, score in lowest.items()}
    assert results.models[0]["threshold"] is None


def test_labels_are_averaged_over_seeds():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=(80, 2))
    answers = [truth ^ (rng.random(truth.shape) < 0.2) for _ in range(3)]
    frame = pd.concat(
        pd.DataFrame(np.hstack([truth, each]), columns=["x", "y", "p_x", "p_y"]).assign(
            id=range(80), seed=seed, model="m"
        )
        for seed, each in enumerate(answers)
    )
    model = repeated("m", truth="{class}", prediction="p_{class}")
    found = row(evaluate(frame, model, task="multilabel", classes=["x", "y"]).metrics, metric="macro_f1")
    assert found["value"] == pytest.approx(np.mean([sk.f1_score(truth, a, average="macro") for a in answers]))
    assert found["low"] < found["value"] < found["high"]


def asked_again():
    """`old` has 80 cases always right, 10 always wrong, and 10 right twice in three. `new` is steady."""
    rows = [
        (model, case, time, "ab"[case % 2], "ab"[case % 2] if is_right else "c")
        for case in range(100)
        for time in range(3)
        for model, is_right in (("old", case >= 20 or (case >= 10 and time != case % 3)), ("new", case >= 15))
    ]
    return pd.DataFrame(rows, columns=["model", "id", "seed", "y_true", "y_pred"])


def test_answers_given_again_are_clusters_by_case():
    gate = {"metric": "consistency", "min": 0.95, "models": ["old", "new"]}
    models = repeated("old", "resampled"), repeated("new", "resampled")
    results = evaluate(asked_again(), *models, baseline="old", gates=[gate])
    found = row(results.metrics, model="old", metric="accuracy")
    by_case = np.repeat([0, 2 / 3, 1], [10, 10, 80])
    assert found["value"] == pytest.approx(by_case.mean())
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * by_case.std() / 10, rel=0.03)
    steady = row(results.metrics, model="old", metric="consistency")
    assert (steady["low"], steady["high"]) == pytest.approx(proportion_confint(90, 100, method="wilson"))
    assert row(results.comparisons, metric="consistency")["p_value"] == pytest.approx(stats.chi2.sf(10, 1))
    assert [(each["observed"], each["status"]) for each in results.gates] == [(0.9, "failed"), (1, "passed")]


def test_consistency_needs_answers_given_again():
    with pytest.raises(InputError, match="kind: resampled"):
        evaluate(fits(), repeated("old"), primary_metric="consistency")


def test_the_cases_that_would_settle_a_verdict_are_those_of_a_power_calculation():
    rows = [(1, 1, 1)] * 450 + [(0, 0, 0)] * 450 + [(1, 0, 1)] * 55 + [(1, 1, 0)] * 45
    models = [{"name": name, "prediction": name} for name in ("old", "new")]
    results = evaluate(pd.DataFrame(rows, columns=["y_true", "old", "new"]), *models)
    # For McNemar's test at 80% power: (1.96 + 0.84)² × 0.1 / 0.01² = 7,850.
    assert row(results.comparisons, metric="accuracy")["cases_to_settle"] == pytest.approx(7850, rel=0.04)
    assert "cases_to_settle" not in row(results.comparisons, metric="specificity")


def test_a_seed_that_collapsed_is_named_and_allows_no_impossible_gain():
    frame = fits(seeds=(1, 3), spread=0, gain=1)
    frame.loc[(frame.seed == 2).to_numpy(), "y_score"] = 0
    results = evaluate(frame, {"name": "old", "where": {"model": "old"}}, repeated("new"))
    assert notice(results, "constant_repeat") == {"model": "new", "repeats": ["2"], "count": 1}
    room = 1 - row(results.metrics, model="old", metric="accuracy")["low"]
    assert row(results.comparisons, metric="accuracy")["high"] == pytest.approx(room)


def test_a_mean_of_odds_ratios_still_covers_the_true_one():
    rng, context, truth = np.random.default_rng(0), MetricContext(), np.arange(300) % 2 == 0
    covered = []
    for _ in range(40):
        answers = truth ^ (rng.random((5, 300)) < 0.03)
        samples = [sample_of(truth, each, None, "", Design(300), context) for each in answers]
        found = measure_series(Series(list("abcde"), samples, "resampled"), [metric_of("dor")], True).found
        if not (dor := found["dor", None]).undefined:
            covered.append(dor.low <= (0.97 / 0.03) ** 2 <= dor.high)
    assert len(covered) > 30 and np.mean(covered) >= 0.93


def test_a_model_that_answers_every_case_is_as_sure_of_its_answered_accuracy_as_of_its_accuracy():
    model = {"name": "m", "where": {"model": "old"}, "repeats": {"column": "seed", "kind": "retrained"}}
    frame = pd.read_csv(ORACLE / "seeds.csv")
    frame[["y_true", "y_pred"]] %= 2
    results = evaluate(frame, model, missing_prediction="wrong")
    answered, plain = (row(results.metrics, metric=key) for key in ("answered_accuracy", "accuracy"))
    assert (answered["low"], answered["high"]) == pytest.approx((plain["low"], plain["high"]))
