import contextlib
import errno
import json
import os
import shutil
import signal
import threading
from pathlib import Path

import filelock
import pytest
from typer.testing import CliRunner

import cmreport
from cmreport import rendering
from cmreport.cli.app import app
from cmreport.errors import InputError, RunError
from cmreport.outputs import left_over, replacing, write
from cmreport.outputs.recognising import NAMES
from cmreport.outputs.replacing import LOCK, locked, replaced
from tests.support import ROOT

COUNTS = {"models": [{"name": "m", "counts": {"tp": 4, "fn": 1, "fp": 1, "tn": 4}}]}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def put(folder, files, body=lambda: None):
    with locked(folder), replaced(folder, files):
        body()


def fail(error):
    def body():
        raise error

    return body


def test_files_are_replaced_and_others_left_alone(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "notes.txt").write_bytes(b"mine")
    put(tmp_path, {"a": b"new", "b": b"more"})
    assert contents(tmp_path) == {"a": b"new", "b": b"more", "notes.txt": b"mine"}


@pytest.mark.parametrize("has_links", [True, False])
def test_a_failing_body_changes_nothing(tmp_path, monkeypatch, has_links):
    (tmp_path / "a").write_bytes(b"old")
    if not has_links:
        monkeypatch.setattr(os, "link", lambda *_, **__: fail(PermissionError())())
    with pytest.raises(KeyboardInterrupt):
        put(tmp_path, {"a": b"new", "b": b"more"}, fail(KeyboardInterrupt))
    assert contents(tmp_path) == {"a": b"old"}


