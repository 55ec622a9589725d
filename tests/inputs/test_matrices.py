"""Ready-made confusion matrices."""

import numpy as np
import pandas as pd
import pytest

from tests.inputs.helpers import cells, read, refusal, write

EXPECTED = {("a", "a"): 5, ("a", "b"): 1, ("b", "b"): 7}
CROSSTAB = pd.crosstab(
    pd.Series(list("a" * 6 + "b" * 7), name="truth"),
    pd.Series(list("a" * 5 + "b" * 8), name="guess"),
    margins=True,
)


def matrix(file, top=None, **keys):
    return {"models": [{"name": "m", "matrix": {"file": file, "rows": "truth", **keys}}], **(top or {})}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (",a,b / a,5,1 / b,0,7", {}),
        (",a,b / a,5,0 / b,1,7", {"rows": "prediction"}),
        (";B;A / a;1,0;5,0 /  / b;7;", {}),
        ("Run 7 /  / ,a,b / a,5,1 / b,0,7 / ,,", {}),
        ("Run 7 / A forest / All sites / Tuesday / Night / ,a,b / a,5,1 / b,0,7", {}),
        (",Predicted, / Actual,a,b / a,5,1 / b,0,7", {}),
        (",a,b,Sum / a,5,1,6 / b,0,7,7", {}),
        (",a,b,TOTAL / a,5,1,6 / b,0,7,7 / Total,5,8,", {}),
        ('"a"\t"b" / "a"\t5\t1 / "b"\t0\t7', {}),
        ("note / x,,a,b,recall / x,a,5,1,0.83 / x,b,0,7,1", {"range": "B2:D4"}),
        ("run,,a,b / old,a,1,1 / new,a,5,1 / new,b,0,7", {"where": {"run": "new"}}),
        ("5 1 / 0 7", {"header": False}),
    ],
)
def test_layouts(text, keys):
    assert cells(read(matrix(write("cm.csv", text), {"classes": ["a", "b"]}, **keys))) == EXPECTED


def test_a_crosstab_in_each_format():
    CROSSTAB.to_csv("cm.csv")
    CROSSTAB.to_excel("cm.xlsx")
    for file in ("cm.csv", "cm.xlsx", CROSSTAB):
        assert cells(read(matrix(file))) == EXPECTED


def test_the_matrices_of_folds_add_up():
    np.save("cm1.npy", [[2, 1], [0, 3]])
    np.save("cm2.npy", [[3, 0], [0, 4]])
    assert cells(read(matrix("cm*.npy", {"classes": ["a", "b"]}))) == EXPECTED


def test_all_can_be_a_class():
    write("cm.csv", ",AML,ALL / AML,5,1 / ALL,2,7")
    assert sum(cells(read(matrix("cm.csv"))).values()) == 15
    write("cm.csv", ",AML,ALL / AML,5,5 / ALL,5,5")
    assert sum(cells(read(matrix("cm.csv", {"classes": ["AML", "ALL"]}))).values()) == 20


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        (",a,b / a,5,1 / b,0,7 / Total,5,9", {}, "line 4: 'Total' is not the sum"),
        (",a,b,All / a,5,2,6 / b,0,7,7 / All,5,8,13", {}, "'All' is not the sum"),
        (",a,b / a,0.8,0.2 / b,0,1", {}, "line 2: '0.8' is not a count"),
        (",a,b / a,5,-1 / b,0,7", {}, "'-1' is not a count"),
        (";a;b / a;1.250;1 / b;0;7", {}, "thousands"),
        (",a,a / a,5,1 / b,0,7", {}, "two rows or two columns"),
        (",a,b / a,5,1 / b,0", {}, "line 3"),
        (",a,b / a,5,1,9 / b,0,7", {}, "cm.csv, line"),
        (",a,b / a,,1 / b,0,7", {}, "line 2: a count is empty"),
        (",a,b / a,0,0 / b,0,0", {}, "every count is 0"),
        ("5,1,2 / 1,7,0 / 2,0,9", {}, "`header: false`"),
        ("5,1 / 0,7", {"header": False}, "List `classes`"),
    ],
)
def test_faults(text, keys, expected):
    refusal(matrix(write("cm.csv", text), **keys), expected)
