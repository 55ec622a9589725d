"""What each column of a table may be: as the user said, as its tool writes it, or else by name and values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from cmreport.init.class_columns import adding_up_to_one
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.proposal import Proposal
from cmreport.init.words import DESIGN, qualifier, says, words
from cmreport.inputs.classes import looks_continuous
from cmreport.stats.base import Array
from cmreport.tasks.graded import FAIL, PASS, SPELLINGS

OTHER_GRADES = {"right": PASS, "wrong": FAIL, "n": FAIL, "p": FAIL, "y": PASS}
"""Those that `correct` needs a `map` for. N is also Inspect's "no answer", and P its partial credit."""
_GRADES = SPELLINGS | OTHER_GRADES
_RUNNER_UP = re.compile(r"(top|rank)[\W_]*([2-9]|\d\d)|second|2nd|third|3rd", re.IGNORECASE)


_ITEM = re.compile(r"\.\d+$")


class Claim(IntEnum):
    """How strongly a column's name says that it is the truth."""

    OF_A_MODEL = -1
    NONE = 0
    ANSWER = 1
    LABEL = 2  # label_v2
    PLAIN_LABEL = 3
    PREDICTED = 4  # churn, beside predicted_churn
    TRUTH = 5  # gold_v2
    PLAIN_TRUTH = 6
    Y_TRUE = 7


@dataclass(frozen=True)
class ToolLayout:
    """What another tool's columns are. Whatever is left empty is guessed as in any file."""

    maker: str = ""
    truths: Sequence[ColumnHead] | None = None
    """The columns that may be the truth, the likeliest first."""
    prediction: ColumnHead | None = None
    class_scores: Sequence[ColumnHead] = ()
    """Log-likelihoods, one for each class, in the tool's order."""
    listed_scores: str = ""
    """A column that lists `{label, score}` for every class."""
    id: ColumnHead | None = None
    grade: ColumnHead | None = None
    models: ColumnHead | None = None
    """Tells the models apart, if one file holds several. `model_names` gives their names."""
    model_names: Sequence[ColumnHead] = ()
    resampled: ColumnHead | None = None
    """Numbers the times that a case was asked, as Inspect's `epoch` does."""
    rules: dict[ColumnHead, dict[str, Any]] = field(default_factory=dict)
    """The `pattern` and `map` that take the label from a cell."""
    status: ColumnHead | None = None
    answered: Sequence[str] = ()
    """The values of `status` on the rows where the request reached the model."""
    doubt: str = ""
    """Why the prediction should be checked."""
    name: str = ""
    """The model's, as the log gives it."""
    lacks_classes: bool = False
    """Whether only the log's own grades can give its score."""
    measures: Sequence[str] = ()
    own_fields: str = ".*"
    """A pattern for the columns that describe the cases, and are not the tool's bookkeeping."""


