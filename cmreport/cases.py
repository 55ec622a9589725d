"""What reading hands to the analysis: each model's Cases, their Classes, and the Dataset that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cmreport.errors import FaultCode, quoted, suggestion
from cmreport.results.notices import Notice
from cmreport.results.provenance import Flow, Input
from cmreport.spelling import Vocabulary, canonical, natural_key
from cmreport.stats.base import Array
from cmreport.stats.design import Design
from cmreport.stats.sample import Sample
from cmreport.stats.shapes import make_sample
from cmreport.tasks.base import RunContext, Task

GroupLabel = tuple[str | None, ...]
SAMPLED_BY = ("\0strata",)
"""The key, among `Cases.groups`, of the column that labels were sampled by. No user's has a NUL."""
NEGLIGIBLE_STRATA = 0.01
"""A stratum without labels may join another if it holds less than this share of the cases."""
FREE_ANSWER = "\0answer"
"""The name in `Cases.others` of the answer as it was written. The NUL keeps it from being a user's."""


class Grouping(NamedTuple):
    """The groups that one or more columns divide the cases into."""

    labels: list[GroupLabel]
    """In display order; one value for each of the grouping's columns."""
    codes: Array
    """Each row's group, as a place in `labels`."""

    def take(self, rows: Array) -> "Grouping":
        return Grouping(self.labels, self.codes[rows])

    def members(self) -> dict[GroupLabel, Array]:
        """Each group's rows, from one pass over the cases. Empty groups are left out."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.cumsum(np.bincount(self.codes, minlength=len(self.labels)))
        return {
            label: rows
            for label, rows in zip(self.labels, np.split(order, ends[:-1]), strict=True)
            if len(rows)
        }


@dataclass(frozen=True)
class Cases:
    """One model's answers beside the truth, as aligned columns.

    A row stands for `design.count` equal cases, so a ready-made matrix is a few rows with large counts.
    """

    columns: Mapping[str, Array]
    """Each is optional. Rows are taken, sampled, pooled and stored alike in all of them.

    - `truth`: class codes or, for labels, cases × labels of 0 and 1.
    - `prediction`: like the truth, with MISSING where there is none. A threshold may add it later.
    - `scores`: of the positive class, or cases × classes. NaN where missing.
    - `measure(NAME)`: a number such as the latency. NaN where missing.
    - `sentence`, `start`, `end`: where an entity stands.
    - `unknown`: where no case of the row's kind has a label, so that its truth is only a placeholder.
    """
    design: Design
    score_type: str = "probability"
    groups: dict[tuple[str, ...], Grouping] = field(default_factory=dict)
    ids: Any = None
    """An Arrow array of text, if the run needs ids."""
    frame: int | None = None
    """The number of the joined table that these rows come from. Models of one frame are paired by `places`.
    """
    places: Array | None = None
    """Each row's place in that table, ascending. None when the model has all of its rows."""
    folds: Grouping | None = None
    """The fold of cross-validation that each row was tested in."""
    others: dict[str, Any] = field(default_factory=dict)
    """Other columns by name, as Arrow arrays, if `slices` or `examples` ask for them."""
    shown_only: tuple[str, ...] = ()
    """The names of those that only `examples` asks for, and that `slices` must not search."""
    source_rows: Array | None = None
    """For `examples`: each case's row, from 1, in the file that has its truth."""

    @property
    def truth(self) -> Array:
        """Without one, every case counts as the first class, and no metric of it applies."""
        return self.columns["truth"] if "truth" in self.columns else np.zeros(self.design.rows, np.int8)

    @property
    def prediction(self) -> Array | None:
        return self.columns.get("prediction")

    @property
    def scores(self) -> Array | None:
        return self.columns.get("scores")

    def with_columns(self, **changes: Array | None) -> "Cases":
        """None removes a column."""
        columns = {**self.columns, **changes}
        return replace(self, columns={name: each for name, each in columns.items() if each is not None})

    def take(self, rows: Array) -> "Cases":
        return replace(
            self,
            columns={name: column[rows] for name, column in self.columns.items()},
            design=self.design.take(rows),
            groups={key: grouping.take(rows) for key, grouping in self.groups.items()},
            ids=None if self.ids is None else self.ids.take(rows),
            places=rows if self.places is None else self.places[rows],
            folds=self.folds and self.folds.take(rows),
            others={name: column.take(rows) for name, column in self.others.items()},
            source_rows=None if self.source_rows is None else self.source_rows[rows],
        )

    @property
    def size(self) -> int:
        return round(self.design.total(0))

    def sample(self, context: RunContext) -> Sample:
        """The cases as the statistics take them."""
        return make_sample(context.task.encode(self.columns, context), self.score_type, self.design, context)


