"""Samples for the tests of the statistics."""

from dataclasses import replace

import numpy as np
from scipy import special

from cmreport.stats import engine
from cmreport.stats.base import MetricContext
from cmreport.stats.design import Design
from cmreport.stats.metrics.registry import FAMILY_EXAMPLES, Catalogue, metric_of
from cmreport.stats.pair import Pair
from cmreport.stats.shapes import make_sample

COSTS = {(1, 0): 5.0, (0, 1): 2.0}
NAMED = ("gini", "ks", "macro_f_beta(1.5)", *FAMILY_EXAMPLES)
CATALOGUE = Catalogue(NAMED)
CONTEXTS = {
    "binary": MetricContext(costs=COSTS, target_prevalence=0.1, may_abstain=True),
    "multiclass": MetricContext(
        "multiclass",
        tuple("abcdef"),
        costs=COSTS,
        positions=(1, 2, 3, 4, 5, 7),
        parents=tuple("xxyyzz"),
    ),
    "multilabel": MetricContext("multilabel", tuple("abc"), costs=COSTS),
}


def sample_of(truth, prediction, scores, score_type, design, context):
    columns = {"truth": truth, "prediction": prediction} | ({} if scores is None else {"scores": scores})
    return make_sample(columns, score_type, design, context)


def applicable(*samples):
    is_asked = samples[0].context.costs is not None
    known = (CATALOGUE if is_asked else Catalogue()).computed
    # Metrics of the curve's steps are slow to draw for every class.
    known = [
        each
        for each in known
        if samples[0].context.has_one_table or not each.on_request or not each.per_class
    ]
    return [metric for metric in known if all(map(metric.applies, samples))]


def binary(truth, prediction=None, scores=None, context=None, score_type="probability", **design):
    scores = None if scores is None else np.asarray(scores, float)
    prediction = scores >= 0.5 if prediction is None else prediction
    design = Design(len(truth), **{name: np.asarray(column) for name, column in design.items()})
    return sample_of(
        np.asarray(truth, bool),
        np.asarray(prediction, bool),
        scores,
        score_type,
        design,
        context or MetricContext(),
    )


def from_counts(tp, fn, fp, tn, context=None):
    counts = np.array([tp, fn, fp, tn], float)
    return binary([1, 1, 0, 0], [1, 0, 1, 0], context=context, count=counts).take(np.flatnonzero(counts))


def multiclass(truth, prediction, classes, scores=None, **design):
    design = Design(len(truth), **{name: np.asarray(column) for name, column in design.items()})
    context = MetricContext("multiclass", tuple(classes))
    return sample_of(np.asarray(truth), np.asarray(prediction), scores, "probability", design, context)


def random_models(task, cases=120, seed=0, design="plain"):
    """Two models on the same cases, with tied scores. The second is the better."""
    rng = np.random.default_rng(seed)
    context = CONTEXTS[task]
    classes = len(context.classes)
    if task == "multiclass":
        truth = rng.integers(classes, size=cases)
        signal = truth[:, None] == np.arange(classes)
    else:
        signal = truth = rng.random(cases if task == "binary" else (cases, classes)) < 0.4
    columns = {
        "weight": rng.integers(1, 9, cases) / 4 if "weights" in design else None,
        "cluster": rng.integers(cases // 3, size=cases) if "clusters" in design else None,
        "stratum": np.arange(cases) % 3 if "strata" in design else None,
    }
    models = []
    for skill in (1.2, 2.0):
        evidence = skill * (signal - 0.5) + rng.standard_normal(signal.shape)
        if task == "multiclass":
            scores = special.softmax(np.round(evidence, 1), axis=1)
            prediction = evidence.argmax(axis=1)
        else:
            scores = special.expit(np.round(evidence, 1))
            prediction = scores >= 0.5
        models.append(sample_of(truth, prediction, scores, "probability", Design(cases, **columns), context))
    return models


def changed(sample, **changes):
    """With other columns, or other fields."""
    columns = {name: changes.pop(name) for name in ("truth", "prediction", "scores") if name in changes}
    return replace(sample.with_columns(**columns), **changes)


def redesigned(sample, **columns):
    return replace(sample, design=replace(sample.design, **columns))


def measure_all(sample):
    return engine.measure(sample, applicable(sample))


def compare_all(baseline, model, paired=True, null=0.0):
    return engine.compare(Pair(baseline, model, null, paired), applicable(baseline, model))


def measure(sample, key, code=None):
    return engine.measure(sample, [metric_of(key)], by_class=code is not None)[key, code]


def compare(baseline, model, key, paired=True, null=0.0):
    return engine.compare(Pair(baseline, model, null, paired), [metric_of(key)], by_class=False)[key, None]
