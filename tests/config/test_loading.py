"""From YAML, or a mapping, to a Config or a message."""

from pathlib import Path

import pytest

from cmreport.config import load_config
from cmreport.errors import InputError

MODEL = "models: [{name: m, file: m.csv}]\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, *settings):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config("c.yaml", settings)


def refusal(text, *settings):
    with pytest.raises(InputError) as caught:
        load(text, *settings)
    return str(caught.value)


def test_values_are_read_as_typed():
    config = load(
        "classes: [yes, no, 010, 1.10, null, 2024-01-01, 1:30]\nmodels: [{name: 007, file: m, threshold: "
        "1e-3}]"
    )
    assert config.classes == ["yes", "no", "010", "1.10", "null", "2024-01-01", "1:30"]
    assert (config.models[0].name, config.models[0].threshold) == ("007", 0.001)


def test_a_byte_order_mark_and_windows_line_ends():
    assert load(f"\ufefftitle: é\r\n{MODEL}").title == "é"


def test_anchors_and_merges():
    config = load("models:\n- &a {name: a, file: f.csv, score: x}\n- {<<: *a, name: b, score: y}")
    assert [(model.file, model.score) for model in config.models] == [("f.csv", "x"), ("f.csv", "y")]


def test_defaults_go_to_models_that_read_cases_and_do_not_set_them():
    first, second, third = load(
        "defaults: {file: f.csv, score: p, truth: t}\n"
        "models: [{name: a}, {name: b, truth: u, scores: in_order}, {name: c, counts: {tp: 1, fn: 1, fp: "
        "1, tn: 1}}]"
    ).models
    assert (first.truth, first.score, second.truth, second.score, third.file) == ("t", "p", "u", None, None)


def test_variables(monkeypatch):
    monkeypatch.setenv("DAY", "07")
    monkeypatch.setenv("NOTHING", "")
    config = load('title: Run ${DAY}\nmodels: [{name: "${DAY}", file: "${DAY}/m.csv"}]')
    assert (config.title, config.models[0].name, config.models[0].file) == ("Run 07", "${DAY}", "07/m.csv")
    assert "line 1, title: the environment variable NOTHING" in refusal(f"title: ${{NOTHING}}\n{MODEL}")


def test_paths_are_relative_to_the_config():
    Path("configs").mkdir()
    Path("configs/night.yaml").write_text(MODEL)
    config = load_config("configs/night.yaml")
    assert (config.path("m.csv"), config.output_folder) == (
        Path("configs/m.csv"),
        Path("configs/reports/night"),
    )


def test_a_mapping_holds_python_values():
    config = load_config(
        {"positive": 1, "title": None, "models": [{"name": "m", "file": Path("m"), "id": False}]}
    )
    assert (config.positive, config.title, config.models[0].file) == ("1", None, "m")


def test_settings_change_add_and_remove():
    settings = ["models.0.file=new.csv", "models.1={name: n, file: n.csv}", "title=", "report.accent=#0b5fa5"]
    config = load(f"title: old\n{MODEL}", *settings)
    assert [model.file for model in config.models] == ["new.csv", "n.csv"]
    assert (config.title, config.report.accent) == (None, "#0b5fa5")


