"""Measures the intervals and verdicts of repeats and folds, `noise: nights`, and what repeats cost.

    python benchmarks/repeats.py [repeats | few | folds | nights | fresh | ratios | cost] [--samples N]

`few` and `fresh` call the statistics directly, and the others `cmreport.evaluate` or `cmreport.run`.
Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri
from sklearn.datasets import load_digits
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import cmreport
from cmreport.stats import engine
from cmreport.stats.base import MetricContext
from cmreport.stats.design import Design
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.pair import Pair
from cmreport.stats.repeats.means import Series
from cmreport.stats.repeats.nights import nightly_noise, widened
from cmreport.stats.repeats.series import measure_series
from cmreport.stats.sample import Sample
from cmreport.stats.shapes import make_sample

CASES, PREVALENCE, SKILL = 1000, 0.3, 1.1
METRICS = ("accuracy", "sensitivity", "mcc", "auc")
SPREADS = {"seeds vary most": (0.15, 0.15, 0.8), "cases vary most": (0.01, 0.01, 0.5)}
"""The standard deviations of a fit's skill and bias, and the share of its noise that all models have."""
OWN_NOISE = 0.1
"""The share that is a fit's alone. The rest is its recipe's."""
LEAST_COVERAGE, MOST_FALSE_VERDICTS, MOST_BLOCKED, MOST_COST = 0.93, 0.06, 0.03, 2
GATED = ("accuracy", "sensitivity", "specificity", "precision", "f1", "auc")
DROP, LEAST_CAUGHT = 0.03, 0.8


def overall(rows: list[Any], metric: str) -> list[Any]:
    return [row for row in rows if row["metric"] == metric and row["class"] is row["group"] is None]


def true_values(skill: np.ndarray, bias: np.ndarray) -> dict[str, float]:
    """The mean, over fits with these skills and biases, of each metric in the population."""
    sensitivity, specificity = ndtr(skill + bias), ndtr(skill - bias)
    flagged = PREVALENCE * sensitivity + (1 - PREVALENCE) * (1 - specificity)
    values = (
        PREVALENCE * sensitivity + (1 - PREVALENCE) * specificity,
        sensitivity,
        (sensitivity + specificity - 1) * np.sqrt(PREVALENCE * (1 - PREVALENCE) / flagged / (1 - flagged)),
        ndtr(skill * 2**0.5),
    )
    return {metric: float(each.mean()) for metric, each in zip(METRICS, values, strict=True)}


def two_recipes(
    random: np.random.Generator, repeats: int, spread: tuple[float, ...], kind: str, cases: int = CASES
) -> list[dict[str, Any]]:
    """Two equally good models. A reader keeps half of the variance of their skill and bias for both."""
    *deviations, common = spread
    truth, difficulty = random.random(cases) < PREVALENCE, random.standard_normal(cases)
    kept, habits, models = 0.5 * (kind == "readers"), random.standard_normal((2, repeats, 1)), []
    for name in ("old", "new"):
        traits = kept**0.5 * habits + (1 - kept) ** 0.5 * random.standard_normal((2, repeats, 1))
        skill, bias = SKILL + deviations[0] * traits[0], deviations[1] * traits[1]
        noise = common**0.5 * difficulty + (1 - common - OWN_NOISE) ** 0.5 * random.standard_normal(cases)
        noise = noise + OWN_NOISE**0.5 * random.standard_normal((repeats, cases))
        columns = {
            "id": np.tile(np.arange(cases), repeats),
            "seed": np.arange(repeats).repeat(cases),
            "y_true": np.tile(truth, repeats).astype(int),
            "y_score": (np.where(truth, skill, -skill) + bias + noise).ravel(),
        }
        keys = {"score_type": "raw", "threshold": 0, "repeats": {"column": "seed", "kind": kind}}
        models.append({"name": name, "file": pd.DataFrame(columns), **keys})
    return models


def tally(studies: Iterator[cmreport.Results], truth: dict[str, float]) -> tuple[str, bool]:
    """Each metric's coverage and false verdicts, as cells of a table, and whether all meet their targets."""
    covered, judged = ({metric: list[bool]() for metric in truth} for _ in range(2))
    for results in studies:
        for metric, value in truth.items():
            covered[metric] += [
                row["low"] <= value <= row["high"] for row in overall(results.metrics, metric)
            ]
            judged[metric] += [
                row["verdict"] != "inconclusive" for row in overall(results.comparisons, metric)
            ]
    shares = [(np.mean(covered[metric]), np.mean(judged[metric])) for metric in truth]
    is_met = all(held >= LEAST_COVERAGE and false <= MOST_FALSE_VERDICTS for held, false in shares)
    return " | ".join(f"{100 * held:.1f}, {100 * false:.1f}" for held, false in shares), is_met


