"""The section on the study, and the words for what intervals cover."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from cmreport.report.language import plain
from cmreport.report.sections import study as section
from cmreport.report.view import View
from cmreport.report.wording import study
from cmreport.report.wording.verdict import verdict
from tests.analysis.studies import evaluate
from tests.analysis.test_repeats import fits, readers, repeated
from tests.support import ORACLE, row


def texts(table):
    return [[plain(cell.text) for cell in line] for line in table.rows]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"repeats": {"column": "seed", "kind": "retrained"}}, "3 seeds × 60 cases"),
        ({"repeats": {"column": "seed", "kind": "readers"}}, "3 readers × 60 cases"),
        ({"repeats": {"column": "seed", "kind": "resampled"}}, "3 answers × 60 cases"),
        (
            {"repeats": {"column": "seed", "kind": "retrained"}, "folds": "site"},
            "60 cases in 3 repeats of 2 folds",
        ),
        ({"where": {"seed": 0}, "folds": "site"}, "60 cases in 2 folds"),
        ({"where": {"seed": 0}}, ""),
    ],
)
def test_what_the_intervals_cover(keys, said):
    view = View(evaluate(fits(seeds=(3, 0), cases=60), {"name": "m", **keys}))
    assert plain(study.coverage(view, "m")) == said
    assert (section.build(view) is None) == (not said)


def test_seeds_that_differ_call_for_more_seeds_and_seeds_that_agree_for_more_cases():
    unsteady = View(evaluate(pd.read_csv(ORACLE / "seeds.csv"), repeated("old"), repeated("new")))
    assert texts(section.build(unsteady)["doubt"])[-1][-1] == "More seeds"
    assert "Train each model more times" in study.to_settle(
        unsteady, row(unsteady.results.comparisons, metric="accuracy")
    )
    steady = View(evaluate(fits(seeds=(5, 0), spread=0), repeated("old")))
    assert texts(section.build(steady)["doubt"])[-1][-1] == "More cases"


def test_a_model_with_one_fit_is_named():
    view = View(evaluate(fits(seeds=(1, 3)), {"name": "old", "where": {"model": "old"}}, repeated("new")))
    assert re.match("“?old”? was trained once", plain(study.uncovered(view)))


def test_each_class_has_its_size_in_the_population():
    model = {"name": "m", "counts": {"tp": 70, "fp": 30, "fn": 2, "tn": 98}}
    results = evaluate(
        None, model, strata={"column": "prediction", "sizes": {"positive": 2000, "negative": 98000}}
    )
    positives, negatives = texts(section.build(View(results))["sizes"])
    # 70% of 2,000 and 2% of 98,000.
    assert (positives[1], positives[3], negatives[1]) == ("3,360", "3.4%", "96,640")
    low, high = (int(each.replace(",", "")) for each in positives[2].split(" to "))
    assert low < 3360 < high and negatives[2] == f"{100_000 - high:,} to {100_000 - low:,}"


def test_page_one_gives_the_standard_result_only_beside_a_widened_one():
    results = readers(pd.read_csv(ORACLE / "readers.csv"))
    plain_rows = [{key: each[key] for key in each if "standard" not in key} for each in results.comparisons]
    standard = {"standard_low": -0.012, "standard_high": 0.034, "standard_p_value": 0.1234}

    def details(comparisons):
        return plain(" ".join(verdict(View(replace(results, comparisons=comparisons))).details))

    assert "Obuchowski" not in details(plain_rows)
    said = "The standard test (Obuchowski–Rockette) gives −1.2 to +3.4, with a p-value of 0.123."
    assert said in details([each | standard for each in plain_rows])
