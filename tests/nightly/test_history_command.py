import pytest
import yaml
from typer.testing import CliRunner

from cmreport import InputError
from cmreport.cli.app import app
from tests.nightly.support import binary_rows, compared_with


@pytest.fixture
def history(nights):
    config = nights.folder / "config.yaml"
    # Looking into the history must not need the variables that name tonight's files.
    config.write_text(yaml.safe_dump(nights.config(model={"file": "${UNSET_TONIGHT}"})))

    def invoke(*arguments):
        done = CliRunner().invoke(app, ["history", str(config), *arguments], catch_exceptions=False)
        assert done.exit_code == 0
        return [" ".join(line.split()) for line in done.output.splitlines()]

    return invoke


def test_list_show_and_pin(nights, history, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    nights.run(first_run=True, label="[red]mon\x1b")
    nights.run(binary_rows(wrong=range(15)), label="tue")
    assert history("pin", "last_passed", "v1") == ["Pinned run 1 as 'v1'."]
    assert history("list")[1:] == [
        "1 1970-01-02T00:00:00Z [red]mon\\x1b passed 60 cases v1",
        "2 1970-01-02T00:00:00Z tue blocked 60 cases steady",
    ]
    shown = history("show", "previous")
    assert shown[0] == "Run 2, labelled 'tue': blocked"
    assert any(line.startswith("accuracy tonight 0.75 0.6276") for line in shown)  # Wilson for 45 of 60.
    assert "steady tonight accuracy no_significant_drop 0 -0.25 failed" in shown
    assert "Pinned as v1" in history("show", "v1")


def test_show_has_the_primary_metric_though_the_listed_metrics_omit_it(nights, history):
    nights.run(binary_rows(wrong=range(15)), first_run=True, metrics=["f1"])
    assert any(line.startswith("accuracy tonight 0.75") for line in history("show", "1"))


def test_pinning_again_moves_the_name(nights, history):
    nights.run(first_run=True)
    nights.run(binary_rows(wrong=range(15)))
    history("pin", "1", "v1")
    assert history("pin", "2", "v1") == [
        "Pinned run 2 as 'v1', which was run 1.",
        "Run 2 did not pass its gates.",
    ]
    assert compared_with(nights.run(against="v1")) == 2


def test_an_empty_history_is_not_created(nights, history):
    assert "no runs yet" in history("list")[0]
    with pytest.raises(InputError, match="no runs yet"):
        history("pin", "previous", "v1")
    assert not nights.history.exists()


def test_the_historys_own_variable_is_expanded(nights, history, monkeypatch):
    nights.run(first_run=True)
    with pytest.raises(InputError, match="RUNS is unset"):
        history("list", "--set", "history=${RUNS}")
    monkeypatch.setenv("RUNS", str(nights.history))
    assert len(history("list", "--set", "history=${RUNS}")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pin", "1", "previous"], "cannot name a run"),
        (["pin", "1", "12"], "cannot name a run"),
        (["pin", "1", " "], "cannot name a run"),
        (["pin", "1"], "pin RUN NAME"),
        (["show"], "show RUN"),
        (["list", "1"], "Wrong number"),
        (["show", "2"], "no run 2"),
        (["show", "9" * 30], "no run is pinned"),
        (["show", "last-passed"], "Did you mean 'last_passed'"),
        (["list", "--set", "history=", "--set", "gates=", "--set", "models.0="], "keeps no history"),
    ],
)
def test_mistakes(nights, history, arguments, message):
    nights.run(first_run=True)
    with pytest.raises(InputError, match=message):
        history(*arguments)
