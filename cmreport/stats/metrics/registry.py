"""Finds a metric by its key or by a name in a config, and gives a run its own set."""

import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from math import inf

from cmreport.errors import quoted, suggestion
from cmreport.stats.base import N_
from cmreport.stats.metrics.declaration import AVERAGES, Family, Metric, averages_of
from cmreport.stats.metrics.of_labels import OF_LABELS
from cmreport.stats.metrics.of_scores import OF_SCORES
from cmreport.stats.metrics.own import OF_A_MEASURE
from cmreport.stats.metrics.with_parameter import FAMILIES

DECLARED = OF_LABELS + OF_SCORES
METRICS = {
    metric.key: metric for metric in DECLARED + [each for base in DECLARED for each in averages_of(base)]
}
"""Every metric without a parameter."""
NAMES = {name: metric.key for metric in METRICS.values() for name in (metric.key, *metric.aliases)}
"""Every name of those that a config may use, and the key that it stands for."""

CASES = Metric(
    key="cases",
    name=N_("number of cases"),
    hint="",
    meaning="",
    formula="N",
    bounds=(0, inf),
    style="count",
    needs=frozenset(),
)
"""Not a metric of a model, but gated like one."""
CONSISTENCY = METRICS["consistency"]
"""Of all of a model's repeats together, so no single sample has it."""

_FAMILIES = {name: family for family in FAMILIES for name in (family.name, *family.aliases)}
FAMILY_EXAMPLES = [f"{family.name}({family.example})" for family in FAMILIES]
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e-?[0-9]+)?"
WITH_PARAMETER = rf"^(?:({'|'.join(AVERAGES)})_)?({'|'.join(_FAMILIES)})\(({_NUMBER})\)$"
"""The pattern of a key with a parameter. Its groups are the average, the family and the number."""

_AMBIGUOUS = dict.fromkeys(
    ["weighted_kappa", "kappa_weighted", "cohen_weighted_kappa"], ("kappa_quadratic", "kappa_linear")
)
_NEAR_MISSES = {
    r"top_?(\d+)(?:_acc(?:uracy)?)?": "top_k_accuracy",
    r"f_?(\d+(?:_\d+)?)(?:_score)?": "f_beta",
    r"lift_(?:at_)?(\d+(?:_\d+)?)": "lift",
}
"""Other ways to write a parameter, and the family that each means."""


def metric_of(key: str | None) -> Metric:
    """The built-in metric with this key in Results. An unknown key is a KeyError."""
    return CASES if key == CASES.key else METRICS.get(key or "") or _with_parameter(key or "")


@cache
def _with_parameter(key: str) -> Metric:
    match = re.fullmatch(WITH_PARAMETER, key)
    if not match or not (family := _FAMILIES[match[2]]).accepts(float(match[3])):
        raise KeyError(key)
    if not match[1]:
        return family.member(match[3])
    return {each.key: each for each in averages_of(metric_of(key.removeprefix(f"{match[1]}_")))}[key]


class Catalogue:
    """The metrics of one run: the built-in ones, and those that its config or its stored results define."""

    def __init__(self, named: Iterable[str] = (), own: Iterable[Metric] = ()) -> None:
        self.named = tuple(named)
        """The keys that the config names. Some metrics are computed only then."""
        self.own = {metric.key: metric for metric in own}

    def __getitem__(self, key: str | None) -> Metric:
        return self.own.get(key or "") or metric_of(key)

    def __contains__(self, key: str) -> bool:
        return key in self.own or is_built_in(key)

    def in_order(self, keys: Iterable[str]) -> list[Metric]:
        """The metrics of these keys in the order of the tables: the usual ones, then the others."""
        keys = dict.fromkeys(keys)
        return [
            *(self[key] for key in METRICS if key in keys),
            *(self[key] for key in keys if key not in METRICS),
        ]

    @cached_property
    def computed(self) -> list[Metric]:
        """The usual ones, the named ones and the run's own. An average brings its classes' values."""
        asked = [each.key for key in self.named for each in (self[key].averages, self[key]) if each]
        usual = (key for key, metric in METRICS.items() if not metric.on_request)
        return self.in_order([*usual, *asked, *self.own])


def is_built_in(key: str) -> bool:
    return key in METRICS or key == CASES.key or bool(re.fullmatch(WITH_PARAMETER, key))


def is_taken(name: str) -> bool:
    """Whether a config could mean a built-in metric by this name."""
    folded = re.sub(r"[ .-]", "_", name.casefold())
    return folded in NAMES or folded in _FAMILIES or folded == CASES.key


def key_named(name: str, own: Collection[str] = ()) -> str:
    """The key that a name in a config stands for. A ValueError says what to write instead."""
    if found := next((key for key in own if key.casefold() == name.casefold()), None):
        return found
    if measure := re.fullmatch(OF_A_MEASURE, name):
        raise ValueError(
            f"{quoted(measure[2])} is not one of the `measures`. Add it there, with `higher` or `lower`."
        )
    if f"mean({name})" in own:
        raise ValueError(f"{quoted(name)} is a measure. Write mean({name}), median({name}) or p95({name}).")
    head, bracket, rest = name.casefold().partition("(")
    folded = re.sub(r"[ .-]", "_", head.strip())
    if not bracket and folded in NAMES:
        return NAMES[folded]
    average, _, bare = folded.partition("_")
    prefix, bare = (f"{average}_", bare) if average in AVERAGES else ("", folded)
    if bare not in _FAMILIES:
        raise ValueError(f"{quoted(name)} is not a metric. {_fix(name, folded, bool(bracket), own)}")
    family, number = _FAMILIES[bare], rest.removesuffix(")").strip()
    if not (rest.endswith(")") and re.fullmatch(_NUMBER, number) and family.accepts(float(number))):
        fix = f"Write it like {prefix}{family.name}({_likely_meant(number, family)})."
        raise ValueError(f"{quoted(name)}: {family.name} takes {family.takes}. {fix}")
    if prefix and not family.member(number).averaged:
        raise ValueError(f"{quoted(name)}: {family.name} has no averages. Write {family.name}({number}).")
    return f"{prefix}{family.name}({number})"


def _likely_meant(number: str, family: Family) -> str:
    """The share that a percentage such as 90 or 90% stands for, or else the family's example."""
    match = re.fullmatch(rf"({_NUMBER}) *(%?)", number)
    share = float(match[1]) / 100 if match and (match[2] or float(match[1]) > 1) else 0
    is_share = family.accepts(share) and not family.accepts(2)
    return f"{share:.10g}" if is_share else family.example


def _fix(name: str, folded: str, has_parameter: bool, own: Collection[str]) -> str:
    if has_parameter and folded in NAMES:
        return f"{NAMES[folded]} takes no parameter. Remove it."
    if folded in _AMBIGUOUS:
        return f"Choose {' or '.join(_AMBIGUOUS[folded])}, with `ordered: true`."
    for pattern, family in _NEAR_MISSES.items():
        if match := re.fullmatch(pattern, folded):
            number = float(match[1].replace("_", "."))
            number = number if _FAMILIES[family].accepts(number) else number / 100
            key = f"{family}({number:g})"
            return f"Did you mean {quoted('f1' if key == 'f_beta(1)' else key)}?"
    return suggestion(name, [*own, *NAMES, *FAMILY_EXAMPLES])
