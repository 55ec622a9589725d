"""From a file or a mapping to a valid Config, or to messages that say what to change."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cmreport.config.addresses import without_secrets
from cmreport.config.checks import find_faults
from cmreport.config.document import Origin, apply_setting, from_mapping, read_file
from cmreport.config.own_metrics import OwnMetrics
from cmreport.config.schema import Config, Report
from cmreport.config.values import Section
from cmreport.errors import Fault, FaultCode, Faults, InputError, quoted, suggestion
from cmreport.stats.metrics.declaration import Metric

ConfigSource = str | PathLike[str] | Mapping[str, Any]
S = TypeVar("S", bound=Section)

_EXPECTED = {
    "string_type": "a single value",
    "list_type": "a list, such as [a, b]",
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "float_parsing": "a number, with a decimal point and no % sign",
    "float_type": "a number",
    "finite_number": "a finite number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_too_short": "some text",
    "too_short": "at least one item",
    "greater_than": "a number above {gt:g}",
    "greater_than_equal": "a number of at least {ge:g}",
    "less_than": "a number below {lt:g}",
    "less_than_equal": "a number of at most {le:g}",
    "too_long": "at most {max_length:,}",
    "string_too_long": "at most {max_length:,} characters",
    "literal_error": "one of {expected}",
}


def load_config(
    source: ConfigSource, settings: Sequence[str] = (), stored: bool = False, folder: Path | None = None
) -> Config:
    """`stored` marks a config from a results file, whose variables have been expanded and are now text.

    Paths are relative to `folder`, if it is given.
    """
    document, origin = from_mapping(source) if isinstance(source, Mapping) else read_file(Path(source))
    origin.folder = folder or origin.folder
    if not isinstance(document, dict):
        raise FaultCode.BAD_CONFIG.error(
            f"{origin.name} is not a config: it has no `models` key. `cmreport init FILE` writes one."
        )
    for setting in settings:
        apply_setting(document, origin, setting)
    defined = {key: document[key] for key in OwnMetrics.model_fields if key in document}
    own = _validated(OwnMetrics, defined, origin, stored).declared() if defined else {}
    config = _validated(Config, document, origin, stored, own)
    if defaults := config.defaults:
        models = [
            each.overlaid(defaults, keep_own=True) if each.reads_cases else each for each in config.models
        ]
        config = config.model_copy(update={"models": models})
    config._origin, config._own_metrics = origin, own
    Faults(find_faults(config)).raise_any()
    return config


class _ReportOnly(Section):
    report: Report


def load_report_options(stored: Mapping[str, Any], settings: Sequence[str]) -> Report:
    """Stored report options with changes. Only the changes may name files: stored results are untrusted."""
    document, origin = from_mapping({"report": {**stored, "logo": None, "templates": None}})
    for setting in settings:
        if not setting.startswith("report."):
            raise FaultCode.BAD_OPTION.error(
                f"--set {quoted(without_secrets(setting))}: stored results cannot be changed. "
                "Set only report.KEY=VALUE."
            )
        apply_setting(document, origin, setting)
    return _validated(_ReportOnly, document, origin, stored=False).report


def _validated(
    kind: type[S], document: Any, origin: Origin, stored: bool, own: Mapping[str, Metric] | None = None
) -> S:
    try:
        _refuse_empty(document, (), origin)
        return kind.model_validate(document, context={"stored": stored, "own_metrics": own or {}})
    except ValidationError as error:
        raise InputError(*(_explain(each, origin) for each in error.errors()[:50])) from None


def _refuse_empty(value: Any, path: tuple[str | int, ...], origin: Origin) -> None:
    if value is None and len(path) > 1 and path[-1] == "class":
        raise FaultCode.BAD_VALUE.error(
            f'{origin.at(*path[:-1])}: YAML reads {{class}} as a mapping. Put it in quotes: "{{class}}".'
        )
    if value is None:
        raise FaultCode.BAD_VALUE.at(
            origin.at(*path), "there is no value. Give one (in quotes if it starts with #), or remove it."
        )
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_empty(item, (*path, key), origin)


def _explain(error: ErrorDetails, origin: Origin) -> Fault:
    path = [
        part for part in error["loc"] if part not in ("<scalar>", "<list>", "<mapping>", "<table>", "[key]")
    ]
    kind, context, found = error["type"], error.get("ctx", {}), error["input"]
    if kind == "extra_forbidden":
        fix = suggestion(str(path[-1]), section_at(path[:-1]).known_keys())
        return Fault(FaultCode.UNKNOWN_KEY, origin.at(*path), "unknown key.", fix=fix)
    if kind == "missing":
        meaning = section_at(path[:-1]).meaning(str(path[-1]))
        problem = f"the key `{path[-1]}` is missing. Add it. {meaning}"
        return Fault(FaultCode.BAD_CONFIG, origin.at(*path[:-1]), problem)
    if kind == "value_error":
        return Fault(FaultCode.BAD_VALUE, origin.at(*path), str(context["error"]))
    if kind == "union_tag_invalid":
        shapes = {"<scalar>": "a single value", "<list>": "a list", "<mapping>": "keys with values"}
        expected = " or ".join(words for tag, words in shapes.items() if tag in context["expected_tags"])
    else:
        expected = _EXPECTED.get(kind, "another value").format(**context)
    if isinstance(found, list | dict):
        shown = f"a {'list' if isinstance(found, list) else 'mapping'} of {len(found):,}"
    else:
        shown = quoted(without_secrets(str(found)))
    return Fault(FaultCode.BAD_VALUE, origin.at(*path), f"found {shown}. Give {expected}.")


def section_at(path: Sequence[str | int]) -> type[Section]:
    section: type[Section] = Config
    for key in path:
        if isinstance(key, str):
            section = section_within(section.known_keys()[key].annotation) or section
    return section


def section_within(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_within, get_args(annotation))), None)
