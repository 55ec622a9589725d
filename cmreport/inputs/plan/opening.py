"""Opens each source once, with its header found by the columns that the config names."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cmreport.config import Config
from cmreport.config.sources import Model, SourceKeys, TestSet, column_of, is_false
from cmreport.inputs.columns.naming import PREDICTION, SCORE, TRUTH, is_per_class
from cmreport.inputs.columns.source_set import SourceSet, prefixes
from cmreport.inputs.formats import READING_KEYS, open_readers
from cmreport.inputs.plan.entries import has_own_truth
from cmreport.inputs.sources import Source, locate
from cmreport.spelling import folded


@dataclass
class ExpectedSources:
    """Sources that are found but not yet opened, since each model that reads them helps find the header."""

    found: list[Source]
    keys: SourceKeys
    header_names: list[set[str]] = field(default_factory=list)

    @cached_property
    def opened(self) -> SourceSet:
        return SourceSet(open_readers(self.found, self.keys, self._is_header if self.header_names else None))

    def _is_header(self, row: Sequence[str]) -> bool:
        cells = set(map(folded, row))
        return all(names & cells for names in self.header_names)


def expect_sources(
    config: Config, keys: SourceKeys, is_tuning: bool, known: dict[Hashable, ExpectedSources]
) -> ExpectedSources:
    """Keys that read the same rows in the same way get the same one of `known`."""
    found = locate(config, keys)
    files = tuple((source.identity, *source.parts.items()) for source in found)
    identity = files, *(getattr(keys, key) for key in READING_KEYS)
    expected = known.setdefault(identity, ExpectedSources(found, keys))
    in_path = {folded(name) for source in found for name in source.parts}
    expected.header_names += [each for each in _header_names(config, keys, is_tuning) if not each & in_path]
    return expected


def _header_names(config: Config, keys: SourceKeys, is_tuning: bool) -> list[set[str]]:
    """The header has a name from each of these sets. By default they are {y_true} and {y_pred, y_score}."""
    required: list[str | None] = [*keys.where, None if is_false(keys.id) else column_of(keys.id)]
    choices = []
    if isinstance(keys, TestSet):
        required.append(column_of(keys.truth or TRUTH))
    elif isinstance(keys, Model):
        if has_own_truth(config, keys, is_tuning):
            required.append(column_of(keys.truth or TRUTH))
        required += [keys.score, *(keys.scores.values() if isinstance(keys.scores, dict) else ())]
        if keys.correct:
            required.append(column_of(keys.correct))
        elif not (keys.score or keys.scores or keys.prediction):
            choices.append({PREDICTION, SCORE})
        elif keys.threshold is None:
            required.append(column_of(keys.prediction))
    elif not (config.slices or config.examples):  # `attributes` must then have one of the covariates.
        folds = [model.folds for model in config.models if model.folds]
        covariates = config.group_columns + config.design_columns + folds
        choices.append({folded(each) for name in covariates for each in prefixes(name)})
    choices += [set(map(folded, prefixes(name))) for name in required if name and not is_per_class(name)]
    return list(filter(None, choices))
