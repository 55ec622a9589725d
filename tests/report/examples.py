"""Seeded configs of every size that the report must lay out."""

import numpy as np
import pandas as pd


def long_name(prefix, number):
    return f"{prefix} {number:02d} of a very long list, named by someone who never expected it to be printed"[
        :80
    ]


def binary(models=2, cases=400, groups=0, long_names=False, **keys):
    rng = np.random.default_rng(1)
    truth = rng.random(cases) < 0.3
    classes = [long_name("class", each) for each in (0, 1)] if long_names else ["healthy", "ill"]
    table = pd.DataFrame({"y_true": np.array(classes)[truth.astype(int)]})
    entries = []
    for number in range(models):
        logit = (1.2 + 0.12 * number) * (2 * truth - 1) + rng.normal(0, 1.4, cases) - 0.4
        table[f"p{number}"] = np.round(1 / (1 + np.exp(-logit)), 4)
        entries.append(
            {"name": long_name("model", number) if long_names else f"m{number}", "score": f"p{number}"}
        )
    config = {
        "positive": classes[1],
        "defaults": {"file": table},
        "models": entries,
        "baseline": entries[0]["name"],
    }
    if groups:
        sites = [long_name("site", each) if long_names else f"site {each}" for each in range(groups)]
        table["site"] = rng.choice(sites, cases)
        config["groups"] = ["site"]
    return config | keys


def multiclass(models=2, classes=10, cases=2000, long_names=False, **keys):
    rng = np.random.default_rng(2)
    names = np.array([long_name("class", each) if long_names else f"c{each}" for each in range(classes)])
    truth = rng.permutation(cases) % classes
    table = pd.DataFrame({"y_true": names[truth]})
    entries = []
    for number in range(models):
        slip = rng.integers(1, 4, cases) * (rng.random(cases) < 0.1 + 0.3 * truth / classes - 0.008 * number)
        table[f"a{number}"] = names[(truth + slip) % classes]
        entries.append(
            {"name": long_name("model", number) if long_names else f"m{number}", "prediction": f"a{number}"}
        )
    return {"defaults": {"file": table}, "models": entries, "baseline": entries[0]["name"]} | keys


def multilabel(labels=6, cases=300, **keys):
    rng = np.random.default_rng(3)
    truth = rng.random((cases, labels)) < 0.25
    columns = {f"is_t{label}": truth[:, label].astype(int) for label in range(labels)}
    for model, strength in (("a", 1.4), ("b", 1.7)):
        scores = 1 / (1 + np.exp(-strength * (2 * truth - 1) - rng.normal(0, 1.3, truth.shape)))
        columns |= {f"{model}_t{label}": scores[:, label].round(3) for label in range(labels)}
    return {
        "task": "multilabel",
        "defaults": {"file": pd.DataFrame(columns), "truth": "is_{class}"},
        "models": [{"name": model, "scores": model + "_{class}"} for model in "ab"],
    } | keys


MANY_GATES = [
    {"metric": "sensitivity", "min": 0.95},
    {"metric": "accuracy", "min": 0.8, "by": "site"},
    {"metric": "specificity", "non_inferior": 0.001},
    {"metric": "accuracy", "no_significant_drop": 0},
    {"metric": "fpr", "max_gap": 0.05, "by": "site"},
]

SIZES = {
    "one model": lambda: binary(1, costs={"fn": 5, "fp": 1}),
    "twelve long names": lambda: binary(12, long_names=True),
    "sixty groups and many gates": lambda: binary(2, 3000, 60, long_names=True, gates=MANY_GATES),
    "ten long classes": lambda: multiclass(2, 10, long_names=True),
    "a hundred classes": lambda: multiclass(12, 100),
    "a thousand classes": lambda: multiclass(1, 1000, 12_000),
    "two hundred labels": lambda: multilabel(200),
}
