"""Every Arrow type and pandas dtype in every role: the clean file's result, or the column is named."""

import datetime
import uuid
from collections import Counter
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pyarrow.parquet
import pytest

from cmreport.errors import InputError
from tests.inputs.helpers import cells, one_model, read, write

ROWS = 12
DAY = datetime.datetime(2020, 1, 1)
TEXT = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()]
INTEGERS = [pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
LISTS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda kind: pa.list_(kind, 1)]


def text(numbers, kind=None):
    return pa.array([None if each is None else str(each) for each in numbers], pa.string()).cast(
        kind or pa.string()
    )


def typed(convert, kind):
    return lambda numbers: pa.array([None if each is None else convert(each) for each in numbers], kind)


def extension(kind, make):
    return lambda numbers: pa.ExtensionArray.from_storage(kind, make(numbers))


def series(dtype, convert=int):
    return lambda numbers: pd.Series(
        [None if each is None else convert(each) for each in numbers], dtype=dtype
    )


# Each turns small whole numbers into a column. These must then read as those very numbers.
EXACT = [
    *(lambda numbers, kind=kind: text(numbers, kind) for kind in TEXT),
    *(typed(int, kind) for kind in INTEGERS),
    *(typed(float, kind) for kind in (pa.float32(), pa.float64())),
    typed(np.float16, pa.float16()),
    *(typed(Decimal, kind) for kind in (pa.decimal128(38, 10), pa.decimal256(50, 20), pa.decimal128(3, 0))),
    *(typed(lambda each: [each], kind(pa.int8())) for kind in LISTS),
    typed(lambda each: [Decimal(each)], pa.list_(pa.decimal128(20, 10))),
    typed(lambda each: [str(each)], pa.list_view(pa.string_view())),
    lambda numbers: text(numbers).dictionary_encode(),
    lambda numbers: typed(Decimal, pa.decimal128(38, 10))(numbers).dictionary_encode(),
    lambda numbers: pc.run_end_encode(text(numbers)),
    lambda numbers: pa.chunked_array([text(numbers[:5]), text(numbers[5:])]),
    extension(pa.json_(), text),
    extension(
        pa.fixed_shape_tensor(pa.float32(), [1]), typed(lambda each: [each], pa.list_(pa.float32(), 1))
    ),
    *(series(dtype) for dtype in ("Int8", "UInt64", "Float32", "float16", "float64", "category", object)),
    *(series(dtype, str) for dtype in ("str", "string[python]", "string[pyarrow]", "category", object)),
    series(pd.SparseDtype(float)),
    series(object, Decimal),
    series(object, lambda each: str(each) if each % 2 else each),
    series(object, lambda each: np.array([each])),
    series(pd.ArrowDtype(pa.list_(pa.int8())), lambda each: [each]),
]
# These have spellings of their own, but must keep different values apart and equal ones together.
RESPELLED = [
    *(
        typed(lambda each: DAY + datetime.timedelta(each), pa.timestamp(*unit))
        for unit in (["s"], ["ns", "UTC"])
    ),
    *(
        typed(lambda each: (DAY + datetime.timedelta(each)).date(), kind)
        for kind in (pa.date32(), pa.date64())
    ),
    *(typed(datetime.time, kind) for kind in (pa.time32("s"), pa.time64("ns"))),
    typed(datetime.timedelta, pa.duration("s")),
    typed(lambda each: uuid.UUID(int=2**127 + each).bytes, pa.uuid()),
    typed(lambda each: b"%02d" % each, pa.binary(2)),
    series("period[M]", lambda each: pd.Period("2020-01", "M") + each),
    series("interval[float64, right]", lambda each: pd.Interval(each, each + 1.0)),
    series("category", lambda each: pd.Interval(each, each + 1)),
    series("datetime64[ns, UTC]", lambda each: pd.Timestamp(2020, 1, each + 1, tz="UTC")),
    series("timedelta64[ns]", lambda each: pd.Timedelta(days=each)),
    series(object, lambda each: uuid.UUID(int=each + 1)),
    series(object, lambda each: complex(each, 1)),
]
UNREADABLE = [
    typed(lambda each: bytes([255, each]), pa.binary()),
    typed(lambda each: [bytes([255, each])], pa.list_(pa.binary())),
    typed(lambda each: [[each]], pa.list_(pa.list_(pa.int8()))),
    typed(lambda each: [{"a": each}], pa.list_(pa.struct({"a": pa.int8()}))),
    typed(lambda each: {"a": each}, pa.struct({"a": pa.int8()})),
    typed(lambda each: [("a", each)], pa.map_(pa.string(), pa.int8())),
    typed(lambda each: (each, 0, 0), pa.month_day_nano_interval()),
    lambda numbers: pa.UnionArray.from_sparse(pa.array([0] * len(numbers), pa.int8()), [text(numbers)]),
    series(object, lambda each: {"a": each}),
]
ROLES = {
    "truth": {"model": {"truth": "x", "prediction": "x2"}},
    "id": {"model": {"id": "x"}, "top": {"test_set": {"id": "x2"}}},
    "score": {"model": {"score": "x", "score_type": "raw", "threshold": 2}},
    "weight": {"top": {"weight": {"column": "x", "kind": "sampling"}}},
    "group": {"top": {"groups": ["x"]}},
    "bins": {"top": {"groups": [{"column": "x", "bins": [2]}]}},
    "cluster": {"top": {"cluster": "x"}},
    "folds": {"model": {"folds": "x"}},
    "shown": {"top": {"examples": {"show": ["x"]}}},
    "unused": {"top": {"slices": True}},
}


