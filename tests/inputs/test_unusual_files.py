"""Files that look like another format, or whose quoted values look like the layout around them."""

import csv
import io
import warnings

import numpy as np
import pytest

from tests.inputs.helpers import cells, one_model, read, refusal, write

EXPECTED = {("a", "a"): 1, ("a", "b"): 1, ("b", "b"): 1}


def test_text_that_is_named_like_an_inspect_log():
    assert cells(read(one_model(write("m.eval", "y_true,y_pred / a,a / a,b / b,b")))) == EXPECTED


@pytest.mark.parametrize("name", ["m.csv.1", "m.CSV.txt"])
def test_commas_separate_a_file_without_a_header_wherever_its_name_says_csv(name):
    config = one_model(write(name, "a,a / a,b / b,b"), header=False, truth="1", prediction="2")
    assert cells(read(config)) == EXPECTED


def test_one_json_line_in_a_file_with_both_extensions():
    assert cells(read(one_model(write("m.jsonl.json", '{"y_true": "a", "y_pred": "a"}')))) == {("a", "a"): 1}


@pytest.mark.parametrize("truth", ["verità", "واقعی"])
def test_names_in_a_numpy_record_array(truth):
    with warnings.catch_warnings(action="ignore"):  # Names beyond Latin-1 need version 3 of the format.
        np.save("m.npy", np.array([("a", "a"), ("a", "b"), ("b", "b")], [(truth, "U1"), ("y_pred", "U1")]))
    assert cells(read(one_model("m.npy", truth=truth))) == EXPECTED


@pytest.mark.parametrize("last_line", ["", " \n"])
@pytest.mark.parametrize("padding", ["", " "])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_quoted_value_stays_as_it_is_written(encoding, padding, last_line):
    labels = ["é\nb", "é\n\nb", "é\n \nb", "é\n,,\nb", 'é," b', 'é, " b']
    lines = []
    for label in labels:
        quoted = io.StringIO()
        csv.writer(quoted, quoting=csv.QUOTE_ALL, lineterminator="").writerow([label])
        lines.append(f"{quoted.getvalue()},{padding}{quoted.getvalue()}\n")
    write("m.csv", f"y_true,y_pred\n{''.join(lines)}{last_line}".encode(encoding))
    assert cells(read(one_model("m.csv", encoding=encoding))) == {(label, label): 1 for label in labels}


def test_only_empty_lines_below_the_header():
    write("m.csv", "y_true,y_pred\n\n\n".encode("utf-16"))
    refusal(one_model("m.csv", encoding="utf-16"), "has a header but no rows")


def test_a_matrix_below_a_title_that_prints_another():
    write("m.csv", "last night: [[1 2] [3 4]] / ,a,b / a,5,6 / b,7,8")
    config = {"classes": ["a", "b"], "models": [{"name": "m", "matrix": {"file": "m.csv", "rows": "truth"}}]}
    assert cells(read(config)) == {("a", "a"): 5, ("a", "b"): 6, ("b", "a"): 7, ("b", "b"): 8}
