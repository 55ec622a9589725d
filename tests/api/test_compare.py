"""`cmreport.compare` on arrays of every kind, and what can be done with its results."""

import html
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics

import cmreport
from tests.support import ROOT, row

PETS = ["cat", "dog", "fox", "dog"]
SCORES = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6], [0.5, 0.4, 0.1]])


def value(results, metric="accuracy", **selector):
    return row(results.metrics, metric=metric, **selector)["value"]


class Tensor:
    """As much of PyTorch's as is used: it refuses NumPy until it is detached."""

    def __init__(self, array, is_detached=False):
        self._array, self._is_detached = np.asarray(array), is_detached

    def detach(self):
        return Tensor(self._array, True)

    def cpu(self):
        return self

    def is_floating_point(self):
        return self._array.dtype.kind == "f"

    def element_size(self):
        return self._array.itemsize

    def numpy(self):
        assert self._is_detached
        return self._array


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pd.Categorical, pl.Series, pd.Index])
def test_labels_in_any_container(kind):
    assert value(cmreport.compare(kind(PETS), {"m": kind(["cat", "cat", "fox", "dog"])})) == 0.75


@pytest.mark.parametrize(
    "scores",
    [
        SCORES,
        SCORES.tolist(),
        list(SCORES),
        Tensor(SCORES),
        pd.Series(list(SCORES)),
        pl.DataFrame(SCORES),
        pl.Series(SCORES.tolist()),
        pd.DataFrame(SCORES[:, ::-1], columns=["fox", "dog", "cat"]),
    ],
)
def test_class_scores_in_any_container(scores):
    # Squared errors by row: 0.14, 0.06, 0.24 and 0.62.
    assert value(cmreport.compare(PETS, scores), "brier") == pytest.approx(1.06 / 4)


@pytest.mark.parametrize("seed", range(5))
def test_classes_give_the_order_of_the_columns(seed):
    random = np.random.default_rng(seed)
    classes = random.permutation(["b", "A", "10", "2", "id"])
    truth, scores = random.choice(classes[:4], 60), random.dirichlet(np.ones(5), 60)
    results = cmreport.compare(truth, scores, classes=classes)
    assert value(results) == pytest.approx(metrics.accuracy_score(truth, classes[scores.argmax(axis=1)]))


@pytest.mark.parametrize(
    ("truth", "answer", "accuracy"),
    [
        ([1, 0, 1, 0], [0.9, 0.6, 0.7, 0.1], 0.75),
        ([1, 0, 1, 0], np.array([[0.9], [0.6], [0.7], [0.1]], np.float16), 0.75),
        ([1, 0, 1, 0], np.array([1.0, 1.0, 1.0, 0.0]), 0.75),
        ([1, 0, 1, 0], np.array([True, True, True, False]), 0.75),
        ([True, False, True, False], [1, 1, 1, 0], 0.75),
        ([1, 0, 1, 0], {"score": [0.9, 0.6, 0.7, 0.1], "threshold": 0.65}, 1),
        ([0.5, 1.5, 1.5, 1.0], [0.5, 1.5, 1.0, 1.0], 0.75),
        ([0, 1, 1, 1], SCORES, 0.5),
        (np.eye(3)[[0, 1, 2, 1]], SCORES, 0.75),
        (PETS, {"scores": np.log(SCORES), "score_type": "logit"}, 0.75),
    ],
)
def test_what_an_answer_is(truth, answer, accuracy):
    assert value(cmreport.compare(truth, {"m": answer})) == accuracy


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_several_labels(kind):
    truth, said = [[1, 1, 0], [0, 1, 0], [1, 0, 1]], [[1, 0, 0], [0, 1, 0], [1, 1, 1]]
    results = cmreport.compare(kind(truth), {"flags": kind(said), "scores": np.array(said) * 0.8 + 0.1})
    named = cmreport.compare([{"a", "b"}, {"b"}, {"a", "c"}], {"flags": [["a"], ["b"], ["a", "b", "c"]]})
    found = [value(results, "macro_f1", model="flags"), value(results, "macro_f1", model="scores")]
    assert [*found, value(named, "macro_f1")] == pytest.approx([(1 + 0.5 + 1) / 3] * 3)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_data_holds_the_groups(kind):
    results = cmreport.compare(
        PETS, SCORES, data=kind({"site": list("aabb"), "id": [1] * 4}), groups=["site"]
    )
    assert value(results, group={"site": "b"}) == 0.5
    table = results.table("metrics").query("metric == 'macro_f1' and group == 'site=a'")
    assert table["value"].tolist() == [1]


def test_a_table_tells_a_missing_group_from_one_called_none():
    results = cmreport.compare(PETS, SCORES, data={"site": ["a", "a", None, None]}, groups=["site"])
    assert set(results.table("metrics")["group"].dropna()) == {"site=a", "site="}


def test_the_callers_frame_is_left_alone():
    data = pd.DataFrame({"site": list("aabb")}, [7, 5, 3, 1])
    cmreport.compare(pd.Series(PETS, data.index), SCORES, data=data, groups=["site"])
    assert (list(data.columns), data.attrs) == (["site"], {})


