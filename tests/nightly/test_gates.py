"""Gates against arithmetic done by hand."""

from math import erfc, sqrt

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport import InputError
from cmreport.report.view import View
from cmreport.report.wording import gates as wording
from tests.support import row

COUNTS = {"tp": 72, "fn": 28, "fp": 10, "tn": 190}


def alone(gate, counts=COUNTS):
    results = cmreport.evaluate({"models": [{"name": "m", "counts": counts}], "gates": [gate]})
    (found,) = results.gates
    assert results.passed == (found["status"] == "passed")
    return found


def table(columns, *counted_rows):
    return pd.DataFrame(
        [cells for count, *cells in counted_rows for _ in range(count)], columns=columns.split()
    )


def of_table(frame, gates, model=None, **keys):
    return cmreport.evaluate(
        {"models": [{"name": "m", "file": frame, **(model or {})}], "gates": gates, **keys}
    )


def of_pair(frame, gates, **keys):
    models = [{"name": name, "file": frame, "prediction": name} for name in ("old", "new")]
    return cmreport.evaluate({"models": models, "baseline": "old", "gates": gates, **keys})


def changes(fixed, broken):
    """200 cases. All the changed answers are among the 100 positives."""
    return table(
        "y_true old new", (fixed, 1, 0, 1), (broken, 1, 1, 0), (100 - fixed - broken, 1, 1, 1), (100, 0, 0, 0)
    )


def upper_tail(z):
    return erfc(z / sqrt(2)) / 2


def statuses(results):
    return {gate["group"] and gate["group"]["site"]: gate["status"] for gate in results.gates}


@pytest.mark.parametrize(
    ("gate", "status", "shortfall"),
    [
        ({"metric": "sensitivity", "min": 0.72}, "passed", None),
        ({"metric": "sensitivity", "min": 0.7200001}, "failed", 1),
        ({"metric": "sensitivity", "min": 0.8}, "failed", 8),
        ({"metric": "fnr", "max": 0.28}, "passed", None),
        ({"metric": "fpr", "max": 0.012}, "failed", 8),  # 2.4 of 200 allowed, so 2, and there are 10.
        ({"metric": "f1", "min": 0.8}, "failed", None),  # 144/182
        ({"metric": "cases", "min": 300}, "passed", None),
        ({"metric": "cases", "min": 301}, "failed", 1),
        ({"metric": "cases", "max": 250}, "failed", 50),
        ({"metric": "cases", "class": "positive", "min": 101}, "failed", 1),
        ({"metric": "cases", "class": "negative", "min": 205}, "failed", 5),
        # Wilson's interval for 72 of 100 is 0.6251 to 0.7986.
        ({"metric": "sensitivity", "min": 0.625, "use": "bound"}, "passed", None),
        ({"metric": "sensitivity", "min": 0.626, "use": "bound"}, "inconclusive", None),
        ({"metric": "sensitivity", "min": 0.798, "use": "bound"}, "inconclusive", None),
        ({"metric": "sensitivity", "min": 0.799, "use": "bound"}, "failed", 8),
        ({"metric": "fnr", "max": 0.375, "use": "bound"}, "passed", None),
        ({"metric": "fnr", "max": 0.374, "use": "bound"}, "inconclusive", None),
        ({"metric": "fnr", "max": 0.201, "use": "bound"}, "failed", 8),
    ],
)
def test_floors_and_ceilings(gate, status, shortfall):
    found = alone(gate)
    assert (found["status"], found["shortfall"]) == (status, shortfall)


