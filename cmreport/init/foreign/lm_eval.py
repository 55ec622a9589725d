"""lm-evaluation-harness with `--log_samples`. Each choice has a log-likelihood; other tasks give text."""

import json
from contextlib import suppress
from pathlib import Path

import pyarrow.compute as pc

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout
from cmreport.inputs.cells import LIST_SEPARATOR
from cmreport.inputs.formats.tool_logs import HARNESS_FILE


def recognise(table: TableHead) -> ToolLayout | None:
    ids, first = table.column("doc_id"), table.column("filtered_resps.0")
    if not (ids and first):
        return None
    choices = [each for each in table.matching(r"filtered_resps\.\d+\.0") if each.is_numeric]
    is_choice = len(choices) > 1
    grade = table.column("acc", "exact_match", "acc_norm", *table.first_text("metrics").split(LIST_SEPARATOR))
    separators = pc.count_substring((table.column("filtered_resps") or first).ids, LIST_SEPARATOR)
    doubts = [
        f"This gives the log's {grade.name}, not its {each.name} of {each.numbers.mean():.1%}. "
        f"For that, give --correct {each.name}."
        for each in table.matching(r"acc_\w+")
        if grade and each.is_numeric and (each.numbers != grade.numbers).any()
    ]
    return ToolLayout(
        "lm-evaluation-harness",
        # `target` may be the right choice's text. Its number is then in the document.
        truths=[*table.matching("target"), *table.matching(r"doc\.[^.]+")],
        prediction=None if is_choice else first,
        class_scores=choices if is_choice else (),
        id=ids,
        grade=grade,
        doubt=" ".join(doubts),
        name=_model_name(table.file.path),
        lacks_classes=is_choice and len(pc.unique(separators)) > 1,
        own_fields=r"doc\.[^.]+",
    )


def _model_name(path: Path) -> str:
    """From the results that lie beside the samples, or else from the folder that the harness made."""
    if not (named := HARNESS_FILE.search(path.name)):
        return ""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads(path.with_name(f"results_{named['time']}.json").read_bytes())["model_name"])
    return path.absolute().parent.name.replace("__", "/")
