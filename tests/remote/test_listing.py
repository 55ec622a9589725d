"""Folders and globs, which mean the same files on this machine and on a store."""

import glob
import os
import random
from pathlib import Path

import pytest

import cmreport
from cmreport import InputError
from cmreport.config import load_config
from cmreport.inputs.sources import locate
from cmreport.inputs.sources.listing import LocalTree, files_at
from cmreport.inputs.sources.paths import folder_parts
from tests.remote.support import CSV, config, counts, failure


def put_locally(files):
    for name, content in files.items():
        path = Path("here", name)
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(content)


put_locally.root = "here"


@pytest.fixture(params=["local", "s3"])
def put(request):
    return put_locally if request.param == "local" else request.getfixturevalue("bucket")


def meant(put, written, **keys):
    loaded = load_config(config(file=f"{put.root}/{written}", **keys))
    return {
        each.name.removeprefix(f"{put.root}/"): dict(each.parts) for each in locate(loaded, loaded.models[0])
    }


def test_one_rule(put):
    parts = ["out/_k=1/a.pq", "out/site=A/2.parq", "out/site=A/10.PARQUET", "out/site=B/1.parquet"]
    passed_over = [
        "_SUCCESS",
        "_temporary/0/9.parquet",
        ".9.parquet.crc",
        ".staging/9.parquet",
        "site=A/",
        "site=A_$folder$",
    ]
    others = ["out2/1.parquet", "_base.csv", "m1.csv", "m[2].csv", "~$m.csv", ".m.csv", "folder.csv/m.txt"]
    put(dict.fromkeys([*parts, *(f"out/{name}" for name in passed_over), *others], b""))
    for written, expected in {
        "out": parts,
        "out/": parts,
        "out/**": parts,
        "out/**/*.parquet": parts[3:],
        "out/*/*/*.parquet": [],
        "out/site=*/": parts[1:],
        "out/site=[B-C]/?.parquet": parts[3:],
        "out/_temporary/*/*": ["out/_temporary/0/9.parquet"],
        "*/1.parquet": ["out2/1.parquet"],
        "*.csv": ["_base.csv", "m1.csv", "m[2].csv"],
        ".*.csv": [".m.csv"],
        "m[2].csv": ["m[2].csv"],
        "absent/*.csv": [],
    }.items():
        if expected:
            assert list(meant(put, written)) == expected, written
        else:
            assert "no file matches" in failure(InputError, file=f"{put.root}/{written}")
    assert meant(put, "out/site=B/{n}.parquet") == {parts[3]: {"site": "B", "n": "1"}}
    assert meant(put, "out{run}/") == {"out2/1.parquet": {"run": "2"}}
    assert parts[1] not in meant(put, "out", where={"site": "B"})
    put({"out/notes.txt": b""})
    assert "holds 'notes.txt' beside" in failure(InputError, file=f"{put.root}/out/")
    assert "is a folder" in failure(InputError, file=f"{put.root}/folder.csv")


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta Lake", "_delta_log/00000000000000000000.json"),
        ("Iceberg", "metadata/00001-f0adfe67-fbc5-479d-bca3-0c9478964c70.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_a_table_with_a_log_is_refused(put, kind, log):
    put(
        {
            f"lake/t/{log}": b"{}",
            "lake/t/data/s=a/1.parquet": b"",
            "lake/t/m.csv": CSV,
            "lake/u/1.parquet": b"",
        }
    )
    for written in ("t", "t/data/s=a/", "", "t/data/*/*.parquet", "**/*.parquet", "*/data/s=a/1.parquet"):
        message = failure(InputError, file=f"{put.root}/lake/{written}")
        assert f"{put.root}/lake/t is a" in message
        assert f" {kind} table" in message
    for written in ("t/*.csv", "u", "t/data/s=a/1.parquet"):
        assert len(meant(put, f"lake/{written}")) == 1


def test_a_table_is_found_through_a_link_and_above_the_working_folder(monkeypatch):
    put_locally({"t/_delta_log/0.json": b"", "t/s=a/1.parquet": b""})
    Path("link").symlink_to("here/t/s=a")
    assert "Delta Lake" in failure(InputError, file="link")
    monkeypatch.chdir("link")
    assert "Delta Lake" in failure(InputError, file="*.parquet")


def test_only_numbered_metadata_makes_a_table(put):
    put({"metadata/run.metadata.json": b"{}", "data/1.parquet": b""})
    assert list(meant(put, "data")) == ["data/1.parquet"]
    put({"metadata/v2.gz.metadata.json": b""})
    assert "Iceberg" in failure(InputError, file=f"{put.root}/data")


def test_the_matches_are_read(put):
    put({"a/m 1.csv": CSV, "b/m#2.csv": CSV})
    assert counts(cmreport.evaluate(config(file=f"{put.root}/*/m*.csv"))) == (4, 6)


def test_a_glob_finds_what_pythons_does():
    chance = random.Random(0)
    folders, names = ["a", "ab", "_c", ".d"], ["a.csv", "b.csv", ".c.csv", "_d.txt"]
    put_locally(
        {
            "/".join([*chance.choices(folders, k=chance.randrange(4)), chance.choice(names)]): b""
            for _ in range(80)
        }
    )
    steps, found = ["*", "**", "a", "a?", "[!a]*", ".*", "*.csv", "a.csv", ".", ""], 0
    for _ in range(400):
        pattern = "/".join(["here", *chance.choices(steps, k=chance.randrange(3)), chance.choice(steps[:-2])])
        if glob.has_magic(pattern):
            expected = {Path(each) for each in glob.glob(pattern, recursive=True) if os.path.isfile(each)}  # noqa: PTH113, PTH207
            assert set(map(Path, files_at(LocalTree(), pattern).files)) == expected, pattern
            found += bool(expected)
    assert found > 100


def test_backslashes_part_folders_only_on_windows(monkeypatch):
    put_locally({"site=A/seed_1.csv": CSV})
    assert folder_parts(r"site=A\B/m.csv") == {"site": r"A\B"}
    with monkeypatch.context() as windows:
        windows.setattr(os, "sep", "\\")
        parts = folder_parts(r"C:\out\site=A\day=2/m.csv")
        files = files_at(LocalTree(lambda path: path), r"here\*\seed_{seed}.csv").files
    assert parts == {"site": "A", "day": "2"}
    assert files == {"here/site=A/seed_1.csv": {"seed": "1"}}