def test_the_shortfall_is_the_fewest_cases_that_would_pass():
    random = np.random.default_rng(1)
    for _ in range(8):
        positives = int(random.integers(20, 500))
        hits, limit = int(random.integers(0, positives // 2)), round(random.uniform(0.5, 1), 2)
        needed = next(
            count for count in range(positives + 1) if 100 * count >= round(100 * limit) * positives
        )
        found = alone(
            {"metric": "recall", "min": limit}, {"tp": hits, "fn": positives - hits, "fp": 1, "tn": 1}
        )
        assert found["shortfall"] == needed - hits


@pytest.mark.parametrize("rule", [{"min": 0}, {"max": 1}, {"min": 0, "use": "bound"}])
def test_an_undefined_value_never_passes(rule):
    found = alone({"metric": "precision", **rule}, {"tp": 0, "fn": 5, "fp": 0, "tn": 5})
    assert (found["status"], found["observed"]) == ("not_evaluable", None)


@pytest.mark.parametrize(
    ("metric", "limit", "status", "observed"),
    [
        ("accuracy", 0.03, "passed", -0.03),
        ("accuracy", 0.029, "failed", -0.03),
        ("error_rate", 0.03, "passed", 0.03),
        ("error_rate", 0.029, "failed", 0.03),
        ("specificity", 0, "passed", 0),
    ],
)
def test_max_drop_follows_the_direction(metric, limit, status, observed):
    (found,) = of_pair(changes(2, 8), [{"metric": metric, "max_drop": limit}]).gates
    assert (found["model"], found["status"]) == ("new", status)
    assert found["observed"] == pytest.approx(observed)


@pytest.mark.parametrize("metric", ["accuracy", "error_rate"])
@pytest.mark.parametrize(
    ("fixed", "broken", "status"), [(2, 8, "passed"), (2, 9, "failed"), (20, 1, "passed")]
)
def test_a_drop_is_mcnemars_one_sided_test(metric, fixed, broken, status):
    (found,) = of_pair(changes(fixed, broken), [{"metric": metric, "no_significant_drop": 0}]).gates
    assert found["p_adjusted"] == pytest.approx(upper_tail((broken - fixed) / sqrt(broken + fixed)))
    assert found["status"] == status


def test_tests_are_one_family_and_other_rules_are_not_in_it():
    gates = [{"metric": metric, "no_significant_drop": 0} for metric in ("accuracy", "specificity")]
    results = of_pair(changes(2, 9), [*gates, {"metric": "accuracy", "non_inferior": 0.2}])
    assert [gate["p_adjusted"] for gate in results.gates] == pytest.approx(
        [2 * upper_tail(7 / sqrt(11)), 0.5, None]
    )
    assert results.passed


def test_the_level_sets_the_test():
    gates = [{"metric": "accuracy", "no_significant_drop": 0}]  # p is 0.029.
    assert not of_pair(changes(2, 8), gates, intervals={"level": 0.9}).passed


@pytest.mark.parametrize("metric", ["accuracy", "fnr", "f1", "mcc"])
def test_a_margin_is_judged_at_the_ends_of_the_reported_interval(metric):
    frame = changes(3, 30)
    interval = row(of_pair(frame, []).comparisons, metric=metric)
    near, far = sorted([abs(interval["low"]), abs(interval["high"])])
    for margin, nightly, release in [
        (near - 0.003, "failed", "failed"),
        (near + 0.003, "passed", "inconclusive"),
        (far - 0.003, "passed", "inconclusive"),
        (far + 0.003, "passed", "passed"),
    ]:
        gates = [{"metric": metric, rule: margin} for rule in ("no_significant_drop", "non_inferior")]
        found = of_pair(frame, gates).gates
        assert [gate["status"] for gate in found] == [nightly, release]
        assert (found[0]["low"], found[0]["high"]) == pytest.approx((interval["low"], interval["high"]))


@pytest.mark.parametrize("rule", ["no_significant_drop", "non_inferior"])
@pytest.mark.parametrize(("top_score", "status"), [(0.9, "passed"), (0.8, "not_evaluable")])
def test_without_a_test_only_an_identical_model_passes(rule, top_score, status):
    frame = table("y_true old new", (20, 1, 0.9, top_score), (20, 0, 0.1, 0.1))
    models = [{"name": name, "file": frame, "score": name} for name in ("old", "new")]
    results = cmreport.evaluate(
        {"models": models, "baseline": "old", "gates": [{"metric": "auc", rule: 0.01}]}
    )
    assert results.gates[0]["status"] == status


def test_a_threshold_from_the_test_cases_spoils_only_the_gates_that_use_it():
    frame = table("y_true y_score", (9, 1, 0.9), (1, 1, 0.3), (10, 0, 0.4))
    gates = [{"metric": metric, "min": 0.5} for metric in ("sensitivity", "auc", "cases", "prevalence")]
    results = of_table(frame, gates, {"threshold": "youden"})
    assert [gate["status"] for gate in results.gates] == ["not_evaluable", "passed", "passed", "passed"]


SITES = table(
    "site y_true y_pred",
    *[(18, "north", 1, 1), (2, "north", 1, 0), (10, "north", 0, 0)],
    *[(6, "south", 1, 1), (4, "south", 1, 0), (10, "south", 0, 0)],
    *[(9, "west", 1, 0), (30, "west", 0, 0)],
)


def by_site(frame=SITES, **gate):
    return of_table(frame, [{"metric": "sensitivity", "by": "site", **gate}], groups=["site"])


def test_each_group_is_judged_unless_its_denominator_is_small():
    assert statuses(by_site(min=0.33)) == {"north": "passed", "south": "passed", "west": "skipped"}


@pytest.mark.parametrize("use", ["value", "bound", "significant"])
def test_a_small_group_fails_a_limit_that_its_whole_exact_interval_misses(use):
    # With none of 9 found, Clopper and Pearson's interval ends at 1 − 0.025^(1/9) = 0.336.
    found = row(by_site(min=0.34, use=use).gates, group={"site": "west"})
    assert (found["status"], found["high"]) == ("failed", pytest.approx(1 - 0.025 ** (1 / 9)))
    assert statuses(by_site(metric="fnr", max=0.66, use=use))["west"] == "failed"
    assert statuses(by_site(SITES.drop(range(51, 59)), min=0.8, use=use))["west"] == "skipped"


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ({"min": 0.79}, "passed"),
        ({"min": 0.8}, "failed"),
        ({"max": 0.63}, "passed"),
        ({"max": 0.62}, "failed"),
    ],
)
def test_significant_fails_only_beyond_the_whole_interval(rule, status):
    # Wilson's interval for 72 of 100 is 0.625 to 0.799.
    assert alone({"metric": "sensitivity", "use": "significant", **rule})["status"] == status