def containers(columns):
    """The table in each form that can hold its types."""
    if isinstance(columns["x"], pd.Series):
        yield pd.DataFrame(columns)
        try:
            table = pa.table(pd.DataFrame(columns))
        except (pa.ArrowException, TypeError):
            return
    else:
        table = pa.table(columns)
    for name, module in (("t.feather", pyarrow.feather), ("t.parquet", pyarrow.parquet)):
        try:
            (getattr(module, "write_table", None) or module.write_feather)(table, name)
            module.read_table(name)
        except (pa.ArrowException, OSError, TypeError):
            continue
        yield name


def outcome(file, role):
    top = dict(ROLES[role].get("top", {}))
    if "test_set" in top:
        top["test_set"] = top["test_set"] | {"file": file}
    dataset = read(one_model(file, top, **ROLES[role].get("model", {})), keep_rows=True)
    cases = dataset.cases["m"]
    codes = [each.codes for each in (*cases.groups.values(), cases.folds) if each] + [cases.design.cluster]
    codes += [cases.truth, cases.prediction]
    # Each row's first equal row, which does not depend on how values are spelled.
    partitions = [[each.tolist().index(code) for code in each] for each in codes if each is not None]
    numbers = [each.tolist() for each in (cases.scores, cases.design.weight) if each is not None]
    names = dataset.classes.names, [each.labels for each in cases.groups.values()]
    return partitions, numbers, names


@cache
def clean_table(role, seed):
    """Its columns, and what is read from them as plain text."""
    random = np.random.default_rng(seed)
    values = (random.permutation(ROWS) if role == "id" else random.integers(0, 4, ROWS)).tolist()
    numbers = {"x": values, "x2": values[::-1] if role == "id" else values}
    numbers |= {name: random.permutation(np.arange(ROWS) % 2).tolist() for name in ("y_true", "y_pred")}
    return numbers, outcome(write("clean.csv", pd.DataFrame(numbers).to_csv(index=False)), role)


@pytest.mark.parametrize("place", range(len(EXACT + RESPELLED + UNREADABLE)))
def test_each_type_in_each_role(place):
    make = (EXACT + RESPELLED + UNREADABLE)[place]
    for role in ROLES:
        numbers, expected = clean_table(role, place % 4)
        # A blank row in the middle makes the reader look at every column.
        padded = {name: [*column[:3], None, *column[3:]] for name, column in numbers.items()}
        plain = (
            (lambda column: pd.Series(column, dtype="Int8")) if isinstance(make([1]), pd.Series) else pa.array
        )
        for file in containers(
            {name: (make if "x" in name else plain)(each) for name, each in padded.items()}
        ):
            if make in EXACT:
                assert outcome(file, role) == expected, (role, file)
                continue
            try:
                found = outcome(file, role)
            except InputError as error:
                assert make in UNREADABLE or role in ("score", "weight", "bins"), (role, file, error)
                assert role != "unused" and ("'x'" in str(error) or "'x2'" in str(error)), (role, file, error)
            else:
                assert found[0] == expected[0] or role in ("score", "weight", "bins"), (role, file)


