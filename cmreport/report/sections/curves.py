"""What other thresholds would give: ROC and precision–recall curves, gains and the spread of the scores."""

from typing import Any

from cmreport.report.exhibits import abstention, gains
from cmreport.report.exhibits.curve_plots import precision_recall, roc, score_distribution
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.names import LONGEST_NAME
from cmreport.report.view import View

_MOST_CLASSES = {"multiclass": 4, "multilabel": 8}


def build(view: View) -> dict[str, Any] | None:
    if not view.task.has_matrix and (view.is_brief or view.results.lacks != "answers"):
        return None
    models = view.leading(MOST_MODELS)
    scored = [name for name in models if view.curve(name, "roc")]
    answering = abstention.answering(view, models)
    if not (scored or answering or (view.task.has_positive and not view.is_brief)):
        return None
    overall = [
        roc(view, models if view.task.has_positive else scored, None),
        precision_recall(view, models if view.task.has_positive else scored, None),
    ]
    labels = (
        []
        if view.task.has_positive
        else [
            each
            for each in view.weakest_classes(*models)
            if any(view.curve(name, "roc", each) for name in scored)
        ]
    )
    shown = [] if view.is_brief else labels[: _MOST_CLASSES.get(view.task.shape, 0)]
    distributed = [
        name
        for name in view.leading(6)
        if (view.curve(name, "positive_scores") or view.curve(name, "negative_scores"))
        and (not view.is_brief or view.metric(name, "ks"))
    ]
    heights = [max(each["y"]) for each in view.results.curves if each["kind"].endswith("_scores")]
    top = 1.05 * max(heights, default=1)
    if not (any(overall) or answering):
        return None
    return {
        "overall": list(filter(None, overall)),
        "gains": gains.gains(view, models),
        "answering": answering,
        "has_scores": bool(scored),
        "class_legend": view.legend(models, LONGEST_NAME),
        "by_class": [
            each
            for label in shown
            for plot in (roc, precision_recall)
            if (each := plot(view, models, label, 4))
        ],
        "is_weakest": len(shown) < len(view.results.classes),
        "marks_ks": any(view.metric(name, "ks") for name in distributed),
        "distributions": [
            score_distribution(view, name, top, 3 if len(distributed) > 2 else 2) for name in distributed
        ],
    }