def test_a_setting_changes_only_one_use_of_an_anchor():
    config = load(
        "models: [{name: a, file: f, where: &w {s: x}}, {name: b, file: f, where: *w}]", "models.1.where.s=y"
    )
    assert [model.where["s"] for model in config.models] == ["x", "y"]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("title", "KEY=VALUE"),
        ("models.5.file=x", "list of 1"),
        ("models.m.file=x", "Count from 0"),
        ("models.0.file.x=1", "has no keys"),
        ("titel=x", "--set, titel: unknown key. Did you mean 'title'?"),
        ("title=[", "not valid YAML"),
    ],
)
def test_bad_settings(setting, expected):
    assert expected in refusal(MODEL, setting)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "no `models` key"),
        ("title: x\nmodels: []", "line 2, models: found a list of 0"),
        (f"{MODEL}postive: 1", "line 2, postive: unknown key. Did you mean 'positive'?"),
        (
            "models:\n- name: m\n  file: m\n  treshold: 1",
            "line 4, models.0.treshold: unknown key. Did you mean 'threshold'",
        ),
        ("models:\n- name: m\n  file: m\n  threshold: {sensitivty: 1}", "Did you mean 'sensitivity'"),
        (f"{MODEL}groups: [[a, {{column: b, bin: [1]}}]]", "Did you mean 'bins'"),
        (f"{MODEL}test_set: {{file: t, where: {{a: {{b: c}}}}}}", "Give a single value or a list"),
        (f"title: a\n{MODEL}title: b", "line 3: the key 'title' is repeated from line 1"),
        (f"{MODEL}\ttitle: x", "line 2: not valid YAML"),
        (f"{MODEL}title:", "line 2, title: there is no value"),
        (f"{MODEL}intervals: {{level: 95}}", "found '95'. Give a number of at most 0.999"),
        (f"{MODEL}metrics: [acuracy]", "Did you mean 'accuracy'"),
        (f"{MODEL}baseline: n", "no model is named 'n'"),
        (f"{MODEL}gates: [{{metric: f1, min: 90}}]", "write 0.9"),
        (f"{MODEL}report: {{accent: #fff}}", "not valid YAML"),
        (f"{MODEL}groups: [{{column: a, bins: [2, 1]}}]", "do not rise"),
        ("models:\n- name: m\n  file: m\n  scores: {class}", "Put it in quotes"),
        ("models: [{name: m, file: a}, {name: m, file: b}]", "two models are named 'm'"),
        ("models: [{name: m}]", "nothing to read"),
        ("models: [{name: m, file: m, threshold: 50}]", "50 is not a probability"),
        ("models: [{name: m, file: m, threshold: .nan}]", "not a threshold"),
        ("models: [{name: m, file: m, encoding: hex}]", "not an encoding"),
        ("models: [{name: m, counts: {tp: 1.5, fn: 1, fp: 1, tn: 1}}]", "a whole number"),
        ("models: [{name: m, counts: {tp: -1, fn: 1, fp: 1, tn: 1}}]", "at least 0"),
        (
            "models: [{name: m, counts: {tp: 1, fn: 1, fp: 1, tn: 1}, score: p}]",
            "does nothing beside `counts`",
        ),
        ("models: [{name: m, matrix: {file: m}}]", "`rows` is missing"),
        ("title: é".encode("cp1252"), "UTF-8"),
    ],
)
def test_faults_name_the_place_and_the_fix(text, expected):
    message = refusal(text)
    assert message.startswith("c.yaml")
    assert expected in message


def test_all_faults_are_reported_together():
    assert len(refusal(f"{MODEL}titel: x\ncompare: some\nmin_group_size: 0").splitlines()) == 3


def test_a_tag_runs_nothing():
    assert "title" in refusal(f"{MODEL}title: !!python/object/apply:os.mkdir [made]")
    assert not Path("made").exists()


def models(count):
    return "models:\n" + "".join(f"- {{name: m{number}, file: m}}\n" for number in range(count))


def test_a_hundred_models_are_allowed():
    assert len(load(models(100)).models) == 100


LAUGHS = "".join(f"a{level}: &a{level} [{f'*a{level - 1}, ' * 9}]\n" for level in range(1, 12))
WIDE = "{" + ", ".join(f"k{key}: 1" for key in range(20_000)) + "}"
LIMITS = {
    "bytes": (MODEL + "#" * 1_000_000, "over 1 MB"),
    "depth": ("a: " + "[" * 400_000, "deeper than 32"),
    "an alias of itself": ("a: &a [*a]", "deeper than 32"),
    "a merge of itself": ("a: &a {<<: *a}", "deeper than 32"),
    "aliases": (f"a0: &a0 x\n{LAUGHS}", "100,000 values"),
    "merges": (f"a: &a {WIDE}\nb: {{<<: [{'*a, ' * 50_000}]}}", "100,000 values"),
    "repeated text": (
        f"title: &a {'x' * 500_000}\nabout: {{reviewers: [{'*a, ' * 90_000}]}}",
        "10 MB of text",
    ),
    "models": (models(101), "at most 100"),
    "classes": (f"{MODEL}classes: {list(range(25_001))}", "at most 25,000"),
    "label": (f"{MODEL}positive: {'x' * 1001}", "at most 1,000"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_limits(limit):
    text, expected = LIMITS[limit]
    assert expected in refusal(text)


def test_a_setting_can_name_standard_input():
    assert load(MODEL, "models.0.file=-").models[0].file == "-"
