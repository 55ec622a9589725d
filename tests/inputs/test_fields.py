"""Dotted names, scores in one column, patterns and `find`."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.inputs.helpers import cells, one_model, read, refusal, write

WRONG = {"missing_prediction": "wrong"}
CLASSES = ["cat", "dog", "fox"]
SCORES = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [1e-05, 0.39999, 0.6]]


def saved(frame, form):
    if form != "frame":
        options = {"orient": "records", "lines": True} if form == "jsonl" else {"index": False}
        getattr(frame, f"to_{form.removesuffix('l')}")(f"m.{form}", **options)
    return frame if form == "frame" else f"m.{form}"


def answers(texts, classes, top=WRONG, **rule):
    frame = pd.DataFrame({"y_true": classes[0], "reply": [*texts, classes[0]]})
    rule = {"column": "reply"} | rule
    dataset = read(one_model(frame, top | {"classes": classes}, prediction=rule), keep_rows=True)
    return [None if code < 0 else dataset.classes.names[code] for code in dataset.cases["m"].prediction[:-1]]


SHAPES = {
    "list": list,
    "array": np.array,
    "NumPy scalars": lambda row: str(list(np.array(row))),
    "tensor": lambda row: f"tensor({row})",
    "tuple": lambda row: str(tuple(row)),
    "batch of one": lambda row: [row],
    "mapping": lambda row: dict(zip(CLASSES[::-1], row[::-1], strict=True)),
    "JSON": lambda row: json.dumps(dict(zip(CLASSES, row, strict=True))),
    "ranked": lambda row: [{"label": CLASSES[each], "score": row[each]} for each in np.argsort(row)],
}


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "frame"])
@pytest.mark.parametrize("shape", SHAPES)
def test_scores_in_one_column(shape, form):
    frame = pd.DataFrame({"y_true": [*CLASSES, "cat"], "p": [*map(SHAPES[shape], SCORES), None]})
    cases = read(one_model(saved(frame, form), WRONG, scores="p"), keep_rows=True).cases["m"]
    assert (cases.scores[:3].tolist(), cases.prediction.tolist()) == (SCORES, [0, 1, 2, -1])


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "frame"])
def test_dots_reach_into_lists_and_records(form):
    frame = pd.DataFrame(
        {
            "doc": [{"label": 1, "tags": ["x", "y"]}, {"label": 0, "tags": ["z"]}],
            "p": [[0.1, 0.9], [0.7, 0.3]],
            "r": [[["-2", "no"], ["-1", "no"]], [["-1", "no"], ["-3", "no"]]],
        }
    )
    file = saved(frame, form)
    cases = read(one_model(file, {"groups": ["doc.tags.1"]}, truth="doc.label", score="p.1"), True).cases["m"]
    assert (cases.truth.tolist(), cases.scores.tolist()) == ([1, 0], [0.9, 0.3])
    assert cases.groups["doc.tags.1",].labels == [("y",), (None,)]
    dataset = read(one_model(file, truth="doc.label", scores="r.{class}.0", score_type="logit"))
    assert cells(dataset) == {("0", "0"): 1, ("1", "1"): 1}
    refusal(one_model(file, truth="doc.lable", score="p.1"), "doc.lable")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("[0.5, 0.5]", "has 2 scores"), ('{"cat": 1}', "'cat'"), ("[0.1 ... 0.2]", "missing")],
)
def test_a_cell_with_other_scores_is_refused(cell, expected):
    frame = pd.DataFrame({"y_true": CLASSES, "p": [SCORES[0], cell, SCORES[2]]})
    refusal(one_model(saved(frame, "csv"), scores="p"), "line 3", expected)


def test_one_number_is_no_list_of_scores():
    refusal(one_model(write("m.csv", "y_true,p / 1,0.9"), scores="p"), "'0.9'", "`score`")
    refusal(one_model(write("m.csv", "y_true;p / 1;0,9"), scores="p", score_type="logit"), "'0,9'", "`score`")


@pytest.mark.parametrize("pattern", [r": (\w+)", r"([\w-]+)\.", r"\W(\w[^]\W]+à)"])
def test_a_word_in_a_pattern_has_the_letters_of_any_language(pattern):
    assert answers(["Risposta: città."], ["città", "mare"], pattern=pattern) == ["città"]


def test_json_inside_a_reply():
    replies = [
        '{"label": "dog"}',
        'Sure [1]:\n```json\n{"Label": "dog", "why": "line\nbreak"}\n```',
        "I think {'label': 'dog'} fits",
        '{"label": "dog"',
        '{"label": null}',
        "dog",
    ]
    frame = pd.DataFrame({"y_true": "dog", "reply": replies})
    dataset = read(one_model(saved(frame, "csv"), WRONG, prediction="reply.label"))
    assert cells(dataset) == {("dog", "dog"): 3, ("dog", None): 3}
    assert dataset.flow[0]["unread"]["rows"] == 3


@pytest.mark.parametrize(
    ("text", "only", "first", "last"),
    [
        ("**Not  Spam**.", "not spam", "not spam", "not spam"),
        ("spammy, so _SPAM_", "spam", "spam", "spam"),
        ("not spam? " + "hmm " * 500 + "spam", None, "not spam", "spam"),
        ("junk, that is, spam", "spam", "spam", "spam"),
        ("not_spam", "not spam", "not spam", "not spam"),
        ("答案是spam。", "spam", "spam", "spam"),
        ("antispam", None, None, None),
        ("", None, None, None),
    ],
)
def test_find(text, only, first, last):
    found = [
        answers([text], ["spam", "not spam"], find=way, map={"junk": "spam"})
        for way in ("only", "first", "last")
    ]
    assert found == [[only], [first], [last]]


def test_find_takes_no_piece_of_a_number_or_of_a_word():
    assert answers(["0.5 or -1, so 2.", "12", "1.0"], ["1", "2", "5"], find="only") == ["2", None, "1"]
    assert answers(["I'd say (B)"], ["B", "D"], find="only") == ["B"]


def test_find_learns_the_classes_from_the_truth_and_names_the_line_of_what_it_cannot_read():
    write("m.csv", "y_true,a / cat,a Cat / dog,no idea / dog,no  idea / dog,pass")
    config = one_model("m.csv", prediction={"column": "a", "find": "only"})
    refusal(config, "line 3: 'no idea'", "missing_prediction", "3 rows")
    commonest = [{"text": "no idea", "rows": 2}, {"text": "pass", "rows": 1}]
    assert read(config | WRONG | {"examples": True}).flow[0]["unread"] == {"rows": 3, "commonest": commonest}


def test_a_pattern_takes_its_first_group_or_all_of_its_first_or_last_match():
    texts, classes = ["a=12, b=3\nc=45", "none"], ["3", "12", "45"]
    assert answers(texts, classes, pattern=r"\d+") == ["12", None]
    assert answers(texts, classes, pattern=r"\d+", match="last") == ["45", None]
    assert answers(texts, classes, pattern=r"(?i)(?:B=|^)(\d)(,)?") == ["3", None]
    assert answers(
        ["3, so final: twelve or so"], classes, pattern=r"^3$|final:.*", find="only", map={"twelve": 12}
    ) == ["12"]


@pytest.mark.parametrize(
    ("pattern", "expected"), [("(a", "is wrong"), ("(?<=a)b", "look-around"), ("z", "nothing")]
)
def test_a_pattern_that_is_wrong_or_matches_nothing_shows_the_cells(pattern, expected):
    config = one_model(
        write("m.csv", "y_true,a / 1,so: 1"), WRONG, prediction={"column": "a", "pattern": pattern}
    )
    refusal(config, expected, "'so: 1'")


def test_ids_by_pattern_and_map():
    top = {"test_set": {"file": write("t.csv", "id,y_true / a,1 / b,0")}}
    rule = {"column": "f", "pattern": r"(\w+)\.jpg", "map": {"old": "a"}}
    write("m.csv", "f,y_pred / x/b.jpg,0 / y/old.jpg,1")
    assert cells(read(one_model("m.csv", top, id=rule))) == {("1", "1"): 1, ("0", "0"): 1}
    refusal(one_model(write("m.csv", "f,y_pred / b.jpg,0 / a.png,1"), top, id=rule), "line 3: 'a.png'")


def test_the_confidence_of_one_of_many_classes():
    write("m.csv", "y_true,y_pred,c / a,a,0.9 / b,c,0.4 / c,,0.2")
    cases = read(one_model("m.csv", WRONG, score="c", score_type="confidence"), keep_rows=True).cases["m"]
    assert (cases.score_type, np.nan_to_num(cases.scores, nan=-1).tolist()) == ("confidence", [0.9, 0.4, -1])
    refusal(one_model("m.csv", WRONG, score="c", score_type="confidence", threshold=0.5), "positive class")


def test_y_pred_is_the_prediction_unless_it_holds_the_scores():
    write("m.csv", "y_true,y_pred,y_pred.a,y_pred.b / a,b,0.9,0.1")
    assert cells(read(one_model("m.csv", {"classes": ["a", "b"]}, scores="y_pred.{class}"))) == {
        ("a", "b"): 1
    }
    write("m.csv", "y_true,y_pred / a,[0.9 0.1]")
    assert cells(read(one_model("m.csv", {"classes": ["a", "b"]}, scores="y_pred"))) == {("a", "a"): 1}
