"""Which run a night is compared with, and what the file keeps."""

import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pytest

import cmreport
from cmreport import InputError, RunError
from cmreport.cases import Cases, Grouping, StoredCases
from cmreport.config import load_config
from cmreport.history import columns, database, load_stored_runs
from cmreport.history.browsing import entries, pin
from cmreport.history.checksums import seal
from cmreport.stats.design import Design
from cmreport.tasks import TASKS
from tests.nightly.support import binary_rows, compared_with, write_csv
from tests.support import notice_codes, row

BAD = binary_rows(wrong=range(20))


def test_a_lost_history_is_an_error_and_reading_creates_nothing(nights):
    with pytest.raises(InputError, match="--first-run"):
        nights.run()
    results = nights.run(first_run=True, record=False)
    assert (results.passed, results.gates[0]["status"]) == (True, "skipped")
    assert "first_run" in notice_codes(results)
    assert not nights.history.exists()


def test_an_emptied_file_is_a_lost_history(nights):
    nights.history.touch()
    with pytest.raises(InputError, match="--first-run"):
        nights.run()
    nights.run(first_run=True)
    assert compared_with(nights.run()) == 1


def test_first_run_still_compares_when_it_can(nights):
    nights.run(first_run=True)
    assert not nights.run(BAD, first_run=True).passed


def test_previous_last_passed_and_a_number(nights):
    nights.run(first_run=True)
    nights.run()
    nights.run(BAD)
    before = nights.history.read_bytes()
    for against, number in [("previous", 3), ("last_passed", 2), ("1", 1)]:
        assert compared_with(nights.run(against=against, record=False)) == number
    assert nights.history.read_bytes() == before
    assert sorted(path.name for path in nights.folder.iterdir()) == ["out", "runs.sqlite", "tonight.csv"]


def test_no_run_has_passed(nights):
    nights.run(BAD, against=None, gates=[{"metric": "accuracy", "min": 0.9}])
    with pytest.raises(InputError, match=r"no stored run has passed.*--first-run"):
        nights.run()
    assert nights.run(first_run=True).passed


@pytest.mark.parametrize("first_run", [False, True])
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"model": "tonite", "run": "previous"}, "Did you mean 'tonight'"),
        ({"model": "tonight", "run": "releese"}, "Did you mean 'release'"),
        ({"model": "tonight", "run": "9"}, "no run 9"),
    ],
)
def test_unknown_names_are_errors_once_there_are_runs(nights, source, message, first_run):
    config = nights.config()
    config["models"][0]["from_history"] = source
    write_csv(nights.folder / "tonight.csv", "id,y_true,y_pred", binary_rows())
    assert cmreport.evaluate(config, first_run=True).passed
    nights.run(against=None)
    pin(nights.history, "1", "release")
    with pytest.raises(InputError, match=message):
        cmreport.evaluate(config, first_run=first_run)


def test_a_rerun_replaces_its_label_and_is_not_compared_with_it(nights):
    nights.run(first_run=True, label="mon")
    nights.run(BAD, label="tue")
    again = nights.run(BAD, label="tue", against="previous")
    assert (compared_with(again), again.passed) == (1, False)
    assert [(run["number"], run["label"]) for run in again.history] == [(1, "mon"), (None, "tue")]
    assert [(entry.number, entry.label) for entry in entries(nights.history)] == [(1, "mon"), (3, "tue")]


def test_a_pinned_run_outlives_its_label_but_is_not_compared_with_it(nights):
    nights.run(first_run=True, label="mon")
    pin(nights.history, "previous", "v1")
    for against in ("v1", "previous"):
        with pytest.raises(InputError, match="another --label"):
            nights.run(label="mon", against=against)
    nights.run(label="mon", first_run=True)
    assert [(entry.number, entry.pins) for entry in entries(nights.history)] == [(1, ["v1"]), (2, [])]


def test_the_newest_seven_the_last_passed_and_the_pinned_keep_their_cases(nights):
    nights.run(first_run=True)
    pin(nights.history, "1", "v1")
    nights.run(binary_rows(wrong=[1, 2, 3]))
    nights.run()
    for _ in range(8):
        nights.run(BAD)
    assert [entry.number for entry in entries(nights.history) if not entry.has_cases] == [2, 4]

    pruned = nights.run(binary_rows(wrong=[1]), against="2", record=False)
    comparison = row(pruned.comparisons, metric="accuracy")
    assert (comparison["paired"], comparison["difference"]) == (False, pytest.approx(2 / 60))
    assert "unpaired" in notice_codes(pruned)
    assert not nights.run(binary_rows(ids=range(59)), against="2", record=False).passed

    # The night that ends a long run of failures may be run again, and needs the same baseline.
    nights.run(label="mended")
    assert row(nights.run(label="mended").comparisons, metric="accuracy")["paired"]
    nights.run()
    assert not entries(nights.history)[2].has_cases


def test_ids_are_stored_only_as_hashes(nights):
    nights.run([(f"patient-{case}", truth, answer) for case, truth, answer in binary_rows()], against=None)
    with closing(sqlite3.connect(nights.history)) as connection:
        parts = [zlib.decompress(data) for (data,) in connection.execute("SELECT data FROM columns")]
    assert b"patient" not in b"".join([nights.history.read_bytes(), *parts])


