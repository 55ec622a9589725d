"""The metrics that a user defines: of a measure, or by a formula of the four counts.

A formula is data. It is walked over a few kinds of node, in floating point, so it can neither run code nor
take long.
"""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf, isnan
from typing import Any

import numpy as np

from cmreport.errors import quoted
from cmreport.stats.base import N_, Array, Counts, Estimate, ratio
from cmreport.stats.estimators.of_tables import Drawn
from cmreport.stats.estimators.of_values import CaseValues, Mean, Quantile
from cmreport.stats.estimators.protocol import Estimator, Formula
from cmreport.stats.metrics.declaration import HIGHER, LOWER, Metric
from cmreport.stats.sample import Block, Sample

LONGEST_FORMULA, LARGEST_EXPONENT = 300, 100
OF_A_MEASURE = r"^(mean|median|p95)\((.+)\)$"
_STATISTICS: dict[str, tuple[str, str, Callable[[CaseValues], Estimator]]] = {
    "mean": (N_("mean {text}"), N_("The mean of {text} over the cases that have one."), Mean),
    "median": (
        N_("median {text}"),
        N_("Half of the cases have less {text} than this."),
        partial(Quantile, share=0.5),
    ),
    "p95": (
        N_("95th percentile of {text}"),
        N_("One case in twenty has more {text} than this."),
        partial(Quantile, share=0.95),
    ),
}
_HINTS = {HIGHER: N_("higher is better"), LOWER: N_("lower is better")}
_COUNTS = ("tp", "fn", "fp", "tn", "n")
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: ratio,
    ast.Pow: np.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OF_ONE, _OF_SEVERAL = {"sqrt": np.sqrt, "abs": np.abs}, {"min": np.minimum, "max": np.maximum}


def measure_column(name: str) -> str:
    """The name of a measure among the columns of the cases."""
    return f"measure({name})"


def _declaring(name: str, direction: int) -> Callable[..., Metric]:
    """What all of a user's metrics have in common."""
    hint = _HINTS.get(direction, "")
    return partial(
        Metric, hint=hint, direction=direction, bounds=(-inf, inf), style="amount", users_text=name
    )


def of_measure(name: str, direction: int) -> list[Metric]:
    def values(sample: Sample) -> Array:
        return sample.columns.get(measure_column(name), np.full(sample.design.rows, np.nan))

    return [
        _declaring(name, direction)(
            key=f"{kind}({name})",
            name=title,
            meaning=meaning,
            needs=frozenset(),
            is_of_values=True,
            any_shape=estimator_of(values),
        )
        for kind, (title, meaning, estimator_of) in _STATISTICS.items()
    ]


class _DrawnFormula(Drawn):
    def estimate_tables(self, block: Block) -> list[Estimate]:
        """A formula can be undefined in some draws, as the root of a difference is."""
        found = super().estimate_tables(block)
        return [
            each._replace(no_interval="no_method") if isnan(each.low + each.high) else each for each in found
        ]


def of_formula(name: str, text: str, direction: int) -> Metric:
    """Raises a ValueError, which says what is wrong with the formula."""
    formula = _parsed(text)

    def finite(counts: Counts) -> Array:
        with np.errstate(all="ignore"):
            values = formula(counts) + np.zeros(np.shape(counts.tp))
        return np.where(np.isfinite(values), values, np.nan)

    return _declaring(name, direction)(
        key=name,
        name="{text}",
        meaning=N_("A formula that this report’s config defines."),
        formula=re.sub(rf"\b({'|'.join(_COUNTS)})\b", lambda count: count[0].upper(), text.strip().lower()),
        per_class=_DrawnFormula(finite),
    )


def _parsed(text: str) -> Formula:
    if len(text) > LONGEST_FORMULA:
        raise ValueError(f"a formula may have at most {LONGEST_FORMULA} characters.")
    try:
        return _walked(ast.parse(text.strip().lower(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise ValueError(
            f"{quoted(text)} is not a formula. Write one like (120 * tp - 15 * fp) / n."
        ) from None


def _walked(node: ast.expr) -> Formula:
    match node:
        case ast.Constant(number) if type(number) in (int, float):
            constant = np.array(float(number))  # type: ignore[arg-type]
            return lambda _: constant
        case ast.Name(count) if count in _COUNTS:
            return operator.attrgetter(count)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], [operand])
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            if isinstance(sign, ast.Pow):
                _check_exponent(right)
            return _applied(_OPERATORS[type(sign)], [left, right])
        case ast.Call(ast.Name(name), [argument], []) if name in _OF_ONE:
            return _applied(_OF_ONE[name], [argument])
        case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in _OF_SEVERAL:
            return _applied(lambda *values: reduce(_OF_SEVERAL[name], values), arguments)
    raise ValueError(
        f"{quoted(ast.unparse(node))} cannot stand in a formula. "
        "Use tp, fn, fp, tn, n, numbers, + - * / **, sqrt, abs, min and max."
    )


def _applied(function: Callable[..., Array], nodes: Sequence[ast.expr]) -> Formula:
    arguments = list(map(_walked, nodes))
    return lambda counts: function(*(each(counts) for each in arguments))


def _check_exponent(node: ast.expr) -> None:
    unknown = np.array(np.nan)
    with np.errstate(all="ignore"):
        exponent = _walked(node)(Counts(unknown, unknown, unknown, unknown))
    if not abs(exponent) <= LARGEST_EXPONENT:
        raise ValueError(
            f"the exponent after ** must be a number from -{LARGEST_EXPONENT} to {LARGEST_EXPONENT}."
        )