TENFOLD = pd.concat([SITES[SITES.site != "west"]] * 10)


@pytest.mark.parametrize(
    ("frame", "limit", "by_use"),
    [
        (SITES, 0.3, ["passed"] * 3),
        (SITES, 0.8, ["failed", "inconclusive", "passed"]),
        (TENFOLD, 0.8, ["failed"] * 3),
    ],
)
def test_a_ratio_is_judged_on_its_value_or_its_interval(frame, limit, by_use):
    # 6 of 10 over 18 of 20 is 0.67 (0.35 to 1). With ten times the cases, the interval ends at 0.78.
    uses = ("value", "bound", "significant")
    assert [statuses(by_site(frame, min_ratio=limit, use=use))[None] for use in uses] == by_use


def test_a_failure_that_chance_can_explain_points_to_the_remedy():
    chance, real = (by_site(frame, min_ratio=0.8) for frame in (SITES, TENFOLD))
    assert "use: significant" in wording.remark(View(chance), row(chance.gates, by=["site"]))
    assert wording.remark(View(real), row(real.gates, by=["site"])) == ""


THREE_CLASSES = table(
    "site y_true old new",
    *[(50, "north", "a", "a", "a"), (45, "north", "b", "b", "b"), (5, "north", "b", "b", "stray")],
    *[(3, "south", "c", "c", "c"), (2, "south", "c", "c", "a")],
)


def by_class(results):
    return {gate["class"]: gate["status"] for gate in results.gates if gate["group"] is None}


