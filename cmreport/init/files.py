"""The files and addresses that `init` is given, and how a config names them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cmreport.config import load_config
from cmreport.config.addresses import VARIABLE, Address, is_address, make_address
from cmreport.config.reference import SCHEMA_FILE
from cmreport.errors import FaultCode, Faults, printable
from cmreport.inputs.formats.streams import COMPRESSED
from cmreport.inputs.sources import LocalFile, Source, locate, matching_paths


@dataclass(frozen=True)
class GivenFile:
    source: Source
    written: str
    """As the config names it."""

    @property
    def path(self) -> Path:
        return Path(self.source.name)

    @property
    def stem(self) -> str:
        """`forest`, of `forest.csv` or `forest.csv.gz`."""
        name = self.path.stem if self.path.suffix.lower() in COMPRESSED else self.path.name
        return Path(name).stem.strip() or "model"

    def model_names(self, options: dict[str, Any], *within: str, logged: str = "") -> list[str]:
        """Names for a model, the best first. `within` are the words that tell it from others in the file."""
        path, inner = self.path, (options.get("sheet"), options.get("records"))
        whole = (path.absolute().parent.name, path.name, printable(path.as_posix()))
        names = [" ".join([start, *within]) for start in (logged, self.stem, *inner, *whole) if start]
        return [" ".join(within), *names] if within else names


def given_files(arguments: Sequence[str], folder: Path) -> list[GivenFile]:
    """`folder` is where the config will be, which its paths are relative to."""
    found, faults = [], Faults()
    # `*.json` also matches the schema that an earlier `init` left.
    for argument in [each for each in arguments if Path(each).name != SCHEMA_FILE] or arguments:
        with faults.collect():
            if is_address(argument):
                found += _at_address(argument)
            else:
                found += [_local(path, folder) for path in matching_paths(Path(argument))]
    faults.raise_any()
    found = list({each.source.name: each for each in found}.values())
    return [each for each in found if each.path.name != SCHEMA_FILE] or found


def _at_address(typed: str) -> list[GivenFile]:
    config = load_config({"models": [{"name": "model", "file": typed}]})
    sources, written = locate(config, config.models[0]), Address(typed)
    written.shown = typed if VARIABLE.search(typed) else make_address(typed, expand=False).shown
    return [GivenFile(each, written if len(sources) == 1 else each.name) for each in sources]


def _local(path: Path, folder: Path) -> GivenFile:
    """An absolute path outside the config's folder stays as it was typed."""
    with suppress(OSError):  # Reading it will say what else is wrong.
        if not path.exists():
            raise FaultCode.NO_SUCH_FILE.at(printable(str(path)), "no such file. Check its name and folder.")
    start = folder.resolve()
    relative = Path(os.path.relpath(path.absolute(), start))
    if path.is_absolute() and ".." in relative.parts:
        return GivenFile(LocalFile(path), path.as_posix())
    if not os.path.exists(start / relative):  # A symbolic link lies between them.  # noqa: PTH110
        relative = Path(os.path.relpath(path.resolve(), start))
    return GivenFile(LocalFile(path), "./" * str(relative).startswith("~") + relative.as_posix())
