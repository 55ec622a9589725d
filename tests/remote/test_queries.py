"""`database` and `query`, on SQLite and on a PostgreSQL server."""

import hashlib
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import cmreport
from cmreport import InputError, RunError
from tests.remote.support import PASSWORD, all_that_is_written, config, counts, failure, free_port
from tests.support import row

STORE = "sqlite:///store.db"
SERIES = "SELECT n % 2 AS y_true, (n % 4 = 1)::int AS y_pred FROM generate_series(1, 40000) AS n"


@pytest.fixture
def store():
    with closing(sqlite3.connect("store.db")) as database, database:
        database.execute("CREATE TABLE answers (id, night, y_true, y_pred, y_score)")
        rows = [(1, "a;", 1, "1", 0.7), (2, "a;", 0, 0.0, 0), (3, ":b%", 1, 0, 0.2), (4, ":b%", 0, 0, 0.1)]
        database.executemany("INSERT INTO answers VALUES (?, ?, ?, ?, ?)", rows)


@pytest.fixture
def server(postgres, monkeypatch):
    monkeypatch.setenv("LOGIN", PASSWORD)
    return f"postgresql://reader:${{LOGIN}}@127.0.0.1:{postgres}/postgres"


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM answers;", (3, 4)),
        ("-- tonight's\nselect * from answers where night = 'a;'", (2, 2)),
        ("WITH b AS (SELECT * FROM answers WHERE night = ':b%') SELECT * FROM b", (1, 2)),
    ],
)
def test_a_query_is_run_as_written(query, expected):
    assert counts(cmreport.evaluate(config(database=STORE, query=query))) == expected


@pytest.mark.usefixtures("store")
def test_the_hash_is_of_the_rows_and_the_database_is_beside_the_config(monkeypatch, tmp_path):
    Path("c.yaml").write_text(
        f"models:\n- name: m\n  database: {STORE}\n  query: 'SELECT y_true, y_pred FROM answers WHERE id > 2'"
    )
    monkeypatch.chdir(tmp_path.parent)
    (source,) = cmreport.evaluate(tmp_path / "c.yaml").inputs
    assert source["sha256"] == hashlib.sha256(b'"y_true","y_pred"\n"1","0"\n"0","0"\n').hexdigest()


@pytest.mark.usefixtures("store")
def test_queries_and_files_mix():
    Path("m.csv").write_text("id,y_pred\n4,1\n3,1\n2,0\n1,0\n")
    results = cmreport.evaluate(
        {
            "test_set": {"database": STORE, "query": "SELECT id, y_true FROM answers"},
            "defaults": {"database": STORE, "query": "SELECT id, y_pred FROM answers"},
            "models": [{"name": "stored"}, {"name": "m", "file": "m.csv"}],
        }
    )
    assert (counts(results, "stored"), counts(results)) == ((3, 4), (2, 4))


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"query": "DELETE FROM answers RETURNING *"}, "read-only"),
        ({"query": "WITH x AS (SELECT 1) DELETE FROM answers RETURNING *"}, "read-only"),
        ({"query": "SELECT 1; DROP TABLE answers"}, "one SELECT"),
        ({"query": "SELECT * FROM answer"}, "no such table"),
        ({"query": "SELECT * FROM answers WHERE id > 9"}, "gives no rows"),
        ({"query": "SELECT y_true, y_true FROM answers"}, "Rename one with AS"),
        ({"query": "SELECT y_true, NULL AS y_pred FROM answers"}, "row 1"),
        ({"query": "SELECT 1", "database": "sqlite:///other.db"}, "no such file"),
        ({"query": "SELECT 1", "database": "store.db"}, "not a database's URL"),
        ({"query": "SELECT 1", "database": None}, "`query` needs `database`"),
        ({"query": "SELECT 1", "file": "m.csv"}, "has file and query"),
    ],
)
def test_a_bad_query_is_refused_and_changes_nothing(keys, expected):
    before = Path("store.db").read_bytes()
    assert expected in failure(InputError, **{"database": STORE} | keys)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert 'pip install ".[sql]"' in failure(RunError, database=STORE, query="SELECT 1")


def test_rows_come_in_several_batches(server):
    assert counts(cmreport.evaluate(config(database=server, query=SERIES))) == (30_000, 40_000)


def test_postgresqls_types(server):
    query = (
        "SELECT * FROM (VALUES (true, 0.70::numeric, 'n'), (false, 0.7::real, 'n'), (false, 0.1, 's')) "
        "AS t (y_true, y_score, site)"
    )
    results = cmreport.evaluate(config(database=server, query=query) | {"groups": ["site"]})
    assert row(results.metrics, metric="auc")["value"] == 0.75


def test_a_password_may_follow_the_address(postgres, server):
    database = f"postgresql://127.0.0.1:{postgres}/postgres?user=reader&password=${{LOGIN}}"
    assert counts(cmreport.evaluate(config(database=database, query=SERIES + " LIMIT 4"))) == (3, 4)


