"""Real servers, on loopback. A test whose server is not installed is skipped with the command for it."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from glob import glob
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import fsspec
import psutil
import pytest

from tests.remote.support import PASSWORD, free_port
from tests.support import ROOT

SERVERS = os.environ.get("CMREPORT_TEST_SERVERS", str(ROOT / "build/servers"))
QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder_with_no_logins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_", "PG"))]:
        monkeypatch.delenv(name)
    for name, value in {**QUIET, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)


@contextmanager
def serving(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # The servers are installed without bytecode, and MLflow would compile itself twice at every start.
    environment = os.environ | QUIET | {"PYTHONDONTWRITEBYTECODE": ""}
    server = psutil.Popen(list(map(str, command)), env=environment, **quiet, **options)
    try:
        deadline = time.monotonic() + 240
        while True:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            assert server.poll() is None, f"{command[0]} has stopped"
            assert time.monotonic() < deadline, f"{command[0]} did not start"
            time.sleep(0.1)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
        server.wait()


def program(name):
    return shutil.which(name, path=f"{SERVERS}/bin") or pytest.skip(f"needs {name}: scripts/test-servers.sh")


@pytest.fixture(scope="session")
def postgres():
    """The port of a server whose user `reader` may do anything."""
    found = glob("/usr/lib/postgresql/*/bin/initdb")  # noqa: PTH207
    if not found:
        pytest.skip("needs PostgreSQL: apt-get install postgresql")
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "postgres")
        setup = [found[0], "-D", "data", "-U", "reader", "--pwfile=password", "-A", "scram-sha-256", "-N"]
        subprocess.run([*setup, "-E", "UTF8"], cwd=folder, check=True, capture_output=True, **user)
        tools = Path(found[0]).parent
        with serving(
            [tools / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""],
            port,
            cwd=folder,
            **user,
        ):
            while (
                subprocess.run([tools / "pg_isready", "-qh127.0.0.1", f"-p{port}"], check=False).returncode
                == 1
            ):
                time.sleep(0.1)
            yield port


@pytest.fixture(scope="session")
def s3_endpoint():
    pytest.importorskip("s3fs", reason="needs s3fs: scripts/test-servers.sh")
    port = free_port()
    with serving([program("moto_server"), "-H", "127.0.0.1", "-p", port], port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def api_loader():
    """Each new S3 client would otherwise parse the description of the API again."""
    pytest.importorskip("s3fs", reason="needs s3fs: scripts/test-servers.sh")
    return import_module("botocore.loaders").create_loader()


@pytest.fixture
def use_s3(monkeypatch, api_loader):
    """Points every S3 client at an endpoint, with a dummy login."""
    monkeypatch.setattr("botocore.session.create_loader", lambda *_: api_loader)

    def use(endpoint):
        keys = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy"}
        for name, value in keys.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setitem(
            fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
        )

    return use


@pytest.fixture
def bucket(s3_endpoint, use_s3):
    """Puts files in a new bucket, whose address is its `root`."""
    use_s3(s3_endpoint)
    store, name = fsspec.filesystem("s3"), uuid4().hex
    store.mkdir(name)

    def put(files):
        for key, content in files.items():
            store.call_s3("put_object", Bucket=name, Key=key, Body=content)

    put.root = f"s3://{name}"
    return put


@pytest.fixture
def serve():
    """Starts a web server that gives each request to a function, and returns its address."""

    def start(answer):
        class Request(BaseHTTPRequestHandler):
            do_GET = do_HEAD = do_POST = answer

            def reply(self, status, body=b"", **headers):
                self.send_response(status)
                for name, value in ({"Content_Length": len(body)} | headers).items():
                    if value is not None:
                        self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Request))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    with ExitStack() as servers:
        yield start


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("mlflow")
    command = [program("mlflow"), "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    with serving([*command, "--backend-store-uri", "sqlite:///runs.db"], port, cwd=folder):
        yield f"http://127.0.0.1:{port}"
