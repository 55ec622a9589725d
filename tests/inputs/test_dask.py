"""A real Dask cluster, with worker processes on loopback, must give what one process gives."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from uuid import uuid4

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from sklearn.metrics import accuracy_score, roc_auc_score

import cmreport
from cmreport.config import load_config
from cmreport.errors import InputError, RunError
from cmreport.inputs import dask as connecting
from cmreport.inputs.dask import dask_gather, graph, tasks
from cmreport.inputs.load import gather_locally, load_dataset
from cmreport.inputs.plan import make_plan

CASES = 900


def start_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module", autouse=True)
def impatience():
    """By default, Dask goes on calling a dead worker or scheduler for 30 seconds."""
    with dask.config.set({"distributed.comm.timeouts.connect": "4s"}):
        yield


@pytest.fixture(scope="module")
def address():
    with start_cluster(workers=2) as running:
        yield running.scheduler_address


@pytest.fixture
def cases(tmp_path, monkeypatch):
    """The working folder changes too, while the workers' stays, so relative paths are put to the test."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(3)
    truth = random.integers(2, size=CASES)
    frame = pd.DataFrame({"id": [f"case {number}" for number in range(CASES)], "y_true": truth})
    for name, skill in (("a", 1.0), ("b", 1.6)):
        score = 1 / (1 + np.exp(-skill * (2 * truth - 1) - random.standard_normal(CASES)))
        frame[f"score_{name}"] = score.round(2)
        frame[f"pred_{name}"] = (score >= 0.5).astype(int)
    frame["site"] = random.choice(["north", "South", "جنوب", ""], CASES)
    frame["age"] = random.integers(20, 90, CASES)
    frame["times"] = random.integers(4, size=CASES)
    frame["patient"] = random.integers(200, size=CASES)
    frame["split"] = random.choice(["test", "validation"], CASES)
    return frame


def partition(frame, name, files=3, suffix="csv"):
    """Writes the rows in an order of their own, and returns the glob."""
    shuffled = frame.sample(frac=1, random_state=sum(name.encode()))
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        piece = shuffled.iloc[rows]
        (piece.to_csv if suffix == "csv" else piece.to_parquet)(f"{name}-{number}.{suffix}", index=False)
    return f"{name}-*.{suffix}"


def model(cases, name, columns=("id", "y_true"), **options):
    frame = cases[list(columns)].assign(y_pred=cases[f"pred_{name}"])
    return {"name": name, "file": partition(frame, name, **options)}


def one_model(cases):
    file = partition(cases, "all", files=20, suffix="parquet")
    return {"models": [{"name": "a", "file": file, "score": "score_a"}], "groups": ["site"]}


def two_models_in_one_file(cases):
    return {
        "defaults": {"file": partition(cases, "all"), "where": {"split": "test"}},
        "models": [{"name": name, "score": f"score_{name}"} for name in "ab"],
        "weight": {"column": "times", "kind": "frequency"},
    }


def joined(cases):
    return {"models": [model(cases, "a"), model(cases, "b", files=4, suffix="parquet")]}


def partly_shared(cases):
    return {"models": [model(cases[:700], "a"), model(cases[100:], "b")]}


def with_test_set_and_attributes(cases):
    return {
        "test_set": {"file": partition(cases[["id", "y_true"]], "truth", files=2)},
        "attributes": {"file": partition(cases[["id", "site", "patient"]], "people")},
        "models": [model(cases, "a", ["id"]), model(cases[40:], "b", ["id"])],
        "missing_prediction": "drop",
        "groups": ["site"],
        "cluster": "patient",
    }


def tuned(cases):
    tuning = {"threshold": "youden", "tune_on": {"where": {"split": "validation"}}}
    source = {"file": partition(cases, "all"), "score": "score_a", "where": {"split": "test"}}
    return {"models": [{"name": "a", **source, **tuning}]}


def sampled_and_binned(cases):
    return {
        "test_set": {"file": partition(cases[["id", "y_true", "age", "times"]], "truth")},
        "models": [model(cases[5:], "a", ["id"])],
        "missing_prediction": "wrong",
        "weight": {"column": "times", "kind": "sampling"},
        "groups": [{"column": "age", "bins": [50]}],
    }


