"""The plan itself: the selections to read, and which of their columns each model uses."""

from dataclasses import dataclass, field

from cmreport.config import Config
from cmreport.config.sources import Model, is_false
from cmreport.config.values import as_list
from cmreport.inputs.columns.naming import LabelColumns, PerClassColumns
from cmreport.inputs.columns.selection import PRESENCE, ColumnRef, Selection


@dataclass(eq=False)
class PlanEntry:
    """Cases to be read: a model's, one of its repeats', or those that its threshold is tuned on."""

    model: Model
    is_tuning: bool
    selection: Selection
    truth: LabelColumns
    own_truth: LabelColumns | None = None
    """A truth column that a model names although there is a test set. The two must agree."""
    prediction: LabelColumns | None = None
    score: ColumnRef | None = None
    scores: PerClassColumns | None = None
    covariates: dict[str, ColumnRef] = field(default_factory=dict)
    """The columns of groups, weights, clusters and strata, by their names in the config."""
    folds: ColumnRef | None = None
    sentence: ColumnRef | None = None
    measures: dict[str, ColumnRef] = field(default_factory=dict)
    """Those that the model's source has."""
    others: dict[str, ColumnRef] = field(default_factory=dict)
    """The columns for slices and examples."""
    searched: list[str] = field(default_factory=list)
    """The names in `others` that `slices` searches."""

    @property
    def repeat(self) -> str | None:
        return self.selection.repeat.name if self.selection.repeat else None

    @property
    def has_truth(self) -> bool:
        return self.truth.each[0].name != PRESENCE

    @property
    def role_columns(self) -> list[ColumnRef]:
        """The columns of the truth, the prediction, the scores and the sentences."""
        several = (self.truth, self.own_truth, self.prediction, self.scores)
        single = as_list(self.sentence) + as_list(self.score)
        return [column for role in several if role for column in role.each] + single

    def reads(self, selection: Selection) -> bool:
        """Whether the selection has one of this entry's covariates, folds or other columns."""
        columns = [*self.covariates.values(), *self.others.values(), *as_list(self.folds)]
        return any(column.selection is selection for column in columns)


@dataclass
class Plan:
    selections: list[Selection] = field(default_factory=list)
    entries: list[PlanEntry] = field(default_factory=list)
    test_set: Selection | None = None
    test_truth: LabelColumns | None = None
    attributes: Selection | None = None
    keep_rows: bool = False
    """Whether each case's place and id are wanted, for the history or for a list of cases."""
    collapse: bool = False
    """Whether rows may be counted as they are read, since nothing needs their order or ids."""

    def holders(self, selection: Selection) -> list[Selection]:
        """Where to look for a column that describes a model's cases.

        Shared sources come first, so that a case has the same group and weight for every model.
        """
        return [each for each in (self.test_set, self.attributes, selection) if each]


def has_own_truth(config: Config, model: Model, is_tuning: bool) -> bool:
    """Whether a truth column is read from the model's own source. Beside `tune_on`, it is the tuning's."""
    if is_false(model.truth) or model.correct:
        return False
    return is_tuning or config.test_set is None or (model.truth is not None and not model.tune_on)
