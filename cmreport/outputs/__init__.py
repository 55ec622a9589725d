"""Writes the outputs: all of them or none, and never over a file that is the user's own."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from cmreport.errors import FaultCode, Faults, printable
from cmreport.outputs.recognising import NAMES, is_ours, signed
from cmreport.outputs.replacing import explained, locked, replaced


def write(
    folder: Path,
    files: Mapping[str, bytes],
    inputs: Collection[Path] = (),
    templates: Path | None = None,
    record: Callable[[], object] = lambda: None,
    starting: Callable[[], object] = lambda: None,
) -> list[Path]:
    """Put the files in place and call `record`. If either fails, the earlier files are put back.

    `starting` is called once there is nothing left to wait for or to refuse.
    """
    with locked(folder):
        _refuse_to_overwrite([folder / name for name in files], files, inputs, templates)
        starting()
        with replaced(folder, {name: signed(name, content) for name, content in files.items()}):
            record()
    return [folder / name for name in files]


def left_over(written: Collection[Path]) -> list[Path]:
    """The outputs of an earlier run that lie beside these, because their formats were not asked for."""
    others = {path.with_name(name) for path in written for name in NAMES} - set(written)
    return sorted(path for path in others if is_ours(path, {}))


def _refuse_to_overwrite(
    targets: Collection[Path], files: Mapping[str, bytes], inputs: Collection[Path], templates: Path | None
) -> None:
    read, faults = {path.resolve() for path in inputs}, Faults()
    for target in targets:
        name = printable(str(target))
        with explained(target):
            if target.resolve() in read:
                problem, fix = "is an input", "Give another --out."
            elif templates and target.resolve() == (templates / "report.html").resolve():
                problem = "is the template of every later report"
                fix = "Give another --out than the folder of report.templates."
            elif target.exists() and not (target.is_dir() or _is_empty(target) or is_ours(target, files)):
                problem, fix = "was not written by cmreport", "Move it away, or give another --out."
            else:
                continue
        faults.add(
            FaultCode.WOULD_OVERWRITE.error(f"{name} {problem}, and an output would replace it. {fix}")
        )
    faults.raise_any()


def _is_empty(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size
