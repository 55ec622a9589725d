"""Measures the nightly gates: false alarms, power, and the cost of a long history.

    python benchmarks/gates.py [alarms | history] [--nights N]

Every verdict comes from cmreport's own gates. Exits 1 if a target is missed.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit, ndtri

import cmreport

CASES, PREVALENCE, ACCURACY, DROP = 1000, 0.3, 0.90, 0.03
METRICS = ["accuracy", "sensitivity", "specificity", "precision", "f1", "auc"]
GATES = [{"metric": metric, "no_significant_drop": 0} for metric in METRICS]
RETRAINED, DISSIMILAR = 0.9, 0.6
"""How strongly two models' noise on a case is correlated. The targets are for the first."""
MOST_FALSE_ALARMS, LEAST_POWER, MOST_SLOWDOWN = 0.03, 0.90, 1.2


@dataclass
class TestSet:
    random: np.random.Generator

    def __post_init__(self) -> None:
        self.truth = self.random.random(CASES) < PREVALENCE
        self.difficulty = self.random.standard_normal(CASES)

    def scores(self, accuracy: float, correlation: float) -> np.ndarray:
        """A freshly trained model, whose sensitivity and specificity in the population are `accuracy`."""
        own = self.random.standard_normal(CASES)
        noise = correlation**0.5 * self.difficulty + (1 - correlation) ** 0.5 * own
        separation = ndtri(accuracy)
        return expit(2 * separation * (np.where(self.truth, separation, -separation) + noise))


def simulate(nights: int, correlation: float, drop: float) -> dict[str, float]:
    """Each figure's mean over nights that each have a new test set and two new models."""
    random, outcomes = np.random.default_rng([round(100 * correlation), round(100 * drop)]), []
    for _ in range(nights):
        cases = TestSet(random)
        frame = pd.DataFrame(
            {
                "y_true": cases.truth.astype(int),
                "before": cases.scores(ACCURACY, correlation),
                "tonight": cases.scores(ACCURACY - drop, correlation),
            }
        )
        models = [{"name": name, "file": frame, "score": name} for name in ("before", "tonight")]
        results = cmreport.evaluate({"models": models, "baseline": "before", "gates": GATES})
        (pair,) = results.pairs
        outcomes.append(
            {
                "overlap": pair["both_wrong"] / (pair["both_wrong"] + pair["fixed"]),
                "blocked": not results.passed,
                "by_labels": any(gate["status"] != "passed" for gate in results.gates[:-1]),
                "any_lower": any(gate["observed"] < -0.01 for gate in results.gates),
            }
        )
    return dict(pd.DataFrame(outcomes).mean())


def measure_alarms(nights: int) -> bool:
    print(f"{CASES:,} cases, {PREVALENCE:.0%} positive, accuracy {ACCURACY:.0%}; gated: {', '.join(METRICS)}")
    print("correlation  drop  nights  errors repeated  blocked (± s.e.)  not by AUC alone  any 0.01 lower")
    blocked = {}
    for correlation, drop, count in [
        (RETRAINED, 0, nights),
        (RETRAINED, DROP, nights // 3),
        (DISSIMILAR, 0, nights // 2),
        (DISSIMILAR, DROP, nights // 3),
    ]:
        found = simulate(count, correlation, drop)
        share = blocked[correlation, drop] = found["blocked"]
        error = (share * (1 - share) / count) ** 0.5
        print(
            f"{correlation:11}  {drop:4}  {count:6,}  {found['overlap']:15.0%}  {share:9.1%} ± {error:4.1%}  "
            f"{found['by_labels']:16.1%}  {found['any_lower']:14.0%}",
            flush=True,
        )
    return blocked[RETRAINED, 0] <= MOST_FALSE_ALARMS and blocked[RETRAINED, DROP] >= LEAST_POWER


def store_nights(folder: Path, config: dict[str, Any], counts: tuple[int, ...]) -> None:
    """Runs real nights, and keeps a copy of the history at each of `counts`."""
    cases = TestSet(np.random.default_rng(0))
    alone = {"history": config["history"], "models": config["models"][1:]}
    for night in range(1, max(counts) + 1):
        scores = cases.scores(ACCURACY, RETRAINED)
        frame = pd.DataFrame({"id": range(CASES), "y_true": cases.truth.astype(int), "y_score": scores})
        frame.to_csv(folder / "tonight.csv", index=False)
        cmreport.run(alone, out=folder / "out", formats=["json"], label=f"night {night}")
        if night in counts:
            shutil.copy(config["history"], folder / f"{night}.sqlite")


def time_command(folder: Path, formats: str) -> tuple[float, float]:
    """CPU and wall seconds of one whole process."""
    arguments = ["run", "config.yaml", "--out", "out", "--format", formats, "--label", "tonight", "--quiet"]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "cmreport", *arguments], cwd=folder, check=False)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:
        sys.exit("the run failed")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def measure_history(few: int = 10, many: int = 1000) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = {
            "history": str(folder / "runs.sqlite"),
            "models": [
                {"name": "before", "from_history": {"model": "tonight", "run": "last_passed"}},
                {"name": "tonight", "file": str(folder / "tonight.csv")},
            ],
            "gates": GATES,
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        store_nights(folder, config, (few, many))
        for count in (few, many):
            print(f"{count:,} stored nights: {(folder / f'{count}.sqlite').stat().st_size / 1e6:.1f} MB")
        ratios = []
        for formats, repeats in [("json", 9), ("html,pdf,json", 3)]:
            times: dict[int, list[tuple[float, float]]] = {few: [], many: []}
            for count in [few, many] * repeats:
                shutil.copy(folder / f"{count}.sqlite", config["history"])
                times[count].append(time_command(folder, formats))
            for place, clock in enumerate(["CPU", "wall"]):
                short, long = (statistics.median(each[place] for each in times[count]) for count in times)
                ratios.append(long / short)
                print(
                    f"{formats}, {clock}: {short:.2f} s against {long:.2f} s, {ratios[-1]:.2f} times as long"
                )
    return max(ratios) <= MOST_SLOWDOWN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["alarms", "history"], help="default: both")
    parser.add_argument("--nights", type=int, default=2400, help="for the false alarms of retrained models")
    arguments = parser.parse_args()
    met = []
    if arguments.part != "history":
        met.append(measure_alarms(arguments.nights))
    if arguments.part != "alarms":
        met.append(measure_history())
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
