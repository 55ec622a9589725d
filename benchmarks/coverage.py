"""Measure how often cmreport's 95% intervals hold the truth, and how often its tests give a false verdict.

    python benchmarks/coverage.py [--only TEXT] [--samples 2000] [--keep DIR]

Prints the tables of benchmarks/validation.md. All cells take over an hour on one core. With --keep, each
cell's result is saved in DIR and is not run again, unless --only names it.
"""

import argparse
import json
import sys
import time
from itertools import groupby
from pathlib import Path

from coverage_cells import CELLS, Cell

Counts = dict[str, dict[str, list[int]]]

LEAST_COVERAGE, MOST_FALSE_VERDICTS = 93, 6
LEAST_GIVEN = 0.1
"""A rate is shown when at least this share of the samples had an interval or a test."""


def result_of(cell: Cell, samples: int, keep: Path | None, again: bool) -> Counts:
    saved = keep / f"{cell.name}, {samples} samples.json" if keep else None
    if saved and saved.exists() and not again:
        return json.loads(saved.read_text())
    start = time.process_time()
    counts = cell.run(samples)
    print(f"{cell.name}: {time.process_time() - start:.0f} s", file=sys.stderr)
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(counts))
    return counts


def percentage(kind: str, happened: int, given: int, samples: int) -> str:
    """Bold where it misses the aim, before rounding."""
    if given < LEAST_GIVEN * samples:
        return "–"
    rate = 100 * happened / given
    misses = rate < LEAST_COVERAGE if kind == "coverage" else rate > MOST_FALSE_VERDICTS
    text = f"{rate:.1f}" if kind == "verdicts" or round(rate) == LEAST_COVERAGE else f"{rate:.0f}"
    return f"**{text}**" if misses else text


def markdown(kind: str, results: dict[Cell, Counts], samples: int) -> str:
    """A row for each metric and a column for each scenario, whose sizes stand side by side."""
    columns: dict[str, list[Cell]] = {}
    for cell, counts in results.items():
        if counts.get(kind):
            columns.setdefault(cell.row, []).append(cell)
    keys = dict.fromkeys(key for counts in results.values() for key in counts.get(kind, ()))
    heads = [f"{row} ({', '.join(str(cell.cases) for cell in cells)})" for row, cells in columns.items()]
    rows = [["Metric", *heads], ["---"] * (len(heads) + 1)]
    for key in keys:
        rates = (
            [percentage(kind, *results[cell][kind].get(key, (0, 0)), samples) for cell in cells]
            for cells in columns.values()
        )
        rows.append([f"`{key}`", *(", ".join(each) if set(each) != {"–"} else "–" for each in rates)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) if keys else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="run the cells whose name holds this text")
    parser.add_argument("--samples", type=int, default=2000, help="samples in each cell")
    parser.add_argument("--keep", type=Path, help="folder for each cell's result")
    options = parser.parse_args()
    chosen = [cell for cell in CELLS if options.only in cell.name]
    order = list(dict.fromkeys(cell.table for cell in chosen))
    chosen.sort(key=lambda cell: order.index(cell.table))
    for table, cells in groupby(chosen, lambda cell: cell.table):
        results = {cell: result_of(cell, options.samples, options.keep, bool(options.only)) for cell in cells}
        for kind, title in {"coverage": "coverage", "verdicts": "false verdicts"}.items():
            if text := markdown(kind, results, options.samples):
                print(f"\n{table.capitalize()}: {title}, %\n\n{text}", flush=True)


if __name__ == "__main__":
    main()
