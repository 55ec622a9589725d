"""Small studies, run through `cmreport.evaluate`."""

import numpy as np
import pandas as pd
from scipy import special

import cmreport
from tests.support import ORACLE


def evaluate(frame=None, *models, **config):
    """Each model is a name or its keys, and reads `frame` unless it names a file."""
    models = [{"name": each} if isinstance(each, str) else each for each in models or ["m"]]
    defaults = {} if frame is None else {"defaults": {"file": pd.DataFrame(frame)}}
    return cmreport.evaluate({**defaults, "models": models, **config})


def oracle(names="ab", **config):
    models = [
        {"name": name, "truth": "truth", "prediction": f"pred_{name}", "score": f"score_{name}"}
        for name in names
    ]
    return evaluate(oracle_cases(), *models, **config)


def oracle_cases():
    return pd.read_csv(ORACLE / "binary.csv")


def random_cases(task, cases=150, seed=0):
    """Two models' scores, in the columns that `scored` names, with a site, a weight and a patient."""
    rng = np.random.default_rng(seed)
    frame = {
        "id": [f"case-{number}" for number in range(cases)],
        "site": rng.choice(["north", "south"], cases),
        "weight": rng.integers(1, 5, cases),
        "patient": rng.integers(cases // 3, size=cases),
    }
    if task == "multiclass":
        truth = rng.integers(3, size=cases)
        frame["y_true"], signal = np.array(list("xyz"))[truth], np.eye(3)[truth]
    else:
        signal = (rng.random((cases, 3)) < 0.4).astype(int)
        frame |= {"y_true": signal[:, 0]} if task == "binary" else dict(zip("xyz", signal.T, strict=True))
    for name, skill in (("a", 1.0), ("b", 2.0)):
        evidence = skill * (signal - 0.5) + rng.standard_normal(signal.shape)
        scores = special.softmax(evidence, axis=1) if task == "multiclass" else special.expit(evidence)
        frame |= {f"{name}_{label}": column for label, column in zip("xyz", scores.T, strict=True)}
    return pd.DataFrame(frame)


def scored(task, name, **keys):
    if task == "binary":
        return {"name": name, "score": f"{name}_x", **keys}
    truth = {"truth": "{class}"} if task == "multilabel" else {}
    return {"name": name, "scores": name + "_{class}", **truth, **keys}


def evaluate_scored(task, frame, names="ab", **config):
    classes = {} if task == "binary" else {"classes": list("xyz")}
    return evaluate(frame, *(scored(task, name) for name in names), task=task, **{**classes, **config})


def notice(results, code):
    """The values of the one notice with this code."""
    (found,) = (each["values"] for each in results.notices if each["code"] == code)
    return found
