"""`cmreport compare`, and the flags that it shares with `init`."""

import json
import re
import shlex
import string
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from cmreport.cli.app import app
from cmreport.errors import InputError
from tests.init.support import write_records
from tests.inputs.helpers import write
from tests.support import row

PETS = "truth,pred / cat,cat / dog,cat / dog,dog / cat,cat"


def command(line):
    return app(shlex.split(line), standalone_mode=False)


def compared(flags, formats="json"):
    command(f"compare {flags} --out out --format {formats}")
    return json.loads(Path("out/results.json").read_text("utf-8"))


def counts(results):
    rows = (row(results["metrics"], model=each["name"], metric="accuracy") for each in results["models"])
    return [(each["numerator"], each["denominator"]) for each in rows]


STARS = "stars,mood / 1,bad / 2,good / 5,good / 5,good"


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("y_true,y_pred,z / 0,1,1 / 0,0,0 / 1,0,1", "--truth y_pred --prediction z", [(2, 3)]),
        ("a,b,c / x,x,y / y,y,y / y,x,x", "--truth 1 --prediction 2 --prediction 3", [(2, 3), (1, 3)]),
        ("x,x / y,y / y,x", "--truth 1 --prediction 2", [(2, 3)]),
        (",,b, / 1,1,1,0 / 2,0,0,0 / 3,1,0,0", "--truth 2 --prediction 4 --set header=true", [(1, 3)]),
        ("t,u,v / 1,.9,.2 / 0,.6,.1 / 0,.1,.3", "--truth t --score u --score v", [(2, 3), (2, 3)]),
        ("t,u / 1,.9 / 0,.6 / 0,.1", "--truth t --score u --set threshold=0.7", [(3, 3)]),
        ("q,ok,fine / a,1,0 / b,1,1 / c,0,0", "--correct ok --correct fine", [(2, 3), (1, 3)]),
        ("k,truth,pred / p,a,a / p,b,b / q,a,b / q,b,b", "--models-by k", [(2, 2), (1, 2)]),
        ("k,truth,pred / p,a,a / p,b,b / q,a,b / q,b,b", "--set where.k=q", [(1, 2)]),
        (
            "model,s,truth,pred / p,1,a,a / p,1,b,b / p,2,b,a / q,1,a,a / q,1,b,a",
            "--set 'where={s: 1}'",
            [(2, 2), (1, 2)],
        ),
        ('x,truth,pred / "a,u,u / b,v,v / c,v,u', "--set quoting=none", [(2, 3)]),
        ("a:b / u:u / v:u", "--set delimiter=\"':'\" --truth a --prediction b", [(1, 2)]),
        ("a,b / u,u / v,u", "--set truth=a --set prediction=b", [(1, 2)]),
        (",a,b / a,8,2 / b,3,11", "--rows prediction", [(19, 24)]),
        ('"a" "b" / "a" 8 2 / "b" 3 11', "--rows prediction", [(19, 24)]),
        (STARS, "--truth stars --prediction mood --set 'label_map={1: bad, 2: bad, 5: good}'", [(3, 4)]),
        (STARS, "--prediction mood --set 'truth={column: stars, map: {1: bad, 2: bad, 5: good}}'", [(3, 4)]),
        ("true_a,true_b,pred_a_x,pred_b_x / 0,0,0,1 / 1,1,1,1 / 2,1,0,1", "--truth true_a", [(2, 3)]),
        ("age_class,actual,p_prob,q_prob / 1,1,.9,.2 / 1,0,.2,.1 / 0,1,.7,.6", "", [(3, 3), (2, 3)]),
        ("truth,pred / a,a / b,x / c,y / d,z", "", [(1, 4)]),
        ('truth,pred / "1,000","1,000" / 1,2 / 2,2', "", [(2, 3)]),
        ("q,s / a,1 / b,0.5 / c,0", "--set 'correct={column: s, map: {0.5: fail}}'", [(1, 3)]),
        ("truth,pred / a,a / b,None / b,b", "--set missing_values=[]", [(2, 3)]),
    ],
)
def test_what_is_told_is_not_guessed(text, flags, expected):
    assert counts(compared(f"{write('m.csv', text)} {flags}")) == expected


@pytest.mark.parametrize(
    "text",
    [
        ",a,b / a,8,2 / b,3,11",
        "biopsy,scan / cat,cat / dog,cat / dog,dog",
        "truth,pred / cat,0 / dog,0 / dog,1",
        "truth,pred / 0,0 / 1,3 / 2,1",
        "truth,pred / cat,cat / ,dog / dog,dog",
        "y_true,y_score / 1,0.9 / 0,0.2 / 1,#DIV/0! / 1,0.8 / 0,0.1",
    ],
)
def test_each_flag_that_a_question_names_settles_it(text):
    with pytest.raises(InputError, match="Give --") as refused:
        compared(write("m.csv", text))
    assert not Path("out").exists()
    for flag in re.split(" or (?=--)", str(refused.value).rpartition("Give ")[2]):
        assert compared(f"m.csv {flag}")["models"]


def test_a_rare_answer_outside_the_classes_is_an_error_and_no_question():
    rows = ["0,0", "1,1", "2,1"] * 50 + ["2,3"]
    assert counts(compared(write("m.csv", " / ".join(["truth,pred", *rows])))) == [(100, 151)]


