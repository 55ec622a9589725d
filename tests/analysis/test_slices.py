"""The slice search. Counts are checked with pandas, and p-values with SciPy."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from scipy.stats import hypergeom

import cmreport
from cmreport import InputError, rendering
from cmreport.analysis.slices.columns import read_column
from cmreport.report.wording.conditions import groupings
from cmreport.verification import verify
from tests.support import ROOT, row


def cases(seed=0, rows=3000):
    random = np.random.default_rng(seed)
    words = ["the", "film", "plot", "was", "good", "dull", "long", "fun"]
    table = pd.DataFrame({f"f{k}": random.choice(list("abcd"), rows) for k in range(3)})
    return table.assign(
        age=random.integers(18, 90, rows),
        dose=np.where(random.random(rows) < 0.1, np.nan, random.lognormal(0, 1, rows).round(3)),
        day=(np.datetime64("2024-01-01") + random.integers(366, size=rows)).astype(str),
        text=[
            " ".join(random.choice(words, random.integers(3, 12))) + " Not!" * (n % 9 == 0)
            for n in range(rows)
        ],
        y_true=random.integers(3, size=rows),
    )


def answers(table, chance, seed=1):
    return (table.y_true + (np.random.default_rng(seed).random(len(table)) < chance)) % 3


def searched(table, models=({"name": "m"},), slices=True, **keys):
    return cmreport.evaluate(
        {"slices": slices, "models": [{"file": table, **each} for each in models], **keys}
    )


def test_counts_and_the_p_value():
    """Of 40 northern cases 20 are wrong, and of 160 southern ones 16."""
    site = ["north"] * 40 + ["south"] * 160
    table = pd.DataFrame({"site": site, "y_true": "a", "y_pred": list("ab" * 20 + "aaaaaaaaab" * 16)})
    results = searched(table)
    (found,) = results.slices
    mid_p = hypergeom.sf(20, 200, 36, 40) + hypergeom.pmf(20, 200, 36, 40) / 2
    assert found == {
        "model": "m",
        "baseline": None,
        "metric": "error_rate",
        "conditions": [{"column": "site", "value": "north"}],
        "cases": 40,
        "numerator": 20,
        "denominator": 40,
        "value": 0.5,
        "rest": 0.1,
        "baseline_value": None,
        "baseline_rest": None,
        "share_of_errors": pytest.approx(20 / 36),
        "p_adjusted": pytest.approx(2 * mid_p),
        "expected": None,
    }
    assert results.slice_searches[0]["tried"] == 2
    counted = table.value_counts().rename("times").reset_index()
    assert searched(counted, weight={"column": "times", "kind": "frequency"}).slices == [found]


@pytest.mark.parametrize(
    ("weak", "conditions"),
    [
        (
            lambda t: (t.f0 == "a") & (t.f2 == "b"),
            [{"column": "f0", "value": "a"}, {"column": "f2", "value": "b"}],
        ),
        (lambda t: t.age >= 70, [{"column": "age", "low": 70, "high": None}]),
        (lambda t: t.age.between(40, 49), [{"column": "age", "low": 40, "high": 50}]),
        (lambda t: t.dose.isna(), [{"column": "dose", "value": None}]),
        (lambda t: t.text.str.contains("Not"), [{"column": "text", "word": "not"}]),
        (lambda t: t.text.str.len() < 20, [{"column": "text", "low": None, "high": 20, "length": True}]),
        (
            lambda t: (t.f1 == "c") & (t.age < 35),
            [{"column": "f1", "value": "c"}, {"column": "age", "low": None, "high": 35}],
        ),
    ],
)
def test_each_kind_of_slice_is_found_once_in_any_format(tmp_path, weak, conditions):
    table = cases()
    table["y_pred"] = answers(table, np.where(weak(table), 0.7, 0.08))
    table.to_csv(tmp_path / "m.csv", index=False)
    (found,) = searched(table).slices
    assert found["conditions"] == conditions
    wrong = (table.y_pred != table.y_true)[weak(table)]
    assert (found["numerator"], found["denominator"]) == (wrong.sum(), len(wrong))
    assert searched(str(tmp_path / "m.csv")).slices == [found]


def test_a_range_of_dates():
    table = cases()
    table["y_pred"] = answers(table, np.where(table.day >= "2024-10-15", 0.7, 0.08))
    for day in (table.day, pd.to_datetime(table.day), pd.to_datetime(table.day).dt.date):
        (found,) = searched(table.assign(day=day)).slices
        assert "2024-10-13" <= found["conditions"][0]["low"] <= "2024-10-17"


def test_an_infinite_value_is_not_called_missing(tmp_path):
    table = cases()[["dose", "y_true"]].fillna(np.inf)
    table.assign(y_pred=answers(table, np.where(np.isinf(table.dose), 0.7, 0.08))).to_csv(
        tmp_path / "m.csv", index=False
    )
    for source in (str(tmp_path / "m.csv"), pd.read_csv(tmp_path / "m.csv")):
        assert searched(source).slices[0]["conditions"] == [{"column": "dose", "value": "inf"}]


def test_noise_seldom_gives_a_slice():
    table = cases(rows=600)
    found = [searched(table.assign(y_pred=answers(table, 0.15, seed))).slices for seed in range(20)]
    assert sum(map(bool, found)) <= 2


def test_two_weaknesses_are_two_slices_strongest_first():
    table = cases()
    table["y_pred"] = answers(table, np.select([table.f0 == "a", table.f1 == "b"], [0.6, 0.3], 0.05))
    found = searched(table).slices
    assert [[each["column"] for each in found["conditions"]] for found in found] == [["f0"], ["f1"]]


def test_clusters_weights_and_repeats_create_no_slice():
    """Each patient is one case told twenty times, and by luck both patients of ward 0 are wrong."""
    patients = pd.DataFrame({"patient": range(40), "ward": np.arange(40) // 2 % 20, "y_true": "a"})
    patients["ward"] = "w" + patients.ward.astype(str)
    patients["y_pred"] = np.where(patients.patient.isin([0, 1, 7, 13, 22, 35]), "b", "a")
    table = patients.loc[patients.index.repeat(20)].reset_index(drop=True).assign(seed=list(range(20)) * 40)
    keys = {"slices": {"columns": ["ward"]}, "min_group_size": 2}
    assert searched(table, **keys).slices
    assert not searched(table, cluster="patient", **keys).slices
    repeats = {"name": "m", "id": "patient", "repeats": {"column": "seed", "kind": "resampled"}}
    assert not searched(table, [repeats], **keys).slices
    assert not searched(patients.assign(w=1000), weight={"column": "w", "kind": "sampling"}, **keys).slices


def test_errors_that_were_oversampled_in_one_place_are_no_slice():
    rows = [("n", "b", 1)] * 100 + [("n", "a", 10)] * 90 + [("s", "b", 10)] * 10 + [("s", "a", 10)] * 90
    table = pd.DataFrame(rows, columns=["site", "y_pred", "w"]).assign(y_true="a")
    assert searched(table.drop(columns="w")).slices
    assert not searched(table, weight={"column": "w", "kind": "sampling"}).slices


def test_one_unlucky_seed_is_no_slice_and_all_of_them_are():
    table = cases()[["f0", "f1", "y_true"]].assign(id=range(3000))
    model = {"name": "m", "repeats": {"column": "seed", "kind": "retrained"}}

    def with_unlucky(count):
        chances = [np.where((table.f0 == "a") & (seed < count), 0.9, 0.05) for seed in range(3)]
        runs = [
            table.assign(seed=seed, y_pred=answers(table, each, seed)) for seed, each in enumerate(chances)
        ]
        return searched(pd.concat(runs), [model]).slices

    assert not with_unlucky(1)
    assert [each["conditions"] for each in with_unlucky(3)] == [[{"column": "f0", "value": "a"}]]


@pytest.mark.parametrize(
    ("inside", "outside", "is_found"), [(0.4, 0.1, True), (0.3, 0.3, False), (0.1, 0.01, False)]
)
def test_worse_than_a_baseline_from_the_history(tmp_path, inside, outside, is_found):
    """Worse everywhere is no slice, and nor is a place that merely did not improve."""
    table = cases().assign(id=range(3000))
    history = {"history": str(tmp_path / "runs.sqlite")}
    before, after = answers(table, 0.1), answers(table, np.where(table.f1 == "c", inside, outside), 2)
    cmreport.run(
        {"models": [{"name": "m", "file": table.assign(y_pred=before)}], **history},
        out=tmp_path,
        formats=["json"],
    )
    models = [
        {"name": "old", "from_history": {"model": "m", "run": "previous"}},
        {"name": "m", "file": table.assign(y_pred=after)[::-1]},
    ]
    worse = [
        each
        for each in cmreport.evaluate({"models": models, "slices": True, **history}).slices
        if each["baseline"]
    ]
    assert [each["conditions"] for each in worse] == [[{"column": "f1", "value": "c"}]] * is_found
    for found in worse:
        assert found["baseline_value"] == pytest.approx((before != table.y_true)[table.f1 == "c"].mean())
        assert found["rest"] == pytest.approx((after != table.y_true)[table.f1 != "c"].mean())


def test_columns_that_say_nothing_or_too_much_are_left_out():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=1000)
    score = 1 / (1 + np.exp(1 - 2 * truth + random.normal(size=1000)))
    wrong = (score >= 0.5) != truth
    expected = {
        "name": ("truth", np.array(["well", "ill"])[truth]),
        "call": ("answer", score >= 0.5),
        "correct": ("error", ~wrong),
        "cell": ("error", [f"{a}/{b}" for a, b in zip(truth, wrong, strict=True)]),
        "why": ("error", np.where(wrong, random.choice(["blur", "glare"], 1000), "")),
        "logit": ("score", np.log(score / (1 - score))),
        "confidence": ("score", np.maximum(score, 1 - score)),
        "loss": ("score", -np.log(np.where(truth, score, 1 - score))),
        "file": ("identifier", [f"scan-{n}.png" for n in range(1000)]),
        "split": ("constant", "test"),
        "subtype": (None, [f"{label}{n % 3}" for n, label in enumerate(np.array(["w", "i"])[truth])]),
        "size": (None, random.random(1000)),
    }
    table = pd.DataFrame(
        {"y_true": truth, "y_score": score} | {name: each for name, (_, each) in expected.items()}
    )
    results = searched(table)
    assert {each["column"]: each["left_out"] for each in results.slice_columns} == {
        name: why for name, (why, _) in expected.items()
    }
    assert not results.slices
    assert searched(table, slices={"columns": ["confidence"]}).slices


@pytest.mark.parametrize(
    ("values", "use", "numbers"),
    [
        (["1.5", " 2", "", "1e3", "NA", "-4"], "number", [1.5, 2, np.nan, 1000, np.nan, -4]),
        (["1,5", "2", "0,25"], "number", [1.5, 2, 0.25]),
        (["007", "008", "007", "008"], "category", None),
        ([True, False, True, None], "category", None),
        (pa.array([0.7, 0.1], pa.float32()), "number", [0.7, 0.1]),
        (["1970-01-02", "1970-01-01T01:00:00+09:00"], "date", [86400, 3600]),
        ([datetime.datetime(1970, 1, 1, 0, 1)] * 2, "date", [60, 60]),
        (["1/2/1970", "1/13/1970"], "date", [86400, 12 * 86400]),
        (["02.01.1970", "13.01.1970"], "date", [86400, 12 * 86400]),
        (["1/2/1970", "2/1/1970"] * 2, "category", None),
        ([[1], [2]], None, None),
    ],
)
def test_what_a_column_holds(values, use, numbers):
    column = read_column("x", pa.array(values), [])
    assert column.use == use
    np.testing.assert_array_equal(column.numbers, numbers)


def test_a_search_that_is_too_large_or_of_another_metric_is_refused():
    table = (
        pd.DataFrame(np.random.default_rng(0).random((100, 40)))
        .add_prefix("x")
        .assign(y_true=1, y_pred=[0, 1] * 50)
    )
    with pytest.raises(InputError, match=r"slices\.depth"):
        searched(table, slices={"depth": 4})
    with pytest.raises(InputError, match="'auc'"):
        searched(table, slices={"metrics": ["auc"]})


def test_the_report_says_what_could_have_hidden_and_keeps_text_as_text(tmp_path):
    table = cases().rename(columns={"f0": "<b>x</b>"}).assign(key=[f"k{n}" for n in range(3000)])
    for chance, said in (
        (0.1, "could have been missed"),
        (np.where(table["<b>x</b>"] == "a", 0.5, 0.1), "&lt;b&gt;x"),
    ):
        table.assign(y_pred=answers(table, chance)).to_csv(tmp_path / "m.csv", index=False)
        (tmp_path / "c.yaml").write_text(
            "{slices: true, models: [{name: m, file: m.csv}], report: {sections: [slices]}}"
        )
        cmreport.run(tmp_path / "c.yaml", out=tmp_path, formats=["json"])
        rendering.render(tmp_path / "results.json", None, ["html"], [])
        page = (tmp_path / "report.html").read_text()
        assert said in page and "different: key" in page and "<b>x" not in page
    assert verify(tmp_path / "results.json", None, [], print).differences == []


def test_the_config_lines_hold_the_cuts_of_every_slice():
    slices = [
        [{"column": "age", "low": 70, "high": None}],
        [{"column": "age", "low": None, "high": 20}],
        [{"column": "age", "value": "40"}],
        [{"column": "site", "value": "3"}],
    ]
    assert groupings(slices) == ["{column: age, bins: [20, 40, 41, 70]}", "site"]


def test_the_sample_finds_slices_and_its_config_lines_make_them_groups():
    config = ROOT / "configs/slices.yaml"
    found = cmreport.evaluate(config).slices
    assert len(found) > 3
    (blind,) = [each for each in found if each["expected"] is False]
    assert (blind["model"], blind["conditions"][0]["column"]) == ("no blood tests", "log_triglycerides")
    for slices in ([found[0]], [next(each for each in found if len(each["conditions"]) == 2)], found):
        lines = yaml.safe_load(f"[{', '.join(groupings(each['conditions'] for each in slices))}]")
        watched = cmreport.evaluate(
            config, settings=[f"groups={yaml.safe_dump(lines, default_flow_style=True)}", "slices=false"]
        )
        if len(slices) == 1:
            (one,) = slices
            counts = [
                (each["numerator"], each["denominator"])
                for each in watched.metrics
                if each["group"] and (each["model"], each["metric"]) == (one["model"], one["metric"])
            ]
            assert (one["numerator"], one["denominator"]) in counts
    assert row(watched.metrics, model="full", metric="accuracy")["denominator"] == 442
