"""Which metrics lead a report, and why a metric that the config names cannot be had."""

from collections.abc import Sequence

from cmreport.analysis.models.measured import MeasuredModel
from cmreport.config import Config
from cmreport.errors import FaultCode, Faults, listed, quoted
from cmreport.stats.metrics.declaration import Metric, averages_of
from cmreport.tasks.multiclass import ORDERED_HEADLINE

_NEEDS = {
    "truth": "It needs the truth. Remove `truth: false`",
    "prediction": "It needs answers. Give `threshold` a number",
    "baseline": "It compares a model with the baseline. Add one",
    "probabilities": "Give `score` or `scores` that are probabilities",
    "scores": "Give `score` or `scores`",
    "costs": "Add `costs`",
    "order": "Add `ordered: true`",
    "parents": "Add `parents`",
    "abstention": "Add `missing_prediction: wrong`",
    "repeats": "Add `repeats` with `kind: resampled`",
    "target_prevalence": "Add `target_prevalence`",
}


def require_metric(
    metric: Metric, models: Sequence[MeasuredModel], where: str, of_class: bool = False, class_fix: str = ""
) -> None:
    """Refuse a metric that none of these models has, as an overall value or for one class."""
    if problem := _why_missing(metric, models, of_class, class_fix):
        raise FaultCode.NO_SUCH_METRIC.at(where, problem)


def _why_missing(
    metric: Metric, models: Sequence[MeasuredModel], of_class: bool, class_fix: str
) -> str | None:
    context = models[0].context
    if of_class and metric.by_class(context) is None:
        fix = f"Use {metric.averages.key}, or remove `class`." if metric.averages else "Remove `class`."
        return f"{metric.key} has no value for one class. {fix}"
    if not of_class and not metric.has_overall_value(context):
        related = [metric.averages] if metric.averages else averages_of(metric)
        usable = [other.key for other in related if other.has_overall_value(context)]
        fix = f"Use {' or '.join(usable)}" if usable else "Choose another metric"
        if not usable and metric.per_class and context.task.has_confusions:
            fix = "Set `positive` to judge one class against the rest, or choose another metric"
        extra = class_fix if metric.by_class(context) else ""
        return f"{metric.key} has no single value in a {context.task} task. {fix}{extra}."
    if len(context.classes) < metric.least_classes:
        return f"{metric.key} needs {metric.least_classes} classes or more. Choose another metric."
    awaits_a_baseline = "baseline" in metric.needs and context.is_first_run
    if not (awaits_a_baseline or any(metric in model.metrics for model in models)):
        names, lacking = listed(model.name for model in models), metric.needs - models[0].sample.offers
        fixes = (fix for need, fix in _NEEDS.items() if need in lacking)
        fix = next(fixes, "It does not suit this task or these scores")
        return f"there is no {metric.key} for {names}. {fix}, or choose another metric."
    if metric.uses_scores and of_class and all(model.cases.score_type == "confidence" for model in models):
        return "a confidence says nothing of one class. Give `scores`, or remove `class`."
    return None


def choose_metrics(config: Config, models: Sequence[MeasuredModel]) -> tuple[str | None, list[str]]:
    """The primary metric, and the headline metrics."""
    context, faults = models[0].context, Faults()
    usual = list(context.task.headline if context.positions is None else ORDERED_HEADLINE)
    usual = [key for key in usual if any(context.catalogue[key] in model.metrics for model in models)]
    primary = config.primary_metric or next(iter(usual), None)
    if config.primary_metric:
        with faults.collect():
            require_metric(context.catalogue[primary], models, config.at("primary_metric"))
        if context.task.has_truth and not context.catalogue[primary].direction:
            problem = f"{quoted(primary)} is neither better high nor low, so it cannot lead a verdict."
            faults.add(
                FaultCode.BAD_VALUE.at(config.at("primary_metric"), f"{problem} Choose another metric.")
            )
    for place, key in enumerate(config.metrics or []):
        with faults.collect():
            require_metric(context.catalogue[key], models, config.at("metrics", place))
    faults.raise_any()
    if config.metrics:
        leading = [config.primary_metric] if config.primary_metric and primary not in config.metrics else []
        return primary, list(dict.fromkeys([*leading, *config.metrics]))
    own = [f"mean({name})" for name in config.measures]
    usual += [
        metric.key
        for metric in (context.catalogue[key] for key in (*config.formulas, *own))
        if metric.has_overall_value(context) and any(metric in model.metrics for model in models)
    ]
    if context.parents is not None:
        usual = [usual[0], "parent_accuracy", *usual[1:]]
    if context.target_prevalence is not None:
        usual = ["precision_at_prevalence" if key == "f1" else key for key in usual]
    return primary, list(dict.fromkeys(filter(None, [primary, *usual])))
