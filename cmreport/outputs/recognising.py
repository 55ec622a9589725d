"""Tells from a file's content whether cmreport wrote it, in this release or an earlier one."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_BOM = "\ufeff".encode()
_BEGINNINGS = {
    "report.html": rb'(?s).*<meta name="generator" content="cmreport \d',
    "report.pdf": rb"%PDF-",
    "results.json": rb'\{\s*"schema_version":\s*\d+,\s*"run":\s*\{\s*"time"',
    "metrics.csv": _BOM + rb"model,metric,class,group,value,low,high,numerator,denominator,method",
    "matrix.csv": _BOM + rb"model,class,group,truth,prediction,count[,\r]",
    "cases.csv": _BOM + rb"(id|case),truth,",
    # As 0.1.0 wrote it. Later ones are signed.
    "summary.md": rb"## .*\n\n\*\*.*\*\*\n\n.*\n\n### .*\n\n\|.*\|\n\| --- \|",
    "junit.xml": rb"<\?xml version='1.0' encoding='utf-8'\?>\n"
    rb'<testsuites tests="\d+" failures="\d+" errors="0" skipped="\d+" time="0">',
}
NAMES = tuple(_BEGINNINGS)
_SIGNATURES = {".html": b"\n<!-- Written by cmreport -->\n", ".md": b"\n[//]: # (Written by cmreport)\n"}
"""Comments that end a file. The HTML needs one because a user's template may drop our <meta> line."""
_BYTES_READ = 2**14


def signed(name: str, content: bytes) -> bytes:
    return content + _SIGNATURES.get(Path(name).suffix.lower(), b"")


def is_ours(path: Path, new: Mapping[str, bytes]) -> bool:
    """`new` holds the files that are about to be written."""
    suffix = path.suffix.lower()
    name = path.name if path.name in NAMES else next((each for each in NAMES if each.endswith(suffix)), None)
    if name is None or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            beginning = file.read(_BYTES_READ)
            file.seek(max(path.stat().st_size - 100, 0))
            ending = file.read()
        if suffix in _SIGNATURES and ending.endswith(_SIGNATURES[suffix]):
            return True
        if name == "report.html" and _is_from_an_unsigned_template(path):
            return True
        if not re.match(_BEGINNINGS[name], beginning):
            return False
        if name == "report.pdf":
            return _has_our_attachments(path.read_bytes())
        return name != "cases.csv" or _names_a_model(path, beginning, new)
    except OSError:
        return False


def _has_our_attachments(pdf: bytes) -> bool:
    """Whether it has two attachments, the first of them JSON. Their types can be read without unpacking."""
    kinds = re.findall(rb"/Type /EmbeddedFile/Subtype /([\w#.+-]+)/Params <</CheckSum", pdf)
    return len(kinds) == 2 and kinds[0] == b"application#2fjson"


_IN_EVERY_CASES_FILE = ("suspect_label", "broken_by", "fixed_by", "slices")


def _names_a_model(path: Path, beginning: bytes, new: Mapping[str, bytes]) -> bool:
    """A user's own cases.csv may well start with id and truth. Ours goes on with a model's name."""

    def models(content: bytes) -> list[str]:
        header = content[:_BYTES_READ].decode(errors="replace").splitlines()[:1]
        names = [
            name.lstrip("'")
            for row in csv.reader(header)
            for name in row[2:]
            if name not in _IN_EVERY_CASES_FILE
        ]
        # A repeat's column is "NAME [repeat]", and the repeats may be others each night.
        return names + [re.sub(r" \[.*\]$", "", name) for name in names]

    known = [
        *models(new.get("cases.csv", b"")),
        *(each["name"] for each in _results_beside(path).get("models", [])),
    ]
    return not set(models(beginning)).isdisjoint(known)


def _is_from_an_unsigned_template(path: Path) -> bool:
    """0.1.0 signed nothing, so a page from a user's own template is known by the results beside it."""
    beside = path.with_name("results.json")
    if path.name != "report.html" or not beside.is_file():
        return False
    is_of_one_run = abs(path.stat().st_mtime - beside.stat().st_mtime) < 2
    stored = (
        _results_beside(path) if is_of_one_run and b"cmreport" not in path.read_bytes()[:_BYTES_READ] else {}
    )
    return (
        bool(stored)
        and stored["run"].get("version") == "0.1.0"
        and "templates" in stored["config"].get("report", {})
    )


def _results_beside(path: Path) -> dict[str, Any]:
    beside = path.with_name("results.json")
    try:
        stored: dict[str, Any] = json.loads(beside.read_bytes()) if is_ours(beside, {}) else {}
    except ValueError:
        return {}
    return stored if stored.keys() >= {"models", "config"} else {}
