"""Opens each source once, with its header found by the columns that the config names."""

from collections.abc import Hashable, Sequence

from cmreport.config import Config
from cmreport.config.sources import Model, SourceKeys, TestSet, column_of, is_false
from cmreport.inputs.columns.naming import PREDICTION, SCORE, TRUTH, is_per_class
from cmreport.inputs.columns.source_set import SourceSet, prefixes
from cmreport.inputs.formats import READING_KEYS, open_readers
from cmreport.inputs.formats.headers import HeaderTest
from cmreport.inputs.plan.entries import has_own_truth
from cmreport.inputs.sources import locate
from cmreport.spelling import folded


class SourceOpener:
    """Several models may read one file, so `expect` must hear of them all before `open` finds its header."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._header_names: dict[Hashable, list[set[str]]] = {}
        self._opened: dict[Hashable, SourceSet] = {}

    def expect(self, keys: SourceKeys, is_tuning: bool) -> None:
        in_path = {folded(name) for source in locate(self._config, keys) for name in source.parts}
        wanted = _header_names(self._config, keys, is_tuning)
        in_file = [names for names in wanted if names and not names & in_path]
        self._header_names.setdefault(self._identity(keys), []).extend(in_file)

    def open(self, keys: SourceKeys) -> SourceSet:
        identity = self._identity(keys)
        if identity not in self._opened:
            is_header = _header_test(self._header_names[identity])
            self._opened[identity] = SourceSet(open_readers(locate(self._config, keys), keys, is_header))
        return self._opened[identity]

    def _identity(self, keys: SourceKeys) -> Hashable:
        """Equal for keys that read the same rows in the same way."""
        sources = tuple((source.identity, *source.parts.items()) for source in locate(self._config, keys))
        return sources, *(getattr(keys, key) for key in READING_KEYS)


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
    return choices + [
        set(map(folded, prefixes(name))) for name in required if name and not is_per_class(name)
    ]


def _header_test(wanted: list[set[str]]) -> HeaderTest | None:
    def is_header(row: Sequence[str]) -> bool:
        cells = set(map(folded, row))
        return all(names & cells for names in wanted)

    return is_header if wanted else None