def test_an_alphabet_keeps_its_capitals_apart():
    rows = [f"{letter},{letter.lower()}" for letter in string.ascii_letters]
    assert counts(compared(write("m.csv", " / ".join(["truth,pred", *rows])))) == [(26, 52)]


def test_four_counts_in_json_are_a_matrix():
    Path("m.json").write_text(json.dumps({"tn": 23, "fp": 13, "fn": 5, "tp": 31}))
    assert counts(compared("m.json")) == [(54, 72)]
    Path("m.json").write_text(json.dumps({"tn": 23, "fp": None, "fn": 5, "tp": 31}))
    with pytest.raises(InputError, match="'fp' must be a whole number"):
        compared("m.json")


def test_the_scores_of_ranks_are_not_taken_for_classes():
    ranked = (
        [{"Name": one, "Score": 0.7}, {"Name": other, "Score": 0.3}] for one, other in ["ab", "ab", "ba"]
    )
    results = compared(write_records("m.jsonl", [{"Classes": each} for each in ranked]))
    assert results["classes"] == ["a", "b"]
    assert row(results["metrics"], metric="selection_rate", **{"class": "a"})["numerator"] == 2


def test_text_that_is_no_table_is_not_offered_as_a_column():
    text = "Tokens: the cat sat on the mat in the old house / Tags: O O O O O O O O O O / Tokens: it left"
    with pytest.raises(InputError, match="does not start like a table"):
        compared(write("m.txt", text))


def test_a_named_id_joins_files_and_is_never_given_up():
    write("gold.csv", "k,label / 1,a / 2,b / 3,b")
    assert counts(compared(f"gold.csv {write('m.csv', 'k,pred / 3,b / 2,a / 1,a')} --id k")) == [(2, 3)]
    with pytest.raises(InputError):
        compared(f"gold.csv {write('m.csv', 'k,pred / 7,a / 8,b / 9,b')} --id k")


def test_a_named_positive_class_keeps_the_score_of_the_other():
    results = compared(write("m.csv", "class,p_ok / bad,0.1 / bad,0.5 / ok,0.4 / ok,0.8") + " --positive bad")
    assert (results["positive"], row(results["metrics"], metric="auc")["value"]) == ("bad", 0.75)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--score risk", "--score: no file has a column 'risk'. m.csv has 'truth', 'pred'"),
        ("--score pred", "'pred' holds 'cat', 'dog', which are no scores"),
        ("--truth 3", "no file has a column '3'"),
        ("--rows truth", "no file holds a ready-made matrix"),
        ("--correct pred --truth truth", "takes the place of --truth"),
        ("--set quoting=maybe", "quoting"),
        ("--set nonsense", "is not KEY=VALUE"),
        ("--set tilte=x", "Did you mean 'title'"),
    ],
)
def test_a_wrong_flag_writes_nothing(flags, message):
    with pytest.raises(InputError, match=message):
        compared(f"{write('m.csv', PETS)} {flags}")
    assert not Path("out").exists()


def test_only_its_own_unedited_config_is_replaced():
    compared(write("m.csv", PETS))
    compared("m.csv --set title=Again")
    edited = Path("out/config.yaml").read_text().replace("Again", "Mine")
    Path("out/config.yaml").write_text(edited)
    with pytest.raises(InputError, match="was edited"):
        compared("m.csv")
    assert Path("out/config.yaml").read_text() == edited


def test_page_one_lists_the_guesses_after_render_too(capsys):
    text = "truth,pred,conf,other_model / a,a,.9,0 / b,b,.8,1 / c,a,.5,2 / a,a,.7,0 / b,b,.6,2"
    compared(write("m.csv", text), "json,html")
    command("render out/results.json --out again --format html")
    for folder in ("out", "again"):
        page = Path(folder, "report.html").read_text("utf-8")
        assert "Guessed from the files" in page and "score_type: confidence" in page
        assert "Left out, though each may be a model" in page
    assert not command("verify out/results.json")


def test_an_address_is_read_and_its_query_is_not_kept():
    write("m.csv", PETS)
    handler = partial(SimpleHTTPRequestHandler, directory=".")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        results = compared(f"http://127.0.0.1:{server.server_port}/m.csv?token=hunter2")
        server.shutdown()
    assert counts(results) == [(3, 4)]
    assert not any("hunter2" in each.read_text() for each in Path("out").iterdir())


def test_a_row_of_totals_is_not_a_case_in_silence(capsys):
    compared(write("m.csv", "id,y_true,y_pred / a,1,1 / b,0,0 / c,1,0 / Total,2,1"))
    assert "looks like totals" in capsys.readouterr().err


def test_the_first_of_a_ranked_list_is_the_answer():
    records = [{"truth": "a", "pred": ["a", "b"]}, {"truth": "b", "pred": ["c", "b"]}]
    name = write_records("m.jsonl", records)
    assert counts(compared(f"{name} --set task=multiclass")) == [(1, 2)]


def test_commas_that_may_mark_thousands_are_not_split_in_silence(capsys):
    name = write("m.csv", 'truth,pred / "1,250","1,250" / 1,few / few,few')
    compared(name)
    assert "mark thousands" in capsys.readouterr().err
    assert counts(compared(f"{name} --set task=multiclass")) == [(2, 3)]
