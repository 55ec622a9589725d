"""`repeated_ids: cluster` where files are joined by id."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from tests.support import row

TRUTH = pd.DataFrame({"id": range(40), "y_true": np.arange(40) % 2, "site": np.arange(40) // 20})
KEPT = {"repeated_ids": "cluster"}


def answers(seed):
    """Cases are answered once, twice or three times, in a shuffled order."""
    rng, ids = np.random.default_rng(seed), np.repeat(np.arange(40), 1 + np.arange(40) % 3)
    return pd.DataFrame({"id": rng.permutation(ids), "y_pred": rng.integers(2, size=len(ids))})


def joined(*tables, keys=KEPT, **config):
    models = [{"name": f"m{place}", "file": each, **keys} for place, each in enumerate(tables)]
    return cmreport.evaluate({"test_set": {"file": TRUTH}, "models": models, **config})


def test_it_gives_what_one_table_with_clusters_does():
    tables = [answers(0), answers(1)]
    first, second = (each.sort_values("id", kind="stable", ignore_index=True) for each in tables)
    wide = first.merge(TRUTH).assign(m0=first.y_pred, m1=second.y_pred).rename(columns={"id": "case"})
    models = [{"name": name, "file": wide, "prediction": name} for name in ("m0", "m1")]
    wanted = cmreport.evaluate({"models": models, "cluster": "case", "groups": ["site"]})
    found = joined(*tables, groups=["site"])
    for table, selector in (("metrics", {"model": "m1"}), ("comparisons", {})):
        ours, theirs = (row(each[table], metric="accuracy", **selector) for each in (found, wanted))
        assert (ours["low"], ours["high"]) == pytest.approx((theirs["low"], theirs["high"]))
    assert found.cells == wanted.cells
    assert [(each["read"], each["used"]) for each in found.flow] == [(40, 40), (79, 79), (79, 79)]


def test_rows_that_where_leaves_out_are_no_copies():
    long = pd.concat([answers(1).assign(run="old"), answers(0).assign(run="new"), answers(2).assign(run="x")])
    assert joined(long, keys={**KEPT, "where": {"run": "new"}}).cells == joined(answers(0)).cells


@pytest.mark.parametrize(
    ("tables", "keys", "config", "message"),
    [
        ([answers(0)], {}, {}, "`repeated_ids: cluster`"),
        ([answers(0), answers(1).drop_duplicates("id")], KEPT, {}, "more rows for another model"),
        ([answers(0).assign(fold=np.arange(79) % 3)], {**KEPT, "folds": "fold"}, {}, "two folds"),
        ([answers(0)], KEPT, {"test_set": {"file": pd.concat([TRUTH, TRUTH]), **KEPT}}, "repeated id"),
    ],
)
def test_what_stays_refused(tables, keys, config, message):
    with pytest.raises(cmreport.InputError, match=message):
        joined(*tables, keys=keys, **config)
