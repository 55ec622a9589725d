"""Runs each recipe of docs/inputs.md as the page gives it."""

import re

import pytest

import cmreport
from tests.inputs.helpers import write
from tests.support import ROOT, row

PAGE = (ROOT / "docs" / "inputs.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^### (.+?)\n(.*?)(?=^##)", PAGE, re.MULTILINE | re.DOTALL))


def test_every_config_on_the_page_is_in_a_recipe():
    assert len(RECIPES) == PAGE.count("```yaml") > 0


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(title):
    text = RECIPES[title]
    for name, content in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", text, re.MULTILINE | re.DOTALL):
        write(name, content.encode())
    results = cmreport.evaluate(write("c.yaml", re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1]))
    metric, claims = re.search(r"^(Accuracy|Subset accuracy): (.*?)\.", text, re.MULTILINE).groups()
    stated = {
        name: (int(right), int(cases)) for name, right, cases in re.findall(r"(\w+) (\d+) of (\d+)", claims)
    }
    rows = {
        model["name"]: row(results.metrics, model=model["name"], metric=metric.lower().replace(" ", "_"))
        for model in results.models
    }
    assert {name: (each["numerator"], each["denominator"]) for name, each in rows.items()} == stated
