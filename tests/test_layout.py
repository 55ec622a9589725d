"""Rules of the code's layout that the linters cannot hold."""

import ast
from collections import defaultdict

import pytest

from cmreport.stats.metrics.registry import metric_of
from tests.support import ROOT


def type_names(path):
    """Classes, and aliases such as `Rows = tuple[Array, Array]`."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            name = node.targets[0].id.lstrip("_")
            if name[:1].isupper() and not name.isupper():
                yield node.targets[0].id


def test_each_type_name_is_defined_once():
    homes = defaultdict(list)
    for path in (ROOT / "cmreport").rglob("*.py"):
        for name in type_names(path):
            homes[name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_an_unknown_metric_key_raises():
    with pytest.raises(KeyError):
        metric_of("acuracy")