@pytest.mark.parametrize("rule", [{"min": 0.9}, {"max_drop": 0.1}])
def test_a_star_holds_each_class_of_the_truth_to_the_rule(rule):
    results = of_pair(THREE_CLASSES, [{"metric": "sensitivity", "class": "*", **rule}])
    assert by_class(results) == {"a": "passed", "b": "passed", "c": "failed"}


def test_a_star_passes_over_a_class_that_is_rare_in_every_group():
    gate = {"metric": "sensitivity", "class": "*", "by": "site", "min": 0.5}
    results = of_pair(THREE_CLASSES, [gate], groups=["site"])
    assert results.passed and by_class(results) == {"c": "skipped"}
    assert not of_pair(THREE_CLASSES, [gate], groups=["site"], min_group_size=60).passed


def test_a_class_that_is_named_star_is_still_one_class():
    frame = THREE_CLASSES.replace("a", "*")
    assert by_class(of_pair(frame, [{"metric": "f1", "class": "*", "min": 0.9}])) == {"*": "passed"}


def test_a_star_in_a_binary_task_counts_both_classes_and_refuses_a_metric():
    counted = of_table(SITES, [{"metric": "cases", "class": "*", "min": 40}])
    assert by_class(counted) == {"0": "passed", "1": "failed"}
    with pytest.raises(InputError, match="specificity or npv"):
        alone({"metric": "sensitivity", "class": "*", "min": 0.5})


def test_a_gate_with_nothing_left_to_judge_blocks():
    for rule in ({"min": 0}, {"max_gap": 1}):
        results = by_site(SITES[SITES.site == "west"], **rule)
        assert statuses(results) == {None: "not_evaluable", "west": "skipped"}
        assert not results.passed


def test_a_count_of_cases_is_judged_in_a_small_group_too():
    results = by_site(metric="cases", min=10, **{"class": "1"})
    assert statuses(results) == {"north": "passed", "south": "passed", "west": "failed"}


@pytest.mark.parametrize(
    ("rule", "status", "observed"),
    [
        ({"max_gap": 0.3}, "passed", 0.3),
        ({"max_gap": 0.29}, "failed", 0.3),
        ({"max_gap": 0.3, "use": "bound"}, "inconclusive", 0.3),
        ({"min_ratio": 0.66}, "passed", 2 / 3),
        ({"min_ratio": 0.8}, "failed", 2 / 3),
    ],
)
def test_gaps_leave_out_small_groups(rule, status, observed):
    results = by_site(**rule)
    assert statuses(results) == {None: status, "west": "skipped"}
    assert results.gates[0]["observed"] == pytest.approx(observed)


def test_a_gap_does_not_hide_a_large_group_with_no_value():
    # The model calls every case in the west negative, which leaves MCC undefined there.
    assert statuses(by_site(metric="mcc", max_gap=1)) == {None: "passed", "west": "not_evaluable"}


def test_no_ratio_of_zeros():
    (found, *_) = by_site(metric="fpr", min_ratio=0.8).gates
    assert (found["status"], found["reason"]) == ("not_evaluable", "no_ratio")


def test_a_drop_in_one_group_is_found_behind_a_gain_overall():
    frame = table(
        "site y_true old new", (30, "north", 1, 0, 1), (12, "south", 1, 1, 0), (40, "south", 0, 0, 0)
    )
    results = of_pair(
        frame, [{"metric": "accuracy", "no_significant_drop": 0, "by": "site"}], groups=["site"]
    )
    assert statuses(results) == {"north": "passed", "south": "failed"}
    assert results.gates[1]["p_adjusted"] == pytest.approx(2 * upper_tail(sqrt(12)))


def test_a_baselines_small_denominator_is_no_ground_to_judge_on():
    frame = table(
        "site y_true old new",
        *[(20, "north", 1, 1, 1), (1, "south", 1, 1, 1), (14, "south", 1, 0, 1), (5, "south", 0, 0, 1)],
    )
    results = of_pair(frame, [{"metric": "precision", "max_drop": 0, "by": "site"}], groups=["site"])
    assert statuses(results) == {"north": "passed", "south": "skipped"}


