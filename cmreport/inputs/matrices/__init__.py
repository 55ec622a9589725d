"""Ready-made confusion matrices and counts as Cases: a few rows with large counts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cmreport.cases import Cases, Classes
from cmreport.config import Config
from cmreport.config.sources import MatrixSource, Model
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, InputError, listed, printable, quoted
from cmreport.inputs.cells import CodedText
from cmreport.inputs.classes import Spellings
from cmreport.inputs.covariates import stratified
from cmreport.inputs.formats import format_of, open_grid
from cmreport.inputs.formats.grid import Grid, text_grid
from cmreport.inputs.formats.printed import BareGrid
from cmreport.inputs.formats.streams import extension
from cmreport.inputs.matrices.parsing import ParsedMatrix, parse_matrix
from cmreport.inputs.sources import locate
from cmreport.inputs.sources.base import Source
from cmreport.spelling import folded
from cmreport.stats.base import MISSING, Array
from cmreport.stats.design import Design


def read_matrices(config: Config, keys: MatrixSource) -> list[ParsedMatrix]:
    """A matrix for each file. Several, such as one for each fold, add up."""
    return [replace(_read(config, each, keys), digest=each.digest()) for each in locate(config, keys)]


def _read(config: Config, source: Source, keys: MatrixSource) -> ParsedMatrix:
    # A condition on a named part of the path has already picked the files.
    parts = {folded(name): folded(source.parts[name]) for name in source.named_parts}
    where = {
        column: values
        for column, values in keys.where.items()
        if parts.get(folded(column)) not in set(map(folded, as_list(values)))
    }
    classes = [*(config.classes or ()), *as_list(config.positive)]

    def parsed(grid: Grid, has_header: bool) -> ParsedMatrix:
        own_keys = keys.model_copy(update={"where": where, "header": has_header})
        return parse_matrix(grid, source.name, own_keys, classes, config.missing_values)

    grid = open_grid(source, keys)
    if isinstance(grid, BareGrid) and format_of(source) == "text":
        with suppress(InputError):  # A file that is itself a matrix may print another in its title.
            return parsed(text_grid(source, keys), keys.header)
    is_bare = extension(source) == ".npy" or isinstance(grid, BareGrid)
    return parsed(grid, keys.header and not is_bare)


def as_cases(
    config: Config, model: Model, matrices: Sequence[ParsedMatrix], classes: Classes
) -> tuple[Cases, dict[str, int]]:
    """The cases, and how many were left out for each reason."""
    cells = [_cells(config, matrix, classes) for matrix in matrices]
    truth, prediction, count = np.hstack(cells) if cells else _binary_cells(config, model, classes)
    lacks_truth, lacks_answer = truth == MISSING, (prediction == MISSING) & (truth != MISSING)
    is_kept, excluded = count > 0, {}
    for reason, rows in (("missing_truth", lacks_truth), ("missing_prediction", lacks_answer)):
        if getattr(config, reason) == "drop" and count[rows].any():
            is_kept, excluded[reason] = is_kept & ~rows, int(count[rows].sum())
    kept = np.flatnonzero(is_kept)
    if not len(kept):
        raise FaultCode.BAD_MATRIX.at(
            config.at_model(model.name), "every case of the matrix is missing its truth or prediction."
        )
    is_known = config.cluster is None and (config.weight is None or config.weight.kind == "frequency")
    truth, prediction = truth[kept], prediction[kept]
    design = Design(len(kept), count[kept], known=is_known)
    if config.strata:
        strata = _strata(config, config.strata.column, {"truth": truth, "prediction": prediction}, classes)
        design = stratified(config, design, strata, f"the matrix of {quoted(model.name)}")
    return Cases({"truth": truth, "prediction": prediction}, design), excluded


def _strata(config: Config, column: str, axes: dict[str, Array], classes: Classes) -> CodedText:
    if (codes := axes.get(folded(column))) is None:
        raise FaultCode.BAD_DESIGN.at(
            config.at("strata", "column"),
            f"a matrix or counts have no column {quoted(column)}. "
            "Give `prediction` or `truth`, whichever the sample was drawn within.",
        )
    if (codes == MISSING).any():
        raise FaultCode.BAD_DESIGN.at(
            config.at("strata"), f"a case without a {column} is in no stratum. Drop such cases."
        )
    return CodedText(codes, classes.names)


def _binary_cells(config: Config, model: Model, classes: Classes) -> Array:
    """Like `_cells`, for the four `counts` of a config."""
    counts = model.counts
    assert counts is not None
    is_unnamed_pair = config.task == "multiclass" and classes.names == ["negative", "positive"]
    if classes.positive is None and not is_unnamed_pair:
        raise FaultCode.WRONG_TASK.at(
            config.at_model(model.name, "counts"),
            f"counts need a binary task. Set `positive` to one of {listed(classes.names)}.",
        )
    positive = classes.names.index(classes.positive or "positive")
    negative = 1 - positive
    truth, prediction = [positive, positive, negative, negative], [positive, negative] * 2
    return np.array([truth, prediction, [counts.tp, counts.fn, counts.fp, counts.tn]])


def _cells(config: Config, matrix: ParsedMatrix, classes: Classes) -> Array:
    """Three arrays, with the truth, the prediction and the count of each cell that is not zero."""
    size = len(classes.names)
    if matrix.truth is None or matrix.prediction is None:
        if matrix.counts.shape != (size, size):
            raise FaultCode.BAD_MATRIX.error(
                f"{printable(matrix.name)} is {' × '.join(map(str, matrix.counts.shape))}, "
                f"but there are {size:,} classes: {listed(classes.names)}. "
                "Bare numbers need a row and a column for each, in that order, and no totals."
            )
        truth = prediction = np.arange(size)
    else:
        truth = _codes(matrix.truth, classes, config.missing_truth, "missing_truth")
        prediction = _codes(matrix.prediction, classes, config.missing_prediction, "missing_prediction")
    rows, columns = np.nonzero(matrix.counts)
    return np.array([truth[rows], prediction[columns], matrix.counts[rows, columns]])


def _codes(axis: Spellings, classes: Classes, policy: str, key: str) -> Array:
    missing = {spelling for spelling, labels in axis.meanings.items() if not labels}
    if missing and policy == "error":
        problem = f"is listed under `missing_values`. Set `{key}` to say what becomes of its cases."
        raise axis.fault(missing, problem)
    return np.array([classes.code(labels[0]) if labels else MISSING for labels in axis.meanings.values()])
