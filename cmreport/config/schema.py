"""The Config record. Its docstrings are the JSON Schema's descriptions and the config reference."""

import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, cast, get_args

from pydantic import Field, PrivateAttr, WithJsonSchema

from cmreport.config.document import Origin
from cmreport.config.examples import ExampleOptions
from cmreport.config.gate import Gate
from cmreport.config.groups import GroupColumn
from cmreport.config.own_metrics import OwnFormula, Preference
from cmreport.config.slice_search import SliceSearch
from cmreport.config.sources import Attributes, Defaults, Model, TestSet, is_false
from cmreport.config.study import Intervals, Strata, Weight
from cmreport.config.values import (
    MOST_CLASSES,
    MOST_MODELS,
    Amount,
    AnyCase,
    ByShape,
    Colour,
    Fraction,
    Label,
    LanguageCode,
    Listed,
    Mapped,
    MetricKey,
    OptionalPath,
    Real,
    Scalar,
    Section,
    Spelling,
    Text,
    Title,
    as_list,
)
from cmreport.results.config import StoredConfig
from cmreport.results.notices import NoticeCode
from cmreport.stats.metrics.declaration import Metric
from cmreport.tasks import TASKS, TaskName
from cmreport.tasks.base import Lack

Format = Literal["html", "pdf", "json", "csv", "cases", "markdown", "junit"]
SectionName = Literal[
    "summary",
    "matrices",
    "metrics",
    "curves",
    "comparison",
    "study",
    "decision",
    "calibration",
    "groups",
    "slices",
    "examples",
    "history",
    "glossary",
    "provenance",
]
FORMATS: tuple[str, ...] = get_args(Format)
SECTIONS: tuple[str, ...] = get_args(SectionName)
DEFAULT_FORMATS: list[Format] = ["html", "pdf", "json"]
KEYS_OF_OTHER_COLUMNS = ("groups", "weight", "cluster", "strata", "slices", "examples")
"""The keys that read columns beside the truth and the answers, and so can use `attributes`."""


class About(Section):
    """Free text for the report."""

    author: Text | None = None
    """Who made the report."""
    purpose: Text | None = None
    """What the models are for."""
    dataset: Text | None = None
    """The test data, named on page 1."""
    limitations: Text | None = None
    """What the evaluation does not show."""
    reviewers: list[Text] = Field(default_factory=list)
    """Each gets a line in the sign-off block."""
    guessed: list[Text] = Field(default_factory=list)
    """The keys that `cmreport compare` guessed and marked CHECK. Page 1 lists them."""
    unused_columns: list[Text] = Field(default_factory=list)
    """Those that `cmreport compare` left out, though they may hold a model. Page 1 lists them."""


_PAPERS = ["A4", "Letter", "Legal", "A3", "a4", "letter", "legal", "a3"]
_Paper = Annotated[Literal["a4", "letter", "legal", "a3"], AnyCase, WithJsonSchema({"enum": _PAPERS})]


class Report(Section):
    """How the documents look."""

    language: LanguageCode = "en"
    """`en`, `it` or `fa`."""
    length: Literal["page", "standard", "full"] = "standard"
    """Of the PDF: `page`, `standard` or `full`. The HTML always has everything."""
    matrix_rows: Literal["truth", "prediction"] = "truth"
    """What the rows of a matrix are: `truth` or `prediction`."""
    sections: list[SectionName] | None = None
    """The sections to show, in order. `summary` and `provenance` always stay. Default: all that apply."""
    paper: _Paper = "a4"
    """`A4`, `Letter`, `Legal` or `A3`."""
    logo: OptionalPath = None
    """A PNG, JPEG or SVG file of up to 300 kB, for page 1."""
    accent: Colour | None = None
    """The colour of headings and rules: a CSS name, or a quoted code such as `"#0b5fa5"`."""
    templates: OptionalPath = None
    """A folder of templates that override blocks or sections."""


class Output(Section):
    """What is written, and where."""

    dir: OptionalPath = None
    """The output folder. Default: `reports/<config name>`, beside the config."""
    formats: Annotated[list[Format], Field(min_length=1)] = DEFAULT_FORMATS
    """Any of `html`, `pdf`, `json`, `csv`, `cases`, `markdown` and `junit`."""


_Verbatim = Annotated[Text, Field(min_length=1)]
_OneColumn = Annotated[Scalar[Label] | Mapped[GroupColumn], ByShape]
_Grouping = Annotated[Scalar[Label] | Mapped[GroupColumn] | Listed[_OneColumn], ByShape]
_ClassList = Annotated[Listed[Label] | Mapped[dict[Label, Label]], ByShape, Field(max_length=MOST_CLASSES)]
_Cost = Annotated[Scalar[Amount] | Mapped[dict[Label, Amount]], ByShape]