def test_a_full_disk_at_the_second_rename_changes_and_records_nothing(tmp_path, monkeypatch):
    for name in "abc":
        (tmp_path / name).write_bytes(b"old")
    rename = Path.replace

    def full(path, target):
        if path.name.endswith("pending-b"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(RunError, match="Free some space"):
        put(tmp_path, dict.fromkeys("abc", b"new"), lambda: pytest.fail("the run was recorded"))
    assert contents(tmp_path) == dict.fromkeys("abc", b"old")


def test_ctrl_c_waits_until_the_run_is_recorded(tmp_path, request):
    # A shell's background job starts with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    recorded = []

    def record():
        signal.raise_signal(signal.SIGINT)
        recorded.append(True)

    with pytest.raises(KeyboardInterrupt):
        put(tmp_path, {"a": b"new"}, record)
    assert (recorded, contents(tmp_path)) == ([True], {"a": b"new"})


def test_a_failure_removes_only_the_folders_that_were_made(tmp_path):
    (tmp_path / "kept").mkdir()
    with pytest.raises(ValueError, match="no"):
        put(tmp_path / "kept/x/y", {"a": b"new"}, fail(ValueError("no")))
    assert list(tmp_path.rglob("*")) == [tmp_path / "kept"]


def test_a_folder_in_a_files_place_is_found_before_the_body(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "b").mkdir()
    with pytest.raises(RunError, match="/b: Is a directory"):
        put(tmp_path, {"a": b"new", "b": b"new"}, lambda: pytest.fail("the run was recorded"))
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.parametrize("folder", ["file", "file/below"])
def test_a_file_in_the_folders_place(tmp_path, folder):
    (tmp_path / "file").write_bytes(b"mine")
    with pytest.raises(RunError, match="Not a directory"):
        put(tmp_path / folder, {"a": b"new"}, lambda: pytest.fail("the run was recorded"))
    assert contents(tmp_path) == {"file": b"mine"}


def test_a_link_is_replaced_and_its_target_left_alone(tmp_path):
    (tmp_path / "target").write_bytes(b"mine")
    (tmp_path / "a").symlink_to("target")
    put(tmp_path, {"a": b"new"})
    assert contents(tmp_path) == {"a": b"new", "target": b"mine"}


def test_outputs_follow_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        put(tmp_path, {"a": b"new"})
    finally:
        os.umask(before)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640


def test_a_run_that_ends_leaves_the_next_ones_lock_alone(tmp_path, monkeypatch):
    second, remove = filelock.FileLock(tmp_path / LOCK), replacing._remove

    def remove_and_be_overtaken(path):
        remove(path)
        second.acquire(timeout=0)

    monkeypatch.setattr(replacing, "_remove", remove_and_be_overtaken)
    with locked(tmp_path):
        pass
    with pytest.raises(filelock.Timeout):
        filelock.FileLock(tmp_path / LOCK).acquire(timeout=0)
    second.release()


@pytest.mark.parametrize("first_fails", [False, True])
def test_a_second_run_waits_and_leaves_the_first_ones_files_alone(tmp_path, first_fails):
    folder = tmp_path / "out"
    second = threading.Thread(target=put, args=(folder, {"a": b"second", "b": b"second"}))

    def meanwhile():
        second.start()
        second.join(0.2)
        assert second.is_alive()
        assert contents(folder) == {"a": b"first", "b": b"first", LOCK: b""}
        if first_fails:
            raise InterruptedError

    with contextlib.suppress(InterruptedError):
        put(folder, {"a": b"first", "b": b"first"}, meanwhile)
    second.join()
    assert contents(folder) == {"a": b"second", "b": b"second"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("results.json", '{"epochs": 12}'),
        ("results.json", '{"schema_version": 1, "loss": 0.2}'),
        ("metrics.csv", "epoch,step,val_loss\n0,49,0.3\n"),
        ("matrix.csv", "\ufeffmodel,a,b\r\na,5,1\r\n"),
        ("cases.csv", "\ufeffid,truth,prediction\r\n1,a,b\r\n"),
        ("summary.md", "## Training\n\n**Done**\n\nSee cmreport for the rest.\n"),
        ("junit.xml", '<?xml version="1.0"?><testsuites><testsuite name="pytest"/></testsuites>'),
        ("report.html", '<meta name="generator" content="cmreport {{ results.run.version }}">'),
        ("report.pdf", "%PDF-1.7 a thesis"),
    ],
)
def test_a_users_file_is_never_replaced(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    files = dict.fromkeys(NAMES, b"id,truth,m\r\n")
    with pytest.raises(InputError, match=f"{name} was not written by cmreport"):
        write(tmp_path, files, record=lambda: pytest.fail("the run was recorded"))
    assert contents(tmp_path) == {name: content.encode()}
    (tmp_path / name).write_bytes(b"")
    assert len(write(tmp_path, files)) == len(NAMES)


def test_every_output_of_this_release_and_the_last_is_known(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/0.1.0/nightly", tmp_path / "out")
    shutil.copytree(ROOT / "tests/fixtures/0.1.0/outputs", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/fixtures/v1/results.json", folder)
    formats = ["html", "pdf", "json", "csv", "cases", "markdown", "junit"]
    cmreport.run(folder / "config.yaml", out=folder, formats=formats, settings=["report.language=fa"])
    assert json.loads((folder / "results.json").read_text())["run"]["version"] == cmreport.__version__
    assert {path.name for path in left_over([folder / "junit.xml"])} == set(NAMES) - {"junit.xml"}


def test_a_page_from_the_users_own_template_is_known(tmp_path):
    (tmp_path / "style").mkdir()
    (tmp_path / "style/report.html").write_text("<h1>{{ title }}</h1>")
    for title in ("First", "Second"):
        config = {**COUNTS, "title": title, "report": {"templates": str(tmp_path / "style")}}
        cmreport.run(config, out=tmp_path / "out", formats=["html"])
    assert "Second" in (tmp_path / "out/report.html").read_text()


def test_a_report_never_becomes_its_own_template(tmp_path):
    with pytest.raises(InputError, match="template of every later report"):
        cmreport.run({**COUNTS, "report": {"templates": str(tmp_path)}}, out=tmp_path, formats=["html"])
    cmreport.run(COUNTS, out=tmp_path, formats=["json"])
    with pytest.raises(InputError, match="template of every later report"):
        rendering.render(tmp_path / "results.json", None, ["html"], [f"report.templates={tmp_path}"])


def test_the_files_of_an_earlier_run_are_named(tmp_path):
    cmreport.run(COUNTS, out=tmp_path, formats=["json", "markdown"])
    (tmp_path / "metrics.csv").write_text("epoch,loss\n")
    (tmp_path / "c.yaml").write_text(json.dumps(COUNTS))
    done = CliRunner().invoke(
        app, ["run", str(tmp_path / "c.yaml"), "--out", str(tmp_path), "--format", "json"]
    )
    (warning,) = [line for line in done.stderr.splitlines() if "earlier run" in line]
    assert "summary.md" in warning
