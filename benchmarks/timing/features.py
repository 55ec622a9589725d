"""Seeded studies that use one feature each, and matrices of class scores, kept in the cache folder."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEED = 2
GRADES = 6
REPEATS = 5

_BINARY = {"file": "cases.csv"}
_TWO = [{"name": name, "score": name, **_BINARY} for name in ("old", "new")]
_GRADED = [
    {"name": name, "truth": "grade", "prediction": f"{name}_grade", **_BINARY} for name in ("old", "new")
]
_SEEDS = {"column": "seed", "kind": "retrained"}

FEATURES: dict[str, dict[str, Any]] = {
    "none": {"models": _TWO},
    "repeats": {"models": [each | {"file": "seed_{seed}.csv", "repeats": _SEEDS} for each in _TWO]},
    "folds": {"models": [each | {"folds": "fold"} for each in _TWO]},
    "strata": {
        "models": _TWO,
        "strata": {"column": "site", "sizes": {f"site {k}": 10**7 * (k + 1) for k in range(8)}},
    },
    "unequal clusters": {"models": _TWO, "cluster": "patient"},
    "bootstrap": {"models": _TWO, "intervals": {"method": "bootstrap"}},
    "disparities": {"models": _TWO, "groups": ["site", {"column": "age", "quantiles": 4}]},
    "slices": {"models": _TWO, "slices": {"columns": ["site", "age", "fold", "reply"]}},
    "examples": {"models": _TWO, "examples": {"show": ["reply"]}},
    "metrics with a parameter": {
        "models": _TWO,
        "metrics": ["ks", "lift(0.1)", "partial_auc(0.75)", "f_beta(1.5)"],
    },
    "ordered classes": {"models": _GRADED, "ordered": True},
    "parents": {"models": _GRADED, "parents": {"low": [0, 1, 2], "high": [3, 4, 5]}},
    "gates for each class and group": {
        "models": _GRADED,
        "baseline": "old",
        "groups": ["site"],
        "gates": [{"metric": "sensitivity", "class": "*", "by": "site", "min": 0.1, "use": "significant"}],
    },
    "abstention": {
        "models": [each | {"prediction": "sure_grade"} for each in _GRADED[1:]],
        "missing_prediction": "wrong",
        "metrics": ["coverage", "answered_accuracy"],
    },
    "repeated ids": {"models": [each | {"file": "twice.csv"} for each in _TWO]},
    "scores in a list": {
        "models": [{"name": "network", "file": "lists.jsonl", "truth": "grade", "scores": "probs"}],
        "classes": list(range(GRADES)),
    },
    "a query": {
        "defaults": {"database": "sqlite:///{folder}/cases.sqlite", "query": "SELECT * FROM cases"},
        "models": [{"name": name, "score": name} for name in ("old", "new")],
    },
    "free answers": {
        "models": [
            {"name": "llm", "truth": "topic", "prediction": {"column": "reply", "find": "last"}, **_BINARY}
        ]
    },
    "a tenth labelled, `missing_truth: estimate`": {
        "models": [each | {"truth": "late_truth"} for each in _TWO],
        "missing_truth": "estimate",
    },
    "no truth, two models": {"models": [each | {"truth": False} for each in _TWO], "groups": ["site"]},
    "a selection audit": {
        "models": [_TWO[0] | {"truth": False, "threshold": "median"}],
        "groups": [{"column": "site", "protected": True, "unknown": ["site 7"]}],
        "min_group_share": 0.02,
    },
    "scores alone, by grade": {"models": [each | {"threshold": False} for each in _TWO], "groups": ["grade"]},
    "graded results with measures": {
        "models": [
            {"name": name, "file": f"graded_{name}.csv", "correct": "passed"} for name in ("old", "new")
        ],
        "measures": {"latency_ms": "lower", "cost_usd": "lower"},
    },
    "formulas": {
        "models": _TWO,
        "formulas": {"profit": {"formula": "(120 * tp - 15 * fp) / n", "better": "higher"}},
    },
    "blind spots": {
        "models": [_TWO[0], _TWO[1] | {"score": "blind"}],
        "slices": {"columns": ["site", "age", "fold"]},
    },
}


@dataclass(frozen=True)
class Study:
    rows: int
    feature: str

    def folder(self, cache: Path) -> Path:
        return cache / "data" / f"study-{self.rows}"

    def config(self, cache: Path) -> Path:
        return self.folder(cache) / f"{re.sub(r'[^a-z]+', '_', self.feature)}.yaml"

    def generate(self, cache: Path) -> None:
        folder = self.folder(cache)
        if not (folder / "cases.sqlite").exists():
            folder.mkdir(parents=True, exist_ok=True)
            _write_study(self.rows, folder)
        self.config(cache).write_text(json.dumps(FEATURES[self.feature]).replace("{folder}", str(folder)))


def _write_study(rows: int, folder: Path) -> None:
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(SEED)
    truth, grade = (random.random(rows) < 0.3).astype(int), random.integers(GRADES, size=rows)
    topics = np.array(["billing", "delivery", "refund", "login", "pricing", "other"])
    sizes = random.lognormal(0, 1.5, rows // 20)

    def answers() -> dict[str, Any]:
        evidence = {"old": 1.9, "new": 2.0}
        return {
            name: 1 / (1 + np.exp(-distance * (random.standard_normal(rows) + distance * (truth - 0.5))))
            for name, distance in evidence.items()
        }

    cases = pd.DataFrame({"id": np.arange(rows), "y_true": truth})
    for seed in range(REPEATS):
        cases.assign(**answers()).to_csv(folder / f"seed_{seed}.csv", index=False)
    guesses = {
        f"{name}_grade": np.clip(grade + random.normal(0, 0.7, rows).round(), 0, GRADES - 1).astype(int)
        for name in ("old", "new")
    }
    table = cases.assign(
        **answers(),
        **guesses,
        grade=grade,
        topic=topics[grade],
        reply=[
            f"Message {row} seems to be about **{topics[k]}**." for row, k in enumerate(guesses["new_grade"])
        ],
        site=[f"site {k}" for k in random.integers(8, size=rows)],
        age=random.integers(18, 90, rows),
        fold=random.integers(10, size=rows),
        patient=random.choice(len(sizes), rows, p=sizes / sizes.sum()),
        sure_grade=pd.Series(guesses["new_grade"], dtype="Int64").mask(random.random(rows) < 0.1),
    )
    is_hidden = (table["site"] == "site 0") & (table["age"] > 60) & (truth == 1)
    table.assign(
        late_truth=pd.Series(truth, dtype="Int64").mask(random.random(rows) < 0.9),
        blind=table["new"].mask(is_hidden, table["new"] / 4),
    ).to_csv(folder / "cases.csv", index=False)
    for name in ("old", "new"):
        costs = {"latency_ms": random.lognormal(6, 0.5, rows), "cost_usd": random.lognormal(-6, 1, rows)}
        passed = table[f"{name}_grade"] == grade
        cases[["id"]].assign(passed=passed, **costs).to_csv(folder / f"graded_{name}.csv", index=False)
    halves = [cases.assign(**answers())[: rows // 2] for _ in range(2)]
    pd.concat(halves).to_csv(folder / "twice.csv", index=False)
    odds = np.exp(random.standard_normal((rows, GRADES)) + 2 * np.eye(GRADES)[grade])
    lists = pd.DataFrame({"grade": grade, "probs": (odds / odds.sum(axis=1, keepdims=True)).tolist()})
    lists.to_json(folder / "lists.jsonl", orient="records", lines=True, double_precision=15)
    with closing(sqlite3.connect(folder / "cases.sqlite")) as database:
        table[["id", "y_true", "old", "new"]].to_sql("cases", database, index=False)


@dataclass(frozen=True)
class ClassScores:
    """Single-precision scores in a `.npy` file, as a network's evaluation loop saves them."""

    rows: int
    classes: int
    multilabel: bool = False

    def folder(self, cache: Path) -> Path:
        return cache / "data" / f"scores-{self.rows}-{self.classes}-{self.multilabel}"

    def config(self, cache: Path) -> Path:
        return self.folder(cache) / "config.yaml"

    def file(self, cache: Path) -> Path:
        return self.folder(cache) / "scores.npy"

    def generate(self, cache: Path) -> None:
        import numpy as np
        from scipy import special

        folder, random = self.folder(cache), np.random.default_rng(SEED)
        folder.mkdir(parents=True, exist_ok=True)
        logits = random.standard_normal((self.rows, self.classes), np.float32)
        config: dict[str, Any] = {
            "classes": list(range(self.classes)),
            "test_set": {"file": "truth.npy"},
            "models": [{"name": "network", "file": "scores.npy", "scores": "in_order"}],
        }
        if self.multilabel:
            truth = (random.random(logits.shape, np.float32) < 0.01).astype(np.int8)
            scores = special.expit(2 * (logits + 3 * truth) - 5)
            config["task"], config["test_set"]["truth"] = "multilabel", "in_order"
        else:
            truth = random.integers(self.classes, size=self.rows)
            logits[np.arange(self.rows), truth] += 4
            scores = special.softmax(2 * logits, axis=1)
        np.save(folder / "truth.npy", truth)
        np.save(self.file(cache), scores)
        self.config(cache).write_text(json.dumps(config))
