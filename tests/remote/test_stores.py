"""Files at an address, in an MLflow run, and on standard input."""

import gzip
import hashlib
import io
import json
import sys
import threading
import types
from pathlib import Path
from urllib.request import urlopen

import fsspec
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import cmreport
from cmreport import InputError, RunError
from cmreport.cli.app import app
from cmreport.cli.start import check
from cmreport.config import load_config
from tests.remote.support import CSV, all_that_is_written, config, counts, failure, free_port

PARQUET = pd.read_csv(io.BytesIO(CSV)).to_parquet()
SIGNATURE = "hush%2B7%3D"


def compared_and_run_again(address):
    app(["compare", address, "--out", "compared", "--format", "json"], standalone_mode=False)
    return counts(cmreport.evaluate("compared/config.yaml"))


@pytest.fixture
def site(serve, monkeypatch):
    """A web server that wants a signature, and fails in the way that a file's name says."""
    over = threading.Event()

    def answer(request):
        name, _, query = request.path[1:].partition("?")
        status = {"absent.csv": 404, "broken.csv": 500}.get(name, 200)
        body = gzip.compress(CSV) if name.endswith(".gz") else CSV + b"0,0\n" * query.endswith("&more")
        body = b",a,b\na,1,2\nb,3,4\n" if name == "matrix.csv" else body
        length = len(body) + 4 * (name in ("cut.csv", "hung.csv"))
        request.reply(status if query.startswith(f"sig={SIGNATURE}") else 403, body, Content_Length=length)
        if name == "hung.csv":
            over.wait()

    monkeypatch.setenv("SIGNED", SIGNATURE)
    root = serve(answer)
    yield lambda name: f"{root}/{name}?sig=${{SIGNED}}"
    over.set()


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


@pytest.mark.parametrize("end", ["?sig=hush", "?hush", "#hush"])
@pytest.mark.parametrize("setting", ["models.7.file=", "models.0.header=", "models.0.file "])
def test_a_wrong_setting_does_not_repeat_a_password(setting, end):
    with pytest.raises(InputError) as caught:
        load_config(config(file="m.csv"), [f"{setting}https://me:hush@host/m.csv{end}"])
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(("scheme", "library"), [("gs", "gcsfs"), ("az", "adlfs")])
def test_other_stores_with_a_stand_in(scheme, library, monkeypatch):
    class StandIn(MemoryFileSystem):
        store, pseudo_dirs, cachable = {}, [""], False

        @classmethod
        def _strip_protocol(cls, path):
            return path.removeprefix(f"{scheme}://")

        def get_file(self, address, path, **_):
            Path(path).write_bytes(self.cat_file(address))

    # The libraries unpack what is stored with `Content-Encoding: gzip`.
    StandIn().pipe({"bucket/m.csv": CSV, "bucket/m.csv.gz": CSV})
    monkeypatch.setattr(fsspec, "filesystem", lambda *_, **__: StandIn())
    monkeypatch.setitem(sys.modules, library, None)
    assert 'pip install ".[remote]"' in failure(RunError, file=f"{scheme}://bucket/m.csv")
    monkeypatch.setitem(sys.modules, library, types.ModuleType(library))
    for name in ("m.csv", "m.csv.gz"):
        assert counts(cmreport.evaluate(config(file=f"{scheme}://bucket/{name}"))) == (2, 3)


def test_s3(bucket):
    bucket({"m.csv": CSV, "packed.csv": gzip.compress(CSV)})
    for name in ("m.csv", "packed.csv"):
        assert counts(cmreport.evaluate(config(file=f"{bucket.root}/{name}"))) == (2, 3)
    assert compared_and_run_again(f"{bucket.root}/m.csv") == (2, 3)
    assert "no such file" in failure(InputError, file=f"{bucket.root}/n.csv")
    for name in ("*.json", "m.csv?versionId=hush", "m.csv?hush"):
        message = failure(InputError, file=f"{bucket.root}/{name}")
        assert "no file matches" in message
        assert "hush" not in message


def test_a_secret_folder_is_in_no_name(bucket, monkeypatch):
    bucket({"hush/m-1.csv": CSV})
    monkeypatch.setenv("SECRET_FOLDER", "hush")
    (source,) = cmreport.evaluate(config(file=bucket.root + "/${SECRET_FOLDER}/{n}-?.csv")).inputs
    assert source["path"] == f"{bucket.root}/***/m-1.csv"


def test_mlflow(mlflow_server, monkeypatch):
    import mlflow

    assert "MLFLOW_TRACKING_URI" in failure(InputError, file="runs:/1/m.csv")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.replace("//", "//me:hush@"))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    client = mlflow.MlflowClient()
    run = client.create_run("0").info.run_id
    client.log_text(run, CSV.decode(), "eval/m.csv")
    assert counts(cmreport.evaluate(config(file=f"runs:/{run}/eval/m.csv"))) == (2, 3)
    assert compared_and_run_again(f"runs:/{run}/eval/m.csv") == (2, 3)
    Path("m.csv.gz").write_bytes(gzip.compress(CSV))
    client.log_artifact(run, "m.csv.gz")
    assert counts(cmreport.evaluate(config(file=f"runs:/{run}/m.csv.gz"))) == (2, 3)
    assert "is a folder" in failure(InputError, file=f"runs:/{run}/eval")
    for address in (f"runs:/{run}/n.csv", f"runs:/{run}/no/m.csv", f"runs:/{'0' * 32}/m.csv"):
        assert "hush" not in failure(InputError, file=address)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hush@127.0.0.1:{free_port()}")
    assert "hush" not in failure(RunError, file=f"runs:/{run}/eval/m.csv")


@pytest.mark.parametrize("status", [403, 503])
@pytest.mark.parametrize("failing", ["/runs/get", "/mlflow-artifacts/", "/artifacts/eval/m.csv"])
def test_a_failing_mlflow_is_not_blamed_on_the_path(mlflow_server, serve, monkeypatch, status, failing):
    import mlflow

    def proxy(request):
        if failing in request.path or request.command != "GET":
            return request.reply(status)
        with urlopen(mlflow_server + request.path) as answer:
            return request.reply(200, answer.read())

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    client = mlflow.MlflowClient()
    run = client.create_run("0").info.run_id
    client.log_text(run, CSV.decode(), "eval/m.csv")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", serve(proxy))
    with pytest.raises(RunError, match=rf"\b{status}\b") as caught:
        cmreport.evaluate(config(file=f"runs:/{run}/eval/m.csv"))
    assert "path is correct" not in str(caught.value)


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
