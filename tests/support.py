"""What tests in every folder share."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ORACLE = ROOT / "tests" / "data" / "oracle"


def command(*arguments, cwd=None, env=None):
    """Run cmreport as a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "cmreport", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def row(rows, **selector):
    """The one row of a Results table that matches. `class_` and `group` are null unless they are given."""
    wanted = {"class": selector.pop("class_", None), "group": None, **selector}
    found = [each for each in rows if all(each.get(key) == value for key, value in wanted.items())]
    assert len(found) == 1, f"{len(found)} rows match {wanted}"
    return found[0]


def notice_codes(results):
    return {notice["code"] for notice in results.notices}