def fewer_cases_than_partitions(cases):
    return {"models": [model(cases[:1], name, files=1) for name in "ab"]}


def multilabel(cases):
    answers = cases[["id"]].assign(x=cases["pred_a"], y=cases["pred_b"])
    return {
        "task": "multilabel",
        "test_set": {
            "file": partition(cases[["id"]].assign(x=cases["y_true"], y=cases["times"] % 2), "truth"),
            "truth": "{class}",
        },
        "models": [{"name": "a", "file": partition(answers, "a"), "prediction": "{class}"}],
    }


def without_truth_by_week(cases):
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(cases["age"], "D")
    file = partition(cases.drop(columns="y_true").assign(ts=days.dt.strftime("%d/%m/%Y")), "all")
    return {
        "defaults": {"file": file, "truth": False},
        "models": [{"name": name, "score": f"score_{name}"} for name in "ab"],
        "groups": [{"column": "ts", "every": "week"}, {"column": "site", "protected": True, "unknown": []}],
    }


def estimated_from_some_labels(cases):
    some = cases.assign(y_true=cases["y_true"].astype(str).where(cases["age"] < 50, ""))
    return {"models": [model(some, "a"), model(some, "b")], "missing_truth": "estimate"}


def graded_with_a_measure(cases):
    files = {name: partition(cases[["id", "age", f"pred_{name}"]], name) for name in "ab"}
    return {
        "models": [{"name": name, "file": file, "correct": f"pred_{name}"} for name, file in files.items()],
        "measures": {"age": "lower"},
    }


def scores_alone(cases):
    return one_model(cases) | {"defaults": {"threshold": False}}


def flat(value, path=()):
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in flat(item, (*path, name)).items()}


def assert_same(on_cluster, alone):
    """Sums of floats are taken in another order, so their last digits may differ."""
    first, second = (flat(asdict(results) | {"run": None}) for results in (on_cluster, alone))
    assert first == {
        key: pytest.approx(value, rel=1e-7, abs=1e-10) if isinstance(value, float) else value
        for key, value in second.items()
    }


@pytest.mark.parametrize(
    "make_config",
    [
        one_model,
        two_models_in_one_file,
        joined,
        partly_shared,
        with_test_set_and_attributes,
        tuned,
        sampled_and_binned,
        fewer_cases_than_partitions,
        multilabel,
        without_truth_by_week,
        estimated_from_some_labels,
        graded_with_a_measure,
        scores_alone,
    ],
)
def test_results_are_those_of_one_process(address, cases, make_config):
    config = make_config(cases)
    assert_same(cmreport.evaluate(config, dask=address), cmreport.evaluate(config))


def test_entities_are_refused_by_name(address, cases):
    with pytest.raises(InputError, match="entities"):
        cmreport.evaluate({"task": "entities", "models": [model(cases, "a")]}, dask=address)


def test_a_history_stores_counts_and_compares_them_unpaired(address, cases):
    stored = {"name": "last", "from_history": {"model": "a", "run": "previous"}}
    config = {"models": [model(cases, "a"), stored], "history": "history.sqlite"}
    for is_first in (True, False):
        results = cmreport.run(config, out="out", formats=["json"], first_run=is_first, dask=address)
    assert [pair["paired"] for pair in results.pairs] == [False]
    assert any("Dask keeps counts" in each["message"] for each in results.notices)


def test_results_agree_with_scikit_learn(address, cases):
    results = cmreport.evaluate(one_model(cases), dask=address)
    found = {row["metric"]: row["value"] for row in results.metrics if not (row["group"] or row["class"])}
    assert found["auc"] == pytest.approx(roc_auc_score(cases["y_true"], cases["score_a"]))
    assert found["accuracy"] == pytest.approx(accuracy_score(cases["y_true"], cases["score_a"] >= 0.5))


def test_only_counts_come_back_from_a_join(address, cases):
    reports = []
    with dask_gather(address) as gather:
        plan = make_plan(load_config(joined(cases)), keep_rows=False)
        (frame,), _, _ = gather(plan, lambda done, total: reports.append(done / total))
    patterns = cases.value_counts(["y_true", "pred_a", "pred_b"])
    assert sorted(frame.table.count) == sorted(patterns)
    assert len(reports) == 7 and reports == sorted(reports) and reports[-1] == 1


