"""Groups by time, and the finding that a rate changed."""

import numpy as np
import pandas as pd
import pytest

from cmreport.errors import InputError
from tests.analysis.studies import evaluate


def periods(dates, every="day", **keys):
    frame = {"ts": dates, "y_true": 1, "y_pred": np.arange(len(dates)) % 2}
    results = evaluate(frame, classes=[0, 1], groups=[{"column": "ts", "every": every, **keys}])
    return [each["group"]["ts"] for each in results.groups]


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        ("day", ["2026-11-09", "2027-01-03"]),
        ("week", ["2026-W46", "2026-W53"]),
        ("month", ["2026-11", "2027-01"]),
        ("quarter", ["2026-Q4", "2027-Q1"]),
        ("year", ["2026", "2027"]),
    ],
)
def test_periods_are_named_and_in_order(every, expected):
    assert periods(["2027-01-03", "2026-11-09"], every) == expected


@pytest.mark.parametrize(
    "dates",
    [
        ["2026-11-09T10:00:00", "2026-11-25 23:59"],
        ["2026-11-10T01:00:00+02:00", "2026-11-24T23:00:00-05:00"],
        ["09/11/2026", "25/11/2026"],
        ["11/9/2026 3:15 PM", "11/25/2026 9:00 AM"],
        ["9 Nov 2026", "25 Nov 2026"],
        ["09.11.2026", "25.11.2026"],
        pd.to_datetime(["2026-11-09", "2026-11-25"]),
        pd.to_datetime(["2026-11-10 05:00", "2026-11-26 05:00"]).tz_localize("Asia/Tokyo"),
    ],
    ids=lambda dates: str(dates[0]),
)
def test_any_spelling_with_one_reading_gives_the_same_days(dates):
    assert periods(dates) == ["2026-11-09", "2026-11-25"]


def test_dates_with_two_readings_need_a_format():
    dates = ["03/04/2026", "05/06/2026"]
    with pytest.raises(InputError, match="format"):
        periods(dates)
    assert periods(dates, format="%d/%m/%Y") == ["2026-04-03", "2026-06-05"]


def test_a_cell_that_is_no_date_is_named():
    with pytest.raises(InputError, match="soon"):
        periods(["2026-11-09", "soon"])


def weekly(found_of_positives):
    """Each week has 1,000 cases, and a tenth of its negatives is flagged."""
    rows = [
        (pd.Timestamp("2026-01-05") + pd.Timedelta(weeks=week), truth, answer)
        for week, (found, positives) in enumerate(found_of_positives)
        for truth, answer, count in (
            (1, 1, found),
            (1, 0, positives - found),
            (0, 1, (1000 - positives) // 10),
            (0, 0, (1000 - positives) * 9 // 10),
        )
        for _ in range(count)
    ]
    return evaluate(
        pd.DataFrame(rows, columns=["ts", "y_true", "y_pred"]), groups=[{"column": "ts", "every": "week"}]
    )


def test_a_fall_is_found_with_its_first_week():
    (found,) = weekly([(160, 200)] * 4 + [(120, 200)] * 3).findings
    assert found["code"] == "changed_over_time"
    values = found["values"]
    assert (values["period"], values["metric"]) == ("2026-W06", "fnr")
    assert (values["before"], values["after"]) == pytest.approx((0.2, 0.4))


def test_a_change_of_prevalence_alone_is_no_finding():
    assert not weekly([(120, 200)] * 4 + [(300, 500)] * 4).findings
