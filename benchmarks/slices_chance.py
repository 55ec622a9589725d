"""How often the slice search finds something in noise, and how often it finds what was planted.

python benchmarks/slices_chance.py [--samples N] [WORD] runs the designs whose name holds WORD
"""

import argparse
from collections.abc import Callable
from time import process_time

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import hypergeom

import cmreport

CASES, COLUMNS = 5000, 20
Study = tuple[pd.DataFrame, dict]
Random = np.random.Generator


def columns(random: Random, rows: int = CASES, count: int = COLUMNS) -> pd.DataFrame:
    return pd.DataFrame({f"f{k}": random.choice(list("abcd"), rows) for k in range(count)})


def answered(random: Random, table: pd.DataFrame, **chances: object) -> pd.DataFrame:
    """Three classes, and for each keyword a column of answers that are wrong with that chance."""
    truth = table["y_true"] if "y_true" in table else random.integers(3, size=len(table))
    wrong = {name: (truth + (random.random(len(table)) < chance)) % 3 for name, chance in chances.items()}
    return table.assign(y_true=truth, **wrong)


def planted(rate: float) -> Callable[[Random], Study]:
    def make(random: Random) -> Study:
        table = columns(random)
        return answered(random, table, y_pred=np.where((table.f3 == "a") & (table.f7 == "b"), rate, 0.1)), {}

    return make


def mixed(random: Random) -> Study:
    table = columns(random, 2000, 3).assign(
        age=random.integers(18, 90, 2000),
        income=np.where(random.random(2000) < 0.1, np.nan, random.lognormal(10, 1, 2000)),
        day=np.datetime64("2024-01-01") + random.integers(365, size=2000),
        text=[" ".join(f"w{word}" for word in random.zipf(1.3, 8) % 500) for _ in range(2000)],
        y_true=random.random(2000) < 0.3,
    )
    return table.assign(y_pred=table.y_true ^ (random.random(2000) < 0.1)), {}


def one_column(random: Random) -> Study:
    return answered(random, columns(random, 300, 1), y_pred=0.2), {}


def weighted(random: Random) -> Study:
    table = answered(random, columns(random, count=8), y_pred=0.1).assign(w=random.lognormal(0, 1.5, CASES))
    return table, {"weight": {"column": "w", "kind": "sampling"}}


def errors_oversampled(random: Random) -> Study:
    """Where f0 is a, errors are five times as likely to be drawn. The population has no weak slice."""
    table = answered(random, columns(random, 4 * CASES, 8), y_pred=0.1)
    table["w"] = np.where((table.f0 == "a") & (table.y_pred != table.y_true), 1, 5)
    return table[random.random(len(table)) < 1 / table.w], {"weight": {"column": "w", "kind": "sampling"}}


def clustered(
    rates: Callable[[Random, int], np.ndarray], clusters: int, spread: float
) -> Callable[[Random], Study]:
    """Half of the columns describe the cluster, and half the case."""

    def make(random: Random) -> Study:
        sizes = random.lognormal(0, spread, clusters)
        patient = random.choice(clusters, CASES, p=sizes / sizes.sum())
        shared = columns(random, clusters, 4).iloc[patient].reset_index(drop=True).add_prefix("patient_")
        table = columns(random, count=4).join(shared).assign(patient=patient)
        return answered(random, table, y_pred=rates(random, clusters)[patient]), {"cluster": "patient"}

    return make


def seeds(kind: str, rate: float = 0.1) -> Callable[[Random], Study]:
    """Five seeds share their hard cases, and each has its own luck with each value of f0."""

    def make(random: Random) -> Study:
        table = answered(random, columns(random, 1500, 8)).assign(id=range(1500))
        mean = np.where((table.f3 == "a") & (table.f7 == "b"), rate, 0.1)
        hard, runs = random.beta(mean, 1 - mean), []
        for seed in range(5):
            luck = table.f0.map(dict(zip("abcd", random.exponential(0.04, 4), strict=True)))
            runs.append(answered(random, table, y_pred=hard + luck * (kind == "retrained")).assign(seed=seed))
        return pd.concat(runs), {"models": [{"name": "m", "repeats": {"column": "seed", "kind": kind}}]}

    return make


