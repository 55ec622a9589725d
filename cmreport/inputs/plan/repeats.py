"""The names of a model's repeats, such as its seeds. Each repeat is then read as if it were a model."""

from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import as_text, is_missing
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.faults import text_fault
from cmreport.spelling import canonical, folded, natural_key

MOST_REPEATS = 1000


def repeat_names(selection: Selection, column: str) -> list[str]:
    """From the paths if the column is a part of them, and otherwise from a first pass over the column."""
    sources, seen = selection.sources, set()
    for reader in sources.readers:
        if column in sources.path_columns and not selection.where:
            seen |= {value for name, value in reader.source.parts.items() if folded(name) == column}
            continue
        for rows in sources.batches(reader, selection.conditions | {column: True}, False):
            seen.update(as_text(rows.arrays[column]).seen(selection.selected(rows)))
            if len(seen) > MOST_REPEATS:
                break
    if missing := {each for each in seen if is_missing(each, selection.missing_values)}:
        raise text_fault(ColumnRef(selection, column), missing, "names no repeat. Give every row its repeat.")
    names = sorted(set(map(canonical, seen)), key=natural_key)
    start = f"{sources.name}: the column {quoted(sources.heading(column))}"
    if len(names) > MOST_REPEATS:
        raise FaultCode.OVER_LIMIT.error(
            f"{start} has over {MOST_REPEATS:,} values. Name the column of seeds or readers."
        )
    if len(names) == 1:
        raise FaultCode.BAD_DESIGN.error(
            f"{start} holds only {listed(names)}, and `repeats` needs two. Add one, or remove the key."
        )
    return names