def number_rows(keys: list[Array]) -> Array:
    """Number the distinct rows of these integer columns from 0. It sorts only when it must."""
    rows = len(keys[0])
    code, size = np.zeros(rows, np.int64), 1
    for column in (column for key in keys for column in key.reshape(rows, -1).T):
        lowest = int(column.min())
        span = int(column.max()) - lowest + 1
        if size * span > 2**62:
            distinct, code = np.unique(code, return_inverse=True)
            size = len(distinct)
        code, size = code * span + column - lowest, size * span
    if size > 4 * rows:
        return np.unique(code, return_inverse=True)[1]
    return (np.cumsum(np.bincount(code) > 0) - 1)[code]


def stacked(first: Cases, second: Cases) -> Cases:
    """The rows of both, without ids. Where the second lacks a column or grouping, its rows are missing."""
    sizes = first.design.rows, second.design.rows

    def column(name: str, values: Array) -> Array:
        lacking = np.full((sizes[1], *values.shape[1:]), np.nan) if name not in second.columns else None
        return np.concatenate([values, second.columns[name] if lacking is None else lacking])

    def grouping(by: tuple[str, ...], own: Grouping) -> Grouping:
        other = second.groups.get(by) or Grouping([(None,) * len(by)], np.zeros(sizes[1], np.intp))
        labels = sorted(
            {*own.labels, *other.labels},
            key=lambda each: [(part is None, natural_key(part or "")) for part in each],
        )
        labels = own.labels if len(labels) == len(own.labels) else labels
        recoded = (
            np.array([labels.index(label) for label in each.labels])[each.codes] for each in (own, other)
        )
        return Grouping(labels, np.concatenate(list(recoded)))

    count = np.concatenate(
        [each.design.weighted(np.ones(each.design.rows, np.int64), 0) for each in (first, second)]
    )
    cluster = first.design.cluster
    if cluster is not None:
        cluster = np.append(cluster, cluster.max() + 1 + np.arange(sizes[1]))
    return Cases(
        {name: column(name, values) for name, values in first.columns.items()},
        Design(sum(sizes), count if (count != 1).any() else None, cluster=cluster),
        first.score_type,
        {by: grouping(by, own) for by, own in first.groups.items()},
        frame=first.frame,
        places=np.concatenate([first.places, second.places]),
    )


def reversed_scores(scores: Any, score_type: str) -> Any:
    """Scores of one class as scores of the other. Rounded, so that 1 − 0.7 is the 0.3 of a threshold."""
    return np.round(1 - scores, 15) if score_type == "probability" else 0.0 - scores


@dataclass(frozen=True)
class StoredCases:
    """A model's cases as the history keeps them, with codes that refer to their own run's classes."""

    cases: Cases
    task: Task
    classes: list[str]
    positive: str | None
    is_whole: bool
    """False once the run has been pruned to counts, which leaves nothing to pair on."""
    hashed_ids: Array | None = None
    repeats: dict[str, Cases] = field(default_factory=dict)
    """Each repeat by name, if the model has any. `cases` is then the first."""


@dataclass(frozen=True)
class Classes:
    task: Task
    vocabulary: Vocabulary
    positive: str | None
    notices: list[Notice]
    stored_only: frozenset[str] = frozenset()
    """The classes that only a stored run has. Today's files need no column for them."""

    @property
    def names(self) -> list[str]:
        return list(self.vocabulary.labels)

    def code(self, label: str) -> int | None:
        found = self.vocabulary.find(canonical(label))
        return None if found is None else self.vocabulary.labels[found]

    def is_other_than_positive(self, label: str | None, where: str) -> bool:
        return label is not None and self.names[self.named_in_config(label, where)] != self.positive

    def named_in_config(self, label: str, where: str) -> int:
        if (code := self.code(label)) is None:
            raise FaultCode.UNKNOWN_NAME.at(
                where, f"{quoted(label)} is not a class. {suggestion(label, self.names)}"
            )
        return code


@dataclass
class Dataset:
    """All that was read: each model's Cases, with an account of every row."""

    classes: Classes
    cases: dict[str, Cases] = field(default_factory=dict)
    """By model. A model with `repeats` has its first repeat here."""
    repeats: dict[str, dict[str, Cases]] = field(default_factory=dict)
    """Model → repeat → its Cases. A model's repeats hold the same cases in the same order."""
    unlabelled: dict[str, Cases] = field(default_factory=dict)
    """By model: its answers to the cases that have no truth. For `drop`, only with the groupings of time."""
    sentences: dict[str, int] = field(default_factory=dict)
    """By model, for entities."""
    has_single_cases: bool = True
    """False where equal rows were counted as they were read."""
    tuning: dict[str, Cases] = field(default_factory=dict)
    """By model: the cases of `tune_on`, which its threshold is chosen on."""
    repeat_tuning: dict[str, dict[str, Cases]] = field(default_factory=dict)
    """Model → repeat → its own tuning cases. Without an entry, `tuning` serves every repeat."""
    tuned_on_test_clusters: set[str] = field(default_factory=set)
    """The models whose tuning cases share a `cluster` with those that are evaluated."""
    excluded: dict[str, dict[str, int]] = field(default_factory=dict)
    """Model → reason → how many of its cases were left out."""
    inputs: list[Input] = field(default_factory=list)
    flow: list[Flow] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
