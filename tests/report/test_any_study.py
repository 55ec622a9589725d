"""Seeded odd little studies: each is worded, and the headline never contradicts the results."""

import re

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport.config.schema import Report
from cmreport.report.formats.html import HtmlReport
from cmreport.report.formats.markdown import summary_markdown
from cmreport.report.language import plain
from cmreport.report.style import Style
from cmreport.report.view import View
from cmreport.report.wording.open_gaps import without_a_finding
from cmreport.report.wording.verdict import verdict


def odd_study(seed):
    rng = np.random.default_rng(seed)
    cases, classes, models = rng.choice([8, 60, 300]), rng.choice([2, 2, 3]), rng.choice([1, 2, 2, 3])
    truth = np.r_[:classes, rng.choice(classes, cases - classes, p=rng.dirichlet([1] * classes))]
    table = pd.DataFrame(
        {
            "id": range(cases),
            "y_true": truth,
            "site": rng.choice(["a", "b", None], cases),
            "w": rng.random(cases) + 0.1,
        }
    )
    entries = []
    for number in range(models):
        errs = rng.random(cases) < rng.choice([0, 0.1, 0.5, 1]) * np.where(
            table["site"] == "a", 1, rng.choice([0.2, 1])
        )
        answers = np.where(errs, rng.integers(rng.choice([1, classes]), size=cases), truth).astype(object)
        answers[rng.random(cases) < rng.choice([0, 0, 0.3])] = None
        entries.append(
            {"name": f"m{number}", "file": table.assign(y_pred=answers)[: cases - rng.choice([0, 0, 3])]}
        )
    options = {
        "groups": [{"column": "site", "protected": bool(seed % 2)}],
        "weight": {"column": "w", "kind": "sampling"},
        "gates": [{"metric": "accuracy", "min": 0.6}],
        "primary_metric": str(
            rng.choice(["mcc", "error_rate", "sensitivity" if classes == 2 else "macro_f1"])
        ),
        "compare": "all",
    }
    chosen = {key: value for key, value in options.items() if rng.random() < 0.35}
    return {
        "models": entries,
        "baseline": "m0",
        "missing_prediction": "wrong",
        "classes": list(range(classes)),
    } | chosen


@pytest.mark.parametrize("seed", range(20))
def test_any_study_is_worded_and_its_tone_agrees_with_its_results(seed):
    results = cmreport.evaluate(odd_study(seed))
    view = View(results)
    headline, details, tone, findings = verdict(view)
    assert (tone == "blocked") == (not results.passed) == headline.startswith("Blocked")
    # A protected grouping that has no finding gets a sentence too.
    assert len(results.findings) - len(findings) + len(list(without_a_finding(view))) in (0, 1)
    if tone == "better":
        assert not any(each["values"]["model"] == view.focus for each in results.findings)
    text = " ".join([plain(headline), *map(plain, details), summary_markdown(view)])
    assert not re.search(r"\b(nan|None(?! of))\b|\{", text)
    assert 'class="headline"' in HtmlReport(view, Style(Report()), on_screen=False).html()