def measure_repeats(samples: int) -> bool:
    print(f"Coverage, and false verdicts, in % of {samples} samples: | Design | {' | '.join(METRICS)} |")
    designs = [("retrained", count) for count in (3, 5, 10)] + [("readers", 5)]
    met = []
    for place, (name, spread) in enumerate(SPREADS.items()):
        skill, bias = np.random.default_rng(0).standard_normal((2, 10**6)) * np.c_[list(spread[:2])]
        for kind, repeats in designs:
            random = np.random.default_rng([place, repeats, kind == "readers"])
            configs = ({"models": two_recipes(random, repeats, spread, kind)} for _ in range(samples))
            cells, is_met = tally(map(cmreport.evaluate, configs), true_values(SKILL + skill, bias))
            print(f"| {repeats}, `{kind}`, {name} | {cells} |", flush=True)
            met.append(is_met)
    return all(met)


def answered(truth: np.ndarray, answers: np.ndarray, cluster: Any = None, resamples: Any = None) -> Sample:
    columns, design = {"truth": truth, "prediction": answers}, Design(len(truth), cluster=cluster)
    return make_sample(columns, "raw", design, MetricContext(resamples=resamples))


def measure_few_errors(samples: int, turns: int = 10) -> bool:
    """A few positives are always missed, and any answer may be. Seeds repeat a case, clusters a patient."""
    print(
        f"Coverage in % of {samples}: | Positives | Always missed | Others | Seeds | Clusters | Bootstrap |"
    )
    met, metrics = [], [metric_of("sensitivity")]
    for units, always, others in (
        (30, 0.05, 0.01),
        (30, 0.05, 0.05),
        (100, 0.015, 0.01),
        (30, 0, 0.01),
        (30, 0.05, 0.2),
    ):
        random, held, truth = np.random.default_rng(units), [], np.ones(units, bool)
        for _ in range(samples):
            found = (random.random(units) >= always) & (random.random((turns, units)) >= others)
            images = np.tile(truth, turns), found.ravel(), np.tile(np.arange(units), turns)
            designs = (
                Series(list(map(str, range(turns))), [answered(truth, each) for each in found], "retrained"),
                Series([""], [answered(*images)]),
                Series([""], [answered(*images, resamples=300)]),
            )
            estimates = (measure_series(each, metrics, False).found["sensitivity", None] for each in designs)
            held.append([each.low <= (1 - always) * (1 - others) <= each.high for each in estimates])
        shares = np.mean(held, axis=0)
        cells = " | ".join(f"{100 * share:.1f}" for share in shares)
        print(f"| {units} | {always:.1%} | {others:.0%} | {cells} |", flush=True)
        met.append(shares.min() >= LEAST_COVERAGE)
    return all(met)


