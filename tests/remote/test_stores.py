"""Files at an address, in an MLflow run, and on standard input."""

import gzip
import hashlib
import io
import json
import sys
import threading
import types
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import cmreport
from cmreport import InputError, RunError
from cmreport.cli.start import check
from cmreport.config import load_config
from tests.remote.support import CSV, all_that_is_written, config, counts, failure, free_port

PARQUET = pd.read_csv(io.BytesIO(CSV)).to_parquet()
SIGNATURE = "hush%2B7%3D"


@pytest.fixture
def site(monkeypatch):
    """A web server that wants a signature, and fails in the way that a file's name says."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, query = self.path[1:].partition("?")
            status = {"absent.csv": 404, "broken.csv": 500}.get(name, 200)
            body = gzip.compress(CSV) if name.endswith(".gz") else CSV + b"0,0\n" * query.endswith("&more")
            body = b",a,b\na,1,2\nb,3,4\n" if name == "matrix.csv" else body
            self.send_response(status if query.startswith(f"sig={SIGNATURE}") else 403)
            self.send_header("Content-Length", str(len(body) + 4 * (name in ("cut.csv", "hung.csv"))))
            self.end_headers()
            self.wfile.write(body)
            if name == "hung.csv":
                over.wait()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("SIGNED", SIGNATURE)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield lambda name: f"http://127.0.0.1:{server.server_port}/{name}?sig=${{SIGNED}}"
        over.set()
        server.shutdown()


def test_a_signed_address_is_read_and_its_token_is_nowhere(site):
    assert counts(cmreport.evaluate(config(file=site("m.csv.gz")))) == (2, 3)
    written = all_that_is_written(file=site("m.csv"))
    assert hashlib.sha256(CSV).hexdigest() in written
    assert "hush" not in written


def test_addresses_that_differ_only_in_their_query_are_both_recorded(site):
    models = [{"name": "a", "file": site("m.csv")}, {"name": "b", "file": site("m.csv") + "&more"}]
    assert [each["rows"] for each in cmreport.evaluate({"models": models}).inputs] == [3, 4]


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("absent.csv", InputError, "no such file"),
        ("m.csv?sig=hush-old&", InputError, "access is refused"),
        ("broken.csv", RunError, "500"),
        ("cut.csv", RunError, "none of it is used"),
        ("hung.csv", RunError, "nothing arrived for 1 seconds"),
    ],
)
def test_a_failing_server_gives_no_report_and_no_token(site, name, kind, expected):
    message = failure(kind, file=site(name), timeout=1 if name == "hung.csv" else 60)
    assert expected in message
    assert "hush" not in message


def test_a_server_that_refuses():
    address = f"http://me:hush@127.0.0.1:{free_port()}/m.csv"
    assert "hush" not in failure(RunError, file=address)


@pytest.mark.parametrize(
    ("key", "written", "shown"),
    [
        ("file", "https://hush@host/a@2.csv#hush", "https://host/a@2.csv"),
        ("file", "https://host/${API_TOKEN}/${NIGHT}.csv", "https://host/${API_TOKEN}/7.csv"),
        ("file", "${WHOLE}", "s3://host/m.csv"),
        ("file", "https://me:hu/sh@host/m.csv", "https://host/m.csv"),
        ("database", "mysql://me:12/hush@host/db?password=hush", "mysql://host/db"),
        ("database", "mysql://host:3306/db?password=hu@sh", "mysql://…"),
        ("database", "mssql:///?odbc_connect=PWD=hush", "mssql:///"),
        ("database", "host=db password=hush", "<database>"),
        ("database", "sqlite:///a@b.db", "sqlite:///a@b.db"),
    ],
)
def test_what_is_stored_of_an_address(key, written, shown, monkeypatch):
    for name, value in {"API_TOKEN": "hush", "NIGHT": "7", "WHOLE": "s3://me:hush@host/m.csv?k=hush"}.items():
        monkeypatch.setenv(name, value)
    loaded = load_config(config(**{key: written}, query="SELECT 1" if key == "database" else None))
    assert loaded.resolved()["models"][0][key] == shown
    assert "hush" not in repr(loaded)


@pytest.mark.parametrize("setting", ["models.7.file=", "models.0.header=", "models.0.file "])
def test_a_wrong_setting_does_not_repeat_a_password(setting):
    with pytest.raises(InputError) as caught:
        load_config(config(file="m.csv"), [setting + "https://me:hush@host/m.csv?sig=hush"])
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(("scheme", "library"), [("gs", "gcsfs"), ("az", "adlfs")])
def test_other_stores_with_a_stand_in(scheme, library, monkeypatch):
    class StandIn(MemoryFileSystem):
        def get_file(self, address, path):
            assert address == f"{scheme}://bucket/m.csv"
            Path(path).write_bytes(CSV)

    monkeypatch.setattr(fsspec, "filesystem", lambda *_, **__: StandIn())
    monkeypatch.setitem(sys.modules, library, None)
    assert 'pip install ".[remote]"' in failure(RunError, file=f"{scheme}://bucket/m.csv")
    monkeypatch.setitem(sys.modules, library, types.ModuleType(library))
    assert counts(cmreport.evaluate(config(file=f"{scheme}://bucket/m.csv"))) == (2, 3)


def test_s3(s3_endpoint, monkeypatch):
    keys = {"ENDPOINT_URL": s3_endpoint, "ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy"}
    for name, value in keys.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setitem(
        fsspec.config.conf, "s3", {"endpoint_url": s3_endpoint, "key": "dummy", "secret": "dummy"}
    )
    store = fsspec.filesystem("s3")
    store.mkdir("bucket")
    store.pipe({"bucket/m.csv": CSV, "bucket/parts/1.parquet": PARQUET, "bucket/parts/2.parquet": PARQUET})
    for address, expected in {
        "m.csv": (2, 3),
        "parts/*.parquet": (4, 6),
        "parts/": (4, 6),
        "parts/{n}.parquet": (4, 6),
    }.items():
        assert counts(cmreport.evaluate(config(file=f"s3://bucket/{address}"))) == expected
    assert "no such file" in failure(InputError, file="s3://bucket/n.csv")
    assert "no file matches" in failure(InputError, file="s3://bucket/*.json")


def test_mlflow(mlflow_server, monkeypatch):
    import mlflow

    assert "MLFLOW_TRACKING_URI" in failure(InputError, file="runs:/1/m.csv")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.replace("//", "//me:hush@"))
    client = mlflow.MlflowClient()
    run = client.create_run("0").info.run_id
    client.log_text(run, CSV.decode(), "eval/m.csv")
    assert counts(cmreport.evaluate(config(file=f"runs:/{run}/eval/m.csv"))) == (2, 3)
    assert "is a folder" in failure(InputError, file=f"runs:/{run}/eval")
    for address in (f"runs:/{run}/n.csv", f"runs:/{'0' * 32}/m.csv"):
        assert "hush" not in failure(InputError, file=address)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hush@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    assert "hush" not in failure(RunError, file=f"runs:/{run}/eval/m.csv")


@pytest.mark.parametrize(
    "content", [CSV, PARQUET, pd.read_csv(io.BytesIO(CSV)).to_json(orient="records", lines=True).encode()]
)
def test_standard_input_serves_several_models(content, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    models = [{"name": "m", "file": "-"}, {"name": "ones", "file": "-", "where": {"y_true": 1}}]
    results = cmreport.evaluate({"models": models})
    assert (counts(results), counts(results, "ones")) == ((2, 3), (1, 2))
    assert results.inputs[0]["sha256"] == hashlib.sha256(content).hexdigest()


def test_check_shows_no_token_of_a_matrix(site, capsys):
    matrix = {"file": site("matrix.csv"), "rows": "truth"}
    Path("c.yaml").write_text(json.dumps(config(matrix=matrix)), encoding="utf-8")
    check(Path("c.yaml"))
    said = capsys.readouterr().out
    assert "/matrix.csv, with the truth in its rows" in said
    assert "hush" not in said