def test_a_second_run_reads_the_files_again(address, cases):
    for size in (CASES, 500):
        results = cmreport.evaluate({"models": [model(cases[:size], "a")]}, dask=address)
        assert results.models[0]["cases"] == size


@pytest.mark.parametrize("step", ["counted_alone", "shuffle", "joined"])
def test_a_killed_worker_changes_nothing(address, cases, tmp_path, step):
    marker = tmp_path / "killed"

    class KillOnce(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and step in str(key):
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    config, name = one_model(cases) if step == "counted_alone" else joined(cases), str(uuid4())
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
        client.register_plugin(KillOnce(), name=name)
        results = cmreport.evaluate(config, dask=address)
        client.wait_for_workers(2, timeout=60)
        client.unregister_worker_plugin(name)
    assert marker.exists()
    assert_same(results, cmreport.evaluate(config))


def fault(config, gather, keep_rows=False):
    with pytest.raises(InputError) as caught:
        load_dataset(load_config(config), {}, keep_rows, gather=gather)
    return str(caught.value)


@pytest.mark.parametrize(
    ("last_line", "keys", "expected"),
    [
        ("extra,1", {}, "a-2.csv, line 302"),
        ("extra,,1", {}, "a-2.csv, line 302"),
        ("extra,1,1", {"where": {"y_true": "7"}}, "no row passes `where`"),
    ],
)
def test_bad_files_get_the_message_of_one_process(address, cases, tmp_path, last_line, keys, expected):
    config = {"models": [model(cases, "a") | keys]}
    with (tmp_path / "a-2.csv").open("a") as file:
        print(last_line, file=file)
    with dask_gather(address) as gather:
        message = fault(config, gather)
    assert expected in message
    assert message == fault(config, gather_locally)


def test_faults_in_ids_name_a_line_and_never_too_few_rows(address, cases):
    repeated = pd.concat([cases, cases[:50]])
    one_id_twice = pd.concat([cases[:1], cases[:1]])
    overlapping = {"threshold": "youden", "tune_on": {"where": {"split": ["test", "validation"]}}}
    makers = [
        ("is a repeated id", lambda: {"models": [model(cases, "a"), model(repeated, "b")]}),
        (
            "is a repeated id",
            lambda: {"models": [model(one_id_twice, name, files=2, suffix="parquet") for name in "ab"]},
        ),
        ("both tuned on and evaluated", lambda: {"models": [tuned(cases)["models"][0] | overlapping]}),
        ("has one truth in", lambda: {"models": [model(cases, "a"), model(cases.assign(y_true=1), "b")]}),
    ]
    with dask_gather(address) as gather:
        for expected, make_config in makers:
            message = fault(make_config(), gather)
            assert expected in message
            assert ", line " in message or ", row " in message
            assert "rows are" not in message


def test_what_needs_one_process_is_refused_by_name(address, cases):
    file = partition(cases.assign(other=cases["y_true"], y_pred=1), "all")
    two_truths = [{"name": "a"}, {"name": "b", "truth": "other"}]
    two_ids = [{"name": "a"}, {"name": "b", "id": "patient"}]
    with dask_gather(address) as gather:
        assert "`slices`" in fault(joined(cases), gather, keep_rows=True)
        assert "by position" in fault({"models": [model(cases, name, ["y_true"]) for name in "ab"]}, gather)
        assert "DataFrame" in fault({"models": [{"name": "a", "file": cases, "score": "score_a"}]}, gather)
        assert "`truth`" in fault({"defaults": {"file": file, "id": "false"}, "models": two_truths}, gather)
        assert "`id`" in fault({"defaults": {"file": file}, "models": two_ids}, gather)


def test_designs_that_need_each_row_are_refused_by_name(address, cases, monkeypatch):
    monkeypatch.setattr(graph, "HASHES_PER_TASK", 400)
    entry = model(cases, "a", ["id", "y_true", "times"])
    with dask_gather(address) as gather:
        for key, value in (("folds", "times"), ("repeats", {"column": "times", "kind": "readers"})):
            assert f"`{key}`" in fault({"models": [entry | {key: value}]}, gather)
        assert "`repeated_ids: first`" in fault({"models": [entry | {"repeated_ids": "first"}]}, gather)
        assert "`slices`" in fault({"models": [entry], "slices": True}, gather)
        assert "`cluster`" in fault({"models": [model(pd.concat([cases, cases[:1]]), "a")]}, gather)


def test_paths_empty_parts_free_text_and_row_numbers(address, cases, tmp_path):
    said = cases["pred_a"].map({0: "It is 0.", 1: "surely 1"}).mask(cases["age"] < 25, "no idea")
    partition(cases.assign(id=cases["patient"], said=said), "all")
    (tmp_path / "all-9.csv").touch()
    config = {
        "models": [{"name": "a", "file": "all-{part}.csv", "prediction": {"column": "said", "find": "only"}}],
        "groups": ["part", {"column": "age", "quantiles": 3}],
        "strata": {"column": "split", "sizes": {"test": 1000, "validation": 9000}},
        "missing_prediction": "wrong",
    }
    results, expected = cmreport.evaluate(config, dask=address), cmreport.evaluate(config)
    assert_same(results, expected)
    assert results.flow[0]["unread"]["rows"] == (cases["age"] < 25).sum()
    assert {"repeated_ids", "empty_files"} <= {each["code"] for each in results.notices}


def test_a_worker_names_a_file_it_cannot_see_and_another_version(cases, tmp_path):
    plan = make_plan(load_config({"models": [model(cases, "a")]}), keep_rows=False)
    with pytest.raises(RunError, match=r"not 0\.0\.1"):
        tasks.read_file(plan, "0.0.1", 0, 0)
    (tmp_path / "a-1.csv").unlink()
    with pytest.raises(RunError, match=r"cannot see a-1\.csv"):
        tasks.read_file(plan, cmreport.__version__, 0, 1)


def test_a_scheduler_without_workers_is_not_waited_for_for_ever(cases, monkeypatch):
    monkeypatch.setattr(graph, "SECONDS_WITHOUT_WORKERS", 0)
    with start_cluster(workers=0) as empty, pytest.raises(RunError, match="no workers"):
        cmreport.evaluate(joined(cases), dask=empty.scheduler_address)


def test_a_scheduler_lost_during_the_run_is_a_run_error(cases):
    plan = make_plan(load_config(joined(cases)), keep_rows=False)
    with start_cluster(workers=0) as doomed, dask_gather(doomed.scheduler_address) as gather:

        def close_once_it_has_work():
            while not doomed.scheduler.tasks:
                time.sleep(0.05)
            doomed.sync(doomed.scheduler.close)

        threading.Thread(target=close_once_it_has_work, daemon=True).start()
        with pytest.raises(RunError, match=r"Dask (scheduler was lost|cluster failed)"):
            gather(plan, None)


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_unreachable_scheduler_is_a_run_error(monkeypatch, is_listening):
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if is_listening:
            reserved.listen()
        target = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with (
            pytest.raises(RunError, match=f"no Dask scheduler answered at '{target}'"),
            dask_gather(target),
        ):
            pass


@pytest.mark.parametrize("text", ["", "locl", "tcp://", "127.0.0.1:port", "gopher://127.0.0.1:99999"])
def test_a_malformed_address_is_refused_before_any_connection(text):
    with pytest.raises(InputError, match="Give `local`"):
        connecting._checked(text)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RunError, match=r'pip install "\.\[dask\]"'), dask_gather("local"):
        pass


def test_the_command_starts_a_local_cluster_quietly(cases, tmp_path):
    config = {"models": [model(cases, "a")]}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "cmreport", "run", "config.yaml", "--format", "json", "--out", "out"]
    done = subprocess.run(
        [*command, "--dask", "local", "--quiet"], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert "distributed" not in done.stderr
    written = json.loads((tmp_path / "out" / "results.json").read_text(encoding="utf-8"))
    assert written["cells"] == cmreport.evaluate(config).cells
