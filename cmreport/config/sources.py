"""The config's sources of cases, and its models."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    ConfigDict,
    Field,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

from cmreport.config.study import Repeats
from cmreport.config.values import (
    ByShape,
    CellRange,
    Count,
    Database,
    Delimiter,
    Encoding,
    Files,
    Label,
    Listed,
    Mapped,
    OneOrMoreSpellings,
    Real,
    Scalar,
    Section,
    Share,
    Spelling,
    Text,
)
from cmreport.errors import quoted
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.thresholds import TARGETS

CLASS_SLOT = "{class}"
IN_ORDER = "in_order"
_RULES = ("youden", "min_cost", "median")
_SCORE_KEYS = {"score", "scores"}
_ORIGIN_KEYS = {"file", "query"}


class ColumnRule(Section):
    """A column, and how to take each value from its cell."""

    column: Spelling
    """Its name."""
    pattern: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    """A regular expression. The value is its first group, else the whole match."""
    match: Literal["first", "last"] = "first"
    """With `pattern`: its `first` or `last` match."""
    find: Literal["only", "first", "last"] | None = None
    """`only`, `first` or `last`: the class that the text names as a whole word, in any letter case."""
    map: dict[Spelling, Label] = Field(default_factory=dict)
    """Like `label_map`, for this column alone."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.given("match") and self.pattern is None:
            raise ValueError("`match` chooses among the matches of a `pattern`. Add one, or use `find`.")
        if (self.pattern or self.find) and (CLASS_SLOT in self.column or self.column == IN_ORDER):
            raise ValueError("`pattern` and `find` read one column, not one for each label. Name it.")
        return self


def _of_ids(rule: ColumnRule) -> ColumnRule:
    if rule.find:
        raise ValueError("`find` looks for classes, which ids are not. Use `pattern`.")
    return rule


def is_false(value: object) -> bool:
    """Whether a key that otherwise names something is switched off."""
    return isinstance(value, str) and value.casefold() == "false"


def column_of(spec: str | ColumnRule | None) -> str | None:
    return spec.column if isinstance(spec, ColumnRule) else spec


LabelColumn = Annotated[Scalar[Label] | Mapped[ColumnRule], ByShape]
_IdColumn = Annotated[Scalar[Spelling] | Mapped[Annotated[ColumnRule, AfterValidator(_of_ids)]], ByShape]


class SourceKeys(Section):
    file: Files | None = None
    """A path, a glob or a list of them. Several files are one table. From Python, also a DataFrame.
    It may be an address, `runs:/RUN/PATH`, or `"-"` for standard input."""
    database: Database | None = None
    """An SQLAlchemy URL, such as `postgresql://reader:${PASSWORD}@host/name`, for `query`."""
    query: Text | None = None
    """In place of `file`: one SELECT, which runs in a read-only transaction."""
    timeout: Annotated[Real, Field(gt=0, le=86_400)] = 60
    """The seconds that a server may go without sending data."""
    id: _IdColumn | None = None
    """The column of case ids; `""` for an index column without a name, or `false` for none.
    Default: `id`, if there is one."""
    repeated_ids: Literal["cluster", "first"] = "cluster"
    """`cluster` keeps all of an id's rows and widens the intervals; `first` keeps its first row."""
    header: bool = True
    """`false` for a file without a header. Its columns are then named `1`, `2`, …"""
    label_map: dict[Spelling, Label] = Field(default_factory=dict)
    """This file's spelling → class. Several spellings may map to one class."""
    where: dict[Label, OneOrMoreSpellings] = Field(default_factory=dict)
    """Column → a value or a list of values. Other rows are left out."""
    delimiter: Delimiter | None = None
    """The separator of a text file. Default: comma, semicolon, tab or bar, whichever finds the columns."""
    quoting: Literal["double", "none"] | None = None
    """`double`, or `none` if `"` is an ordinary character.
    Default: `double`, unless the file can be read both ways."""
    encoding: Encoding = "utf-8"
    """The encoding of a text file."""
    sheet: Text | None = None
    """A spreadsheet's sheet. Default: the only one that holds the columns."""
    range: CellRange | None = None
    """The cells to read, such as `A2:F7`."""
    records: Text | None = None
    """The key of a JSON file's array of records."""


