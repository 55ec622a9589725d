import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmreport.report import numbers
from cmreport.report.language import plain, speaking
from cmreport.stats.metrics.registry import METRICS

ACCURACY, F1, RATIO = METRICS["accuracy"], METRICS["f1"], METRICS["dor"]


@pytest.mark.parametrize(
    ("metric", "value", "written"),
    [
        (ACCURACY, 313 / 400, "78.3%"),
        (ACCURACY, 1 / 16, "6.3%"),
        (ACCURACY, 0, "0.0%"),
        (ACCURACY, 1, "100.0%"),
        (ACCURACY, 0.99995, ">99.9%"),
        (ACCURACY, 0.0004, "<0.1%"),
        (F1, 0.99999, ">0.999"),
        (F1, 0.0625, "0.063"),
        (METRICS["mcc"], -0.25, "−0.250"),
        (METRICS["mcc"], -1e-9, "0.000"),
        (RATIO, 0.999, "1.00"),
        (RATIO, 1234.5, "1,235"),
    ],
)
def test_values_round_half_up_and_never_to_a_false_extreme(metric, value, written):
    assert numbers.value(metric, value) == written


def test_an_intervals_end_gets_the_decimals_that_keep_it_from_a_false_extreme():
    assert numbers.interval(ACCURACY, 0.9941, 0.9998) == "99.4–99.98"
    assert numbers.interval(METRICS["mcc"], -0.2, 0.1) == "−0.200 to 0.100"


@pytest.mark.parametrize(
    ("p", "written"),
    [(0, "<0.001"), (0.0044, "0.004"), (0.04996, "0.04996"), (0.0502, "0.0502"), (0.05, "0.050")],
)
def test_a_p_value_stays_on_its_side_of_the_limit(p, written):
    assert numbers.p_value(p, 0.95) == written


@settings(derandomize=True, max_examples=200)
@given(st.integers(1, 999_999), st.integers(1, 9999))
def test_a_value_that_misses_a_limit_is_written_on_its_own_side_of_it(millionths, limit):
    value, limit = millionths / 1e6, limit / 1e4
    written = numbers.value(ACCURACY, value, numbers.decimals_to_part(ACCURACY, value, limit))
    if written[0] not in "<>" and abs(value - limit) > 1e-9:
        assert (float(written[:-1]) - 100 * limit) * (value - limit) > 0


def test_a_threshold_keeps_every_digit():
    assert numbers.threshold(0.12345678901234) == "0.12345678901234"


@pytest.mark.parametrize(
    ("language", "share", "count"), [("it", "26,7%", "12.345"), ("fa", "۲۶٫۷٪", "۱۲٬۳۴۵")]
)
def test_numbers_are_local(language, share, count):
    with speaking(language):
        assert (plain(numbers.percent(40 / 150)), plain(numbers.count(12345))) == (share, count)
