"""How the CPU time and peak memory of reading grow at ten times the rows, for each format.

    python benchmarks/formats.py [FORMAT ...]

Each reading is a process of its own. It reads one binary model with unrounded scores, joined to a test set by
shuffled text ids in the `joined` row, and counts what it spent after its imports. Exits 1 if a cost grows by
more than 13 times: sorting adds a logarithm, and timings are noisy.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MOST_GROWTH = 13
REPEATS = 3
# The smaller size. An xls sheet holds 65,536 rows, and the writers of spreadsheets are slow.
ROWS = {
    "csv": 200_000,
    "csv.gz": 200_000,
    "csv.bz2": 200_000,
    "cp1252.csv": 200_000,
    "joined.csv": 200_000,
    "parquet": 200_000,
    "feather": 200_000,
    "npy": 200_000,
    "npz": 200_000,
    "arff": 100_000,
    "jsonl": 100_000,
    "json": 100_000,
    "xlsx": 20_000,
    "xls": 6_000,
    "ods": 3_000,
}


def write(form: str, rows: int, folder: Path) -> dict[str, Any]:
    """Writes the files, and returns their config."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.1).astype(int)
    score = 1 / (1 + np.exp(2 - 3 * truth - random.normal(size=rows)))
    frame = pd.DataFrame({"y_true": truth, "y_pred": (score >= 0.5).astype(int), "y_score": score})
    path = folder / f"model.{form}"
    config: dict[str, Any] = {"models": [{"name": "model", "file": str(path)}]}
    match form:
        case "parquet":
            frame.to_parquet(path)
        case "feather":
            frame.to_feather(path)
        case "npz":
            np.savez(path, **frame.to_dict("series"))
        case "arff":
            header = "".join(f"@attribute {name} numeric\n" for name in frame)
            path.write_text(f"@relation model\n{header}@data\n{frame.to_csv(index=False, header=False)}")
        case "npy":
            np.save(path, frame.to_records(index=False))
        case "jsonl" | "json":
            frame.to_json(path, orient="records", lines=form == "jsonl")
        case "xlsx" | "ods":
            frame.to_excel(path, index=False, engine="odf" if form == "ods" else "openpyxl")
        case "xls":
            write_xls([list(frame.columns), *frame.to_numpy().tolist()], path)
        case "joined.csv":
            frame["id"] = "case-" + frame.index.astype(str)
            frame[["id", "y_true"]].to_csv(folder / "truth.csv", index=False)
            frame.drop(columns="y_true").sample(frac=1, random_state=0).to_csv(path, index=False)
            config["test_set"] = {"file": str(folder / "truth.csv")}
        case _:
            frame.to_csv(path, index=False)
            config["models"][0]["encoding"] = "cp1252" if form == "cp1252.csv" else "utf-8"
    return config


def write_xls(rows: list[list[Any]], path: Path) -> None:
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("results")
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    book.save(path)


def read(config: dict[str, Any]) -> dict[str, float]:
    import pandas  # noqa: F401 - Arrow imports it for some formats, and imports are not what is measured.

    from cmreport.config import load_config
    from cmreport.inputs.load import load_dataset

    loaded, start = load_config(config), time.process_time()
    cases = load_dataset(loaded, {}).cases["model"].size
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"cases": cases, "seconds": seconds, "megabytes": peak}


def in_a_process(*arguments: object) -> Any:
    """A child's peak memory starts from its parent's, so the parent makes no data itself."""
    return json.loads(subprocess.check_output([sys.executable, __file__, *map(str, arguments)]))


def measure(form: str, rows: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        config = json.dumps(in_a_process("--write", form, rows, folder))
        runs = [in_a_process("--read", config) for _ in range(REPEATS)]
    if any(run["cases"] != rows for run in runs):
        sys.exit(f"{form}: wrote {rows:,} rows, but read {runs[0]['cases']:,}")
    return {key: min(run[key] for run in runs) for key in ("seconds", "megabytes")}


def main(forms: list[str]) -> int:
    print("| Format | Rows | CPU seconds | Growth | Peak MB | Growth |\n" + "| --- " * 6 + "|")
    worst = 0.0
    for form in forms or ROWS:
        rows = ROWS[form]
        small, large = measure(form, rows), measure(form, 10 * rows)
        cells = [form, f"{rows:,} → {10 * rows:,}"]
        for key, digits in (("seconds", 2), ("megabytes", 0)):
            growth = large[key] / small[key]
            cells += [f"{small[key]:.{digits}f} → {large[key]:.{digits}f}", f"{growth:.1f}×"]
            worst = max(worst, growth)
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", form, rows, folder]:
            print(json.dumps(write(form, int(rows), Path(folder))))
        case ["--read", config]:
            print(json.dumps(read(json.loads(config))))
        case forms:
            sys.exit(main(forms))
