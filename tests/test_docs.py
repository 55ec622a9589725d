"""The manual's examples run, and its links lead somewhere. The recipes of inputs.md have their own test."""

import re
import shlex
import shutil
from typing import get_args

import pytest
import yaml

import cmreport
from cmreport.report.language import plain
from cmreport.results.findings import FindingCode
from cmreport.results.notices import NoticeCode
from cmreport.stats.base import N_, ratio
from cmreport.stats.estimators.of_tables import Drawn
from cmreport.stats.metrics import registry
from cmreport.stats.metrics.declaration import Metric
from tests.report.reading import counted, text_of
from tests.support import ROOT, command, row

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in pages
        for number, block in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
        )
        if page.name != "inputs.md"
    ]


@pytest.fixture
def checkout(tmp_path, monkeypatch, made_up):
    for folder in ("sample_data", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "sample_data/digits/random_forest.csv", tmp_path / "forest.csv")
    shutil.copy(ROOT / "tests/fixtures/v1/results.json", tmp_path)
    (tmp_path / "predictions.csv").write_text("y_true,y_pred\n1,1\n1,0\n0,0\n")
    shutil.copytree(made_up, tmp_path / "build" / "made_up")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("block", blocks("yaml"))
def test_each_config_runs(block, checkout):
    (checkout / "example.yaml").write_text(block, encoding="utf-8")
    assert "models" in yaml.safe_load(block)
    assert cmreport.run("example.yaml", formats=["json"], first_run=True).metrics


@pytest.mark.parametrize("block", blocks("python"))
def test_each_program_runs(block, checkout, capsys):
    """As in a notebook's cell: it prints something, or its last line shows a report."""
    *lines, last = block.splitlines()
    names = {}
    exec("\n".join(lines), names)
    shown = eval(last, names)
    assert capsys.readouterr().out or "Headline metrics" in shown._repr_html_()


def test_the_readme_takes_a_file_to_a_pdf(checkout):
    lines = re.findall(r"^cmreport (.*?) +#", (ROOT / "README.md").read_text(encoding="utf-8"), re.M)
    for line in lines:
        words = [
            each for word in shlex.split(line) for each in sorted(map(str, checkout.glob(word))) or [word]
        ]
        assert command(*words).returncode == 0
    assert (checkout / "reports/compare/report.pdf").read_bytes().startswith(b"%PDF")


def test_a_metric_declared_in_one_place_reaches_comparisons_and_the_glossary(monkeypatch, tmp_path):
    (example,) = blocks("py")
    metric = eval(example.values[0], {"Metric": Metric, "N_": N_, "Drawn": Drawn, "ratio": ratio})
    monkeypatch.setitem(registry.METRICS, metric.key, metric)
    config = counted(a=(40, 110, 130, 120), b=(90, 10, 10, 90))
    results = cmreport.evaluate(config)
    assert row(results.metrics, model="a", metric="markedness")["value"] == pytest.approx(
        40 / 170 + 120 / 230 - 1
    )
    assert row(results.comparisons, metric="markedness")["verdict"] == "better"
    assert "90 / (90 + 10) + 90 / (90 + 10) − 1 = 0.800" in plain(text_of(config, tmp_path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                anchor
            )


def test_every_code_can_be_looked_up():
    page = (ROOT / "docs" / "codes.md").read_text(encoding="utf-8")
    listed = {code for line in re.findall(r"^- (.*?):", page, re.M) for code in re.findall(r"\w+", line)}
    assert listed == {*get_args(FindingCode), *get_args(NoticeCode)}