class Config(Section):
    """A cmreport config."""

    title: Title | None = None
    """The report's title. Default: Model evaluation."""
    models: Annotated[list[Model], Field(min_length=1, max_length=MOST_MODELS)]
    """The classifiers to evaluate."""
    defaults: Defaults | None = None
    """Model keys for every model that is read from a file or query, unless it sets its own."""
    task: TaskName | None = None
    """`binary`, `multiclass`, `multilabel`, `graded` or `entities`.
    Default: graded with `correct`, binary if a positive class is known, else multiclass."""
    classes: _ClassList | None = None
    """A list in display order, or a mapping from class to display name.
    Default: the truth's classes in natural order, then those only predicted."""
    positive: Label | None = None
    """The class to be detected. Default: 1, true, yes or positive, if the classes are 0/1, -1/1,
    false/true, no/yes or negative/positive."""
    ordered: bool = False
    """The classes are grades, in the order of `classes` or of their numbers."""
    parents: dict[Label, Annotated[Scalar[_Verbatim] | Listed[Label], ByShape]] | None = None
    """Parent → its classes, or `{separator: " > "}` for names such as `bank > loan`."""
    test_set: TestSet | None = None
    """A source with the truth, when it is not in the models' files."""
    attributes: Attributes | None = None
    """A source with more columns, as for `groups` or `slices`."""
    missing_prediction: Literal["error", "drop", "wrong"] = "error"
    """For a case without one: `error` stops, `drop` removes it from every model, `wrong` counts an error."""
    missing_truth: Literal["error", "drop", "estimate"] = "error"
    """For a case without one: `error` stops, `drop` leaves it out, `estimate` weighs the others for it."""
    missing_values: list[Spelling] = Field(default_factory=list)
    """Spellings that mean missing, besides the empty cell.
    `NA`, `None` and `null` are labels unless listed."""
    baseline: Label | None = None
    """The model that others are compared with.
    Default: the only `from_history` model, else the first. Gates do not accept the latter default."""
    compare: Literal["baseline", "all"] = "baseline"
    """`baseline`, or `all` for every pair, the earlier model as its baseline."""
    primary_metric: MetricKey | None = None
    """Leads the verdict.
    Default: by task, such as `accuracy`, or `macro_f1` for multilabel."""
    metrics: Annotated[list[MetricKey], Field(min_length=1)] | None = None
    """The headline table's rows. Default: by task. `results.json` always has every metric."""
    measures: dict[Label, Preference] = Field(default_factory=dict)
    """Column → `higher` or `lower`, whichever is better. Each gives `mean(COLUMN)`, `median(COLUMN)` and
    `p95(COLUMN)`."""
    formulas: dict[Label, OwnFormula] = Field(default_factory=dict)
    """Name → a metric of the four counts, for a binary task and for each class."""
    costs: dict[Label, _Cost] | None = None
    """`{fp, fn}`, or truth → prediction → cost. Unlisted errors cost 1, and correct answers 0."""
    target_prevalence: Fraction | None = None
    """Binary: the share of positive cases expected in use."""
    intervals: Intervals = Field(default_factory=Intervals)
    """The level and methods of intervals."""
    groups: list[_Grouping] = Field(default_factory=list)
    """Each is a column, `{column, bins}`, or a list of those for their intersection."""
    min_group_size: Annotated[int, Field(ge=1)] = 10
    """A group's metric with fewer cases than this in its denominator is shown, marked,
    and left out of gaps."""
    min_group_share: Annotated[Real, Field(ge=0, lt=1)] = 0
    """A group with less than this share of all cases is treated as one below `min_group_size`."""
    weight: Weight | None = None
    """A column of weights."""
    cluster: Label | None = None
    """A column that ties dependent cases together, such as a patient's id."""
    strata: Strata | None = None
    """The strata that the sample was drawn within."""
    slices: Annotated[Scalar[bool] | Mapped[SliceSearch], ByShape] = False
    """`true`, or a mapping: search the other columns for where a model is weak or got worse."""
    examples: Annotated[Scalar[bool] | Mapped[ExampleOptions], ByShape] = False
    """`true`, or a mapping: show single cases in the report."""
    gates: list[Gate] = Field(default_factory=list)
    """Rules that must hold for exit code 0."""
    fail_on: list[NoticeCode] | None = None
    """Notice codes that block. Default: `[cases_removed]` if there are gates."""
    history: OptionalPath = None
    """The path of the SQLite run history."""
    about: About = Field(default_factory=About)
    """Free text: author, purpose, data set, limitations and reviewers."""
    report: Report = Field(default_factory=Report)
    """Language, sections and house style."""
    output: Output = Field(default_factory=Output)
    """The output folder and formats."""

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _own_metrics: dict[str, Metric] = PrivateAttr(default_factory=dict)

    @property
    def own_metrics(self) -> list[Metric]:
        """Those of `measures` and `formulas`."""
        return list(self._own_metrics.values())

    @property
    def is_graded(self) -> bool:
        return any(model.correct for model in self.models)

    @property
    def has_labels(self) -> bool:
        """Whether a case may have several classes. Such a task is never inferred, so it is known at once."""
        return self.task is not None and TASKS[self.task].has_labels

    @property
    def has_spans(self) -> bool:
        """Whether the files hold tags, whose spans are the cases."""
        return self.task is not None and TASKS[self.task].has_spans

    def at(self, *path: str | int) -> str:
        """The file, line and key, as a message opens with them."""
        return self._origin.at(*path)

    def at_model(self, name: str, *path: str | int) -> str:
        """Where a model's key was set: on the model, or in `defaults`."""
        own = ("models", [model.name for model in self.models].index(name), *path)
        places = self._origin.places
        is_default = path and own[:3] not in places and ("defaults", path[0]) in places
        return self.at("defaults", *path) if is_default else self.at(*own)

    def path(self, written: str) -> Path:
        """A path of the config, from the working folder."""
        # Path.expanduser would raise on a name that merely starts with ~.
        return self._origin.folder / os.path.expanduser(written)  # noqa: PTH111

    @property
    def output_folder(self) -> Path:
        return self.path(self.output.dir or f"reports/{self._origin.stem}")

    @cached_property
    def groupings(self) -> dict[tuple[str, ...], list[GroupColumn]]:
        """Each grouping's columns, by their names."""
        lists = [
            [GroupColumn(column=each) if isinstance(each, str) else each for each in as_list(entry)]
            for entry in self.groups
        ]
        return {tuple(each.column for each in columns): columns for columns in lists}

    @property
    def slice_search(self) -> SliceSearch | None:
        return SliceSearch() if self.slices is True else self.slices or None

    @property
    def example_options(self) -> ExampleOptions | None:
        return ExampleOptions() if self.examples is True else self.examples or None

    @property
    def group_columns(self) -> list[str]:
        return [column for key in self.groupings for column in key]

    @property
    def strata_column(self) -> str | None:
        """Of the cases' own files."""
        return self.strata.column if self.strata and not self.strata.file else None

    @property
    def lacks(self) -> Lack | None:
        """What the config says that its cases do not have."""
        if any(is_false(model.truth) for model in self.models):
            return "truth"
        return "answers" if any(model.threshold == "false" for model in self.models) else None

    def unknown_in(self, column: str) -> list[str] | None:
        """A column's `unknown`, which holds in every grouping that has the column."""
        specs = (spec for specs in self.groupings.values() for spec in specs if spec.column == column)
        return next((spec.unknown for spec in specs if spec.unknown is not None), None)

    @property
    def design_columns(self) -> list[str]:
        """Those of `weight`, `cluster` and `strata`."""
        named = (self.weight and self.weight.column, self.cluster, self.strata_column)
        return [name for name in named if name]

    @property
    def shown_columns(self) -> list[str]:
        """Those that `examples` prints, or takes its pictures from."""
        examples = self.example_options
        return [*examples.show, *as_list(examples.image and examples.image.column)] if examples else []

    def grouping_named(self, by: str | list[str]) -> tuple[str, ...] | None:
        wanted = sorted(map(str.casefold, as_list(by)))
        return next((key for key in self.groupings if sorted(map(str.casefold, key)) == wanted), None)

    @property
    def baseline_name(self) -> str:
        stored = [model.name for model in self.models if model.from_history]
        return self.baseline or (stored[0] if len(stored) == 1 else self.models[0].name)

    def judged_by(self, gate: Gate) -> list[str]:
        """The names of the models that a gate applies to."""
        current = [model.name for model in self.models if not model.from_history]
        challengers = [name for name in current if name not in (self.baseline_name, gate.baseline)]
        return as_list(gate.models) or challengers or current

    @property
    def blocking_notices(self) -> list[NoticeCode]:
        return self.fail_on if self.fail_on is not None else ["cases_removed"] if self.gates else []

    def resolved(self) -> StoredConfig:
        """What decides the results: defaults merged in, variables expanded, paths as written."""
        given = self.model_dump(
            by_alias=True, exclude_unset=True, exclude_none=True, exclude={"defaults", "output"}
        )
        return cast(StoredConfig, given)