@pytest.mark.parametrize(
    ("truth", "answer", "keys", "expected"),
    [
        (PETS, PETS[:3], {}, "models['m'] has 3 rows and truth has 4"),
        (pd.Series([1, 0], [5, 6]), pd.Series([0, 1], [6, 5]), {}, "different indexes"),
        (pd.Series([1, 0], [5, 6]), [1, 0], {"data": pd.DataFrame({"a": [1, 2]})}, "data and truth have"),
        (PETS, SCORES, {"classes": ["cat", "dog"]}, "has 3 columns, and `classes` lists 2"),
        (["Zebra", "ant", "bee", "ant"], SCORES, {}, "classes=model.classes_"),
        ([1, 2, 2, 1], SCORES, {}, "classes=model.classes_"),
        (PETS, pd.DataFrame(SCORES, columns=["dog", "cat", "other"]), {}, "Name a column after each class"),
        (PETS, SCORES * 3, {}, "models['m'], index '0': '2.09"),
        (PETS, ["cat", None, "fox", "dog"], {}, "models['m'], index '1'"),
        (PETS, PETS, {"group": ["site"]}, "group: unknown argument. Did you mean 'groups'?"),
        (PETS, PETS, {"groups": ["site"]}, "Give them as `data`"),
        (PETS, PETS, {"groups": ["sight"], "data": {"site": PETS}}, "add it to `data`"),
        (PETS, PETS, {"cluster": np.arange(4)}, "`cluster` takes the names of columns"),
        (PETS, PETS, {"data": SCORES}, "data is of type ndarray"),
        (PETS, {"prediction": PETS, "treshold": 1}, {}, "models['m']['treshold']: unknown key"),
        (PETS, {"score": SCORES}, {}, "models['m']['score'] must have one value for each case"),
        (SCORES, PETS, {}, "right way round"),
        (PETS, "m.csv", {}, "models['m'] is of type str"),
        (PETS, np.zeros((4, 2, 2)), {}, "shape (4, 2, 2)"),
        ([], [], {}, "truth is empty"),
    ],
)
def test_messages_speak_of_the_arguments(truth, answer, keys, expected):
    with pytest.raises(cmreport.InputError) as caught:
        cmreport.compare(truth, {"m": answer}, **keys)
    assert expected in str(caught.value)
    assert not re.search("<DataFrame|config,|aliases", str(caught.value))


@pytest.mark.parametrize("key", ["file", "prediction"])
@pytest.mark.parametrize("cases", [np.zeros(3), [0] * 100_001])
def test_an_array_in_a_config_points_to_compare(key, cases):
    with pytest.raises(cmreport.InputError, match=rf"models\.0\.{key}: .* cmreport\.compare"):
        cmreport.evaluate({"models": [{"name": "m", key: cases}]})


def test_stored_results_have_tables_and_can_be_saved(tmp_path):
    results = cmreport.Results.from_json((ROOT / "tests/fixtures/v1/results.json").read_bytes())
    assert len(results.table("metrics")) == len(results.metrics)
    assert (
        cmreport.Results.from_json(results.save(tmp_path / "new/a.json").read_bytes()).metrics
        == results.metrics
    )
    assert results.models[0]["name"] in results.save(tmp_path / "a.md").read_text("utf-8")
    with pytest.raises(cmreport.InputError, match=r"End it with \.html"):
        results.save(tmp_path / "a.docx")
    with pytest.raises(cmreport.InputError, match="Did you mean 'metrics'"):
        results.table("metric")


def test_an_empty_table_has_its_columns():
    assert {"model", "verdict"} <= set(cmreport.compare(PETS, PETS).table("comparisons").columns)


def test_the_cell_holds_one_frame_with_the_runs_templates(tmp_path):
    (tmp_path / "report.html").write_text(
        '{% extends "cmreport/report.html" %}{% block footer %}Our house{% endblock %}'
    )
    results = cmreport.compare(PETS, {'"><b>': PETS}, title='"><i>', report={"templates": tmp_path})
    cell = results._repr_html_()
    assert set(re.findall(r"<(\w+)", cell)) == {"div", "p", "strong", "table", "tr", "th", "td", "iframe"}
    outside = re.sub(r"(?s)<iframe.*</iframe>", "", cell)
    assert "&lt;b&gt;" in outside and "100" in outside
    assert "Our house" in html.unescape(cell)
    assert "Our house" not in cmreport.Results.from_json(results.to_json())._repr_html_()


def test_slices_and_examples_come_from_data_and_name_cases_by_the_index():
    data = pd.DataFrame({"site": ["north", "south"] * 100}, range(500, 700))
    truth = pd.Series(["a", "a", "b", "b"] * 50, data.index)
    said = truth.where(data["site"] == "north", "a")
    results = cmreport.compare(truth, said, data=data, slices=True, examples=True)
    assert results.slices[0]["conditions"] == [{"column": "site", "value": "south"}]
    assert {int(each["id"]) % 4 for each in results.examples if each["reason"] == "error"} == {3}
    assert "joined_by_position" not in {each["code"] for each in results.notices}


def test_answers_side_by_side_are_not_taken_for_class_scores():
    with pytest.raises(cmreport.InputError, match="a model of its own"):
        cmreport.compare([1, 0, 1, 0], {"seeds": np.array([[1, 1, 1], [0, 0, 1], [1, 0, 1], [0, 0, 0]])})


def test_an_ordered_categorical_gives_its_order():
    truth = pd.Categorical(["low", "mid", "high", "low"], ["low", "mid", "high"], ordered=True)
    results = cmreport.compare(truth, {"m": ["high", "mid", "high", "low"]}, ordered=True)
    assert results.table("metrics").query("metric == 'mae'")["value"].item() == 2 / 4


@pytest.mark.parametrize("key", ["logo", "templates"])
def test_evaluating_needs_no_house_style(tmp_path, key):
    config = {"models": [{"name": "m", "counts": {"tp": 4, "fn": 1, "fp": 1, "tn": 4}}]}
    with pytest.warns(UserWarning, match="house style is left out"):
        results = cmreport.evaluate(config | {"report": {key: str(tmp_path / "gone")}})
    assert results.table("metrics").query("metric == 'accuracy'")["value"].item() == 8 / 10
