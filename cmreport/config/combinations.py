"""The features that cannot be combined soundly, each refused by name. The manual has the same table."""

from collections.abc import Callable, Iterator

from cmreport.config.schema import Config
from cmreport.config.sources import Model, is_false
from cmreport.config.values import as_list
from cmreport.errors import quoted

Conflicts = Iterator[tuple[str, str]]
"""Keys that do not go together: the place of each, and the problem."""


def combination_faults(config: Config) -> Conflicts:
    read = [model for model in config.models if model.reads_cases]
    today = [model for model in config.models if not model.from_history]
    for key, uses in _ON_EVERY_MODEL.items():
        if any(map(uses, read)) and (others := [model.name for model in today if not uses(model)]):
            yield (
                config.at_model(others[0]),
                f"some models have {key} and {quoted(others[0])} has not, so they cannot be compared. "
                "Set it for every model, as under `defaults`, or give them a config each.",
            )
    used = _features(config, read)
    for feature, refused in REFUSED.items():
        for other in (each for each in refused if feature in used and each in used):
            yield (config.at(), f"{feature} cannot be combined with {other}. Remove one of them.")
    if config.task and (config.task == "graded") != config.is_graded:
        yield (
            config.at("task"),
            "a graded task, and no other, names each model's column of grades as `correct`.",
        )
    if not config.has_spans and any(each.sentence for each in [*read, *as_list(config.test_set)]):
        yield (config.at(), "`sentence` is for tags. Add `task: entities`.")
    if config.strata and config.strata.file and not (config.strata.sizes and config.test_set):
        yield (
            config.at("strata"),
            "a `file` of strata needs their `sizes`, and the labelled sheet as `test_set`.",
        )


_NO_TRUTH, _NO_THRESHOLD, _ESTIMATE = "`truth: false`", "`threshold: false`", "`missing_truth: estimate`"
_CHOSEN, _CHOSEN_ON_TEST = "a chosen `threshold`", "a `threshold` that is chosen on the test cases"
_OF_SCORES = ("`score`", "`scores`", "`threshold`")
_OF_CLASSES = ("`costs`", "`target_prevalence`", "`ordered`", "`parents`")
_ON_EVERY_MODEL: dict[str, Callable[[Model], bool]] = {
    _NO_TRUTH: lambda model: is_false(model.truth),
    "`correct`": lambda model: model.correct is not None,
    _NO_THRESHOLD: lambda model: model.threshold == "false",
}
REFUSED = {
    _NO_TRUTH: (
        "`test_set`",
        "`task: multilabel`",
        "`slices`",
        "`formulas`",
        "`folds`",
        *_OF_CLASSES,
        _CHOSEN,
        _NO_THRESHOLD,
        _ESTIMATE,
    ),
    _NO_THRESHOLD: (
        "`task: multilabel`",
        "`slices`",
        "`examples`",
        "`formulas`",
        "`costs`",
        "`target_prevalence`",
        _ESTIMATE,
    ),
    _ESTIMATE: (
        "`weight`",
        "`folds`",
        "`counts`",
        "`matrix`",
        "`threshold: median`",
        "`task: multilabel`",
        _CHOSEN_ON_TEST,
    ),
    "`threshold: median`": ("`task: multilabel`",),
    "`correct`": (
        *_OF_SCORES,
        *_OF_CLASSES,
        "`truth`",
        "`prediction`",
        "`test_set`",
        "`classes`",
        "`positive`",
        "`formulas`",
        _ESTIMATE,
    ),
    "`task: entities`": (
        *_OF_SCORES,
        *_OF_CLASSES,
        "`measures`",
        "`formulas`",
        "`counts`",
        "`matrix`",
        _NO_TRUTH,
        _ESTIMATE,
        "`missing_truth: drop`",
        "`missing_prediction: drop`",
    ),
    "`score_of`": ("`scores`", "`score_type: confidence`", "`threshold: median`"),
}


def _features(config: Config, read: list[Model]) -> set[str]:
    """Each key that is set, as `key` and as `key: value`."""
    used = {key for key, uses in _ON_EVERY_MODEL.items() if any(map(uses, read))}
    for section in (config, *config.models):
        for key in section.model_fields_set:
            if key != "file" and (value := getattr(section, key)):
                used |= {f"`{key}`", f"`{key}: {value}`"} if isinstance(value, str) else {f"`{key}`"}
    for model in (each for each in read if each.chooses_threshold):
        used |= {_CHOSEN} if model.tune_on else {_CHOSEN, _CHOSEN_ON_TEST}
    return used
