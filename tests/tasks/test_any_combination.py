"""Seeded random configs of old and new features. Each runs, renders and verifies, or is refused by name.

Set CMREPORT_COMBINATIONS to a range such as 0:400 to try more of them.
"""

import os
import random
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import special

import cmreport
from cmreport import rendering
from cmreport.errors import FaultCode, InputError
from cmreport.verification import verify

SEEDS = range(*map(int, os.environ.get("CMREPORT_COMBINATIONS", "0:14").split(":")))
CASES, REPEATS = 90, 3
KINDS = ("binary", "scores", "multiclass", "graded", "entities")


def answers(rng, kind, truth, skill):
    if kind == "entities":
        return {
            "y_pred": [
                " ".join(tag if rng.random() < skill / 2 else "O" for tag in each.split()) for each in truth
            ]
        }
    if kind == "multiclass":
        return {"y_pred": np.where(rng.random(CASES) < skill / 2, truth, rng.choice(list("xyz"), CASES))}
    score = special.expit(skill * (2 * truth - 1) + rng.normal(size=CASES)).round(3)
    return {"y_score": score} if kind == "scores" else {"y_pred": (score > 0.5) * 1}


def write_files(folder, rng, kind, models, repeats, labelled):
    truth = {
        "multiclass": rng.choice(list("xyz"), CASES),
        "entities": [" ".join(rng.choice(["O", "B-A", "I-A", "B-B"], 5)) for _ in range(CASES)],
    }.get(kind, rng.integers(2, size=CASES))
    shared = {
        "id": [f"c{number}" for number in range(CASES)],
        "y_true": pd.Series(truth, dtype=object).where(rng.random(CASES) < labelled),
        "g": rng.choice(["f", "m", "?"], CASES, p=[0.45, 0.45, 0.1]),
        "ts": np.datetime64("2026-01-05") + rng.integers(21, size=CASES),
        "w": rng.integers(1, 4, CASES),
        "site": rng.integers(30, size=CASES),
        "fold": np.arange(CASES) % 3,
    }
    for place in range(models):
        parts = (
            pd.DataFrame(shared | answers(rng, kind, truth, 1 + place / 3)).assign(
                seed=seed, ms=rng.lognormal(size=CASES)
            )
            for seed in range(repeats)
        )
        pd.concat(parts).to_csv(folder / f"m{place}.csv", index=False)


def random_config(folder, seed):
    choose = random.Random(seed)
    kind, models = KINDS[seed % len(KINDS)], choose.randint(1, 3)
    defaults = {"correct": "y_pred"} if kind == "graded" else {}
    config = {"task": "entities"} if kind == "entities" else {}
    has_classes = kind not in ("graded", "entities")
    labels = choose.choice(["all", "all", "none", "drop", "estimate"]) if has_classes else "all"
    if labels == "none":
        defaults["truth"] = False
    elif labels != "all":
        config["missing_truth"] = labels
    options = [
        (
            defaults,
            0.25,
            "repeats",
            {"column": "seed", "kind": choose.choice(["retrained", "resampled", "readers"])},
        ),
        (defaults, 0.1, "folds", "fold"),
        (defaults, 0.6 * (kind == "scores"), "threshold", choose.choice([False, "median", "youden", 0.3])),
        (defaults, 0.15 * (kind == "scores"), "score_of", "0"),
        (config, 0.6, "groups", choose.sample(GROUPS, choose.randint(1, 2))),
        (config, 0.15, "min_group_share", 0.2),
        (config, 0.2, "weight", {"column": "w", "kind": choose.choice(["sampling", "frequency"])}),
        (config, 0.2, "cluster", "site"),
        (config, 0.35, "measures", {"ms": "lower"}),
        (config, 0.2, "formulas", {"profit": {"formula": "(3 * tp - fp) / n", "better": "higher"}}),
        (config, 0.2, "slices", True),
        (config, 0.3, "examples", {"show": ["g"]}),
        (config, 0.1, "intervals", {"method": "bootstrap", "resamples": 200}),
        (config, 0.15, "missing_prediction", "wrong"),
        (config, 0.25, "history", "history.sqlite"),
    ]
    for section, chance, key, value in options:
        if choose.random() < chance:
            section[key] = value
    own = ["mean(ms)", "median(ms)"] * ("measures" in config) + ["profit"] * (
        "formulas" in config and kind != "multiclass"
    )
    if own and choose.random() < 0.3:
        config["primary_metric"] = choose.choice(own)
    if own and choose.random() < 0.3:
        config |= {"gates": [{"metric": choose.choice(own), "max": 2}], "baseline": "m0"}
    repeats, labelled = REPEATS if "repeats" in defaults else 1, 0.7 if "missing_truth" in config else 1
    write_files(folder, np.random.default_rng(seed), kind, models, repeats, labelled)
    config["models"] = [{"name": f"m{place}", "file": f"m{place}.csv", **defaults} for place in range(models)]
    if "history" in config:
        config["models"].append({"name": "last", "from_history": {"model": "m0", "run": "previous"}})
        config.pop("baseline", None)
    config["report"] = {"language": choose.choice(["en", "it", "fa"])}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder / "config.yaml"


GROUPS = [{"column": "g", "protected": True, "unknown": ["?"]}, {"column": "ts", "every": "week"}, "fold"]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_combination(seed, tmp_path):
    config, out = random_config(tmp_path, seed), tmp_path / "out"
    try:
        if "history" in config.read_text():
            cmreport.run(config, out=out, formats=["json"], first_run=True)
        cmreport.run(config, out=out, formats=["html", "json", "csv", "markdown", "junit"])
    except InputError as error:
        for fault in error.faults:
            assert fault.code in (FaultCode.CONFLICTING_KEYS, FaultCode.BAD_DESIGN, FaultCode.BAD_CONFIG), (
                fault
            )
            assert "`" in fault.problem or "'" in fault.problem, fault
        return
    rendering.render(out / "results.json", tmp_path / "again", ["html"], [])
    page = (out / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "again" / "report.html").read_text(encoding="utf-8") == page
    assert not re.search(r"\b(nan|None(?! of))\b|\{\w+\}", (out / "summary.md").read_text(encoding="utf-8"))
    assert verify(out / "results.json", config, [], print).differences == []
