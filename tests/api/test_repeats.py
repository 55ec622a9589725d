"""Repeats and folds in `cmreport.compare`, against the same table given to `cmreport.evaluate`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import cmreport
from tests.support import row


@cache
def stacked():
    """Three passes through 60 cases, each in an order of its own."""
    rng = np.random.default_rng(0)
    ids = np.concatenate([rng.permutation(60) for _ in range(3)])
    frame = pd.DataFrame({"id": ids, "y_true": ids % 2, "site": ids // 30})
    answers = {name: frame.y_true ^ (rng.random(180) < 0.25) for name in "ab"}
    return frame.assign(repeat=np.arange(180) // 60, fold=np.arange(180) % 5, **answers).astype(int)


def models(frame, repeats=True):
    how = {"repeats": {"column": frame.repeat, "kind": "retrained"}} if repeats else {}
    return {name: {"prediction": frame[name], "folds": frame.fold, **how} for name in "ab"}


def summary(results):
    compared = row(results.comparisons, metric="accuracy")
    return compared["p_value"], results.models[0]["cases"], [each["cases"] for each in results.groups]


@pytest.mark.parametrize("named_by", ["id", "index", "position"])
def test_repeats_give_what_a_config_does(named_by):
    keys = {"file": stacked(), "folds": "fold", "repeats": {"column": "repeat", "kind": "retrained"}}
    config = {"defaults": keys, "models": [{"name": name, "prediction": name} for name in "ab"]}
    frame = {
        "id": stacked(),
        "index": stacked().set_index("id"),
        "position": stacked().sort_values(["repeat", "id"], ignore_index=True).drop(columns="id"),
    }[named_by]
    found = summary(cmreport.compare(frame.y_true, models(frame), data=frame, groups=["site"]))
    wanted = summary(cmreport.evaluate({**config, "groups": ["site"]}))
    assert found == (pytest.approx(wanted[0]), 60, [30] * 4)


@pytest.mark.parametrize("by_index", [True, False])
def test_a_case_in_two_folds_is_refused(by_index):
    frame = stacked().set_index("id") if by_index else stacked()
    with pytest.raises(cmreport.InputError, match=r'60 of the cases are tested more than once.*"repeats"'):
        cmreport.compare(frame.y_true, models(frame, repeats=False), data=frame)


def test_an_index_that_starts_again_in_each_fold_is_no_id():
    frame = stacked()[:60].drop(columns="id").set_axis(np.arange(60) // 5)
    assert cmreport.compare(frame.y_true, models(frame, repeats=False)).models[0]["cases"] == 60


@pytest.mark.parametrize(
    ("change", "config", "message"),
    [
        ({}, {}, "truth differs between the repeats"),
        ({"b": {"prediction": "b"}}, {"data": stacked()}, "Only some models"),
        ({"b": {"prediction": "b", "repeats": "repeat"}}, {"data": stacked()}, "of what kind"),
        ({}, {"data": stacked(), "groups": ["fold"]}, "one value for each case"),
    ],
)
def test_what_cannot_be_matched_is_refused(change, config, message):
    with pytest.raises(cmreport.InputError, match=message):
        cmreport.compare(stacked().y_true, models(stacked()) | change, **config)
