import socket
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path

import pytest

import cmreport
from tests.support import row

PASSWORD = "hush@7/mum5?9%41"
CSV = b"y_true,y_pred\n1,1\n0,0\n1,0\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def config(**keys):
    return {"models": [{"name": "m", **keys}]}


def counts(results, model="m"):
    accuracy = row(results.metrics, model=model, metric="accuracy")
    return accuracy["numerator"], accuracy["denominator"]


def failure(kind, **keys):
    """All that Python would print of a run that must fail. It writes nothing."""
    with pytest.raises(kind) as caught:
        cmreport.run(config(**keys), out="out", formats=["json"])
    assert not Path("out").exists()
    return "".join(traceback.format_exception(caught.value))


def all_that_is_written(**keys):
    """The text of every output and of the history."""
    formats = ["html", "json", "csv", "cases", "markdown", "junit"]
    cmreport.run(config(**keys) | {"history": "runs.sqlite"}, out="out", formats=formats, first_run=True)
    with closing(sqlite3.connect("runs.sqlite")) as history:
        stored = "\n".join(history.iterdump())
    return stored + "".join(path.read_text("utf-8") for path in Path("out").iterdir())
