"""The sentences of page 1, against hand arithmetic and the reference values from R."""

from typing import get_args

import pytest

import cmreport
from cmreport.report.language import plain
from cmreport.report.view import View
from cmreport.report.wording import codes, notices
from cmreport.report.wording.conditions import groupings
from cmreport.report.wording.methods import METHODS
from cmreport.results.notices import NoticeCode
from cmreport.stats.estimators.of_tables import EMPTY
from tests.report import examples
from tests.report.reading import TEXTBOOK, counted, text_of, verdict_of
from tests.support import ORACLE


def oracle(*names, **keys):
    models = [{"name": name, "prediction": f"pred_{name}", "score": f"score_{name}"} for name in names]
    return {
        "defaults": {"file": str(ORACLE / "binary.csv"), "truth": "truth"},
        "models": models,
        "baseline": "a",
    } | keys


def test_a_better_model_is_named_with_how_much_how_sure_and_the_cases():
    headline, details = verdict_of(oracle("a", "b"))
    assert headline == "“b” is better than “a” on accuracy"
    assert "6.3 points higher than that of “a” (95% interval +2.0 to +10.6; p-value 0.004)" in details
    assert "fixes 51" in details and "breaks 26" in details


@pytest.mark.parametrize("compare", ["baseline", "all"])
def test_the_verdict_does_not_depend_on_the_order_of_the_models(compare):
    assert verdict_of(oracle("b", "a", compare=compare)) == verdict_of(oracle("a", "b", compare=compare))


def test_a_metric_that_is_better_low_leads_the_right_way():
    headline, details = verdict_of(oracle("a", "b", primary_metric="error_rate"))
    assert headline == "“b” is better than “a” on error rate"
    assert "6.3 points lower" in details


def test_an_inconclusive_result_says_what_is_not_ruled_out_and_never_equal():
    headline, details = verdict_of(oracle("a", "b", primary_metric="sensitivity"))
    assert headline == "Neither “b” nor “a” is shown to be better on sensitivity"
    assert "up to 3.0 points worse or up to 15.4 points better" in details
    assert "equal" not in headline + details


def test_a_blocking_gate_leads_in_words_and_counts():
    gates = [{"metric": "sensitivity", "min": 0.8}, {"metric": "accuracy", "no_significant_drop": 0}]
    headline, details = verdict_of(oracle("a", "b", gates=gates))
    assert headline == "Blocked: sensitivity is 72.3%, 10 cases short of 80%"
    assert details.startswith("“b” is blocked by 1 of 2 gates. The accuracy of “b” is 6.3 points higher")


def test_a_narrow_miss_gets_the_decimals_that_show_it():
    headline, _ = verdict_of(
        counted(m=(79_999, 20_001, 1, 1)) | {"gates": [{"metric": "sensitivity", "min": 0.8}]}
    )
    assert "79.999%, 1 case short of 80%" in headline


def test_many_models_are_tallied_against_the_baseline():
    headline, details = verdict_of(oracle("a", "b", "c"))
    assert headline == "“b” is the best of the 3 models on accuracy"
    assert "“c” is worse than “a”." in details


def test_a_model_that_loses_to_the_commonest_answer_is_told_so():
    headline, details = verdict_of(TEXTBOOK)
    assert headline == "“m” is worse than a constant answer on accuracy"
    assert "40.0% (35.3–44.9), and always answering “negative” would score 62.5%" in details


def test_an_undefined_primary_metric_gives_its_reason():
    headline, _ = verdict_of(counted(m=(0, 0, 2, 5)) | {"primary_metric": "sensitivity"})
    assert headline == "Sensitivity is undefined for “m”: no positive cases"


def test_a_real_difference_too_small_for_one_decimal_still_shows(tmp_path):
    text = text_of(counted(a=(9_000_000, 1_000_000, 1, 1), b=(9_004_000, 996_000, 1, 1)), tmp_path)
    assert "90.00%" in text and "90.04%" in text and "+0.04 pts" in text