def planted_with(column: str, keys: dict) -> Callable[[Random], Study]:
    """What allowing for a design costs, when the weights or clusters carry no information."""

    def make(random: Random) -> Study:
        table, _ = planted(0.25)(random)
        values = random.lognormal(0, 0.5, CASES) if column == "w" else random.integers(250, size=CASES)
        return table.assign(**{column: values}), keys

    return make


def against_baseline(everywhere: float, in_slice: float) -> Callable[[Random], Study]:
    def make(random: Random) -> Study:
        table = columns(random, count=8)
        after = np.where((table.f3 == "a") & (table.f7 == "b"), in_slice, everywhere)
        models = [{"name": name, "prediction": name} for name in ("before", "after")]
        return answered(random, table, before=0.1, after=after), {"models": models}

    return make


def scored(
    odds: float = 1, cases: int = 3000, base: float = -1, score: str = "ideal", design: str = ""
) -> Callable[[Random], Study]:
    """The best possible model of x1 and x2, except that the odds are `odds` times as high in one channel."""

    def make(random: Random) -> Study:
        table = pd.DataFrame({"x1": random.normal(size=cases), "x2": random.normal(size=cases)}).round(2)
        table["channel"], keys = random.choice(list("abcde"), cases), {}
        logit, draw = base + 1.6 * table.x1 + 0.8 * table.x2, random.random(cases)
        if "clusters" in design:  # A patient has one channel, and much the same luck in every case.
            sizes = random.lognormal(0, 1 if "unequal" in design else 0, int(design.split()[0]))
            patient = random.choice(len(sizes), cases, p=sizes / sizes.sum())
            luck = (random.normal(size=len(sizes))[patient] + random.normal(size=cases)) / 2**0.5
            table, draw = table.assign(patient=patient, channel=table.channel.to_numpy()[patient]), ndtr(luck)
            keys = {"cluster": "patient"}
        in_channel = table.channel == "a"
        table["y_true"] = 1 * (draw < expit(logit + np.log(odds) * in_channel))
        table["y_score"] = {
            "ideal": expit(logit),
            "overconfident": expit(3 * logit + 1),
            "shuffled": expit(logit.mask(in_channel, random.permutation(logit))),
            "zero": expit(logit).mask(in_channel, 0),
        }[score]
        if design == "weights":
            table["w"] = random.lognormal(0, 1, cases)
        if design == "oversampled":  # Positives are likelier to be drawn in one channel.
            table["w"] = np.where(in_channel & (table.y_true == 1), 1, 4)
            table = table[random.random(cases) < 1 / table.w]
        if design == "seeds":  # Each seed has its own luck with each channel.
            place = table.channel.map("abcde".index)
            runs = [
                table.assign(
                    id=range(cases), seed=seed, y_score=expit(logit + random.normal(0, 0.3, 5)[place])
                )
                for seed in range(5)
            ]
            return pd.concat(runs), {
                "models": [{"name": "m", "repeats": {"column": "seed", "kind": "retrained"}}]
            }
        return table, {"weight": {"column": "w", "kind": "sampling"}} if "w" in table else keys

    return make


WITH_SCORES = {
    "ideal": scored(),
    "ideal, overconfident": scored(score="overconfident"),
    "ideal, 300 cases": scored(cases=300),
    "ideal, 50,000 cases": scored(cases=50_000),
    "ideal, 2% positive": scored(base=-5.3),
    "ideal, log-normal weights": scored(design="weights"),
    "ideal, positives oversampled in one place": scored(cases=10_000, design="oversampled"),
    "ideal, 250 clusters": scored(design="250 clusters"),
    "ideal, 40 unequal clusters": scored(design="40 unequal clusters"),
    "ideal, 5 seeds": scored(design="seeds"),
    "blind, 7 times the odds": scored(7),
    "blind, a seventh of the odds": scored(1 / 7),
    "blind, twice the odds": scored(2),
    "blind, 7 times, 2% positive": scored(7, base=-5.3),
    "blind, 7 times, log-normal weights": scored(7, design="weights"),
    "blind, 7 times, 250 clusters": scored(7, design="250 clusters"),
    "blind, 7 times, 5 seeds": scored(7, design="seeds"),
    "blind, scores shuffled": scored(score="shuffled"),
    "blind, scores all 0": scored(score="zero"),
}
"""In these, only the slices that are not `expected` count."""

