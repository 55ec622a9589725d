"""From the files given to `init` to a whole config."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from cmreport.errors import FaultCode, Faults, printable, quoted
from cmreport.init import foreign, offers
from cmreport.init.counts import named_counts
from cmreport.init.files import GivenFile, given_files
from cmreport.init.matrices import guess_matrix
from cmreport.init.models import GuessedModel, ModelFinder
from cmreport.init.opening import head_of, tables_in, with_headers_settled
from cmreport.init.proposal import Proposal
from cmreport.init.readings import default_positive
from cmreport.init.roles import ResultTable
from cmreport.init.siblings import with_siblings_joined
from cmreport.init.tables import of_results
from cmreport.init.told import Told
from cmreport.init.unused import add_unused
from cmreport.inputs.formats.tool_logs import SUBJECT, SUBJECT_CASE

_STEERING = ("task", "classes", "positive", "missing_values")
"""The top-level keys that other guesses depend on."""


class Guessed(NamedTuple):
    config: Proposal
    unused: list[str]
    """The columns that were left out, and are likely to matter."""


def guess_config(arguments: Sequence[str], folder: Path, told: Told) -> Guessed:
    """`folder` is where the config will be, which its paths are relative to."""
    top = Proposal.of(**{key: value for key, value in told.keys.items() if key in _STEERING})
    faults, tables, models = Faults(), [], []
    for file in given_files(arguments, folder):
        with faults.collect():
            ready_made, of_cases = _look_at(file, told, top)
            models += ready_made
            tables += of_cases
    faults.raise_any()
    matrices = [found.value for model in models if (found := model.keys.get("matrix"))]
    if "rows" in told.keys and not matrices:
        raise FaultCode.BAD_OPTION.at("--rows", "no file holds a ready-made matrix. Leave it out.")
    tables = [_recognised(each, told) for each in with_headers_settled(tables)]
    tables = [_recognised(each, told) for each in with_siblings_joined(tables, folder)]
    told.require_columns(tables)

    finder = ModelFinder(tables, top)
    guessed = _without_answers_that_scores_give(list(finder.models()), finder.truth.classes)
    own_keys = [model.keys for model in guessed]
    told.apply_to_sources([*own_keys, *matrices, finder.test_keys], own_keys)
    _add_models(top, models + guessed)
    if any(table.has_subjects for table in tables):
        top.add("groups", [SUBJECT])
    offers.add_offers(top, tables, finder)
    told.apply_to_top(top)
    return Guessed(top, add_unused(top, finder))


def _look_at(file: GivenFile, told: Told, top: Proposal) -> tuple[list[GuessedModel], list[ResultTable]]:
    """Its matrices and counts, each of which is a model, and its tables of cases."""
    models, tables, faults = [], [], Faults()
    names = [name for each in told.columns.values() for name in each]
    may_be_counts = not told.columns or "rows" in told.keys
    for options in tables_in(file.source, told.reading_keys):
        with faults.collect():
            if may_be_counts and (matrix := guess_matrix(file.source, options, top)):
                if "rows" in told.keys:
                    matrix.replace("rows", told.keys["rows"])
                keys = Proposal.of(matrix=Proposal.of(file=file.written) + matrix)
                models.append(GuessedModel(file.model_names(options), keys))
                continue
            table = _recognised(told.respelled(head_of(file, options, names)), told)
            counted = named_counts(table) if table.columns and may_be_counts else []
            models += [GuessedModel(file.model_names(options, *name), keys) for name, keys in counted]
            tables += [table] if table.columns and not counted else []
    if not (models or tables):
        faults.raise_any()
        problem = "has no column of labels or numbers. Give a file of results."
        raise FaultCode.MISSING_COLUMN.error(f"{printable(file.source.name)} {problem}")
    return models, of_results(tables) or ([] if models else tables[:1])


def _recognised(table: ResultTable, told: Told) -> ResultTable:
    table.tool, table.told = foreign.recognise(table), told.columns_in(table)
    if table.has_subjects:
        table.tool = replace(table.tool, id=table.column(SUBJECT_CASE))
    return table


def _without_answers_that_scores_give(
    models: list[GuessedModel], classes: Sequence[str]
) -> list[GuessedModel]:
    """One model's answers and its probabilities may be in two files. The scores then say it all."""
    for plain, scored in permutations(models, 2):
        if (
            plain.columns
            and scored.columns
            and scored.columns.gives(plain.columns, default_positive(classes))
        ):
            models = [each for each in models if each is not plain]
            why = f"These give the very answers of {quoted(plain.names[0])}, so the two are one model."
            scored.keys.doubt(why, "score", "scores")
    return models


def _add_models(top: Proposal, models: list[GuessedModel]) -> None:
    """Give each model its shortest unique name. Keys that all share go to `defaults`."""
    listed, chosen, shared = [], [], []
    if len(models) > 1 and not top.get("defaults"):
        shared = [each for each in models[0].keys.keys if each.key not in ("matrix", "counts")]
        shared = [each for each in shared if all(each in model.keys.keys for model in models)]
    if shared:
        top.add("defaults", Proposal(shared))
    rivals = Counter(option for model in models for option in set(model.names))
    for options, keys, _ in models:
        chosen.append(name := next((option for option in options if rivals[option] == 1), options[-1]))
        named = Proposal.of(name=name if chosen.count(name) == 1 else f"{name} {chosen.count(name)}")
        listed.append(named + Proposal([each for each in keys.keys if each not in shared]))
    top.add("models", listed, "The first is the baseline." if len(listed) > 1 else "")
