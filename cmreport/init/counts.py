"""Finds the four cells of a binary matrix by their names: TP, or True Positives."""

from cmreport.config.values import MOST_MODELS
from cmreport.init.heads import TableHead
from cmreport.init.words import words

_CELLS = {
    spelling: key
    for first in ("true", "false")
    for second in ("positive", "negative")
    for key in [first[0] + second[0]]
    for spelling in (
        key,
        first + second,
        f"{first}{second}s",
        f"{first}{second}{key}",
        f"{first}{second}s{key}",
    )
}


def _cell_named(name: str) -> str | None:
    return _CELLS.get("".join(words(name)))


def named_counts(table: TableHead) -> list[tuple[str, dict[str, str]]]:
    """Each model's name, if it has one, and its counts. They may run across the table or down it."""
    if table.rows > MOST_MODELS:
        return []
    rows = [[column.name, *column.ids.to_pylist()] for column in table.columns]
    for lines in (rows, [list(line) for line in zip(*rows, strict=True)]):
        cells = {key: line[1:] for line in lines if (key := _cell_named(line[0]))}
        if len(cells) != 4 or sum(bool(_cell_named(line[0])) for line in lines) != 4:
            continue
        others = [line[1:] for line in lines if not _cell_named(line[0])]
        names = next((line for line in others if not any(map(str.isdecimal, line))), None)
        models = [
            (names[place] if names else "", {key: cells[key][place] for key in ("tp", "fn", "fp", "tn")})
            for place in range(len(cells["tp"]))
        ]
        models = [(name, counts) for name, counts in models if all(map(str.isdecimal, counts.values()))]
        # A row of 0s and one 1 is a single case, marked by its outcome.
        return models if any(sum(map(int, counts.values())) > 1 for _, counts in models) else []
    return []
