"""What `Results.table`, `Results.save` and a notebook's display do."""

import html
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typing_extensions import is_typeddict

from cmreport import outputs, rendering
from cmreport.errors import FaultCode, printable, quoted, suggestion
from cmreport.results import Results
from cmreport.results.rows import group_as_text

_FORMATS = {".html": "html", ".pdf": "pdf", ".json": "json", ".md": "markdown"}


def table(results: Results, name: str) -> Any:
    import pandas as pd

    row_types = {key: kind for key, hint in get_type_hints(Results).items() if (kind := _row_type(hint))}
    if name not in row_types:
        raise FaultCode.BAD_ARGUMENT.error(f"{quoted(name)} is not a table. {suggestion(name, row_types)}")
    rows = getattr(results, name)
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(row_types[name].__annotations__))
    # As in metrics.csv, since a column of mappings can be neither filtered nor pivoted.
    for column in {"group", "reference", "lowest", "highest"}.intersection(frame.columns):
        frame[column] = frame[column].map(group_as_text, na_action="ignore")
    return frame


def _row_type(hint: Any) -> Any:
    """`Row`, of `list[Row]` or `list[Row] | None`."""
    inner = [*get_args(hint), *(each for part in get_args(hint) for each in get_args(part))]
    return next(filter(is_typeddict, inner), None)


def save(results: Results, path: str | os.PathLike[str], settings: Sequence[str]) -> Path:
    target = Path(path).expanduser()
    if (kind := _FORMATS.get(target.suffix.lower())) is None:
        raise FaultCode.BAD_ARGUMENT.error(
            f"{printable(str(path))} names no format. End it with {', '.join(_FORMATS)}."
        )
    files, notices = rendering.documents_again(results, [kind], settings)
    for notice in notices:
        warnings.warn(notice["message"], stacklevel=3)
    (content,) = files.values()
    outputs.write(target.parent, {target.name: content}, templates=results._templates)
    return target


def as_cell(results: Results) -> str:
    """The report in a frame of its own, which its styles and its script cannot leave."""
    page = rendering.documents_again(results, ["html"], ())[0]["report.html"].decode()
    # Without a base, a link to a section would open the notebook's own address in the frame.
    page = page.replace("<head>", '<head>\n<base href="about:srcdoc">', 1)
    return (
        '<div style="height: 44rem; resize: vertical; overflow: hidden; padding-bottom: 0.8rem">'
        f'<iframe title="{html.escape(results.title)}" sandbox="allow-scripts" '
        f'style="width: 100%; height: 100%; border: 0" srcdoc="{html.escape(page)}"></iframe></div>'
    )
