"""Real processes that are killed, run out of space, may not write, or run at the same time."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
import yaml

from cmreport import InputError, RunError
from cmreport.config import load_config
from cmreport.history import load_stored_runs
from cmreport.history.browsing import entries
from cmreport.outputs.replacing import LOCK
from tests.nightly.support import binary_rows, snapshot, write_csv

RUN = ["run", "config.yaml", "--out", "out", "--format", "json,csv"]
OUTPUTS = {"results.json", "metrics.csv", "matrix.csv"}
# With this many ids the history is larger than any output, so a limit on file size can stop either.
CASES = range(20_000)


def disturbed(nights, fault, number=0, *arguments):
    script = Path(__file__).with_name("disturbed.py")
    return subprocess.run(
        [sys.executable, script, fault, str(number), *RUN, *arguments],
        cwd=nights.folder,
        capture_output=True,
        text=True,
        check=False,
    )


def prepare_tonight(nights):
    write_csv(nights.folder / "tonight.csv", "id,y_true,y_pred", binary_rows([1], CASES))
    (nights.folder / "config.yaml").write_text(yaml.safe_dump(nights.config()))


@pytest.fixture
def second_night(nights):
    nights.history = nights.folder / "history" / "runs.sqlite"
    nights.run(binary_rows(ids=CASES), first_run=True)
    for name in OUTPUTS:
        (nights.out / name).write_text("")
    prepare_tonight(nights)
    return nights


def replaced(nights):
    return {name for name in OUTPUTS if (nights.out / name).read_text()}


@pytest.mark.parametrize(
    ("fault", "number", "outputs_replaced", "runs"),
    [
        pytest.param("killed_at_byte", 1000, 0, 1, id="within the first output"),
        pytest.param("open", 2, 0, 1, id="between outputs"),
        pytest.param("sqlite3.connect", 1, 3, 1, id="before recording"),
        pytest.param("killed_at_byte", 300_000, 3, 1, id="while recording"),
        pytest.param("os.rename", 1, 0, 1, id="before the renames"),
        pytest.param("os.rename", 3, 2, 1, id="between renames"),
        pytest.param("os.remove", 1, 3, 2, id="after recording"),
    ],
)
def test_killed(second_night, fault, number, outputs_replaced, runs):
    nights = second_night
    assert disturbed(nights, fault, number).returncode in (-signal.SIGKILL, -signal.SIGXFSZ)
    assert snapshot(nights.out).keys() > OUTPUTS
    assert (number == 300_000) == nights.history.with_name("runs.sqlite-journal").exists()
    left = {name: (nights.out / name).read_text() for name in replaced(nights)}
    assert len(left) == outputs_replaced
    if "results.json" in left:
        assert json.loads(left.pop("results.json"))["run"]["passed"]
    assert all(text.endswith("\n") for text in left.values())

    assert nights.run(binary_rows(ids=CASES)).models[0]["run"]["number"] == runs
    assert snapshot(nights.out).keys() == OUTPUTS
    assert snapshot(nights.history.parent).keys() == {"runs.sqlite"}
    assert len(entries(nights.history)) == runs + 1


def test_ctrl_c_while_the_run_is_stored_is_too_late(second_night):
    assert disturbed(second_night, "interrupted").returncode == 0
    assert (replaced(second_night), len(entries(second_night.history))) == (OUTPUTS, 2)


def test_verification_does_not_even_undo_a_killed_run(second_night):
    disturbed(second_night, "killed_at_byte", 300_000)
    before = snapshot(second_night.folder)
    with pytest.raises(RunError, match="history CONFIG list"):
        load_stored_runs(load_config(second_night.config()), None, False, runs={"before": 1})
    assert snapshot(second_night.folder) == before
    assert len(entries(second_night.history)) == 1


def test_killed_while_the_history_is_created(nights):
    prepare_tonight(nights)
    done = disturbed(nights, "killed_at_byte", 20_000, "--first-run", "--format", "junit")
    assert (done.returncode, nights.history.stat().st_size) == (-signal.SIGXFSZ, 20_000)
    with pytest.raises(InputError, match="no run to compare with"):
        nights.run()
    nights.run(first_run=True)
    assert len(entries(nights.history)) == 1


@pytest.mark.parametrize(("space", "named"), [(1000, "results.json"), (300_000, "runs.sqlite")])
def test_a_full_disk(second_night, space, named):
    before = snapshot(second_night.folder)
    done = disturbed(second_night, "full", space)
    assert (done.returncode, named in done.stderr, "Traceback" in done.stderr) == (3, True, False)
    assert snapshot(second_night.folder) == before


@pytest.mark.parametrize("locked", ["out", "history", "history/runs.sqlite"])
def test_no_permission_to_write(second_night, locked):
    before = snapshot(second_night.folder)
    (second_night.folder / locked).chmod(0o555)
    done = disturbed(second_night, "permissions")
    (second_night.folder / locked).chmod(0o755)
    if done.returncode == 77:
        pytest.skip("root cannot give up its right to write here")
    assert (done.returncode, locked in done.stderr, "Traceback" in done.stderr) == (3, True, False)
    assert snapshot(second_night.folder) == before


def start(nights, wrong, *arguments):
    file = write_csv(nights.folder / f"{wrong}.csv", "id,y_true,y_pred", binary_rows(range(wrong)))
    flags = ["--set", f"models.0.file={file}", "--label", str(wrong), "--quiet", *arguments]
    script = Path(__file__).with_name("disturbed.py")
    command = [sys.executable, script, "announced", "0", *RUN, *flags]
    return subprocess.Popen(command, cwd=nights.folder, stdout=subprocess.PIPE)


@pytest.mark.parametrize("second_folder", ["out", "out2"])
def test_two_runs_at_once_on_a_new_history(nights, second_folder):
    (nights.folder / "config.yaml").write_text(yaml.safe_dump(nights.config(against=None)))
    folders = [nights.out.resolve(), (nights.folder / second_folder).resolve()]
    # Both are held at the point of writing, and let go together.
    barriers = []
    for folder in set(folders):
        folder.mkdir()
        barriers.append(filelock.FileLock(folder / LOCK))
        barriers[-1].acquire()
    processes = [
        start(nights, wrong, "--out", folder) for wrong, folder in zip((7, 11), folders, strict=True)
    ]
    try:
        for process in processes:
            assert process.stdout.readline() == b"at the lock\n"
    finally:
        for barrier in barriers:
            barrier.release()
    assert [process.wait() for process in processes] == [0, 0]

    labels = [entry.label for entry in entries(nights.history)]
    assert sorted(labels) == ["11", "7"]
    outputs = {name: content.decode() for name, content in snapshot(nights.out).items()}
    assert outputs.keys() == OUTPUTS
    wrong = int(json.loads(outputs["results.json"])["run"]["label"])
    assert wrong == (int(labels[-1]) if second_folder == "out" else 7)
    assert str((60 - wrong) / 60) in outputs["metrics.csv"]
    assert f",{30 - wrong // 2}" in outputs["matrix.csv"]
