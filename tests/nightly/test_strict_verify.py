"""`verify` says how far it got, and a file cannot choose what is checked."""

import json

import pytest
from typer.testing import CliRunner

import cmreport
from cmreport.cli.app import app


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "m.csv").write_text(
        "y_true,y_pred\n" + "1,1\n" * 40 + "1,0\n" * 17 + "0,1\n" * 13 + "0,0\n" * 30
    )
    (tmp_path / "c.yaml").write_text("models: [{name: m, file: m.csv}]")
    return json.loads(cmreport.evaluate(tmp_path / "c.yaml").to_json())


def verified(folder, content, *flags):
    (folder / "results.json").write_text(json.dumps(content))
    done = CliRunner().invoke(app, ["verify", str(folder / "results.json"), *flags])
    return done.exit_code, done.stdout.splitlines()[-1].partition(":")[0]


def test_untouched_results_are_verified(tmp_path, stored):
    assert verified(tmp_path, stored, "--strict") == (0, "Verified")


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "99.0.0", "0.3.0.dev1", "", "unknown"])
def test_any_other_version_is_at_most_partly_verified(tmp_path, stored, version):
    stored["run"]["version"] = version
    assert verified(tmp_path, stored) == (0, "Partly verified")
    assert verified(tmp_path, stored, "--strict") == (1, "Partly verified")


def test_a_later_release_may_add_and_revise_but_not_miscount(tmp_path, stored):
    stored["run"]["version"], stored["a_later_table"] = "99.0.0", [{"x": 1}]
    stored["revisions"]["proportions"] += 1
    stored["metrics"][0] |= {"low": 0.5, "a_later_column": 1}
    assert verified(tmp_path, stored) == (0, "Partly verified")
    stored["cells"][0]["count"] += 1
    assert verified(tmp_path, stored) == (1, "Not verified")


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content["revisions"].update(proportions=9),
        lambda content: content["metric_info"][0].update(better="lower"),
        lambda content: content["conclusion"].update(tone="better"),
    ],
)
def test_what_describes_the_results_is_checked_too(tmp_path, stored, change):
    change(stored)
    assert verified(tmp_path, stored) == (1, "Not verified")
