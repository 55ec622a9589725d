"""The command line and the Python surface."""

import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import cmreport
from cmreport import pipeline
from cmreport.cli import main
from tests.support import ROOT, command

HEAVY = {"numpy", "pandas", "pyarrow", "pydantic", "scipy", "jinja2", "weasyprint"}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "m.csv").write_text("y_true,y_pred\n1,1\n1,1\n1,0\n0,0\n")
    (tmp_path / "review.yaml").write_text("models: [{name: forest, file: m.csv}]\n")
    return tmp_path


def imported(*arguments, cwd=None):
    lines = command(*arguments, cwd=cwd, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.rsplit("|", 1)[1].strip() for line in lines if line.startswith("import time:")}


def test_help_loads_no_heavy_library_and_json_loads_no_renderer(project):
    assert imported("--help") & {*HEAVY, "typer"} == {"typer"}
    assert imported("run", "review.yaml", "--format", "json", cwd=project) & HEAVY == {
        "numpy",
        "pyarrow",
        "pydantic",
        "scipy",
    }


def test_a_run_prints_a_table_and_writes_beside_the_config(project):
    done = command("run", project / "review.yaml", "--format", "JSON, markdown")
    assert done.returncode == 0
    assert ["Accuracy", "75.0%"] in [line.split()[:2] for line in done.stdout.splitlines()]
    assert {path.name for path in (project / "reports/review").iterdir()} == {"results.json", "summary.md"}
    assert "\x1b" not in done.stdout + done.stderr and "\r" not in done.stderr


def test_quiet_prints_nothing_and_a_gate_gives_exit_1(project):
    flags = ["--quiet", "--format", "json", "--out", "out", "--set", "gates=[{metric: accuracy, min: 0.9}]"]
    done = command("run", "review.yaml", *flags, cwd=project)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "")
    assert json.loads((project / "out/results.json").read_text())["run"]["passed"] is False


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "review.yaml", "--format", "pfd"], "Did you mean 'pdf'?"),
        (["run", "review.yaml", "--no-such-flag"], "--no-such-flag"),
        (["render", "m.csv", "--format", "html"], "not valid JSON"),
        (["render", "gone.json", "--format", "html"], "gone.json"),
    ],
)
def test_a_wrong_command_line_is_exit_2_with_no_traceback(project, arguments, said):
    done = command(*arguments, cwd=project)
    assert done.returncode == 2 and said in done.stderr and "Traceback" not in done.stderr


def test_a_bug_is_exit_3_and_never_looks_like_a_failed_gate(project, monkeypatch, capfd):
    monkeypatch.setattr(pipeline, "execute", lambda *_: 1 / 0)
    monkeypatch.setattr("cmreport.cli.app.tune_process", lambda: None)
    for name in ("stdout", "stderr"):  # So that they are put back.
        monkeypatch.setattr(sys, name, getattr(sys, name))
    monkeypatch.setattr(sys, "argv", ["cmreport", "run", str(project / "review.yaml")])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 3 and "a bug" in capfd.readouterr().err


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full 2>/dev/full", "| true"])
def test_the_exit_code_follows_the_run_whatever_becomes_of_its_printing(project, redirection):
    line = f"{sys.executable} -m cmreport run review.yaml --format json {redirection}"
    assert subprocess.run(["bash", "-o", "pipefail", "-c", line], cwd=project, check=False).returncode == 0
    assert (project / "reports/review/results.json").exists()


def test_a_schema_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([sys.executable, "-m", "cmreport", "schema"], stdout=full, check=False)
    assert done.returncode == 3


def test_a_system_without_posix_locks(project):
    script = "import subprocess, sys; sys.modules['fcntl'] = None; from cmreport.cli import main; main()"
    flags = ["--format", "json", "--out", "out", "--set", "history=runs.sqlite", "--quiet"]
    command = [sys.executable, "-c", script, "run", "review.yaml", *flags]
    done = subprocess.run(command, cwd=project, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert [path.name for path in (project / "out").iterdir()] == ["results.json"]


def test_avx_512_is_left_on_for_a_numpy_that_may_need_it(tmp_path):
    (tmp_path / "numpy").mkdir()
    (tmp_path / "numpy/__init__.py").touch()
    script = "import os; from cmreport.cli.tuning import *; tune_process(); print(*os.environ)"
    env = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert "OPENBLAS_NUM_THREADS" in done.stdout and "NPY_" not in done.stdout


def test_an_output_never_replaces_an_input(project):
    (project / "m.csv").rename(project / "cases.csv")
    with pytest.raises(cmreport.InputError, match="is an input"):
        cmreport.run(
            project / "review.yaml", settings=["models.0.file=cases.csv"], out=project, formats=["cases"]
        )
    assert (project / "cases.csv").read_text().startswith("y_true")


def test_long_work_shows_progress_on_a_terminal():
    script = (
        "import time; from cmreport.cli import terminal; terminal._SECONDS_BEFORE_PROGRESS = 0\n"
        "with terminal.progress(quiet=False) as tell:\n"
        "    tell('reading', 50, 200); time.sleep(0.5)"
    )
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", script], stderr=terminal, env={**os.environ, "TERM": "xterm"}, check=True
    )
    shown = os.read(screen, 100_000).decode(errors="replace")
    assert "Reading" in shown and "25%" in shown


def test_evaluate_takes_a_dataframe_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = cmreport.evaluate(
        {"models": [{"name": "m", "file": pd.DataFrame({"y_true": [1, 1, 0], "y_pred": [1, 0, 0]})}]}
    )
    assert isinstance(results, cmreport.Results) and not list(tmp_path.iterdir())
    assert pd.DataFrame(results["metrics"]).set_index("metric").loc["sensitivity", "value"] == 0.5


def test_the_public_surface_is_what_the_manual_promises():
    assert cmreport.__all__ == [
        "CmreportError",
        "InputError",
        "Results",
        "RunError",
        "__version__",
        "compare",
        "evaluate",
        "run",
    ]
    assert all(hasattr(cmreport, name) for name in cmreport.__all__)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the second process")
def test_the_second_process_sets_the_same_pdf_and_ends_with_the_first(tmp_path, monkeypatch):
    config = tmp_path / "c.yaml"
    config.write_text("models: [{name: m, counts: {tp: 4, fn: 1, fp: 2, tn: 9}}]\nreport: {length: page}")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    assert command("run", config, "--out", tmp_path / "two", "--format", "pdf").returncode == 0
    cmreport.run(config, out=tmp_path / "one", formats=["pdf"])
    assert (tmp_path / "two/report.pdf").read_bytes() == (tmp_path / "one/report.pdf").read_bytes()

    first = psutil.Popen([sys.executable, "-m", "cmreport", "run", config], stdout=subprocess.PIPE)
    while not first.children():
        time.sleep(0.01)
    first.kill()
    first.communicate(timeout=60)  # The pipe closes only once the second process has ended too.


def test_a_second_process_that_dies_is_a_failure_with_a_message():
    script = (
        "from cmreport.typesetting.second_process import SecondProcess as S; import multiprocessing as m;"
        "S.start(); m.active_children()[0].kill(); S.running.lay_out('', False)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "RunError: the process that sets the PDF's pages has died" in done.stderr
