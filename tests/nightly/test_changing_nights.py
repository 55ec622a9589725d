"""Comparisons with a stored run when the cases, the classes or the config have changed since."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport import InputError
from cmreport.history.browsing import pin
from tests.nightly.support import STEADY, binary_rows
from tests.support import notice_codes, row


def changed(results, metric="accuracy", **selector):
    found = row(results.comparisons, metric=metric, **selector)
    return found["paired"], found["fixed"], found["broken"]


def value(results, metric, **selector):
    return row(results.metrics, model="before", metric=metric, **selector)["value"]


def numbered(*counted_rows):
    return [
        (case, *cells) for case, cells in enumerate(cells for n, *cells in counted_rows for _ in range(n))
    ]


def push_out_of_the_newest(nights):
    for _ in range(7):
        nights.run(against=None)


def test_cases_are_paired_by_id_in_any_order(nights):
    nights.run(binary_rows(wrong=[1, 2]), first_run=True)
    assert changed(nights.run(binary_rows(wrong=[2, 3, 4])[::-1])) == (True, 1, 2)


def test_a_truncated_export_blocks_unless_it_is_allowed(nights):
    nights.run(first_run=True)
    results = nights.run(binary_rows(ids=range(20)))
    assert [(gate["name"], gate["status"]) for gate in results.gates] == [
        ("steady", "passed"),
        ("cases_removed", "failed"),
    ]
    assert nights.run(binary_rows(ids=range(20)), fail_on=[]).passed


def test_a_grown_test_set_passes_against_two_stored_runs(nights):
    nights.run(first_run=True)
    pin(nights.history, "1", "v1")
    nights.run(binary_rows(ids=range(70)))
    models = nights.config()["models"] + [{"name": "v1", "from_history": {"model": "tonight", "run": "v1"}}]
    keys = {"models": models, "baseline": "before", "gates": [STEADY, {**STEADY, "baseline": "v1"}]}
    assert nights.run(binary_rows(ids=range(80)), **keys, record=False).passed
    assert nights.run(binary_rows(ids=range(80)), **keys, compare="all", record=False).passed
    assert not nights.run(binary_rows(ids=range(65)), **keys, compare="all", record=False).passed


def test_one_stored_run_under_two_names_is_not_taken_for_a_copied_file(nights):
    nights.run(binary_rows(wrong=[1]), first_run=True)
    pin(nights.history, "1", "v1")
    models = nights.config()["models"] + [{"name": "v1", "from_history": {"model": "tonight", "run": "v1"}}]
    results = nights.run(models=models, baseline="before")
    assert row(results.pairs, model="v1")["identical"]
    assert "identical_predictions" not in [each["code"] for each in results.notices]


def test_todays_truth_stands(nights):
    nights.run(binary_rows(wrong=[1]), first_run=True)
    results = nights.run([(1, 0, 0) if case[0] == 1 else case for case in binary_rows()])
    assert (results.passed, changed(results), value(results, "accuracy")) == (True, (True, 0, 0), 1)
    assert row(results.notices, code="truth_changed")["values"]["count"] == 1


def test_without_ids_only_equal_truth_pairs(nights):
    def night(rows, **keys):
        return nights.run([cells[1:] for cells in rows], "y_true,y_pred", **keys)

    night(binary_rows(wrong=[1]), first_run=True)
    same = night(binary_rows(wrong=[2, 3]), record=False)
    assert changed(same) == (True, 1, 2)
    assert "joined_by_position" in notice_codes(same)
    grown, cut = (night(binary_rows(ids=range(size)), record=False) for size in (61, 59))
    assert (changed(grown)[0], grown.passed, cut.passed) == (False, True, False)


def test_a_fresh_sample_is_compared_unpaired(nights):
    nights.run(first_run=True)
    results = nights.run(binary_rows(wrong=range(100, 115), ids=range(100, 160)))
    assert (changed(results)[0], results.passed) == (False, False)
    assert results.gates[0]["observed"] == pytest.approx(-0.25)


PETS = [(10, "cat", "cat"), (2, "cat", "dog"), (10, "dog", "dog"), (10, "eel", "eel")]


def test_a_new_class_that_sorts_first(nights):
    nights.run(numbered(*PETS), first_run=True)
    results = nights.run(numbered(*PETS, (5, "ant", "ant")))
    assert (results.passed, changed(results)) == (True, (True, 0, 0))
    assert value(results, "sensitivity", class_="cat") == pytest.approx(10 / 12)


def test_classes_in_another_order_and_letter_case(nights):
    nights.run(numbered(*PETS), first_run=True)
    results = nights.run(numbered(*PETS), classes=["Eel", "Dog", "Cat"])
    assert "truth_changed" not in notice_codes(results)
    assert value(results, "precision", class_="Dog") == pytest.approx(10 / 12)


def test_a_stray_prediction_is_not_handed_on(nights):
    nights.run(numbered(*PETS, (1, "eel", "oops")), first_run=True)
    mended = nights.run(numbered(*PETS, (1, "eel", "eel")))
    assert changed(mended) == (True, 1, 0)
    assert nights.run(numbered(*PETS, (1, "eel", "eel"))).classes == ["cat", "dog", "eel"]


def test_class_scores_follow_their_classes(nights):
    three = [(10, "cat", 0.8, 0.1, 0.1), (10, "dog", 0.2, 0.7, 0.1), (10, "eel", 0.2, 0.2, 0.6)]
    four = [(n, truth, 0, *scores) for n, truth, *scores in three] + [(5, "ant", 1, 0, 0, 0)]
    model = {"scores": "p_{class}"}
    nights.run(numbered(*three), "id,y_true,p_cat,p_dog,p_eel", first_run=True, model=model)
    grown = nights.run(numbered(*four), "id,y_true,p_ant,p_cat,p_dog,p_eel", model=model)
    assert value(grown, "brier") == pytest.approx((0.06 + 0.14 + 0.24) / 3)

    # The class is withdrawn again, with its cases and its column.
    shrunk = nights.run(numbered(*three), "id,y_true,p_cat,p_dog,p_eel", model=model, fail_on=[])
    assert row(shrunk.comparisons, metric="brier")["difference"] == pytest.approx(0)
    last = nights.run(numbered(*three), "id,y_true,p_cat,p_dog,p_eel", model=model)
    assert last.classes == ["cat", "dog", "eel"]


@pytest.mark.parametrize(
    ("keys", "message"), [({"positive": "0"}, "positive class '1'"), ({"task": "multiclass"}, "binary task")]
)
def test_another_task_is_refused(nights, keys, message):
    nights.run(first_run=True)
    with pytest.raises(InputError, match=message):
        nights.run(**keys)


def test_a_stored_class_outside_classes_is_refused(nights):
    nights.run(numbered(*PETS), first_run=True)
    with pytest.raises(InputError, match=r"'eel'.*Add them to `classes`"):
        nights.run(numbered(*PETS[:3]), classes=["cat", "dog"])


BY_SITE = {"header": "id,y_true,y_pred,site", "groups": ["site"], "gates": [{**STEADY, "by": "site"}]}


def with_sites(rows):
    return [(*cells, ["north", "south", "east"][cells[0] // 30]) for cells in rows]


def by_site(results):
    return {gate["group"] and gate["group"]["site"]: gate["status"] for gate in results.gates}


def test_a_new_group_is_skipped_once_and_then_judged(nights):
    nights.run(with_sites(binary_rows()), first_run=True, **BY_SITE)
    grown = nights.run(with_sites(binary_rows(ids=range(90))), **BY_SITE)
    assert by_site(grown) == {"north": "passed", "south": "passed", "east": "skipped"}
    worse = nights.run(with_sites(binary_rows(wrong=range(60, 70), ids=range(90))), **BY_SITE)
    assert by_site(worse) == {"north": "passed", "south": "passed", "east": "failed"}


def test_a_grouping_that_the_stored_run_lacked(nights):
    nights.run(first_run=True)
    results = nights.run(with_sites(binary_rows(wrong=range(10))), **BY_SITE)
    assert by_site(results) == {"north": "failed", "south": "passed"}


def test_a_vanished_group_is_a_drop_in_cases(nights):
    keys = {**BY_SITE, "gates": [{"metric": "cases", "max_drop": 5, "by": "site"}], "fail_on": []}
    nights.run(with_sites(binary_rows()), first_run=True, **keys)
    assert by_site(nights.run(with_sites(binary_rows(ids=range(25))), **keys)) == {
        "north": "passed",
        "south": "failed",
    }


def test_a_pruned_run_keeps_its_groups_and_loses_its_scores(nights):
    rows = [(*cells, 0.2 + 0.6 * cells[2]) for cells in with_sites(binary_rows(wrong=[1, 2, 3]))]
    keys = {**BY_SITE, "header": "id,y_true,y_pred,site,y_score"}
    nights.run(rows, first_run=True, **keys)
    push_out_of_the_newest(nights)
    keys["gates"] = [*BY_SITE["gates"], {"metric": "auc", "max_drop": 0.1}]
    results = nights.run(rows, against="1", **keys)
    assert value(results, "accuracy", group={"site": "north"}) == 0.9
    assert by_site(results) == {"north": "passed", "south": "passed", None: "not_evaluable"}


@pytest.mark.parametrize(("kind", "pruned_status"), [("frequency", "failed"), ("sampling", "not_evaluable")])
def test_weights_are_kept(nights, kind, pruned_status):
    def night(wrong, **keys):
        rows = [(*cells, 1 + cells[0] % 3) for cells in binary_rows(wrong)]
        return nights.run(rows, "id,y_true,y_pred,w", weight={"column": "w", "kind": kind}, **keys)

    night([2], first_run=True)
    assert night([0, 1, 2, 4]).gates[0]["observed"] == pytest.approx(-(1 + 2 + 2) / 120)
    push_out_of_the_newest(nights)
    pruned = night(range(30), against="1")
    assert value(pruned, "accuracy") == pytest.approx(117 / 120)
    assert pruned.gates[0]["status"] == pruned_status


def test_a_run_from_before_the_clusters_shows_no_interval_that_ignores_them(nights):
    nights.run(binary_rows(wrong=[1]), first_run=True)
    rows = [(*cells, cells[0] // 2) for cells in binary_rows(wrong=[2, 5])]
    results = nights.run(rows, "id,y_true,y_pred,patient", cluster="patient")
    assert row(results.metrics, model="before", metric="accuracy")["low"] is None
    assert results.gates[0]["status"] == "passed"


def test_multilabel_with_a_label_that_comes_and_goes(nights):
    def night(*counted_rows, **keys):
        gates = [{"metric": "recall", "class": "b", "no_significant_drop": 0}]
        model = {"label_separator": "|"}
        return nights.run(numbered(*counted_rows), task="multilabel", model=model, gates=gates, **keys)

    night((20, "b|c", "b|c"), (10, "c", "c"), first_run=True)
    worse = night((10, "b|c", "b|c"), (10, "b|c", "c"), (10, "c", "c"), (3, "a", "a"))
    assert (worse.passed, changed(worse, "sensitivity", class_="b")) == (False, (True, 0, 10))
    fewer = night((20, "b|c", "b|c"), (10, "c", "c"), against="previous", fail_on=[])
    assert fewer.passed
    assert [each["values"]["classes"] for each in fewer.notices if each["code"] == "labels_removed"] == [
        ["a"]
    ]
    assert night((20, "b|c", "b|c"), (10, "c", "c")).classes == ["b", "c"]


def test_a_stored_threshold_from_the_test_cases_is_remembered(nights):
    rows, header = [(case, truth, 0.2 + 0.6 * truth) for case, truth, _ in binary_rows()], "id,y_true,y_score"
    nights.run(rows, header, against=None, model={"threshold": "youden"})
    assert nights.run(rows, header).gates[0]["reason"] == "threshold_tuned_on_test"


def test_ready_made_counts_are_stored_too(nights):
    def night(hits, **keys):
        models = [
            nights.config()["models"][0],
            {"name": "tonight", "counts": {"tp": hits, "fn": 9, "fp": 1, "tn": 9}},
        ]
        return nights.run(models=models, **keys)

    night(91, first_run=True)
    results = night(81)
    assert (results.passed, value(results, "sensitivity")) == (True, 0.91)


@pytest.mark.parametrize("classes", ["01", "abc"])
@pytest.mark.parametrize(
    "design", [{}, {"weight": {"column": "w", "kind": "sampling"}}, {"cluster": "patient"}]
)
def test_a_stored_run_compares_as_its_file_would(nights, classes, design):
    random, size = np.random.default_rng(len(classes)), 120
    truth = random.integers(0, len(classes), size)
    cases = pd.DataFrame({"id": range(size), "y_true": np.array(list(classes))[truth]})
    cases = cases.assign(w=random.uniform(1, 3, size), patient=cases.id // 3, site=cases.id % 2)

    def model(name):
        odds = random.random((size, len(classes))) + 0.4 * np.eye(len(classes))[truth]
        scores = pd.DataFrame(
            odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{each}" for each in classes]
        )
        return {"name": name, "file": cases.join(scores).sample(frac=1, random_state=random)}

    before, tonight = model("before"), model("tonight")
    keys = {"defaults": {"scores": "p_{class}"}, "groups": ["site"], **design}
    from_files = cmreport.evaluate({"models": [before, tonight], **keys})
    keys["history"] = str(nights.history)
    cmreport.run({"models": [before], **keys}, out=nights.out, formats=["json"])
    recalled = {"name": "before", "from_history": {"model": "before", "run": "previous"}}
    from_history = cmreport.evaluate({"models": [recalled, tonight], **keys})
    for table in ("metrics", "comparisons"):
        pd.testing.assert_frame_equal(pd.DataFrame(from_history[table]), pd.DataFrame(from_files[table]))
