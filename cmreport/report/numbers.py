"""How values, intervals, differences and p-values are written. `extra` is decimals beyond the usual."""

from collections.abc import Callable, Iterable
from decimal import ROUND_HALF_UP, Context, Decimal
from math import ceil, floor, log10

from cmreport.report.language import _, current, left_to_right, plain
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import metric_of

RATIO = metric_of("dor")
"""Any ratio is written as this metric is."""
_MOST_EXTRA_DECIMALS = 6
_HALF_UP = Context(prec=400, rounding=ROUND_HALF_UP)


def _local(english: str) -> str:
    return left_to_right(current().local_number(english))


def _rounded(value: float, decimals: int) -> Decimal:
    # Twelve digits first, so that 313/400 is the 78.25 that it stands for and not the float just below.
    return _HALF_UP.quantize(Decimal(f"{value:.12g}"), Decimal(1).scaleb(-decimals)) + 0


def _scaled(value: float, style: str, extra: int = 0) -> Decimal:
    if style == "percent":
        return _rounded(100 * value, 1 + extra)
    if style == "amount":  # Three significant digits, whatever the unit.
        return _rounded(value, (max(2 - floor(log10(abs(value))), 0) if abs(value) > 1e-12 else 0) + extra)
    usual = {"count": 0, "ratio": 2}.get(style, 3)
    return _rounded(value, max(usual - int(abs(value) >= 10) - int(abs(value) >= 100), 0) + extra)


def _bare(value: float, style: str, extra: int = 0, ceiling: float = 1) -> str:
    """In English digits and with no unit. A value that would round to 0% or 100% is "<0.1" or ">99.9"."""
    shown = _scaled(value, style, extra)
    step = Decimal(1).scaleb(int(shown.as_tuple().exponent))
    if not shown and value > 1e-12:
        return f"<{step:f}"
    if value < ceiling - 1e-12 and ceiling == 1 and shown == _scaled(1, style, extra):
        return f">{shown - step:f}"
    return f"{shown:,f}"


def count(value: float) -> str:
    """A number of cases, which sampling weights can make fractional."""
    return _local(
        f"{int(value):,}"
        if float(value).is_integer()
        else f"{_rounded(value, 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 3):,f}"
    )


def signed_count(value: float) -> str:
    return _local(f"{_rounded(value, 0 if float(value).is_integer() else 1):+,f}" if value else "0")


def fraction(numerator: float, denominator: float) -> str:
    return left_to_right(plain(f"{count(numerator)}/{count(denominator)}"))


def percent(share: float) -> str:
    return _local(f"{_bare(share, 'percent')}%")


def exact_percent(share: float) -> str:
    """A share that the user chose, such as a limit or a level, with all of its digits and no more."""
    return _local(f"{Decimal(f'{100 * share:.10g}'):f}%")


def decimal(value: float) -> str:
    return _local(_bare(value, "decimal"))


def exact(value: float) -> str:
    return _local(f"{value:,.10g}")


def threshold(value: float) -> str:
    """With every digit, since a rounded threshold can flag other cases."""
    return _local(repr(float(value)).removesuffix(".0"))


def value(metric: Metric, number: float, extra: int = 0) -> str:
    return _local(
        _bare(number, metric.style, extra, metric.bounds[1]) + ("%" if metric.style == "percent" else "")
    )


def limit(metric: Metric, number: float) -> str:
    return exact_percent(number) if metric.style == "percent" else exact(number)


def interval(metric: Metric, low: float, high: float, extra: int = 0) -> str:
    extra = max(extra, decimals_to_part(metric, low, high))

    def end(number: float) -> str:
        # A few more decimals read better in a range than ">99.9" does.
        for more in range(3):
            if (text := _bare(number, metric.style, extra + more, metric.bounds[1]))[0] not in "<>":
                return text
        return _bare(number, metric.style, extra, metric.bounds[1])

    first, last = end(low), end(high)
    # Right to left, a dash would put the low end on the other side from where "to" puts it.
    if low < 0 or first[0] in "<>" or last[0] in "<>" or current().direction == "rtl":
        return _("{low} to {high}", low=_local(first), high=_local(last))
    return _local(f"{first}–{last}")


def _signed(metric: Metric, number: float, extra: int) -> str:
    shown = _scaled(number, metric.style, extra)
    return _local(f"{shown:+,f}" if shown else f"{shown:f}")


def _in_points(metric: Metric, number: str, short: bool = False) -> str:
    if metric.style != "percent":
        return number
    return _("{number} pts", number=number) if short else _("{number} points", number=number)


def difference(metric: Metric, number: float, extra: int = 0, short: bool = False) -> str:
    return _in_points(metric, _signed(metric, number, extra), short)


def difference_interval(metric: Metric, low: float, high: float, extra: int = 0) -> str:
    extra = max(extra, decimals_to_part(metric, low, high))
    return _("{low} to {high}", low=_signed(metric, low, extra), high=_signed(metric, high, extra))


def size(metric: Metric, number: float, extra: int = 0, short: bool = False) -> str:
    """How large a difference is, whichever way it goes."""
    extra = max(extra, decimals_to_show(metric, [number]))
    return _in_points(metric, _local(f"{_scaled(abs(number), metric.style, extra):,f}"), short)


def margin(metric: Metric, number: float) -> str:
    if metric.style == "percent" and number == 0.01:
        return _("1 point")
    return _in_points(metric, exact(100 * number if metric.style == "percent" else number))


def p_value(p: float, level: float) -> str:
    """With enough decimals to show on which side of 1 - `level` it lies: 0.0496, and not 0.050."""
    if p < 0.001:
        return _local("<0.001")
    decimals = next((each for each in range(3, 9) if _rounded(p, each) != _rounded(1 - level, 9)), 3)
    return _local(f"{_rounded(p, decimals):f}")


def round_range(low: float, high: float) -> tuple[float, float]:
    """A slightly wider range, with round ends."""
    span = high - low or abs(high) or 1
    step = 10 ** floor(log10(span * 0.6))
    return round(floor(low / step + 1e-9) * step, 12), round(ceil(high / step - 1e-9) * step, 12)


def decimals_to_show(metric: Metric, differences: Iterable[float | None]) -> int:
    """How many more decimals than usual keep all of these from being written as zero."""
    real = [each for each in differences if each is not None and abs(each) > 1e-12]
    return _fewest_decimals(lambda extra: all(_scaled(each, metric.style, extra) for each in real))


def decimals_to_part(metric: Metric, first: float, second: float) -> int:
    """How many more decimals than usual keep two values from being written alike."""
    unrounded = 100 * second if metric.style == "percent" else second

    def are_apart(extra: int) -> bool:
        shown = _scaled(first, metric.style, extra)
        is_on_its_side = (first - second) * (float(shown) - unrounded) > 0
        return is_on_its_side and shown != _scaled(second, metric.style, extra)

    return 0 if abs(first - second) < 1e-9 else _fewest_decimals(are_apart)


def _fewest_decimals(are_enough: Callable[[int], bool]) -> int:
    return next(filter(are_enough, range(_MOST_EXTRA_DECIMALS)), _MOST_EXTRA_DECIMALS)
