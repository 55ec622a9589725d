"""The run's context, from the config's choices that can be checked only once the classes are known."""

from cmreport.analysis.class_relations import class_parents, class_positions
from cmreport.cases import Classes
from cmreport.config import Config
from cmreport.errors import FaultCode
from cmreport.stats.metrics.registry import CASES, Catalogue
from cmreport.tasks.base import RunContext


def make_context(config: Config, classes: Classes) -> RunContext:
    if config.target_prevalence is not None and not classes.task.has_positive:
        raise FaultCode.WRONG_TASK.at(
            config.at("target_prevalence"),
            f"this needs a binary task, and the task is {classes.task}. Set `positive`, or remove it.",
        )
    catalogue = Catalogue([*_named_metrics(config), *classes.task.asks_for], config.own_metrics)
    return RunContext(
        classes.task.shape,
        tuple(classes.names),
        1 if classes.positive is None else classes.names.index(classes.positive),
        config.intervals.level,
        config.intervals.proportion,
        config.intervals.auc,
        _costs(config, classes),
        config.target_prevalence,
        resamples=config.intervals.resamples if config.intervals.method == "bootstrap" else None,
        task=classes.task,
        catalogue=catalogue,
        least_share=config.min_group_share,
        sets_unknown_apart=frozenset(
            by for by in config.groupings if any(config.unknown_in(name) is not None for name in by)
        ),
        positions=class_positions(config, classes),
        parents=class_parents(config, classes),
        may_abstain=config.missing_prediction == "wrong",
        shows_confidence=any(model.score_type == "confidence" for model in config.models)
        or any("abstention" in catalogue[key].needs for key in catalogue.named),
    )


def _named_metrics(config: Config) -> tuple[str, ...]:
    keys = [config.primary_metric, *(config.metrics or []), *(gate.metric for gate in config.gates)]
    return tuple(dict.fromkeys(key for key in keys if key and key != CASES.key))


def _costs(config: Config, classes: Classes) -> dict[tuple[int, int], float] | None:
    if config.costs is None:
        return None
    costs = {}
    for key, entry in config.costs.items():
        where = config.at("costs", key)
        if not isinstance(entry, dict):
            if classes.task.has_confusions:
                raise FaultCode.WRONG_TASK.at(
                    where,
                    f"a multiclass task has no {key}. Set `positive`, or give "
                    "truth → prediction → cost, as in {cat: {dog: 5}}.",
                )
            costs[(1, 0) if key == "fn" else (0, 1)] = entry
            continue
        if classes.task.has_labels:
            raise FaultCode.WRONG_TASK.at(where, "a multilabel task has no pairs of classes. Give {fp, fn}.")
        for answer, cost in entry.items():
            codes = [classes.named_in_config(label, where) for label in (key, answer)]
            if classes.task.has_positive:
                codes = [int(classes.names[code] == classes.positive) for code in codes]
            costs[codes[0], codes[1]] = cost
    return costs
