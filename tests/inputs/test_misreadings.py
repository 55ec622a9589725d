"""Ordinary files that could give a wrong number without any error."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from cmreport.config import load_config
from cmreport.errors import InputError
from cmreport.inputs.formats import streams
from cmreport.inputs.load import gather_locally, load_dataset
from tests.inputs.helpers import cells, notices, one_model, read, refusal, write
from tests.support import ROOT


@pytest.mark.parametrize("keys", [{}, {"range": "A1:C999"}])
@pytest.mark.parametrize("before", [0, 300])
@pytest.mark.parametrize("separator", "\t;|")
def test_bare_quotes_are_never_one_value_unasked(separator, before, keys):
    rows = ["w,y_true,y_pred", *["w,a,a"] * before, '",a,a', "w,b,a", '",b,b']
    write("m.txt", "\n".join(rows).replace(",", separator))
    refusal(one_model("m.txt", **keys), f"line {before + 2}", "`quoting: none`")
    assert read(one_model("m.txt", quoting="none", **keys)).cases["m"].size == before + 3
    assert read(one_model("m.txt", quoting="double", **keys)).cases["m"].size == before + 1


def test_bare_quotes_in_a_lone_column():
    top = {"test_set": {"file": write("t.txt", '" / a / "'), "header": False}}
    refusal(one_model("t.txt", top, header=False), "line 1", "`quoting: none`")


def workbook(rows, merged=(), name="m.xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for each in merged:
        book.active.merge_cells(each)
    book.save(name)
    return book


def test_merged_cells_fill_their_rows_but_a_merged_header_is_no_case():
    workbook(
        [["Title"], ["y_true", "y_pred"], [], ["a", "a"], [None, "b"], ["b", "b"]],
        ["A1:B1", "A2:A3", "B2:B3", "A4:A5"],
    )
    assert cells(read(one_model("m.xlsx"))) == {("a", "a"): 1, ("a", "b"): 1, ("b", "b"): 1}


@pytest.mark.parametrize("name", ["m.xlsx", "m.ods"])
def test_the_index_that_pandas_merges(name):
    frame = pd.DataFrame({"model": list("aabb"), "n": range(4), "y_true": 1, "y_pred": [1, 1, 1, 0]})
    frame.set_index(["model", "n"]).to_excel(name)
    assert cells(read(one_model(name, where={"model": "b"}))) == {("1", "1"): 1, ("1", "0"): 1}


def test_a_model_that_is_merged_over_the_rows_of_its_matrix():
    workbook([["model", None, "a", "b"], ["x", "a", 5, 1], [None, "b", 2, 7]], ["A2:A3"])
    matrix = {"file": "m.xlsx", "rows": "truth", "where": {"model": "x"}}
    assert read({"models": [{"name": "m", "matrix": matrix}]}).cases["m"].size == 15


def test_a_hidden_sheet_is_read_only_by_name():
    book = workbook([["y_true", "y_pred"], [1, 1]])
    hidden = book.copy_worksheet(book.active)
    hidden.title, hidden.sheet_state, hidden["B2"] = "old", "hidden", 0
    book.save("m.xlsx")
    assert cells(read(one_model("m.xlsx"))) == {("1", "1"): 1}
    assert cells(read(one_model("m.xlsx", sheet="old"))) == {("1", "0"): 1}


def test_formulas_that_were_stored_as_zeros_are_refused_where_they_are_used():
    workbook([["y_true", "y_pred", "own"], [1, "=A2", 1], [0, "=A3", 0]], name="plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("m.xlsx", "w") as zeros:
        for name in plain.namelist():  # As XlsxWriter stores them.
            zeros.writestr(
                name, plain.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>")
            )
    refusal(one_model("m.xlsx"), "cell B2", "never calculated")
    assert read(one_model("m.xlsx", {"slices": True}, prediction="own")).cases["m"].size == 2


@pytest.mark.parametrize("kind", ["chart_first", "manual", "array"])
def test_formulas_that_xlsxwriter_left_uncalculated_are_refused(kind):
    file = str(ROOT / f"tests/data/tools/xlsxwriter_{kind}.xlsx")
    refusal(one_model(file), "cell C2", "never calculated")
    assert cells(read(one_model(file, prediction="own"))) == {("1", "1"): 1, ("0", "0"): 1}


@pytest.mark.parametrize("padding", [0, 4, 2**14])
def test_every_stream_of_an_xz_file_is_read(padding):
    parts = [b"y_true,y_pred\n1,1\n", b"", b"1,0\n" * 50_000, b"0,0\n"]
    write("m.csv.xz", b"".join(lzma.compress(part) + bytes(padding) for part in parts))
    assert cells(read(one_model("m.csv.xz"))) == {("1", "1"): 1, ("1", "0"): 50_000, ("0", "0"): 1}


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("xz", lzma.compress),
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("zst", lambda part: pa.compress(part, "zstd", asbytes=True)),
    ],
)
def test_a_second_stream_is_read_or_refused_but_never_dropped(suffix, compress):
    name, first, second = f"m.csv.{suffix}", compress(b"y_true,y_pred\n1,1\n"), compress(b"1,0\n")
    assert cells(read(one_model(write(name, first + second)))) == {("1", "1"): 1, ("1", "0"): 1}
    for damaged in (b"#" + second[1:], second[:-5], second[:3], bytes(3) + b"#" + second):
        refusal(one_model(write(name, first + damaged)), "cannot be read")


def test_a_parquet_page_must_match_its_checksum():
    frame = pd.DataFrame({"y_true": ["aaaa", "bbbb"], "y_pred": "aaaa"})
    frame.to_parquet("m.parquet", compression=None, write_page_checksum=True)
    write("m.parquet", Path("m.parquet").read_bytes().replace(b"bbbb", b"aaaa", 1))
    refusal(one_model("m.parquet"), "checksum")


@pytest.mark.parametrize(
    ("disturb", "expected"),
    [
        (lambda: Path("swapped.csv").replace("b.csv"), "b.csv changed"),
        (Path("b.csv").unlink, "b.csv was removed"),
    ],
)
def test_a_file_that_changes_after_its_header_was_read(disturb, expected):
    files = [write(name, "y_true,y_pred / 1,0") for name in ("a.csv", "b.csv")]
    write("swapped.csv", "y_pred,y_true / 1,0")

    def gather(plan, progress):
        disturb()
        return gather_locally(plan, progress)

    with pytest.raises(InputError, match=expected):
        load_dataset(load_config(one_model(files)), {}, gather=gather)


def test_numbers_to_regress_on_are_named_as_such_and_codes_are_not():
    values = np.random.default_rng(0).normal(500, 100, 500)
    for truth in (values.round(2), values.round() * 100):
        frame = pd.DataFrame({"y_true": truth, "y_pred": np.roll(truth, 1)})
        assert "looks_continuous" in notices(read(one_model(frame)))
    assert not notices(read(one_model(frame.assign(y_pred=frame.y_true))))
    refusal(one_model(pd.DataFrame({"y_true": values, "y_pred": values + 1})), "continuous")
    refusal(one_model(pd.DataFrame({"y_true": np.arange(30_000) / 7, "y_pred": 1})), "continuous")


@pytest.mark.parametrize(
    "name", ["m.csv.gz", "m.jsonl.bz2", "m.npy.gz", "m.csv.xz", "m.zip", "m.npz", "m.xlsx"]
)
def test_a_file_that_expands_past_the_limit(name, monkeypatch):
    monkeypatch.setattr(streams, "MOST_BYTES", 10**5)
    content = b"y_true,y_pred\n" + b"1,1\n" * 10**5
    if codec := {"gz": gzip, "bz2": bz2, "xz": lzma}.get(name.split(".")[-1]):
        write(name, codec.compress(content))
    else:
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("m.csv", content)
    refusal(one_model(name), name, "expands")


@pytest.mark.parametrize("row", ["{0 a, 1 b}", "a,'b", "a,b,{2}", "a"])
def test_an_arff_row_that_cannot_be_read(row):
    write("m.arff", f"@attribute y_true {{a,b}} / @attribute y_pred {{a,b}} / @data / a,a / % / {row}")
    refusal(one_model("m.arff"), "line 6")


def test_arff_has_its_own_missing_value_and_escapes():
    write("m.arff", r"@attribute y_true string / @attribute y_pred string / @data / '?',? / 'it\'s, 5%',?")
    dataset = read(one_model("m.arff", {"missing_prediction": "wrong"}))
    assert cells(dataset) == {("?", None): 1, ("it's, 5%", None): 1}


def test_a_point_that_could_separate_thousands():
    top = {"weight": {"column": "w", "kind": "sampling"}}
    refusal(one_model(write("m.csv", "y_true;y_pred;w / 1;1;2,5 / 0;0;1.500"), top), "line 3", "thousands")
    workbook([["y_true", "y_pred", "w"], [1, 1, 1.125], [0, 0, "1.500"]])
    refusal(one_model("m.xlsx", top), "cell C3", "thousands")