class TestSet(SourceKeys):
    """The truth, when it is not in the models' files."""

    truth: LabelColumn | None = None
    """The column of actual classes. Multilabel: also a pattern such as `"{class}"`. Default: `y_true`."""
    label_separator: Annotated[str, Field(min_length=1)] | None = None
    """What splits several labels, or tags, in a cell. Default: that of the models."""
    sentence: Label | None = None
    """Entities: the column that tells the sentences apart."""


class Attributes(SourceKeys):
    """More columns, as for `groups` or `slices`."""


class MatrixSource(SourceKeys):
    """A ready-made confusion matrix."""

    rows: Literal["truth", "prediction"]
    """What the matrix's rows are: `truth` or `prediction`."""


class GivenCounts(Section):
    """The four cells of a binary matrix."""

    tp: Count
    """Positive cases called positive."""
    fn: Count
    """Positive cases called negative."""
    fp: Count
    """Negative cases called positive."""
    tn: Count
    """Negative cases called negative."""


class FromHistory(Section):
    """A model as an earlier run stored it."""

    model: Label
    """Its name in that run."""
    run: Label
    """`previous`, `last_passed`, a pinned name or a run's number."""


def _list_other_names(schema: dict[str, Any]) -> None:
    keys = schema["properties"]
    keys |= {name: keys[key] for key in TARGETS for name in metric_of(key).aliases}


def _target(key: str) -> Any:
    return Field(None, validation_alias=AliasChoices(key, *metric_of(key).aliases))


class Target(Section):
    """A threshold chosen to reach one target."""

    model_config = ConfigDict(json_schema_extra=_list_other_names)

    sensitivity: Share | None = _target("sensitivity")
    """Take the highest threshold with at least this sensitivity."""
    specificity: Share | None = _target("specificity")
    """Take the lowest threshold with at least this specificity."""
    precision: Share | None = _target("precision")
    """Take the lowest threshold with at least this precision."""
    npv: Share | None = None
    """Take the highest threshold with at least this negative predictive value."""
    use: Literal["value", "bound"] = "value"
    """With `bound`, the interval's lower end must meet the target."""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if sum(map(self.given, TARGETS)) != 1:
            raise ValueError(f"give exactly one target: {', '.join(TARGETS)}.")
        return self

    @property
    def goal(self) -> tuple[str, float]:
        return next((key, getattr(self, key)) for key in TARGETS if self.given(key))


def _number_or_rule(value: Any) -> float | str:
    try:
        if is_false(value):
            return "false"
        return value if value in _RULES else TypeAdapter(Real).validate_python(value)
    except ValueError:
        fix = "Give a number, youden, min_cost, median, false, or a target such as {sensitivity: 0.95}."
        raise ValueError(f"{quoted(value)} is not a threshold. {fix}") from None


def _pattern(text: str) -> str:
    if not text.strip() or text.count(CLASS_SLOT) > 1:
        fix = (
            'Give a pattern such as "prob_{class}", a mapping from class to column, or in_order. '
            "One column is `score`."
        )
        raise ValueError(f"{quoted(text)} does not name a column for each class. {fix}")
    return text


_PlainThreshold = Annotated[
    Any,
    AfterValidator(_number_or_rule),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"enum": [*_RULES, False]}]}),
]
Threshold = Annotated[Scalar[_PlainThreshold] | Mapped[Target], ByShape]
ClassColumns = Annotated[
    Scalar[Annotated[str, AfterValidator(_pattern)]] | Mapped[dict[Label, Label]], ByShape
]


