"""Without `examples`, no output names a person or quotes one case's reply. With it, every error is listed."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cmreport
from cmreport import InputError, pipeline, rendering
from cmreport.analysis.slices.columns import read_column
from cmreport.analysis.slices.identifiers import identifies
from cmreport.verification import verify
from tests.support import ROOT

WORDS = ["north", "south", "east"]
FINDS = {"name": "m", "prediction": {"column": "reply", "find": "only"}}


@pytest.mark.parametrize(
    ("name", "values", "is_identifying"),
    [
        ("patient_id", [1, 2, 3], True),
        ("customerName", WORDS, True),
        ("Referring doctor", WORDS, True),
        ("id_paziente", WORDS, True),
        ("شناسه بیمار", WORDS, True),
        ("subject", [f"S{n}" for n in range(12)], True),
        ("acct_id", range(30), True),
        ("x", [f"MRN-{48100 + n}" for n in range(12)], True),
        ("x", range(48101, 48131), True),
        ("x", ["a@example.org", "b@example.org"], True),
        ("x", ["a.pdf", "b.pdf"], True),
        ("x", [f"Given{n} Family{n}" for n in "abcdefghijkl"], True),
        ("x", [f"passage {n} " + "and so on " * 10 for n in range(12)], True),
        ("patient_age", range(18, 90), False),
        ("days_as_customer", range(50), False),
        ("site_id", range(8), False),
        ("student", ["Yes", "No"], False),
        ("subject", ["algebra", "anatomy"], False),
        ("model_name", WORDS, False),
        ("month", range(202401, 202413), False),
        ("price", range(10_000, 40_000, 1000), False),
        ("document", [f"a text about {n}" for n in range(60)], False),
    ],
)
def test_which_columns_name_people_or_documents(name, values, is_identifying):
    assert identifies(read_column(name, pa.array(list(values) * 5), [])) == is_identifying


def patients(**keys):
    rows = [
        (f"MRN-{48100 + p}", "abc"[k % 3], "abc"[(k + (p == 7)) % 3]) for p in range(30) for k in range(15)
    ]
    table = pd.DataFrame(rows, columns=["patient_id", "y_true", "y_pred"])
    table.loc[::20, "y_pred"] = "a"
    return cmreport.evaluate({"slices": True, "models": [{"name": "m", "file": table}]} | keys)


def test_a_patient_is_named_only_if_the_column_is_listed(tmp_path):
    page = patients().save(tmp_path / "r.html").read_text()
    assert "MRN-" not in page + patients().to_json() and "set “cluster”" in page
    listed = patients(slices={"columns": ["patient_id"]})
    assert listed.slices[0]["conditions"] == [{"column": "patient_id", "value": "MRN-48107"}]

    earlier = json.loads(listed.to_json().replace(',"expected":null', ""))
    earlier["config"]["slices"] = True
    (tmp_path / "results.json").write_text(json.dumps(earlier))
    _, files = rendering.render(
        tmp_path / "results.json", tmp_path / "o", ["html", "json"], ["examples=false"]
    )
    assert not any("MRN-" in each.read_text() for each in files)


def test_a_word_of_one_text_in_many_rows_is_no_slice():
    texts = [f"a note on case{n}" for n in range(300)] + ["he lives at quince lane"] * 30
    table = pd.DataFrame({"note": texts, "y_true": "a", "y_pred": ["a"] * 300 + ["b"] * 30})
    results = cmreport.evaluate({"slices": True, "models": [{"name": "m", "file": table}]})
    assert results.slices and not any(
        "word" in term for each in results.slices for term in each["conditions"]
    )


def replies():
    texts = ["cat", "dog"] * 3 + ["I cannot say"] * 5 + ["quince"]
    return pd.DataFrame(
        {"id": range(12), "y_true": ["cat", "dog"] * 6, "reply": texts, "ward": [0] * 11 + [1]}
    )


def quoted(results):
    return [each["text"] for each in results.flow[0]["unread"]["commonest"]]


def test_an_unread_answer_is_quoted_if_many_cases_share_it():
    def config(table=None, model=(), **keys):
        model = FINDS | {"file": replies() if table is None else table} | dict(model)
        return {"missing_prediction": "wrong", "models": [model], **keys}

    assert quoted(cmreport.evaluate(config())) == ["I cannot say"]
    assert quoted(cmreport.evaluate(config(examples=True))) == ["I cannot say", "quince"]
    assert quoted(pipeline.check(config())[2]) == ["I cannot say", "quince"]
    assert quoted(cmreport.evaluate(config(cluster="ward"))) == []
    six_times = pd.concat(replies().assign(seed=seed) for seed in range(6))
    repeats = {"repeats": {"column": "seed", "kind": "resampled"}}
    assert quoted(cmreport.evaluate(config(six_times, repeats))) == ["I cannot say"]
    assert quoted(cmreport.evaluate(config(six_times, {"repeated_ids": "cluster"}))) == ["I cannot say"]


def test_render_takes_the_quotes_out_and_the_result_still_verifies(tmp_path):
    replies().to_csv(tmp_path / "m.csv", index=False)
    config = {"missing_prediction": "wrong", "examples": True, "models": [FINDS | {"file": "m.csv"}]}
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    cmreport.run(tmp_path / "c.yaml", out=tmp_path, formats=["json"])
    earlier = tmp_path / "earlier.json"
    earlier.write_bytes(gzip.decompress((ROOT / "tests/fixtures/0.2.0/answers/results.json.gz").read_bytes()))
    for source, text in ((earlier, "My own case"), (tmp_path / "results.json", "quince")):
        assert text in source.read_text()
        _, files = rendering.render(source, tmp_path / "o", ["html", "json"], ["examples=false"])
        assert not any(text in each.read_text() for each in files)
    assert verify(tmp_path / "o/results.json", tmp_path / "c.yaml", [], print).differences == []


def test_the_table_of_cases_says_who_broke_and_fixed_each_and_what_they_wrote(tmp_path):
    table = pd.DataFrame(
        {
            "y_true": ["cat", "dog", "cat", "dog"],
            "old": ["A cat.", "A cat!", "A dog?", "A dog."],
            "new": ['{"is": "dog"}', '{"is": "dog"}', '{"is": "dog"}', '{"is": "dog"}'],
            "third": ["dog", "cat", "dog", "dog"],
        }
    )
    answers = {"old": {"column": "old", "pattern": r"A (\w+)"}, "new": "new.is", "third": "third"}
    config = {"models": [{"name": name, "file": table, "prediction": each} for name, each in answers.items()]}
    cases = cmreport.run(config | {"examples": True}, out=tmp_path, formats=["cases"]).table("cases")
    assert cases.iloc[:, -6:].to_dict("list") == {
        "suspect_label": [0, 0, 1],
        "broken_by": ["new;third", "", ""],
        "fixed_by": ["", "new", ""],
        "slices": ["", "", ""],
        "old_text": ["A cat.", "A cat!", "A dog?"],
        "new_text": ['{"is": "dog"}'] * 3,
    }
    assert pd.read_csv(tmp_path / "cases.csv", keep_default_na=False).to_dict() == cases.to_dict()
    plain = cmreport.run(config, out=tmp_path, formats=["cases"])
    assert "A cat!" in (tmp_path / "cases.csv").read_text()
    with pytest.raises(InputError, match="examples"):
        plain.table("cases")


def test_a_case_lists_the_numbers_of_its_slices():
    results = cmreport.evaluate(ROOT / "configs/slices.yaml")
    cases, (term,) = results.table("cases"), results.slices[0]["conditions"]
    values = cases[term["column"]].astype(float)
    inside = (values >= (term["low"] or -np.inf)) & (values < (term["high"] or np.inf))
    assert inside.any() and list(inside) == ["1" in each.split(";") for each in cases.slices]
