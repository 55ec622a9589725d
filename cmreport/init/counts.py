"""Finds the four cells of a binary matrix by their names: TP, or True Positives."""

import re

from cmreport.config.values import MOST_MODELS
from cmreport.errors import FaultCode, listed
from cmreport.init.heads import TableHead
from cmreport.init.proposal import Proposal, ProposedKey
from cmreport.init.words import words


def _cell_named(name: str) -> str | None:
    """`tp`, of TP, True Positives or True Positive (TP)."""
    found = re.fullmatch(r"(t|f)(?:rue|alse)?(p|n)(?:ositives?|egatives?)?(?:\1\2)?", "".join(words(name)))
    return found and found[1] + found[2]


def named_counts(table: TableHead) -> list[tuple[list[str], Proposal]]:
    """For each model, any name that it has, and its key. Models may run across the table or down it."""
    rows = [[column.name, *column.ids.to_pylist()] for column in table.columns if table.rows <= MOST_MODELS]
    found, why = [], f"Copied from {table.reader.name}, which a run does not read."
    for lines in (rows, list(map(list, zip(*rows, strict=True)))):
        cells = {key: line[1:] for line in lines if (key := _cell_named(line[0]))}
        others = [line[1:] for line in lines if not _cell_named(line[0])]
        names = [line for line in others if not any(map(str.isdecimal, line))][:1]
        for place in range(len(cells["tp"])) if len(cells) == len(lines) - len(others) == 4 else ():
            counts = {key: cells[key][place] for key in ("tp", "fn", "fp", "tn")}
            if table.rows == 1 and (bad := [key for key in counts if not counts[key].isdecimal()]):
                raise FaultCode.BAD_CELL.at(
                    table.reader.name, f"{listed(bad)} must be a whole number of cases."
                )
            # A row of 0s and one 1 is a single case, marked by its outcome.
            if all(map(str.isdecimal, counts.values())) and sum(map(int, counts.values())) > 1:
                name = [line[place] for line in names if line[1:]]
                found.append((name, Proposal([ProposedKey("counts", counts, why)])))
    return found