class Columns(SourceKeys):
    """Source and column keys."""

    truth: LabelColumn | None = None
    """The column of actual classes, or `false` for none. Multilabel: also a pattern such as `"{class}"`.
    Default: `y_true`."""
    prediction: LabelColumn | None = None
    """The column of predicted classes, or a multilabel pattern. Default: `y_pred`."""
    correct: LabelColumn | None = None
    """In place of those two, for results that are graded already: the column that says pass or fail."""
    sentence: Label | None = None
    """Entities: the column that tells the sentences apart. Default: blank lines, or a list in each cell."""
    score: Label | None = None
    """Binary: a column where higher means more positive.
    In any task, it may be a `confidence`. Default: `y_score`, if there is one."""
    scores: ClassColumns | None = None
    """One column per class: a mapping from class to column, a pattern such as `"prob_{class}"`,
    or `in_order`. Or one column that holds a list, a mapping or a list of `{label, score}`."""
    label_separator: Annotated[str, Field(min_length=1)] | None = None
    """What splits several labels, or tags, in a cell. An empty cell is no label."""


class Defaults(Columns):
    """Keys for every model that reads cases from a file and does not set them."""

    version: Text | None = None
    """Shown beside the name."""
    description: Text | None = None
    """Shown in the provenance."""
    score_type: Literal["probability", "logit", "raw", "confidence"] = "probability"
    """`probability`; `logit`; `raw`, any number, for ranking metrics only;
    or `confidence`, the probability of the predicted class."""
    threshold: Threshold | None = None
    """Positive means score ≥ threshold.
    A number, `youden`, `min_cost`, a target, or `median` for above the median. It replaces the prediction
    column. With `false`, only the scores are judged. Default without that column: 0.5, or 0 for logits."""
    score_of: Label | None = None
    """Binary: the class that a high `score` points to, and that a score ≥ `threshold` means.
    Default: the positive class."""
    class_thresholds: dict[Label, Real] = Field(default_factory=dict)
    """Multilabel: label → threshold. Other labels use `threshold`."""
    repeats: Repeats | None = None
    """The model answered the same cases several times, as with seeds or readers."""
    folds: Label | None = None
    """The column, or named part of the path, that holds each case's fold of cross-validation."""
    tune_on: Columns | None = None
    """Where to choose the threshold: source and column keys, such as `where: {split: validation}`."""


class Model(Defaults):
    """One classifier's results."""

    name: Label
    """Unique among the models."""
    formerly: Annotated[Scalar[Label] | Listed[Label], ByShape] | None = None
    """Its earlier names in the history."""
    counts: GivenCounts | None = None
    """In place of a file: `{tp, fn, fp, tn}`."""
    matrix: MatrixSource | None = None
    """In place of a file: a source that holds a confusion matrix."""
    from_history: FromHistory | None = None
    """In place of a file: a model from an earlier run."""

    @property
    def reads_cases(self) -> bool:
        """Whether it is read from rows, and not from counts, a matrix or the history."""
        return not (self.counts or self.matrix or self.from_history)

    @property
    def has_threshold(self) -> bool:
        return self.threshold is not None or bool(self.class_thresholds)

    @property
    def chooses_threshold(self) -> bool:
        return isinstance(self.threshold, Target) or self.threshold in ("youden", "min_cost")

    def overlaid(self, other: Columns, keep_own: bool) -> "Model":
        """With the keys that `other` sets. Where both set a key, the model's own stands only if `keep_own`.

        `score` and `scores` count as one key, and so do `file` and `query`.
        """
        keys = set(other.model_fields_set)
        own_scores = self.model_fields_set & _SCORE_KEYS
        if keep_own:
            keys -= self.model_fields_set | (_SCORE_KEYS if own_scores else set())
        cleared = dict.fromkeys(own_scores if keys & _SCORE_KEYS else ())
        if own_origin := self.model_fields_set & _ORIGIN_KEYS:
            keys -= _ORIGIN_KEYS if keep_own else set()
            cleared |= dict.fromkeys(own_origin if keys & _ORIGIN_KEYS else ())
        return self.model_copy(update=cleared | {key: getattr(other, key) for key in keys})
