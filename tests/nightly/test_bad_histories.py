"""A file that is not a sound history of ours is refused and left as it is."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import yaml

from cmreport import InputError
from cmreport.history import database
from cmreport.history.browsing import entries, pin
from cmreport.history.database import FORMAT_VERSION
from tests.nightly.support import binary_rows, snapshot
from tests.support import command


def execute(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)


def text_file(path):
    path.write_text("id,y_true\n")


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE runs (distance)")


def foreign_with_a_log(path):
    """Merely opening and closing this one would fold its write-ahead log into it."""
    source = path.with_name("live.sqlite")
    with closing(sqlite3.connect(source, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("CREATE TABLE runs (distance)")
        for suffix in ("", "-wal"):
            path.with_name(path.name + suffix).write_bytes(path.with_name(source.name + suffix).read_bytes())


def later(path):
    execute(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}")


def cut_short(path):
    path.write_bytes(path.read_bytes()[:10_000])


def cut_within_the_header(path):
    path.write_bytes(path.read_bytes()[:50])


def overwritten_page(path):
    content = bytearray(path.read_bytes())
    content[-4096:] = b"\xff" * 4096
    path.write_bytes(content)


def missing_table(path):
    execute(path, "DROP TABLE pins")


FAULTS = [
    (text_file, "not an SQLite database"),
    (foreign, "another program's"),
    (foreign_with_a_log, "another program's"),
    (later, "later cmreport"),
    (cut_short, "damaged"),
    (cut_within_the_header, "damaged"),
    (overwritten_page, "damaged"),
    (missing_table, "damaged"),
]


@pytest.mark.parametrize(("spoil", "message"), FAULTS)
def test_every_way_in_refuses_it(nights, spoil, message):
    nights.run(first_run=True)
    spoil(nights.history)
    before = snapshot(nights.folder)
    for use in (
        lambda: nights.run(first_run=True),
        lambda: nights.run(against=None),
        lambda: entries(nights.history),
        lambda: pin(nights.history, "1", "v1"),
    ):
        with pytest.raises(InputError, match=message):
            use()
    assert snapshot(nights.folder) == before


@pytest.mark.parametrize("spoil", [foreign, later, cut_short])
def test_the_command_exits_2(nights, spoil):
    nights.run(first_run=True)
    spoil(nights.history)
    (nights.folder / "config.yaml").write_text(yaml.safe_dump(nights.config()))
    before = snapshot(nights.folder)
    done = command("run", "config.yaml", "--out", "out", "--format", "json", cwd=nights.folder)
    assert (done.returncode, "runs.sqlite" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert snapshot(nights.folder) == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE columns SET data = substr(data, 1, length(data) - 1) WHERE name = 'truth'",
        "UPDATE columns SET data = 7 WHERE name = 'id'",
        "DELETE FROM columns WHERE name = 'prediction'",
        "DELETE FROM columns",
        "UPDATE models SET record = '{'",
        "UPDATE models SET record = '{}'",
        """UPDATE models SET record = replace(record, '"cases":60', '"cases":61')""",
        "UPDATE metrics SET value = 0.5 WHERE metric = 'accuracy'",
        "DELETE FROM metrics WHERE metric = 'accuracy'",
        "UPDATE runs SET cases = 61",
        "UPDATE runs SET passed = 0",
        "UPDATE runs SET test_set = x'00ff'",
    ],
)
def test_damage_inside_a_stored_run(nights, statement):
    nights.run(first_run=True)
    execute(nights.history, statement)
    with pytest.raises(InputError, match="damaged"):
        nights.run()


def test_a_sound_column_of_another_run(nights):
    nights.run(binary_rows(wrong=[1, 2, 3]), first_run=True)
    nights.run()
    first = "SELECT data FROM columns WHERE run = 1 AND detail = 'cases' AND name = 'prediction'"
    execute(
        nights.history, f"UPDATE columns SET data = ({first}) WHERE detail = 'cases' AND name = 'prediction'"
    )
    with pytest.raises(InputError, match="do not belong together"):
        nights.run()


def test_random_damage_never_gives_a_wrong_difference(nights, monkeypatch):
    monkeypatch.setattr(database, "_CHECKED_WHOLE_BYTES", 0)  # As for a large file.
    nights.run(binary_rows(wrong=[1, 2, 3]), first_run=True)
    sound, refused = nights.history.read_bytes(), 0
    random = np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(np.frombuffer(sound, np.uint8)), 40):
        nights.history.write_bytes(sound[:place] + random.bytes(4) + sound[place + 4 :])
        try:
            assert nights.run().gates[0]["observed"] == pytest.approx(3 / 60)
        except InputError:
            refused += 1
    assert refused > 10


def test_a_folder_in_the_historys_place(nights):
    nights.history.mkdir()
    with pytest.raises(InputError, match="path of a file"):
        nights.run(first_run=True)