def measure_folds(samples: int, cases: int = 300, features: int = 10, folds: int = 5) -> bool:
    """Two nearest-mean classifiers, really cross-validated, each on its own equally telling features."""
    shift = SKILL / features**0.5

    def fitted(inputs: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
        positive, negative = inputs[truth].mean(axis=0), inputs[~truth].mean(axis=0)
        return positive - negative, float((positive - negative) @ (positive + negative) / 2)

    def draw(random: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        truth = random.random(size) < PREVALENCE
        noise = random.standard_normal((size, features)) + random.standard_normal((2, size, features))
        return noise / 2**0.5 + np.where(truth, shift, -shift)[:, None], truth

    def study(random: np.random.Generator, repeats: int) -> cmreport.Results:
        (inputs, truth), tables = draw(random, cases), []
        for repeat in range(repeats):
            fold, scores = random.permutation(cases) % folds, np.empty((2, cases))
            for model, held_out in np.ndindex(2, folds):
                weights, cut = fitted(inputs[model, fold != held_out], truth[fold != held_out])
                scores[model, fold == held_out] = inputs[model, fold == held_out] @ weights - cut
            columns = {"id": range(cases), "y_true": truth * 1, "repeat": repeat, "fold": fold}
            tables.append(pd.DataFrame(columns | {"old": scores[0], "new": scores[1]}))
        defaults = {"file": pd.concat(tables), "score_type": "raw", "threshold": 0, "folds": "fold"}
        defaults |= {"repeats": {"column": "repeat", "kind": "retrained"}} if repeats > 1 else {}
        models = [{"name": name, "score": name} for name in ("old", "new")]
        return cmreport.evaluate({"defaults": defaults, "models": models})

    random, fits = np.random.default_rng(0), []
    for _ in range(20_000):
        inputs, truth = draw(random, cases * (folds - 1) // folds)
        weights, cut = fitted(inputs[0], truth)
        fits.append(np.array([shift * weights.sum(), -cut]) / np.linalg.norm(weights))
    print(f"Coverage, and false verdicts, in % of {samples} samples: | Design | {' | '.join(METRICS)} |")
    for repeats in (1, 3):
        cells, _ = tally((study(random, repeats) for _ in range(samples)), true_values(*np.array(fits).T))
        print(f"| {repeats} × {folds} folds of {cases} cases | {cells} |", flush=True)
    return True


LEARNERS: dict[str, Callable[[int], Any]] = {
    "network": lambda seed: MLPClassifier((24,), learning_rate_init=0.02, max_iter=30, random_state=seed),
    "boosting": lambda seed: GradientBoostingClassifier(
        n_estimators=40, learning_rate=0.3, subsample=0.5, max_features=8, random_state=seed
    ),
}


def with_drop(random: np.random.Generator, truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Three points less accurate: that share of the cases, all answered rightly, get the opposite score."""
    broken = random.choice(np.flatnonzero((scores >= 0.5) == truth), round(DROP * len(truth)), replace=False)
    return np.where(np.isin(np.arange(len(truth)), broken), 1 - scores, scores)


def replay(learner: Callable[[int], Any], nights: int, folder: Path) -> pd.DataFrame:
    """Whether each night is blocked. Every fourth is also tried without `noise`, and with a drop."""
    pixels, digit = load_digits(return_X_y=True)
    train, test, labels, truth = train_test_split(pixels / 16, digit >= 5, test_size=CASES, random_state=0)
    random, outcomes = np.random.default_rng(0), []

    def is_blocked(scores: np.ndarray, noise: str, record: bool = False) -> bool:
        table = pd.DataFrame({"id": range(CASES), "y_true": truth * 1, "y_score": scores})
        before = {"name": "before", "from_history": {"model": "tonight", "run": "last_passed"}}
        config = {
            "history": str(folder / "runs.sqlite"),
            "models": [before, {"name": "tonight", "file": table}],
            "gates": [{"metric": metric, "no_significant_drop": 0, "noise": noise} for metric in GATED],
        }
        return not cmreport.run(config, out=folder, formats=["json"], first_run=True, record=record).passed

    for night in range(nights + 1):
        scores = learner(night).fit(train, labels).predict_proba(test)[:, 1]
        outcome = {"accuracy": ((scores >= 0.5) == truth).mean()}
        if night % 4 == 1:
            outcome["cases"] = is_blocked(scores, "cases")
            outcome["caught"] = is_blocked(with_drop(random, truth, scores), "nights")
        outcomes.append(outcome | {"nights": is_blocked(scores, "nights", record=True)})
    return pd.DataFrame(outcomes[1:], dtype=float)


def measure_nights(nights: int) -> bool:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Model | Accuracy | Blocked, `noise: nights` | Blocked, cases alone | Three-point drops caught |")
    met = []
    for name, learner in LEARNERS.items():
        with tempfile.TemporaryDirectory() as folder:
            found = replay(learner, nights, Path(folder))
        counts = (f"{found[key].sum():.0f} of {found[key].count()}" for key in ("nights", "cases", "caught"))
        accuracy = f"{found.accuracy.mean():.1%} ± {found.accuracy.std():.1%}"
        print(f"| {name} | {accuracy} | {' | '.join(counts)} |", flush=True)
        met.append(found.nights.mean() <= MOST_BLOCKED)
    return all(met)


def fresh_history(random: np.random.Generator, accuracies: np.ndarray, cases: int = 10_000) -> np.ndarray:
    """Whether each night is blocked, from the first on. The models share 90% of their noise on a case."""
    noise = 0.9**0.5 * random.standard_normal(cases) + 0.1**0.5 * random.standard_normal(
        (len(accuracies), cases)
    )
    right = noise < ndtri(accuracies)[:, None]
    nights, passed, errors = [answered(np.ones(cases, bool), each) for each in right], [True], []
    for tonight in range(1, len(nights)):
        pair = Pair(nights[np.flatnonzero(passed)[-1]], nights[tonight], 0.0, True)
        found = engine.compare(pair, [metric_of("accuracy")])["accuracy", None]
        changes = np.diff(right[:tonight].mean(axis=1))
        if known := nightly_noise(changes, np.array(passed), float(np.median(errors or 0)))[1]:
            found = widened(found, 2 * known[0] ** 2, known[1], 0.95, 0)
        passed.append(found.value > 0 or found.p_value >= 0.05)
        errors.append((right[tonight] != right[tonight - 1]).sum() ** 0.5 / cases)
    return ~np.array(passed)


def measure_fresh_histories(histories: int, nights: int = 14) -> bool:
    print("| History | Histories | Blocked, from night 6 | On night 6 | On the last night |")
    random, shares = np.random.default_rng(0), []
    for drop, first_bad, count in ((0, 1, histories), (0.12, 3, histories // 5), (0.06, 6, histories // 5)):
        level = 0.85 - drop * (np.arange(1, nights + 1) >= first_bad)
        blocked = np.array([fresh_history(random, random.normal(level, 0.012)) for _ in range(count)])[:, 5:]
        shares.append(blocked.mean())
        name = f"{100 * drop:.0f} points lower from night {first_bad}" if drop else "Quiet"
        ends = f"{blocked[:, 0].sum()} | {blocked[:, -1].sum()}"
        print(f"| {name} | {count} | {blocked.mean():.1%} | {ends} |", flush=True)
    return shares[0] <= MOST_FALSE_VERDICTS and shares[1] >= LEAST_CAUGHT


def measure_ratios(samples: int) -> bool:
    """One group of 1,000 cases and nine of 25, under `min_ratio: 0.8` on the selection rate."""
    print("| True ratio | Coverage | Fails on the value | Fails with `use: significant` |")
    random, site, met = np.random.default_rng(0), np.arange(10).repeat([1000, *[25] * 9]), []
    gate = {"metric": "selection_rate", "by": "site", "min_ratio": 0.8}
    for ratio in (1, 0.8, 0.1):
        outcomes = []
        for _ in range(samples):
            chosen = (random.random(len(site)) < np.where(site == 1, 0.5 * ratio, 0.5)) * 1
            table = pd.DataFrame({"site": site, "y_true": np.arange(len(site)) % 2, "y_pred": chosen})
            gates = [gate, gate | {"use": "significant"}]
            config = {"models": [{"name": "m", "file": table}], "groups": ["site"], "gates": gates}
            plain, tested = cmreport.evaluate(config).gates
            is_covered = (plain["low"] or 0) <= ratio <= (plain["high"] or 0)
            outcomes.append([is_covered, plain["status"] == "failed", tested["status"] == "failed"])
        shares = np.mean(outcomes, axis=0)
        print(f"| {ratio} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
        met.append(shares[0] >= LEAST_COVERAGE)
    return all(met)


def measure_cost(_samples: int) -> bool:
    print("| Ten fits | As repeats, CPU s | As plain models | Ratio |")
    random, met = np.random.default_rng(0), []
    for name, cases, classes in (
        ("1,000 scores", 1000, 2),
        ("100,000 scores", 100_000, 2),
        ("10 classes", 20_000, 10),
    ):
        truth = random.integers(classes, size=cases)
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(10):
                evidence = 2 * np.eye(classes)[truth] + random.standard_normal((cases, classes))
                answer = (
                    {"y_score": expit(np.diff(evidence)[:, 0])}
                    if classes == 2
                    else {"y_pred": evidence.argmax(1)}
                )
                pd.DataFrame({"id": range(cases), "y_true": truth, **answer}).to_csv(
                    f"{folder}/{seed}.csv", index=False
                )
            repeats = {"column": "seed", "kind": "retrained"}
            repeated = [{"name": "m", "file": f"{folder}/{{seed}}.csv", "repeats": repeats}]
            plain = [{"name": f"m{seed}", "file": f"{folder}/{seed}.csv"} for seed in range(10)]
            seconds = np.min(
                [[cpu_seconds(models) for models in (repeated, plain)] for _ in range(3)], axis=0
            )
        print(f"| {name} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[0] / seconds[1]:.2f} |", flush=True)
        met.append(seconds[0] <= MOST_COST * seconds[1])
    return all(met)


def cpu_seconds(models: list[Any]) -> float:
    start = time.process_time()
    cmreport.evaluate({"models": models})
    return time.process_time() - start


PARTS = {
    "repeats": measure_repeats,
    "few": measure_few_errors,
    "folds": measure_folds,
    "nights": measure_nights,
    "fresh": measure_fresh_histories,
    "ratios": measure_ratios,
    "cost": measure_cost,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=PARTS, help="default: all")
    parser.add_argument("--samples", type=int, default=300, help="for each row, or nights for each model")
    arguments = parser.parse_args()
    met = [PARTS[part](arguments.samples) for part in ([arguments.part] if arguments.part else PARTS)]
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
