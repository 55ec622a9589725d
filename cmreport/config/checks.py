"""Faults in how keys go together, where each key is valid alone."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import starmap

from cmreport.config.combinations import Conflicts, combination_faults
from cmreport.config.gate import RELATIVE_RULES
from cmreport.config.schema import KEYS_OF_OTHER_COLUMNS, Config
from cmreport.config.sources import Model, SourceKeys
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, InputError, listed, quoted, suggestion

_ORIGINS = ("file", "query", "counts", "matrix", "from_history")
_FOR_ANY_MODEL = {"name", "version", "description", "formerly", *_ORIGINS}


def find_faults(config: Config) -> Iterator[InputError]:
    conflicts = [*_models_faults(config), *_source_faults(config), *_task_faults(config)]
    conflicts += [*combination_faults(config), *_unused_keys(config), *_gate_faults(config)]
    yield from _unknown_models(config)
    yield from starmap(FaultCode.CONFLICTING_KEYS.at, conflicts)


def _unknown_models(config: Config) -> Iterator[InputError]:
    names, named = [model.name for model in config.models], {config.at("baseline"): config.baseline}
    for place, gate in enumerate(config.gates):
        named |= {config.at("gates", place, key): getattr(gate, key) for key in ("models", "baseline")}
    for where, given in named.items():
        for name in (each for each in as_list(given) if each not in names):
            yield FaultCode.UNKNOWN_NAME.at(
                where, f"no model is named {quoted(name)}. {suggestion(name, names)}"
            )


def _models_faults(config: Config) -> Conflicts:
    names = [model.name for model in config.models]
    for place, name in enumerate(names):
        if name in names[:place]:
            yield (
                config.at("models", place, "name"),
                f"two models are named {quoted(name)}. Give each its own name.",
            )
    for model in config.models:
        yield from _model_faults(config, model)
    if all(model.from_history for model in config.models):
        yield config.at("models"), "every model is from the history. Add one with a file to evaluate."


def _model_faults(config: Config, model: Model) -> Conflicts:
    at = partial(config.at_model, model.name)
    origins = [key for key in _ORIGINS if getattr(model, key) is not None]
    if len(origins) != 1:
        found = f"has {' and '.join(origins)}" if origins else "has nothing to read"
        yield at(), f"the model {quoted(model.name)} {found}. Give it one of {', '.join(_ORIGINS)}."
        return
    if not model.reads_cases:
        for key in sorted(model.model_fields_set - _FOR_ANY_MODEL):
            is_misplaced = model.matrix and key in SourceKeys.model_fields
            fix = "Move it inside `matrix`." if is_misplaced else "Remove it."
            yield at(key), f"`{key}` does nothing beside `{origins[0]}`. {fix}"
    if model.counts and not sum(dict(model.counts).values()):
        yield at("counts"), "all four counts are 0. Give the number of cases in each cell."
    if model.matrix and (model.matrix.id or model.matrix.records):
        yield at("matrix"), "a matrix has no `id` or `records`. Remove that key."
    if model.from_history and config.history is None:
        yield at("from_history"), "there is no history to read. Add `history: runs.sqlite`."
    for name in as_list(model.formerly):
        others = [each for each in config.models if each is not model and not each.from_history]
        if not model.from_history and any(name in (each.name, *as_list(each.formerly)) for each in others):
            yield (
                at("formerly"),
                f"{quoted(name)} is also another model's name, so its stored runs could be "
                "either's. Remove it here, or rename that model.",
            )
    yield from _score_faults(config, model)


def _score_faults(config: Config, model: Model) -> Conflicts:
    at = partial(config.at_model, model.name)
    if model.score and model.scores:
        yield at("scores"), "both `score` and `scores` are set. Keep one."
    if model.threshold == "min_cost" and config.costs is None:
        yield (
            at("threshold"),
            "min_cost needs to know the costs. Add, for example, `costs: {fn: 5, fp: 1}`.",
        )
    if model.tune_on and not model.chooses_threshold:
        yield (
            at("tune_on"),
            "there is no threshold to choose. "
            "Remove `tune_on`, or set `threshold` to youden, min_cost or a target.",
        )
    thresholds = (model.threshold, *model.class_thresholds.values())
    outside = [each for each in thresholds if isinstance(each, float) and not 0 <= each <= 1]
    if outside and model.score_type in ("probability", "confidence"):
        yield (
            at("threshold" if model.threshold in outside else "class_thresholds"),
            f"{outside[0]:g} is not a probability. "
            "Give a threshold from 0 to 1, or set `score_type` to logit or raw.",
        )
    if not config.has_labels:
        keys = ["class_thresholds"] if config.has_spans else ["label_separator", "class_thresholds"]
        for key in filter(model.given, keys):
            yield at(key), f"`{key}` is for cases with several labels. Add `task: multilabel`."
    elif model.counts or model.matrix or model.score or model.score_type == "confidence":
        yield (
            at(),
            "a multilabel model reads cases from a file, with `scores` and not `score`, counts or a matrix.",
        )


def _source_faults(config: Config) -> Conflicts:
    sources = {config.at(key): getattr(config, key) for key in ("test_set", "attributes")}
    sources |= {config.at_model(model.name, "matrix"): model.matrix for model in config.models}
    for place, source in sources.items():
        if source and (source.file is None) == (source.query is None):
            yield place, "give it either `file`, or `database` and `query`."
    for model in config.models:
        sources[config.at_model(model.name)] = model
        if model.tune_on:
            sources[config.at_model(model.name, "tune_on")] = model.overlaid(model.tune_on, keep_own=False)
    for place, source in sources.items():
        if source and source.query is not None and source.database is None:
            yield place, "`query` needs `database`, such as sqlite:///results.db."


def _task_faults(config: Config) -> Conflicts:
    if config.positive is not None and config.task not in (None, "binary"):
        yield (
            config.at("positive"),
            f"a {config.task} task has no positive class. Remove `positive` or `task`.",
        )
    kinds = {isinstance(cost, dict) for cost in (config.costs or {}).values()}
    if len(kinds) == 2 or (kinds == {False} and not (config.costs or {}).keys() <= {"fp", "fn"}):
        yield (
            config.at("costs"),
            f"found the keys {listed(config.costs or {})}. "
            "Give {fp, fn}, or truth → prediction → cost, as in {cat: {dog: 5}}.",
        )
    column_sets = Counter(frozenset(name.casefold() for name in key) for key in config.groupings)
    if len(column_sets) < len(config.groups) or any(len(set(key)) < len(key) for key in config.groupings):
        yield config.at("groups"), "a grouping, or a column within one, is listed twice. Keep one."


def _unused_keys(config: Config) -> Conflicts:
    if not any(model.reads_cases for model in config.models):
        for key in ("test_set", "attributes", "groups", "weight", "cluster", "slices", "examples"):
            if getattr(config, key):
                yield (
                    config.at(key),
                    f"`{key}` needs a model that reads cases from a file. Remove it, or add one.",
                )
    has_folds = any(model.folds for model in config.models)
    if config.attributes and not (has_folds or any(getattr(config, key) for key in KEYS_OF_OTHER_COLUMNS)):
        yield config.at("attributes"), "nothing reads it. Add, for example, `groups`, or remove it."


def _gate_faults(config: Config) -> Conflicts:
    names = [model.name for model in config.models]
    stored = sum(model.from_history is not None for model in config.models)
    if config.gates and len(names) > 1 and config.baseline is None and stored != 1:
        yield (
            config.at("gates"),
            f"with gates, the order of the models must not decide which is judged. "
            f"Add `baseline`, naming one of {listed(names)}.",
        )
    for place, gate in enumerate(config.gates):
        if gate.noise == "nights" and config.history is None:
            yield (
                config.at("gates", place, "noise"),
                "there are no stored nights to learn from. Add `history: runs.sqlite`, or remove `noise`.",
            )
        if gate.by is not None and config.grouping_named(gate.by) is None:
            known = [", ".join(key) for key in config.groupings]
            fix = f"Add it to `groups`, which has {listed(known)}." if known else "Add it to `groups`."
            yield (
                config.at("gates", place, "by"),
                f"{quoted(', '.join(as_list(gate.by)))} is not a grouping. {fix}",
            )
        if gate.rule in RELATIVE_RULES and (gate.baseline or config.baseline_name) in config.judged_by(gate):
            yield (
                config.at("gates", place),
                f"{gate.rule} would compare {quoted(gate.baseline or config.baseline_name)} "
                "with itself. Add a baseline model, from a file or `from_history`, or use min or max.",
            )
