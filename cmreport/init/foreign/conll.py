"""Tokens as the CoNLL scorer takes them: no header, and the true tag and the predicted tag come last."""

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout

_MAKER = "a tagger for CoNLL's scorer"


def recognise(table: TableHead) -> ToolLayout | None:
    # A space at the end of each line makes an empty column.
    filled = [] if table.reader.has_header else [each for each in table.columns[-3:] if each.first_texts]
    if len(filled) < 2:
        return None
    before, last = filled[-2:]
    types = [{tag[2:] for tag in each.tags} - {""} for each in (before, last)]
    if types[0] & types[1] or (before.tags and last.labels.keys() == {"O"}):
        return ToolLayout(_MAKER, [before], last, own_fields="")
    # One side alone. Other tags before it are of something else, such as chunks.
    return ToolLayout(_MAKER, [last], own_fields="") if last.tags else None