def test_months_and_intervals_keep_their_names_in_parquet():
    months = pd.period_range("2020-01", periods=2, freq="M")
    pd.DataFrame({"y_true": 1, "y_pred": 1, "m": months, "i": pd.interval_range(0, 2)}).to_parquet(
        "t.parquet"
    )
    groups = read(one_model("t.parquet", {"groups": ["m", "i"]})).cases["m"].groups
    assert [each.labels for each in groups.values()] == [
        [("2020-01",), ("2020-02",)],
        [("(0, 1]",), ("(1, 2]",)],
    ]


def test_a_null_in_a_list_leaves_its_other_labels():
    pyarrow.parquet.write_table(pa.table({"y_true": [["a", None, "b"]], "y_pred": [["a"]]}), "t.parquet")
    assert cells(read(one_model("t.parquet", {"task": "multilabel"}))) == {("ab", "a"): 1}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["<f2", ">f2", ">f4", "<f8"])
def test_a_score_of_any_precision_meets_its_threshold(kind, order):
    np.save("m.npy", np.array([[1, 0.9], [0, 0.3], [0, 0.1]], kind, order=order))
    assert read(one_model("m.npy", truth="1", score="2"), keep_rows=True).cases["m"].scores.tolist() == [
        0.9,
        0.3,
        0.1,
    ]


def test_an_array_of_many_long_paths():
    paths = np.array([f"/data/{'x' * 100}/{number}.jpg" for number in range(170_000)])
    np.savez("m.npz", id=paths, y_true=np.arange(len(paths)) % 2, y_pred=np.ones(len(paths), bool) * 1)
    assert Counter(cells(read(one_model("m.npz")))) == {("0", "1"): 85_000, ("1", "1"): 85_000}


def test_the_scores_of_many_classes_keep_their_precision_and_are_not_copied():
    scores = np.random.default_rng(0).dirichlet(np.ones(60), 300).astype(np.float32)
    np.save("m.npy", scores)
    np.save("t.npy", np.arange(300) % 60)
    cases = read(one_model("m.npy", {"test_set": {"file": "t.npy"}}, scores="in_order")).cases["m"]
    assert cases.scores.dtype == np.float32 and not cases.scores.flags.owndata
    assert np.array_equal(cases.scores, scores) and np.array_equal(cases.prediction, scores.argmax(axis=1))


@pytest.mark.parametrize("threshold", [0.5, 0.7])
def test_the_scores_of_many_labels_meet_their_threshold(threshold):
    np.save("m.npy", np.full((3, 60), threshold, np.float32))
    np.save("t.npy", np.ones((3, 60), np.int8))
    top = {"task": "multilabel", "test_set": {"file": "t.npy", "truth": "{class}"}}
    scores = read(one_model("m.npy", top, scores="{class}", threshold=threshold)).cases["m"].scores
    assert (scores.astype(float) >= threshold).all() and (scores.dtype == np.float32) == (threshold == 0.5)


def test_unrounded_scores_are_not_merged_and_rounded_ones_are():
    frame = pd.DataFrame(
        {"y_true": np.arange(100_000) % 2, "y_score": np.random.default_rng(0).random(100_000)}
    )
    assert read(one_model(frame)).cases["m"].design.count is None
    assert read(one_model(frame.round(2))).cases["m"].design.rows == 202


def test_ids_match_however_a_decimal_was_printed():
    write("truth.csv", "id,y_true / 0E-10,a / 10.0000000000,b / 2.001,a / 007.00,b")
    write("m.csv", "id,y_pred / 007,b / 2.001,a / 10,b / 0,a")
    cases = read(one_model("m.csv", {"test_set": {"file": "truth.csv"}})).cases["m"]
    assert cases.truth.tolist() == cases.prediction.tolist() == [0, 1, 0, 1]


def test_a_decimal_zero_that_became_text_is_the_class_0():
    zero, one = Decimal("0.0000000000"), Decimal("1.0000000000")
    mixed = pd.DataFrame({"y_true": [zero, one, "0"], "y_pred": [0, 1, 0]})
    for file in (mixed, write("m.csv", mixed.to_csv(index=False))):
        assert list(read(one_model(file)).classes.names) == ["0", "1"]
