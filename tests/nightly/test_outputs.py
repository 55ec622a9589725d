import os
import threading

import pytest

from cmreport.errors import RunError
from cmreport.outputs import staged


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_files_appear_only_after_the_body(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "notes.txt").write_bytes(b"mine")
    with staged(tmp_path, {"a": b"new", "b": b"more"}):
        assert (tmp_path / "a").read_bytes() == b"old"
        assert not (tmp_path / "b").exists()
    assert contents(tmp_path) == {"a": b"new", "b": b"more", "notes.txt": b"mine"}


def test_a_failing_body_changes_nothing(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path, {"a": b"new"}):
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": b"old"}


def test_a_failure_removes_only_the_folders_that_were_made(tmp_path):
    (tmp_path / "kept").mkdir()
    with pytest.raises(ValueError, match="no"), staged(tmp_path / "kept/x/y", {"a": b"new"}):
        raise ValueError("no")
    assert list(tmp_path.rglob("*")) == [tmp_path / "kept"]


def test_a_folder_in_a_files_place_is_found_before_the_body(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "b").mkdir()
    with pytest.raises(RunError, match="/b: Is a directory"), staged(tmp_path, {"a": b"new", "b": b"new"}):
        pytest.fail("the run would have been recorded")
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.parametrize("folder", ["file", "file/below"])
def test_a_file_in_the_folders_place(tmp_path, folder):
    (tmp_path / "file").write_bytes(b"mine")
    with pytest.raises(RunError, match="Not a directory"), staged(tmp_path / folder, {"a": b"new"}):
        pytest.fail("the run would have been recorded")
    assert contents(tmp_path) == {"file": b"mine"}


def test_a_link_is_replaced_and_its_target_left_alone(tmp_path):
    (tmp_path / "target").write_bytes(b"mine")
    (tmp_path / "a").symlink_to("target")
    with staged(tmp_path, {"a": b"new"}):
        pass
    assert contents(tmp_path) == {"a": b"new", "target": b"mine"}


def test_outputs_follow_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        with staged(tmp_path, {"a": b"new"}):
            pass
    finally:
        os.umask(before)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("first_fails", [False, True])
def test_a_second_run_waits_and_leaves_the_first_ones_files_alone(tmp_path, first_fails):
    folder = tmp_path / "out"

    def second_run():
        with staged(folder, {"a": b"second", "b": b"second"}):
            pass

    second = threading.Thread(target=second_run)
    try:
        with staged(folder, {"a": b"first", "b": b"first"}):
            second.start()
            second.join(0.1)
            assert second.is_alive()
            assert list(contents(folder).values()) == [b"first", b"first"]
            if first_fails:
                raise InterruptedError
    except InterruptedError:
        pass
    second.join()
    assert contents(folder) == {"a": b"second", "b": b"second"}
