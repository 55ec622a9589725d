"""The public Results: the record of a run, which can also be shown, saved and read as DataFrames."""

import html
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typing_extensions import is_typeddict

from cmreport import outputs, rendering
from cmreport.errors import FaultCode, printable, quoted, suggestion
from cmreport.report.formats.text import text_summary
from cmreport.results import ResultsRecord
from cmreport.results.rows import group_as_text

_FORMATS = {".html": "html", ".pdf": "pdf", ".json": "json", ".md": "markdown"}


@dataclass(frozen=True, repr=False)
class Results(ResultsRecord):
    """All that a run found. Each field is the key of `results.json` with that name.

    The tables are lists of flat dictionaries, so `pandas.DataFrame(results.metrics)` works.
    """

    _templates: Path | None = field(default=None, compare=False)
    """The run's own, for `save`. Never stored or read back, so that a file cannot name code to run."""
    _cases: Sequence[Sequence[Any]] = field(default=(), compare=False)
    """With `examples`, the header and the rows of cases.csv. Never stored."""

    def table(self, name: str) -> Any:
        """A table of `results.json`, such as `metrics`, as a pandas DataFrame.

        After a run with `examples`, `cases` gives the rows of cases.csv.
        """
        import pandas as pd

        if name == "cases":
            if not self._cases:
                raise FaultCode.BAD_ARGUMENT.error(
                    "the table 'cases' is kept only by run(), evaluate() or compare() with `examples`, "
                    "and is never stored. Run again with `examples` set to true."
                )
            return pd.DataFrame(self._cases[1:], columns=self._cases[0])
        hints = get_type_hints(ResultsRecord)
        row_types = {key: kind for key, hint in hints.items() if (kind := _row_type(hint))}
        if name not in row_types:
            raise FaultCode.BAD_ARGUMENT.error(
                f"{quoted(name)} is not a table. {suggestion(name, [*row_types, 'cases'])}"
            )
        rows = getattr(self, name)
        frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(row_types[name].__annotations__))
        # As in metrics.csv, since a column of mappings can be neither filtered nor pivoted.
        for column in {"group", "reference", "lowest", "highest"}.intersection(frame.columns):
            frame[column] = frame[column].map(group_as_text, na_action="ignore")
        return frame

    def save(self, path: str | os.PathLike[str], settings: Sequence[str] = ()) -> Path:
        """Write a `.pdf`, `.html`, `.json` or `.md` file. `settings` is a list of `report.KEY=VALUE`."""
        target = Path(path).expanduser()
        if (kind := _FORMATS.get(target.suffix.lower())) is None:
            raise FaultCode.BAD_ARGUMENT.error(
                f"{printable(str(path))} names no format. End it with {', '.join(_FORMATS)}."
            )
        files, notices = rendering.documents_again(self, [kind], settings, templates=self._templates)
        for notice in notices:
            warnings.warn(notice["message"], stacklevel=2)
        (content,) = files.values()
        outputs.write(target.parent, {target.name: content}, templates=self._templates)
        return target

    def _repr_html_(self) -> str:
        """The headline and its table, then the report in a frame that its styles and script cannot leave.

        Jupyter strips the frame from a notebook that it does not trust.
        """
        files, _ = rendering.documents_again(self, ["html"], (), templates=self._templates)
        # Without a base, a link to a section would open the notebook's own address in the frame.
        page = files["report.html"].decode().replace("<head>", '<head>\n<base href="about:srcdoc">', 1)
        return _summary_html(self) + (
            '<div style="height: 44rem; resize: vertical; overflow: hidden; padding-bottom: 0.8rem">'
            f'<iframe title="{html.escape(self.title)}" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 100%; border: 0" srcdoc="{html.escape(page)}"></iframe></div>'
        )


def _summary_html(results: ResultsRecord) -> str:
    language = results.config.get("report", {}).get("language", "en")
    (headline, *_), tables = text_summary(rendering.completed(results, language))

    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(each)}</{tag}>" for each in cells) + "</tr>"

    written = "".join(
        f"<table>{row('th', header)}{''.join(row('td', each) for each in rows)}</table>"
        for header, *rows in tables
    )
    # The classes keep a notebook from setting a name with dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" lang="{html.escape(language)}" dir="auto">'
        f"<p><strong>{html.escape(headline)}</strong></p>{written}</div>"
    )


def _row_type(hint: Any) -> Any:
    """`Row`, of `list[Row]` or `list[Row] | None`."""
    inner = [*get_args(hint), *(each for part in get_args(hint) for each in get_args(part))]
    return next(filter(is_typeddict, inner), None)
