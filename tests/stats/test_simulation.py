"""The simulation behind benchmarks/validation.md still runs, and finds what it found."""

import subprocess
import sys

from tests.support import ROOT


def test_a_cell_of_the_simulation():
    options = ["--only", "binary, middling, prevalence 0.5, 1000", "--samples", "150"]
    command = [sys.executable, ROOT / "benchmarks" / "coverage.py", *options]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    coverage, verdicts = (
        [float(line.split("|")[2].strip(" *")) for line in table.splitlines() if line.startswith("| `")]
        for table in printed.split("false verdicts")
    )
    assert min(coverage) > 88 and max(verdicts) < 12
    assert sum(verdicts) > 0