def test_the_operating_point_is_told_in_counts_at_the_target_prevalence(tmp_path):
    text = text_of(counted(m=(96, 4, 140, 760)) | {"target_prevalence": 0.01}, tmp_path)
    assert (
        "For every 1,000 cases, m finds nearly all of the 10 that are “positive”, and flags 154 of the 990"
        in text
    )
    text = text_of(counted(m=(96, 4, 140, 760)), tmp_path)
    assert "finds 96 of the 100 that are “positive”, and flags 140 of the 900 that are not" in text


def test_a_threshold_chosen_on_the_test_cases_is_marked_wherever_the_model_is_named(tmp_path):
    config = examples.binary(1)
    config["models"][0] |= {"name": "tuned", "threshold": "youden"}
    text = text_of(config | {"baseline": "tuned"}, tmp_path)
    body = text[: text.rindex("Config")].replace("threshold of tuned was chosen", "")
    assert body.count("tuned") == body.count("tuned†") > 10


def test_the_glossary_works_each_formula_with_the_readers_counts(tmp_path):
    text = text_of(TEXTBOOK, tmp_path)
    assert "TP / (TP + FN) 40 / (40 + 110) = 26.7%" in text
    assert "TN / (TN + FP) 120 / (120 + 130) = 48.0%" in text


@pytest.mark.parametrize(
    ("rows", "grid"),
    [
        (
            "truth",
            "Predicted Actual positive negative Total positive 40 26.7% TP 110 73.3% FN, type II error 150 "
            "negative 130 52.0% FP, type I error 120 48.0% TN 250 Total 170 230 400",
        ),
        (
            "prediction",
            "Actual Predicted positive negative Total positive 40 26.7% TP 130 52.0% FP, type I error 170 "
            "negative 110 73.3% FN, type II error 120 48.0% TN 230 Total 150 250 400",
        ),
    ],
)
def test_the_matrix_names_its_axes_cells_and_totals_in_either_orientation(tmp_path, rows, grid):
    assert grid in text_of(TEXTBOOK | {"report": {"matrix_rows": rows}}, tmp_path)


@pytest.mark.parametrize("code", get_args(NoticeCode))
def test_every_notice_has_a_sentence(code):
    names = {
        "model": "m",
        "baseline": "b",
        "other": "o",
        "repeats": ["1"],
        "font": "f",
        "characters": "c",
        "reason": "missing_truth",
    }
    lists = {
        "models": ["m"],
        "files": ["f"],
        "classes": ["c"],
        "groups": [{"site": None}],
        "examples": [["A", "a"]],
    }
    values = (
        names | lists | {"count": 1, "size": 10, "auc": 0.2, "treatment": "cluster", "metric": "accuracy"}
    )
    sentence = plain(notices.sentence(View(cmreport.evaluate(TEXTBOOK)), {"code": code, "values": values}))
    assert sentence.endswith(".") and "{" not in sentence


def test_every_reason_and_method_in_the_results_has_words():
    configs = [
        examples.binary(2, 60, 12),
        examples.multiclass(2, 6, 40),
        examples.multilabel(3, 30),
        counted(a=(0, 0, 0, 3), b=(1, 2, 0, 3)),
    ]
    rows = [
        row
        for config in configs
        for table in ("metrics", "comparisons")
        for row in cmreport.evaluate(config)[table]
    ]
    assert {row["method"] for row in rows} - {None} <= METHODS.keys()
    assert {*EMPTY, *(row.get(key) for row in rows for key in ("undefined", "no_interval"))} - {
        None
    } <= codes.REASONS.keys()


def test_the_config_lines_for_two_slices_of_one_column_keep_both_cuts():
    slices = [[{"column": "age", "low": cut}] for cut in (56, 55)]
    assert groupings(slices) == ["{column: age, bins: [55, 56]}"]
