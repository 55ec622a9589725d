"""Labels for only some cases: the warning, the estimates, and the sheet that `sample` writes."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport.errors import InputError
from cmreport.labelling import write_sheet
from tests.analysis.studies import evaluate
from tests.support import command, row


def cases(*kinds):
    """Each kind is an answer, a truth and how many such cases there are."""
    rows = [(answer, truth) for answer, truth, count in kinds for _ in range(count)]
    return pd.DataFrame(rows, columns=["y_pred", "y_true"])


LIVE = """\
defaults: {file: answers.csv, truth: false}
models: [{name: a, prediction: a}, {name: b, prediction: b}]
"""
MOSTLY_FLAGGED = cases(
    ("1", "1", 60), ("1", "0", 20), ("1", "", 20), ("0", "1", 2), ("0", "0", 48), ("0", "", 850)
)


def test_dropping_labels_that_follow_the_answer_takes_the_headline():
    results = evaluate(MOSTLY_FLAGGED, missing_truth="drop")
    assert results.findings[results.conclusion["finding"]]["code"] == "labels_not_representative"


def test_labels_that_are_missing_evenly_raise_no_alarm():
    even = cases(("1", "1", 45), ("1", "0", 5), ("1", "", 50), ("0", "0", 450), ("0", "", 450))
    assert not evaluate(even, missing_truth="drop").findings


def test_estimates_scale_each_answer_to_all_of_its_cases():
    results = evaluate(MOSTLY_FLAGGED, missing_truth="estimate")
    found, missed = 100 * 60 / 80, 900 * 2 / 50
    assert row(results.metrics, metric="sensitivity")["value"] == pytest.approx(found / (found + missed))
    assert row(results.metrics, metric="accuracy")["value"] == pytest.approx((found + 900 - missed) / 1000)


def test_the_sizes_of_the_strata_are_uncertain_too():
    frame = cases(("1", "1", 90), ("1", "", 10), ("0", "0", 290), ("0", "", 10))
    found = row(evaluate(frame, missing_truth="estimate").metrics, metric="prevalence")
    # The prevalence is the share of flagged cases, whose standard error is √(¼ × ¾ / 400) = 0.0217.
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * 0.0217, rel=0.08)


def test_without_a_labelled_negative_only_precision_is_known():
    results = evaluate(cases(("1", "1", 30), ("1", "0", 10), ("0", "", 200)), missing_truth="estimate")
    assert row(results.metrics, metric="precision")["value"] == pytest.approx(0.75)
    assert row(results.metrics, metric="sensitivity")["value"] is None


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """A folder with the sheet of 200 of 3,000 cases, and the truth of all."""
    folder, rng = tmp_path_factory.mktemp("sampled"), np.random.default_rng(0)
    truth = pd.Series(rng.choice(["cat", "dog"], 3000), [f"{number:05}" for number in range(3000)])
    other = truth.map({"cat": "dog", "dog": "cat"})
    answers = {
        name: truth.where(rng.random(3000) < skill, other) for name, skill in (("a", 0.85), ("b", 0.97))
    }
    frame = pd.DataFrame(answers).rename_axis("id")
    frame.to_csv(folder / "answers.csv")
    (folder / "live.yaml").write_text("positive: dog\n" + LIVE)
    assert command("sample", "live.yaml", "--size", 200, "--out", "sheet.csv", cwd=folder).returncode == 0
    sheet = pd.read_csv(folder / "sheet.csv", dtype=str)
    return folder, sheet, truth, frame


def filled_in(sampled, change=lambda sheet: sheet, **saving):
    folder, sheet, truth, _ = sampled
    change(sheet.assign(y_true=truth[sheet["id"]].to_numpy())).to_csv(
        folder / "sheet.csv", index=False, **saving
    )
    return cmreport.evaluate(folder / "sheet.yaml")


def test_the_sheet_shows_no_answer_and_favours_disagreements(sampled):
    _, sheet, _, frame = sampled
    assert (list(sheet), len(sheet), sheet["y_true"].count()) == (["id", "y_true"], 200, 0)
    differs = frame["a"] != frame["b"]
    assert differs[sheet["id"]].mean() > 1.5 * differs.mean()


def test_many_classes_do_not_crowd_out_the_disagreements(tmp_path):
    old = np.arange(1000) % 10
    frame = pd.DataFrame(
        {"id": range(1000), "a": old, "b": np.where(np.arange(1000) < 100, (old + 1) % 10, old)}
    )
    frame.to_csv(tmp_path / "answers.csv", index=False)
    (tmp_path / "live.yaml").write_text(LIVE)
    write_sheet(tmp_path / "live.yaml", [], 160, tmp_path / "sheet.csv", 0)
    # √100 is a quarter of √100 + √900.
    assert (pd.read_csv(tmp_path / "sheet.csv")["id"] < 100).sum() == pytest.approx(40, abs=2)


def test_the_filled_sheet_estimates_all_cases(sampled):
    _, _, truth, frame = sampled
    results = filled_in(sampled)
    for name in "ab":
        found = row(results.metrics, model=name, metric="accuracy")
        assert found["low"] < (frame[name] == truth).mean() < found["high"]
    assert row(results.comparisons, metric="accuracy")["verdict"] == "better"


def test_a_sheet_that_a_spreadsheet_sorted_and_saved_gives_the_same(sampled):
    saved = filled_in(sampled, lambda sheet: sheet.sort_values("id"), sep=";", encoding="utf-8-sig")
    assert [each["value"] for each in saved.metrics] == pytest.approx(
        [each["value"] for each in filled_in(sampled).metrics]
    )


def test_a_sheet_may_be_filled_in_from_the_top(sampled):
    results = filled_in(sampled, lambda sheet: sheet.assign(y_true=sheet["y_true"].where(sheet.index < 120)))
    assert [model["cases"] for model in results.models] == [120, 120]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sheet: sheet.assign(id=sheet["id"].astype(int)), "leading zeros"),
        (lambda sheet: sheet[5:], "5 sampled rows are lost"),
        (lambda sheet: sheet.assign(y_true=["dgo", *sheet["y_true"][1:]]), "dgo"),
    ],
)
def test_a_damaged_sheet_is_refused_with_the_cause(sampled, change, cause):
    with pytest.raises(InputError, match=cause):
        filled_in(sampled, change)


def test_sample_replaces_no_file(sampled):
    before = (sampled[0] / "sheet.csv").read_bytes()
    assert command("sample", "live.yaml", "--size", 50, "--out", "sheet.csv", cwd=sampled[0]).returncode == 2
    assert (sampled[0] / "sheet.csv").read_bytes() == before
