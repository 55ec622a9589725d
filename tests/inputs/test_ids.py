"""Numbering ids, against a Python dictionary."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmreport.inputs import ids
from cmreport.inputs.cells import as_dictionary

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


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["0", "1", "a", "\x7f", " ", "", "é", "10"]), max_size=6))
def test_labels_of_one_byte_are_coded_as_arrow_codes_any(labels):
    strings = pa.array(["padding", *labels], pa.string())[1:]
    found, expected = as_dictionary(strings), strings.dictionary_encode()
    assert found.dictionary.to_pylist() == expected.dictionary.to_pylist()
    assert found.indices.to_pylist() == expected.indices.to_pylist()


@pytest.mark.parametrize("form", ["{0}", "case-{0:09}", "{1:08}{2:08}", "{1}/images/{2}.png"])
def test_ids_as_people_number_them_have_different_hashes(form):
    """A collision gives no wrong result, but costs a second pass over the file."""
    names = [form.format(number, *divmod(number, 300)) for number in range(90_000)]
    assert len(set(ids.hash_column(pa.array(names, pa.large_string())).tolist())) == len(names)
