"""Results as the documents see them."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, prose, set_apart, shortened, some_of
from cmreport.report.names import LONGEST_NAME, metric_name
from cmreport.report.parts import BASELINE_LOOK, Cell, LegendEntry, Look, look_of
from cmreport.results import DEFAULT_TITLE, ResultsRecord
from cmreport.results.conclusion import Conclusion
from cmreport.results.index import ResultsIndex
from cmreport.stats.metrics.declaration import Metric

TUNED_MARK = "†"
SHORT_NAME = 45
"""The most characters of a name or a label in a sentence, a heading or a legend."""


def _short_forms(names: Iterable[str], limit: int) -> dict[str, str]:
    """Names cut to a length, except those that could then be mistaken for one another."""
    cut = {name: shortened(name, limit) for name in names}
    times = Counter(cut.values())
    return {name: short if times[short] == 1 else name for name, short in cut.items()}


class PageOne(NamedTuple):
    """What page 1 has shown, which a standard PDF does not print again."""

    has_whole_headline: bool = True
    """Whether it has every headline metric of every model."""
    groups: int = 0
    matrices: Collection[str] = ()
    """The models whose matrices it has."""


class View(ResultsIndex):
    """Adds what only the documents need: names, looks, and which models and classes to show.

    Indexing large results is slow, so all the formats share one View, and each sets the attributes below.
    """

    def __init__(self, results: ResultsRecord, matrix_rows: str = "truth") -> None:
        super().__init__(results)
        self.matrix_rows = matrix_rows
        self.on_screen = False
        """A screen has room for longer tables than paper has."""
        self.is_brief = False
        """Whether the section being built is for a standard PDF, and so shows only its essentials."""
        self.sections: Collection[str] = ()
        """The sections that follow page 1, to which it may point."""
        self.has_cases_file = False
        """Whether cases.csv is written beside the documents."""
        self.page_one = PageOne()
        self.has_whole_audit = False
        """Whether page 1 has the impact ratio of every group."""
        displayed = [results.class_names.get(label, label) for label in results.classes]
        self._short_classes = cache(lambda limit: _short_forms(displayed, limit))
        self._weakest_classes = cache(self._sort_classes)
        self._short_models = cache(lambda limit: _short_forms(self.models, limit))

    @property
    def conclusion(self) -> Conclusion:
        assert self.results.conclusion is not None
        return self.results.conclusion

    @property
    def overall_metrics(self) -> list[Metric]:
        """Those with a value over all cases. In a brief section, only those that page 1 can mention."""
        if not self.is_brief:
            return self._all_metrics
        keys = {*self.results.headline, *(gate["metric"] for gate in self.results.gates)}
        keys |= {each["values"].get("metric") for each in self.findings}
        keys |= {self.primary.key, *(self.task.error_rates if self.groupings else ())}
        return [metric for metric in self._all_metrics if metric.key in keys]

    @property
    def main_metrics(self) -> list[Metric]:
        """The primary metric, then the rest of the headline."""
        return list(dict.fromkeys([self.primary, *self.headline]))

    @property
    def metrics_in_use(self) -> list[Metric]:
        """Those that apply the config's costs or target prevalence."""
        return [each for each in self.overall_metrics if each.needs & {"costs", "target_prevalence"}]

    @cached_property
    def _all_metrics(self) -> list[Metric]:
        return self.catalogue.in_order(
            row["metric"] for row in self.results.metrics if row["class"] is None and row["group"] is None
        )

    def is_earlier_run(self, model: str | None) -> bool:
        return model in self.models and self.models[model]["source"] == "history"

    def room(self, brief: int, paper: int, screen: int) -> int:
        """The limit that applies to the section being built."""
        return screen if self.on_screen else brief if self.is_brief else paper

    @property
    def groupings_in_panels(self) -> list[tuple[str, ...]]:
        """Those that page 1 shows in a form of their own: the periods, and the groups of an audit."""
        audited = [] if self.task.has_truth else filter(self.is_protected, self.groupings)
        return [*self.periods, *audited]

    @property
    def min_group_size(self) -> int:
        return self.results.config.get("min_group_size", 10)

    @property
    def title(self) -> str:
        return prose(self.results.title, 200) if "title" in self.results.config else _(DEFAULT_TITLE)

    @property
    def class_title(self) -> str:
        return _("Label") if self.task.has_labels else _("Class")

    @property
    def interval_title(self) -> str:
        return _("{level} interval", level=numbers.exact_percent(self.results.level))

    @property
    def size_title(self) -> str:
        """The heading of a column of class sizes."""
        if not self.is_weighted:
            return _("Cases")
        return _("Cases, estimated") if self.is_estimated else _("Weight")

    def leading(self, most: int, among: Container[str] | None = None) -> list[str]:
        """Chooses the focus, the baseline and the next best. Lists the baseline, then the config's order."""
        order = dict.fromkeys([self.focus, self.results.baseline, *self.ranked])
        chosen = [name for name in order if among is None or name in among][:most]
        return [name for name in dict.fromkeys([self.results.baseline, *self.models]) if name in chosen]

    def weakest_classes(self, *models: str) -> list[str]:
        """Weakest first by F1. Classes that the truth does not hold come last.

        Give all the models that a table shows: classes picked by one alone would flatter the others.
        """
        return self._weakest_classes(models)

    def _sort_classes(self, models: tuple[str, ...]) -> list[str]:
        sizes = self.class_sizes(models[0])

        def strength(label: str) -> tuple[bool, float]:
            return not sizes[label], sum(self.value(model, "f1", label) or 0 for model in models)

        return sorted(self.results.classes, key=strength)

    @cached_property
    def looks(self) -> dict[str, Look]:
        baseline = self.results.baseline if len(self.models) > 1 else None
        others = [name for name in self.models if name != baseline]
        return {
            name: BASELINE_LOOK if name == baseline else look_of(others.index(name)) for name in self.models
        }

    @cached_property
    def has_tuned_on_test(self) -> bool:
        return any(model["tuned_on"] == "test" for model in self.results.models)

    def name(self, model: str, limit: int = LONGEST_NAME) -> str:
        """Cut to `limit` characters, and with † if its threshold was chosen on the test cases."""
        is_tuned = model in self.models and self.models[model]["tuned_on"] == "test"
        return as_typed(self._short_models(limit).get(model, model)) + TUNED_MARK * is_tuned

    def called(self, model: str) -> str:
        """The name for use in a sentence, marked so that it is not read as an ordinary word."""
        return set_apart(self.name(model, SHORT_NAME))

    def slots(self, row: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, str]:
        """What fills a sentence about a finding, a pair or another row. A slot's name says how it is written.

        `{model}`, `{baseline}` and `{metric}` are the report's own, unless the row or `more` has others.
        Under a name that is not listed here, `more` may give a number of cases or finished text.
        """
        writers: dict[str, Callable[[Any], str]] = {
            "model": self.called,
            "baseline": self.called,
            "models": lambda names: some_of(map(self.called, names)),
            "metric": lambda key: metric_name(self.catalogue[key]),
            "metrics": self.metric_names,
            "label": lambda label: self.class_name(label, SHORT_NAME),
            "share": numbers.percent,
            "level": numbers.exact_percent,
        }
        values = {"model": self.focus, "baseline": self.results.baseline, "metric": self.primary.key}
        values |= {key: value for key, value in (row or {}).items() if key in writers and value is not None}
        return {
            key: writers.get(key, str if isinstance(value, str) else numbers.count)(value)
            for key, value in {"level": self.results.level, **values, **more}.items()
        }

    def metric_names(self, keys: Iterable[str]) -> str:
        return some_of(metric_name(self.catalogue[key]) for key in keys)

    def names(self, row: Mapping[str, Any], limit: int = SHORT_NAME) -> dict[str, str]:
        """What fills `{model}` and `{baseline}` in a title, where no name needs to be set apart."""
        return {key: self.name(row[key] or "", limit) for key in ("model", "baseline")}

    def legend(self, models: Iterable[str], limit: int = SHORT_NAME, **changes: str) -> list[LegendEntry]:
        """`changes` are to each model's look, as in `dash="none"` for a plot without lines."""
        return [LegendEntry(self.name(name, limit), self.looks[name]._replace(**changes)) for name in models]

    def model_cell(self, model: str, limit: int = LONGEST_NAME, note: str = "") -> Cell:
        return Cell(self.name(model, limit), note=note, kind="words", look=self.looks[model])

    def model_heading(self, model: str, limit: int = SHORT_NAME) -> Cell:
        """Stands over a column of the model's numbers."""
        return Cell(self.name(model, limit), look=self.looks[model])

    def heading_for(self, model: str, title: str) -> Cell:
        """Stands over one of several columns of the model's numbers."""
        return Cell(title, note=self.name(model, 24), look=self.looks[model])

    def class_name(self, label: str | None, limit: int = LONGEST_NAME) -> str:
        if label is None:
            return _("(no answer)")
        if label == self.task.no_class:
            return _("no entity")
        name = self.results.class_names.get(label, label)
        return as_typed(self._short_classes(limit).get(name, name))
