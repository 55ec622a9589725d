"""Numbering ids, against a Python dictionary."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from cmreport.inputs import ids

STEMS = st.sampled_from(["", "a", "case-0000", "x" * 64, "é" * 40])
IDS = st.builds(
    "{}{}{}".format, st.sampled_from(["", "1", "2"]), STEMS, st.sampled_from(["", "\0", "1", "2"])
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(IDS, max_size=25), min_size=1, max_size=4), st.booleans(), st.integers(1, 30))
def test_ids_are_numbered_exactly_and_in_order_however_their_hashes_collide(columns, all_collide, step):
    number = {}
    expected = [[number.setdefault(each, len(number)) for each in column] for column in columns]
    hashes = (lambda column: np.zeros(len(column), np.uint64)) if all_collide else ids._hashes
    with patch.object(ids, "_hashes", hashes), patch.object(ids, "_ROWS_PER_STEP", step):
        sliced = [pa.array(["padding", *column], pa.large_string())[1:] for column in columns]
        distinct, places = ids.number_ids(sliced)
    assert distinct.to_pylist() == list(number)
    assert [each.tolist() for each in places] == expected