PETS = table(
    "site y_true old new",
    *[
        (10, "north", "cat", "cat", "cat"),
        (5, "north", "cat", "cat", "dog"),
        (12, "south", "cat", "dog", "cat"),
    ],
    *[(20, "north", "dog", "dog", "dog"), (10, "south", "eel", "eel", "eel")],
)


def test_a_class_overall_and_by_group():
    gate = {"metric": "recall", "class": "CAT", "max_drop": 0.1}
    results = of_pair(PETS, [gate, {**gate, "by": "site"}], groups=["site"])
    assert statuses(results) == {None: "passed", "north": "failed", "south": "passed"}
    assert [gate["observed"] for gate in results.gates] == pytest.approx([7 / 27, -5 / 15, 1])
    assert {gate["class"] for gate in results.gates} == {"cat"}


def test_a_label_of_a_multilabel_task():
    frame = table("y_true y_pred", (6, "a|b", "a|b"), (4, "a|b", "a"), (5, "a", "a"))
    gates = [{"metric": "recall", "class": "b", "min": 0.7}, {"metric": "cases", "class": "b", "min": 10}]
    gates.append({"metric": "hamming_loss", "max": 0.14})
    results = of_table(frame, gates, {"label_separator": "|"}, task="multilabel")
    assert [gate["observed"] for gate in results.gates] == pytest.approx([0.6, 10, 4 / 30])
    assert [gate["status"] for gate in results.gates] == ["failed", "passed", "passed"]


@pytest.mark.parametrize(("kind", "cases", "shortfall"), [("frequency", 20, 3), ("sampling", 3, None)])
def test_weights(kind, cases, shortfall):
    frame = table("y_true y_pred w", (1, 1, 1, 6), (1, 1, 0, 4), (1, 0, 0, 10))
    gates = [{"metric": "sensitivity", "min": 0.9}, {"metric": "cases", "min": 1}]
    floor, count = of_table(frame, gates, weight={"column": "w", "kind": kind}).gates
    assert (floor["observed"], floor["shortfall"], count["observed"]) == (0.6, shortfall, cases)


def test_which_models_are_judged_and_against_which():
    hits = {"a": 90, "b": 80, "c": 70}
    models = [
        {"name": name, "counts": {"tp": tp, "fn": 100 - tp, "fp": 0, "tn": 1}} for name, tp in hits.items()
    ]
    gate = {"metric": "recall", "max_drop": 0.1}
    gates = [gate, {**gate, "baseline": "b"}, {"metric": "recall", "min": 0.9, "models": ["a"]}]
    found = cmreport.evaluate({"models": models, "baseline": "a", "gates": gates}).gates
    assert [(each["model"], each["baseline"], each["status"]) for each in found] == [
        ("b", "a", "passed"),
        ("c", "a", "failed"),
        ("c", "b", "passed"),
        ("a", None, "passed"),
    ]


def test_fail_on_blocks_on_a_notice_that_is_present():
    results = of_pair(changes(0, 0), [], fail_on=["identical_predictions", "unpaired"])
    assert [(gate["name"], gate["status"]) for gate in results.gates] == [("identical_predictions", "failed")]
    assert not results.passed


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"metric": "accuracy", "min": 90}, "write 0.9"),
        ({"metric": "recall", "class": "cta", "min": 0.5}, "Did you mean 'cat'"),
        ({"metric": "recall", "min": 0.5}, "macro_sensitivity.*add `class`"),
        ({"metric": "macro_f1", "class": "cat", "min": 0.5}, "no value for one class"),
        ({"metric": "macro_auc", "min": 0.5}, "Give `score`"),
        ({"metric": "accuracy", "by": "site", "min": 0.5}, "not a grouping"),
        ({"metric": "accuracy", "models": "neww", "min": 0.5}, "Did you mean 'new'"),
    ],
)
def test_a_gate_that_cannot_mean_anything_is_refused(gate, message):
    with pytest.raises(InputError, match=message):
        of_pair(PETS, [gate])
