"""Coverage and false alarms for estimates from some labels, drift, time, measures and entities.

    python benchmarks/coverage_in_use.py [--runs 400] [WORD]

Each row goes through `cmreport.compare` or `evaluate`, on data whose true values are known.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

import cmreport

Outcomes = Iterator[tuple[str, bool]]


def covers(rows: list[Any], metric: str, true: float, **selector: Any) -> Outcomes:
    """Nothing, if the run gave no interval."""
    for row in rows:
        is_meant = row["metric"] == metric and row["class"] is None and row.get("group") is None
        if is_meant and selector.items() <= row.items() and row["low"] is not None:
            yield (
                f"{metric}{' difference' if 'baseline' in row else ''} covered",
                row["low"] <= true <= row["high"],
            )


def estimates(rng: Generator, cases: int, of_flagged: float, of_rest: float) -> Outcomes:
    """A fifth is positive. The model finds 80% of those, and flags 5% of the others."""
    truth = rng.random(cases) < 0.2
    score = rng.normal(size=cases) + 2.4865 * truth - 1.6449
    is_labelled = rng.random(cases) < np.where(score > 0, of_flagged, of_rest)
    frame = pd.DataFrame({"y_true": np.where(is_labelled, np.where(truth, "1", "0"), ""), "y_score": score})
    model = {"name": "m", "file": frame, "score_type": "logit", "threshold": 0}
    rows = cmreport.evaluate({"models": [model], "missing_truth": "estimate"}).metrics
    true = {"accuracy": 0.92, "sensitivity": 0.8, "precision": 0.8, "auc": stats.norm.cdf(2.4865 / 2**0.5)}
    for metric, value in true.items():
        yield from covers(rows, metric, value)


def psi(rng: Generator, cases: int, shift: float) -> Outcomes:
    before = np.array([0.4, 0.3, 0.15, 0.1, 0.05])
    after = before + shift * np.array([-1, 0, 0.5, 0.25, 0.25])
    files = [pd.DataFrame({"y_pred": rng.choice(5, cases, p=shares)}) for shares in (before, after)]
    models = [{"name": name, "file": file, "truth": False} for name, file in zip("ab", files, strict=True)]
    yield from covers(
        cmreport.evaluate({"models": models}).metrics, "psi", (after - before) @ np.log(after / before)
    )


def weeks(rng: Generator, cases: int, fall: float = 0, labelled: float | None = 1) -> Outcomes:
    """Twelve weeks, in which the prevalence doubles. The sensitivity may fall in the last four."""
    week = rng.integers(12, size=cases)
    truth = rng.random(cases) < (0.2 if labelled is None else 0.15 * (1 + week / 11))
    flagged = rng.random(cases) < np.where(truth, 0.78 - fall * (week >= 8), 0.1)
    known = np.where(rng.random(cases) < (labelled or 0), np.where(truth, "1", "0"), "")
    frame = pd.DataFrame(
        {"ts": np.datetime64("2026-01-05") + 7 * week, "y_true": known, "y_pred": flagged * 1}
    )
    model = {"name": "m", "file": frame} | ({"truth": False} if labelled is None else {})
    config = {"models": [model], "groups": [{"column": "ts", "every": "week"}]}
    results = cmreport.evaluate(config | ({"missing_truth": "estimate"} if labelled not in (None, 1) else {}))
    yield "a change found", any(each["code"] == "changed_over_time" for each in results.findings)


def latency(rng: Generator, cases: int, spread: float, factor: float) -> Outcomes:
    """Log-normal, with half of the variance shared. The second model is `factor` times as slow."""
    shared, passed = rng.normal(size=cases), rng.random(cases) < 0.7
    times = [scale * np.exp(spread * (shared + rng.normal(size=cases)) / 2**0.5) for scale in (1, factor)]
    models = {name: {"correct": passed, "ms": each} for name, each in zip("ab", times, strict=True)}
    results = cmreport.compare(None, models, measures={"ms": "lower"})
    true = {"mean(ms)": np.exp(spread**2 / 2), "median(ms)": 1, "p95(ms)": np.exp(1.64485 * spread)}
    for metric, value in true.items():
        yield from covers(results.metrics, metric, value, model="a")
        yield from covers(results.comparisons, metric, (factor - 1) * value)


def entities(rng: Generator, sentences: int) -> Outcomes:
    """One to six entities each. A tagger finds 95% in four sentences of five, and 30% in the fifth."""
    truth = [rng.choice(["B-A", "B-B"], rng.integers(1, 7)).tolist() for _ in range(sentences)]
    skills = np.where(rng.random(sentences) < 0.2, 0.3, 0.95)
    models = {
        name: [
            [tag if rng.random() < skill else "O" for tag in tags]
            for tags, skill in zip(truth, skills, strict=True)
        ]
        for name in "ab"
    }
    results = cmreport.compare(truth, models, task="entities")
    yield from covers(results.metrics, "micro_f1", 2 * 0.82 / 1.82, model="a")
    yield from covers(results.metrics, "micro_sensitivity", 0.82, model="a")
    yield from covers(results.comparisons, "micro_f1", 0)


STUDIES: list[Callable[[Generator], Outcomes]] = [
    partial(estimates, cases=2000, of_flagged=0.1, of_rest=0.025),
    partial(estimates, cases=2000, of_flagged=0.8, of_rest=0.1),
    partial(estimates, cases=600, of_flagged=0.9, of_rest=0.9),
    *(partial(psi, cases=cases, shift=shift) for cases in (100, 2000) for shift in (0, 0.15)),
    partial(weeks, cases=4000),
    partial(weeks, cases=4000, labelled=None),
    partial(weeks, cases=8000, labelled=0.4),
    partial(weeks, cases=4000, fall=0.19),
    partial(latency, cases=50, spread=0.5, factor=1),
    partial(latency, cases=50, spread=1, factor=1),
    partial(latency, cases=500, spread=1, factor=1.5),
    partial(latency, cases=500, spread=1.5, factor=1),
    *(partial(entities, sentences=sentences) for sentences in (40, 300)),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args()
    for study in STUDIES:
        name = f"{study.func.__name__} {study.keywords}"
        if options.word in name:
            outcomes = [each for seed in range(options.runs) for each in study(np.random.default_rng(seed))]
            shares = pd.DataFrame(outcomes).groupby(0, sort=False)[1].mean()
            print(name, *(f"{label} {share:.1%}" for label, share in shares.items()), sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