def test_the_trend_has_a_metric_that_joins_the_headline_later(nights):
    nights.run(binary_rows(wrong=[0, 2, 4]), first_run=True, metrics=["accuracy"])
    nights.run(BAD, metrics=["accuracy"])
    trend = nights.run(binary_rows(ids=range(62)), metrics=["fpr"]).history
    assert [row(run["points"], metric="fpr")["value"] for run in trend] == [0.1, 1 / 3, 0]
    assert [(run["passed"], run["cases"]) for run in trend] == [(True, 60), (False, 60), (True, 62)]
    assert trend[0]["test_set"] == trend[1]["test_set"] != trend[2]["test_set"]


def test_the_trend_is_the_latest_sixty_runs(nights):
    nights.run(against=None)
    with closing(sqlite3.connect(nights.history)) as connection, connection:
        kept = "time, passed, version, title, cases, test_set, level, headline, inputs, gates"
        for _ in range(6):
            connection.execute(f"INSERT INTO runs ({kept}) SELECT {kept} FROM runs")
        for number in range(2, 65):
            seal(connection, number)
    trend = load_stored_runs(load_config(nights.config(against=None)), None, False).trend
    assert [run["number"] for run in trend] == list(range(5, 65))


def test_a_history_in_a_new_folder_with_an_odd_name(nights):
    nights.history = nights.folder / "a b?mode=ro#%41" / "runs.sqlite"
    nights.run(first_run=True, label="'); DROP TABLE runs; --")
    assert nights.run().models[0]["run"]["label"] == "'); DROP TABLE runs; --"
    assert nights.history.is_file()


def test_a_history_that_stays_locked(nights, monkeypatch):
    nights.run(first_run=True)
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(nights.history)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(RunError, match="locked"):
            nights.run()


def random_cases(random, labels):
    rows = 500
    shape, classes = ((rows, labels), 2) if labels else ((rows,), 3)
    design = Design(
        rows, random.integers(1, 4, rows), random.uniform(0.1, 5, rows), random.integers(0, 9, rows)
    )
    return Cases(
        {
            "truth": random.integers(0, classes, shape).astype(np.int8),
            "prediction": random.integers(-1, classes, shape).astype(np.int8),
            "scores": np.asfortranarray(random.random((rows, 3))),
            "a column of a later feature": random.random(rows),
        },
        design,
        "raw",
        {("site", "sex"): Grouping([("a", None), ("b", "é")], random.integers(0, 2, rows))},
    )


@pytest.mark.parametrize("labels", [0, 2, 70])
def test_columns_come_back_as_they_went_in(labels, monkeypatch):
    monkeypatch.setattr(columns, "_PART_BYTES", 1000)
    random = np.random.default_rng(labels)
    cases, ids = random_cases(random, labels), random.integers(0, 2**64, 500, np.uint64)
    back = columns.decode(
        columns.encode(StoredCases(cases, TASKS["multiclass"], ["a"], None, True, ids)), True
    )
    np.testing.assert_equal(vars(back.cases.design), vars(cases.design))
    np.testing.assert_equal({**vars(back.cases), "design": None}, {**vars(cases), "design": None})
    np.testing.assert_equal(back.hashed_ids, ids)


@pytest.mark.parametrize("labels", [0, 2, 70])
def test_counts_keep_every_cells_cases_and_weight(labels):
    def cells(cases):
        found, design = {}, cases.design
        for place in range(design.rows):
            key = str([cases.truth[place], cases.prediction[place], cases.groups["site", "sex"].codes[place]])
            found[key] = found.get(key, 0) + design.count[place] * np.array([1, design.weight[place]])
        return [found[key] for key in sorted(found)]

    cases = random_cases(np.random.default_rng(labels), labels)
    counted = columns.as_counts(StoredCases(cases, TASKS["multiclass"], ["a"], None, True)).cases
    np.testing.assert_allclose(cells(counted), cells(cases))
    assert counted.design.rows == len(cells(cases))
    assert (counted.scores, counted.design.cluster, counted.design.known) == (None, None, False)


def test_a_drop_is_accepted_by_one_run_without_gates(nights):
    nights.run(first_run=True)
    smaller_and_worse = BAD[:50]
    assert not nights.run(smaller_and_worse).passed
    assert cmreport.run(nights.config(), settings=["gates=[]"], out=nights.out, formats=["json"]).passed
    assert nights.run(smaller_and_worse).passed


@pytest.mark.parametrize("spelling", ["null", "NULL", "~"])
def test_a_null_history_is_none_and_makes_no_file(tmp_path, spelling):
    config = tmp_path / "c.yaml"
    config.write_text(f"history: {spelling}\nmodels: [{{name: m, counts: {{tp: 4, fn: 1, fp: 1, tn: 4}}}}]")
    assert cmreport.run(config, out=tmp_path / "out", formats=["json"]).history == []
    assert {each.name for each in tmp_path.iterdir()} == {"c.yaml", "out"}