@dataclass(eq=False)
class ResultTable(TableHead):
    tool: ToolLayout = field(default_factory=ToolLayout)
    told: dict[str, list[ColumnHead]] = field(default_factory=dict)
    """For each flag that was given, the columns of this table that it names."""
    file_keys: Proposal = field(default_factory=Proposal)
    """`file`, and what its pattern stands for, if the table has several files."""
    has_subjects: bool = False

    def named_by(self, *flags: str) -> list[ColumnHead]:
        return [column for flag in flags for column in self.told.get(flag, ())]

    @property
    def told_answers(self) -> list[ColumnHead]:
        return self.named_by("prediction", "score", "correct")

    @cached_property
    def untold(self) -> list[ColumnHead]:
        return [each for each in self.columns if each not in self.named_by(*self.told)]

    @cached_property
    def ids(self) -> list[ColumnHead]:
        """Columns that may tell cases apart, the likeliest first."""
        if given := self.named_by("id") or list(filter(None, [self.tool.id])):
            return given
        if not self.reader.has_header:
            return [each for each in self.columns[:1] if len(self.columns) > 1 and each.is_unique]
        named = [each for each in self.untold if each.says("id") or each.is_index]
        named = [each for each in named if not each.says("truth", "label", "prediction", "answer", "score")]
        named = [each for each in named if not (each.says_only(*DESIGN) or each.is_fractional)]
        return sorted(named, key=lambda each: (each.is_index, -each.distinct, each.name.casefold() != "id"))

    @cached_property
    def probabilities(self) -> list[list[ColumnHead]]:
        return adding_up_to_one(self.columns)

    @cached_property
    def labelled(self) -> list[ColumnHead]:
        """Those that could hold classes: no id, no score, no item of a plain list, and no whole record."""
        others: set[ColumnHead | None] = {*self.ids, *(each for run in self.probabilities for each in run)}
        for column in self.matching(r".+\..+"):
            outer, _, step = column.name.rpartition(".")
            # pandas names a second column `label` as `label.1`, but none as `label.0`.
            if step.isdecimal() and self.column(outer) and self.column(f"{outer}.0"):
                others |= {column, self.column(outer) if column.is_fractional else None}
            elif (record := self.column(outer.removesuffix(".0"))) and record.holds_records:
                others.add(record)
        found = [each for each in self.columns if each.labels and each not in others]
        is_tagging = all(each.tags for each in found if each.says("prediction"))
        return [each for each in found if is_tagging and each.tags] or found

    @cached_property
    def predictions(self) -> list[ColumnHead]:
        """Those whose flag, tool or name says that they are predictions. A second choice is none."""
        if self.named_by("prediction") or self.tool.prediction or self.tool.class_scores:
            return self.named_by("prediction") or list(filter(None, [self.tool.prediction]))
        # The only column of answers in `predictions.csv` needs no name of its own.
        is_alone = len(self.labelled) == len(self.columns) - len(self.ids[:1]) == 1
        if is_alone and says(self.file.stem, "prediction") and not self.labelled[0].says("truth"):
            return [each for each in self.labelled if each in self.untold]
        named = [each for each in self.untold if each.says("prediction") and not each.says("score", "grade")]
        named = [each for each in named if each in self.labelled or (each.is_prose and not each.labels)]
        return [each for each in named if not _RUNNER_UP.search(each.name)]

    @cached_property
    def scores(self) -> list[ColumnHead]:
        """A predicted number is a score, unless the table also has the true number."""
        measured = {qualifier(each.name) for each in self.true_numbers}
        named = [each for each in self.columns if each.says("score", "prediction") and each.is_numeric]
        unmeasured = [each for each in named if each.is_fractional and qualifier(each.name) not in measured]
        return self.named_by("score") or [each for each in named if each.says("score") or each in unmeasured]

    @property
    def true_numbers(self) -> list[ColumnHead]:
        """Those that are named like a truth but hold quantities, as a regression's does."""
        named = [each for each in self.columns if claim(each) >= Claim.PLAIN_LABEL and each.is_numeric]
        named = [each for each in named if not each.says("score")]
        return [each for each in named if not each.labels or looks_continuous(each.labels)]

    @property
    def has_answers(self) -> bool:
        return bool(self.predictions or self.scores or self.tool.class_scores)

    @cached_property
    def grades(self) -> list[ColumnHead]:
        """Those in which the log says whether it counted each answer as right."""
        named = [each for each in self.untold if each.says("grade") and not each.says("label", "answer")]
        named = [each for each in named if self.claim(each) != Claim.PREDICTED]
        named = [each for each in named if not (_RUNNER_UP.search(each.name) or _ITEM.search(each.name))]
        if self.tool.maker:
            named = [each for each in self.untold if each is self.tool.grade]
        graded = [each for each in named if each.labels and each.folded_labels <= _GRADES.keys()]
        return self.named_by("correct") or graded

    @cached_property
    def passes(self) -> Array | None:
        """Which rows the log counted as right, if it has one column of grades."""
        spellings = [spelling for spelling, meant in _GRADES.items() if meant == PASS]
        return np.isin(self.grades[0].cells, spellings) if len(self.grades) == 1 else None

    @property
    def is_answered(self) -> Array:
        """False where the request failed, which says nothing of the model."""
        status = self.tool.status
        return np.isin(status.cells, self.tool.answered) if status else np.ones(self.rows, bool)

    def claim(self, column: ColumnHead) -> Claim:
        own, name = claim(column), words(column.name)
        is_predicted = name and any(name == words(qualifier(each.name)) for each in self.predictions)
        return max(own, Claim.PREDICTED) if is_predicted and own >= Claim.NONE else own


def claim(column: ColumnHead) -> Claim:
    """By its own name alone."""
    is_plain = not qualifier(column.name)
    if column.says("prediction") or (column.says("score") and not column.says("truth")):
        return Claim.OF_A_MODEL
    if column.says("truth"):
        return Claim.Y_TRUE if column.name.casefold() == "y_true" else Claim(Claim.TRUTH + is_plain)
    if column.says("output"):
        return Claim.OF_A_MODEL if column.says("label", "answer") else Claim.NONE
    if column.says("label"):
        return Claim.PLAIN_LABEL if is_plain else Claim.LABEL
    return Claim.ANSWER if column.says("answer") else Claim.NONE
