"""What a local Dask cluster says about larger ones."""

import os
import pickle
from itertools import islice
from pathlib import Path

from timing.data import Data
from timing.rows import Row


def merged_bytes(data: Data, cache: Path) -> tuple[int, int]:
    """The pickled size of what a worker makes of the first file, and of the sum over all files."""
    from cmreport.config import load_config
    from cmreport.inputs.dask import tasks
    from cmreport.inputs.dask.graph import SHARES_PER_MERGE
    from cmreport.inputs.plan import make_plan
    from cmreport.version import __version__

    plan = make_plan(load_config(data.config(cache)), keep_rows=False)
    shares = (
        tasks.counted_alone(plan, tasks.read_file(plan, __version__, 0, file)) for file in range(data.files)
    )
    first = total = next(shares)
    while some := list(islice(shares, SHARES_PER_MERGE)):
        total = tasks.merged([total, *some])
    return len(pickle.dumps(first)), len(pickle.dumps(total))


def estimate(kind: str, rows_per_file: int, seconds_per_file: float, overhead_per_file: float) -> Row:
    """The working is in benchmarks/speed.md."""
    worker_seconds = seconds_per_file * (os.cpu_count() or 1)
    results = []
    for cases, workers in ((10**9, 16), (10**11, 256)):
        files = cases / rows_per_file
        seconds = files * max(worker_seconds / workers, overhead_per_file)
        results.append(f"{cases:,} cases on {workers} workers: {seconds:,.0f} s")
    return Row(f"**Estimate**, not measured: files of {kind}", "", "; ".join(results))
