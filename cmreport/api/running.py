"""`cmreport.run` and `cmreport.evaluate`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cmreport import pipeline, report
from cmreport.api.results import Results
from cmreport.config import ConfigSource, load_config
from cmreport.errors import InputError
from cmreport.pipeline import Request


def run(
    config: ConfigSource,
    *,
    out: str | os.PathLike[str] | None = None,
    formats: Sequence[str] | None = None,
    settings: Sequence[str] = (),
    label: str | None = None,
    first_run: bool = False,
    record: bool = True,
    dask: str | None = None,
) -> Results:
    """Do what `cmreport run` does: evaluate, write the outputs, and record the run if there is a history.

    `config` is a path or a mapping, in which any `file` may be a pandas DataFrame. The other arguments are
    the command's flags; `settings` is a list of `KEY=VALUE`. A gate that blocks raises nothing: see
    `Results.passed`. Wrong input raises `InputError`, and a run that cannot finish raises `RunError`.
    """
    loaded = load_config(config, settings)
    cases: list[Sequence[Any]] = []
    request = Request(out, formats, label, first_run, record, dask, take_cases=cases.extend)
    results, _ = pipeline.execute(loaded, request)
    templates = None if loaded.report.templates is None else loaded.path(loaded.report.templates)
    return Results(**results.to_dict(), _templates=templates, _cases=cases)


def evaluate(
    config: ConfigSource,
    *,
    settings: Sequence[str] = (),
    label: str | None = None,
    first_run: bool = False,
    dask: str | None = None,
) -> Results:
    """Like `run`, but write nothing."""
    loaded = load_config(config, settings)
    cases: list[Sequence[Any]] = []
    request = Request(label=label, first_run=first_run, dask=dask, take_cases=cases.extend)
    results = Results(**pipeline.evaluate(loaded, request).to_dict(), _cases=cases)
    try:
        style = report.load_style(loaded.report, loaded.path, loaded.at)
    except InputError as error:  # The numbers need no logo or templates: only `save` and the display do.
        warnings.warn(f"The house style is left out: {error}", stacklevel=2)
        return results
    return replace(results, logo=style.logo, _templates=style.templates)