DESIGNS = {
    "noise": planted(0.1),
    "noise, one column": one_column,
    "noise, binary with numbers, dates and text": mixed,
    "noise, log-normal weights": weighted,
    "noise, errors oversampled in one place": errors_oversampled,
    "noise, 250 clusters": clustered(lambda random, size: random.beta(0.5, 4.5, size), 250, 0),
    "noise, 40 unequal clusters": clustered(lambda random, size: random.beta(0.5, 4.5, size), 40, 1.5),
    "noise, clusters all right or all wrong": clustered(
        lambda random, size: random.random(size) < 0.7, 250, 1
    ),
    "noise, 5 seeds": seeds("retrained"),
    "noise, asked 5 times": seeds("resampled"),
    "noise, an equal baseline": against_baseline(0.1, 0.1),
    "noise, worse than the baseline everywhere": against_baseline(0.2, 0.2),
    "planted, 18% against 10%": planted(0.18),
    "planted, 25% against 10%": planted(0.25),
    "planted, 25% with weights": planted_with("w", {"weight": {"column": "w", "kind": "sampling"}}),
    "planted, 25% with clusters": planted_with("patient", {"cluster": "patient"}),
    "planted, 35% against 10%, 5 seeds": seeds("retrained", 0.35),
    "planted, 35% against a baseline's 10%": against_baseline(0.1, 0.35),
}


def slices_of(table: pd.DataFrame, keys: dict) -> list[dict]:
    models = [{**model, "file": table} for model in keys.get("models", [{"name": "m"}])]
    return cmreport.evaluate({**keys, "models": models, "slices": True}).slices


def is_planted(row: dict) -> bool:
    conditions = {(each["column"], each.get("value")) for each in row["conditions"]}
    return conditions in ({("f3", "a"), ("f7", "b")}, {("channel", "a")})


def plain_bonferroni(rate: float, samples: int) -> float:
    """How often Fisher's test of the planted slice passes, corrected for all 3,120 slices."""
    passes = 0
    for seed in range(samples):
        table, _ = planted(rate)(np.random.default_rng(seed))
        inside, wrong = (table.f3 == "a") & (table.f7 == "b"), table.y_true != table.y_pred
        passes += 3120 * hypergeom.sf(wrong[inside].sum() - 1, CASES, wrong.sum(), inside.sum()) < 0.05
    return passes / samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--samples", type=int, default=300)
    options = parser.parse_args()
    print("| Design | Any slice | The planted one | And no other | CPU s |\n|---|---|---|---|---|")
    for name, make in (DESIGNS | WITH_SCORES).items():
        if options.word not in name:
            continue
        start, counts = process_time(), np.zeros(3)
        for seed in range(options.samples):
            found = [row for row in slices_of(*make(np.random.default_rng(seed))) if not row["expected"]]
            if name.startswith("planted") and "baseline" in name:
                found = [row for row in found if row["baseline"]]
            hit = any(map(is_planted, found))
            counts += [bool(found), hit, hit and len(found) == 1]
        shares = [f"{each:.1%}" for each in counts / options.samples]
        shares[1:] = shares[1:] if name.startswith(("planted", "blind")) else ["", ""]
        print(f"| {name} | {' | '.join(shares)} | {process_time() - start:.0f} |", flush=True)
        if "18%" in name:
            print(f"| the same, by plain Bonferroni | | {plain_bonferroni(0.18, options.samples):.1%} | | |")


if __name__ == "__main__":
    main()