@pytest.mark.parametrize("kind", ["numeric(20,10)", "numeric(5,2)", "numeric"])
def test_decimals_are_classes_ids_and_groups(server, kind):
    Path("m.csv").write_text("id,y_pred\n0,0\n10,0\n2.5,1\n100,1\n")
    query = (
        f"SELECT id::{kind}, y_true::{kind}, dose::{kind} "
        "FROM (VALUES (0, 0, 0), (10, 1, 0), (2.5, 1, 0.5), (100, 1, 0.5)) AS t (id, y_true, dose)"
    )
    test_set = {"database": server, "query": query}
    results = cmreport.evaluate(config(file="m.csv") | {"test_set": test_set, "groups": ["dose"]})
    assert counts(results) == (3, 4)
    for dose, right in {"0": 1, "0.5": 2}.items():
        assert row(results.metrics, metric="accuracy", group={"dose": dose})["numerator"] == right


def test_decimals_in_arrays_are_read_and_the_hash_stays_that_of_the_release(server):
    query = "SELECT ARRAY[n::numeric(20,10)] AS y_true, ARRAY[n] AS y_pred FROM generate_series(0, 1) AS n"
    results = cmreport.evaluate(config(database=server, query=query) | {"task": "multilabel"})
    assert {each["class"] for each in results.metrics} == {None, "0", "1"}
    query = "SELECT n::numeric(20,10) AS y_true, n AS y_pred FROM generate_series(0, 1) AS n"
    (source,) = cmreport.evaluate(config(database=server, query=query)).inputs
    rows = b'"y_true","y_pred"\n"0E-10","0"\n"1.0000000000","1"\n'
    assert source["sha256"] == hashlib.sha256(rows).hexdigest()


def test_a_roles_statement_timeout_is_only_ever_shortened(server, postgres):
    login = {"host": "127.0.0.1", "port": postgres, "user": "reader", "password": PASSWORD}
    database = server.replace("reader", "limited")
    with psycopg.connect(dbname="postgres", autocommit=True, **login) as own:
        own.execute(f"CREATE ROLE limited LOGIN PASSWORD '{PASSWORD}'")
        for limit, expected in {"0": "65s", "1h": "65s", "2s": "2s"}.items():
            own.execute(f"ALTER ROLE limited SET statement_timeout = '{limit}'")
            query = (
                f"SELECT 1 AS y_true, (current_setting('statement_timeout') = '{expected}')::int AS y_pred"
            )
            assert counts(cmreport.evaluate(config(database=database, query=query))) == (1, 1)
        own.execute("ALTER ROLE limited SET statement_timeout = '500ms'")
    assert "statement timeout" in failure(RunError, database=database, query="SELECT pg_sleep(9)")


def test_the_server_enforces_read_only(server, postgres):
    login = {"host": "127.0.0.1", "port": postgres, "user": "reader", "password": PASSWORD}
    with psycopg.connect(dbname="postgres", autocommit=True, **login) as own:
        own.execute("CREATE SEQUENCE counter")
        query = "SELECT nextval('counter') AS y_true, 1 AS y_pred"
        assert "in a read-only transaction" in failure(InputError, database=server, query=query)
        assert own.execute("SELECT nextval('counter')").fetchone() == (1,)


@pytest.mark.parametrize(
    ("halfway", "kind", "expected"),
    [
        ("pg_terminate_backend(pg_backend_pid())", RunError, "none of it is used"),
        ("pg_sleep(30) IS NULL", RunError, "nothing arrived for 3 seconds"),
        ("1 / (n - 30000) = 0", InputError, "division by zero"),
    ],
)
def test_no_report_is_made_of_part_of_the_rows(server, halfway, kind, expected):
    query = f"{SERIES} WHERE CASE WHEN n = 30000 THEN {halfway} ELSE true END"
    assert expected in failure(kind, database=server, query=query, timeout=3 if "sleep" in halfway else 60)


def test_the_password_is_nowhere(server, postgres, monkeypatch):
    written = all_that_is_written(database=server, query=SERIES + " LIMIT 9")
    assert f"postgresql://127.0.0.1:{postgres}/postgres" in written
    messages = [failure_elsewhere(server.replace(str(postgres), str(free_port())), "refused")]
    monkeypatch.setenv("LOGIN", PASSWORD + "x")
    messages += [failure_elsewhere(server, "authentication failed")]
    for text in (written, *messages):
        assert "hush" not in text
        assert "mum5" not in text


def failure_elsewhere(database, expected):
    with pytest.raises(RunError, match=expected) as caught:
        cmreport.evaluate(config(database=database, query=SERIES))
    assert caught.value.__suppress_context__
    return str(caught.value)


def test_a_server_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        database = f"postgresql://reader@127.0.0.1:{silent.getsockname()[1]}/postgres"
        assert "0.3 seconds" in failure(RunError, database=database, query=SERIES, timeout=0.3)
