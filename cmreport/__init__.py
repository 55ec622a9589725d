"""Confusion matrices, metrics and model comparisons as HTML and PDF reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cmreport.errors import CmreportError, InputError, RunError
from cmreport.version import __version__

if TYPE_CHECKING:
    from cmreport.api.comparing import compare
    from cmreport.api.results import Results
    from cmreport.api.running import evaluate, run

__all__ = ["CmreportError", "InputError", "Results", "RunError", "__version__", "compare", "evaluate", "run"]

_HOMES = {"compare": "comparing", "run": "running", "evaluate": "running", "Results": "results"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `cmreport --help` loads no heavy library.
    if name in _HOMES:
        return getattr(import_module(f"cmreport.api.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'cmreport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
