"""How a config names a table: its `file` and other source keys, and the names that its model could have."""

import glob
import re
from pathlib import Path
from typing import Any

from cmreport.config.addresses import as_shown
from cmreport.errors import printable
from cmreport.init.files import GivenFile
from cmreport.init.heads import TableHead
from cmreport.init.opening import TO_THE_END
from cmreport.init.proposal import Proposal

_NUMBER = re.compile(
    r"(?:(?<=/)|^)\d+(?=/[^/]+$)|(?P<prefix>(?P<word>fold|seed|part|shard|chunk|batch)[._ -]?)\d+",
    re.IGNORECASE,
)


def last_number(path: str) -> re.Match[str] | None:
    """A numbered folder, as in `3/test.csv`, or a number after a word, as in `fold_3.csv`."""
    return next(reversed(list(_NUMBER.finditer(path))), None)


def source_keys(table: TableHead, folder: Path) -> Proposal:
    keys, paths = Proposal(), [each.written for each in (table.file, *table.siblings)]
    if table.sibling_kind == "outcome":
        why = "One holds the successes and the other the errors, so together they are one run."
        keys.add("file", paths, why)
    elif table.sibling_kind == "subject":
        keys.add("file", paths, f"One model's {len(paths)} subjects, as {table.known.maker} writes them.")
    elif table.sibling_kind:
        _add_numbered_files(keys, table, paths, folder)
    else:
        keys.add("file", paths[0], table.known.maker and f"Read as {table.known.maker} writes it.")
    for key, value in table.options.items():
        keys.add(
            key,
            value,
            ("The first row is data, so the columns are 1, 2, …" if key == "header" and not value else ""),
        )
    if any(as_shown(path) != path for path in paths):
        keys.doubt("The address is written without its login and query. Give those as ${NAME}.", "file")
    if str(table.options.get("range")).endswith(TO_THE_END):
        keys.doubt("The lines above the rows are left out.", "range")
    return keys


def _add_numbered_files(keys: Proposal, table: TableHead, paths: list[str], folder: Path) -> None:
    """As a pattern such as `fold_{fold}.csv` if that matches just these files, and else as a list."""
    kind, number = table.sibling_kind, last_number(paths[0])
    start, end = (number.start() + len(number["prefix"] or ""), number.end()) if number else (0, 0)
    before, after = glob.escape(paths[0][:start]), glob.escape(paths[0][end:])
    is_exact = set(glob.glob(f"{before}*{after}", root_dir=folder)) == set(paths)  # noqa: PTH207
    has_column = table.column(kind) is not None
    slot = "*" if kind == "part" or has_column else f"{{{kind}}}"
    why = f"{len(paths)} files are read as one model's {kind}s. If they are several models, list each."
    keys.check("file", f"{before}{slot}{after}" if is_exact else paths, why)
    if kind == "fold" and (is_exact or has_column):
        keys.add("folds", kind)
    if kind == "seed" and (is_exact or has_column):
        keys.add("repeats", {"column": kind, "kind": "retrained"})


def possible_names(file: GivenFile, options: dict[str, Any], *within: str, logged: str = "") -> list[str]:
    """Names for a model, the best first. `within` are the words that tell it from others in its file."""
    path, inner = file.path, filter(None, [options.get("sheet"), options.get("records")])
    starts = [logged, file.stem, *inner, path.absolute().parent.name, path.name, printable(path.as_posix())]
    return ([" ".join(within)] if within else []) + [" ".join([start, *within]) for start in starts if start]
