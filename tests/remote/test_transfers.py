"""Downloads that are cut, encoded, redirected, replaced or slow."""

import gzip
import hashlib
import os
import time
import zlib
from base64 import b64encode

import pytest

import cmreport
from cmreport import CmreportError, InputError, RunError
from cmreport.inputs.sources.remote.copies import while_answering
from tests.remote.support import CSV, config, counts, failure, free_port

PACKED = gzip.compress(CSV)


def sending(status, body, **headers):
    return lambda request: request.reply(status, body, **headers)


@pytest.mark.parametrize(
    ("name", "body", "hashed"),
    [
        ("m.csv", PACKED, CSV),
        ("m.csv", gzip.compress(CSV[:18]) + gzip.compress(CSV[18:]), CSV),
        ("m.csv.gz", PACKED, PACKED),
        ("m.csv.gz", gzip.compress(PACKED), PACKED),
    ],
    ids=["added", "two members", "the file's own", "both"],
)
def test_gzip_as_content_encoding(serve, name, body, hashed):
    results = cmreport.evaluate(config(file=f"{serve(sending(200, body, Content_Encoding='gzip'))}/{name}"))
    assert counts(results) == (2, 3)
    assert results.inputs[0]["sha256"] == hashlib.sha256(hashed).hexdigest()


@pytest.mark.parametrize(
    ("name", "body"),
    [("m.csv", PACKED), ("m.csv.gz", PACKED), ("m.gz", gzip.compress(PACKED))],
    ids=["added", "the file's own", "both"],
)
@pytest.mark.parametrize("length", [{}, {"Content_Length": None}])
def test_gzip_that_is_cut_anywhere_gives_no_report(serve, name, body, length):
    root = serve(
        lambda request: request.reply(
            200, body[: int(request.path.split("/")[1])], Content_Encoding="gzip", **length
        )
    )
    for end in range(len(body)):
        failure(CmreportError, file=f"{root}/{end}/{name}")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (sending(206, CSV[:-4], Content_Range=f"bytes 0-{len(CSV) - 5}/{len(CSV)}"), "206"),
        (sending(206, CSV), "206"),
        (sending(202, CSV), "202"),
        (sending(300, CSV), "300"),
        (sending(200, zlib.compress(CSV)[:-4], Content_Encoding="deflate"), "deflate"),
    ],
)
def test_an_answer_that_is_not_the_file(serve, answer, expected):
    assert expected in failure(RunError, file=f"{serve(answer)}/m.csv")


def test_a_range_that_is_the_whole_file(serve):
    root = serve(sending(206, CSV, Content_Range=f"bytes 0-{len(CSV) - 1}/{len(CSV)}"))
    assert counts(cmreport.evaluate(config(file=f"{root}/m.csv"))) == (2, 3)


def test_addresses_are_sent_as_they_are_signed(serve):
    signed, asked = "/a%2Fb%7E%3D/m.csv?who=a%2Fb%3Ac&sig=x%2By%3d", []

    def answer(request):
        asked.append(request.path)
        request.reply(200, CSV) if request.path == signed else request.reply(302, Location=signed)

    assert counts(cmreport.evaluate(config(file=f"{serve(answer)}/my é/m.csv?k=%2F#end"))) == (2, 3)
    assert asked == ["/my%20%C3%A9/m.csv?k=%2F", signed]


@pytest.mark.parametrize("password", ["a%41b", "100%", "a@b/c:d e+f"])
def test_a_password_in_a_variable_is_sent_as_it_is(serve, monkeypatch, password):
    wanted = "Basic " + b64encode(f"me:{password}".encode()).decode()
    root = serve(
        lambda request: request.reply(200 if request.headers["Authorization"] == wanted else 401, CSV)
    )
    monkeypatch.setenv("PASSWORD", password)
    assert counts(cmreport.evaluate(config(file=root.replace("//", "//me:${PASSWORD}@") + "/m.csv"))) == (
        2,
        3,
    )


@pytest.mark.parametrize(
    "end", ["?hush", "?hush==", "?a=1&hush", "?hush&a=1", "?é'hush", "?x/hush", ";hush", "#hush"]
)
def test_a_token_without_a_name_is_in_no_error(serve, end):
    redirect = serve(sending(302, b"", Location=f"{serve(sending(500, b''))}/m.csv?hush-too"))
    for root in (
        serve(sending(500, b"")),
        redirect,
        f"http://127.0.0.1:{free_port()}",
        "http://127.0.0.1:port",
    ):
        assert "hush" not in failure(CmreportError, file=f"{root}/m.csv{end}")
    assert "hush" not in failure(InputError, file=f"ftp://127.0.0.1/m.csv{end}")


@pytest.mark.parametrize("is_replaced", [False, True])
def test_an_object_whose_download_is_resumed(serve, use_s3, is_replaced):
    now = [CSV]

    def answer(request):
        content, start = now[0], int(request.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        facts = {"ETag": f'"{hashlib.md5(content).hexdigest()}"', "Content_Length": len(content) - start}
        if request.command == "GET" and not start:
            now[0] = CSV.replace(b"1,0", b"1,1") if is_replaced else CSV
            request.reply(200, content[:-4], **facts)
            time.sleep(0.3)  # So that the client has kept this much when the connection drops.
        else:
            request.reply(206 if start else 200, content[start:], **facts)

    use_s3(serve(answer))
    if is_replaced:
        assert "replaced during the download" in failure(RunError, file="s3://bucket/m.csv")
    else:
        assert counts(cmreport.evaluate(config(file="s3://bucket/m.csv"))) == (2, 3)


def test_a_large_object_may_take_longer_than_the_timeout(serve, use_s3, monkeypatch):
    import s3fs

    monkeypatch.setattr(s3fs.S3FileSystem, "default_block_size", 2**19)
    content = CSV + b"1,1\n" * 2**18

    def answer(request):
        first, _, last = request.headers.get("Range", "bytes=0-")[6:].partition("-")
        body = content[int(first) : int(last or len(content)) + 1]
        request.reply(200, ETag='"1"', Content_Length=len(body))
        for start in range(0, len(body) * (request.command == "GET"), 2**14):
            request.wfile.write(body[start : start + 2**14])
            time.sleep(0.06)

    use_s3(serve(answer))
    assert counts(cmreport.evaluate(config(file="s3://bucket/m.csv", timeout=1.5))) == (2**18 + 2, 2**18 + 3)


def test_writing_into_a_file_of_full_size_is_progress(tmp_path):
    def fill():
        with (tmp_path / "copy").open("wb", buffering=0) as file:
            os.truncate(file.fileno(), 30)
            for _ in range(30):
                file.write(b"x")
                time.sleep(0.05)
        return "done"

    assert while_answering(fill, "m.csv", 1, tmp_path) == "done"
