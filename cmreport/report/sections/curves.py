"""What other thresholds would give: ROC and precision–recall curves, gains and the spread of the scores."""

from typing import Any

from cmreport.report.exhibits import abstention, gains
from cmreport.report.exhibits.curve_plots import precision_recall, roc, score_distribution
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import side_by_side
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
    plotted = models if view.task.has_positive else scored
    overall = list(filter(None, [roc(view, plotted), precision_recall(view, plotted)]))
    if not (overall or answering):
        return None
    most = 0 if view.is_brief else _MOST_CLASSES.get(view.task.shape, 0)
    weakest = view.weakest_classes(*models) if most else []
    shown = [label for label in weakest if view.curves_of(scored, "roc", label)][:most]
    by_class = (plot(view, models, label, 4) for label in shown for plot in (roc, precision_recall))
    distributed = [
        name
        for name in view.leading(6)
        if (view.curve(name, "positive_scores") or view.curve(name, "negative_scores"))
        and (not view.is_brief or view.metric(name, "ks"))
    ]
    heights = [max(each["y"]) for each in view.results.curves if each["kind"].endswith("_scores")]
    top = 1.05 * max(heights, default=1)
    return {
        "overall": overall,
        "gains": gains.gains(view, models),
        "answering": answering,
        "has_scores": bool(scored),
        "class_legend": view.legend(models, LONGEST_NAME),
        "by_class": list(filter(None, by_class)),
        "is_weakest": len(shown) < len(view.results.classes),
        "marks_ks": any(view.metric(name, "ks") for name in distributed),
        "distributions": [
            score_distribution(view, name, top, side_by_side(distributed)) for name in distributed
        ],
    }
