"""From spellings to classes, and from class scores to predictions."""

import pytest

from tests.inputs.helpers import cells, notices, one_model, read, refusal, write


def labelled(rows, top=None, **keys):
    return one_model(write("m.csv", f"y_true,y_pred / {rows}"), top, **keys)


@pytest.mark.parametrize(
    ("rows", "classes", "positive"),
    [
        ("1,1", ["0", "1"], "1"),
        ("-1,+1 / +1,-1", ["-1", "+1"], "+1"),
        ("Yes,NO / No,yes", ["No", "Yes"], "Yes"),
        ("false,false", ["false", "true"], "true"),
        ("Positive,Negative", ["Negative", "Positive"], "Positive"),
        ("0,1 / 1,2", ["0", "1", "2"], None),
        ("1,1 / 2,2", ["1", "2"], None),
        ("c10,c2 / c2,a / C3,c10", ["c2", "C3", "c10", "a"], None),
        ("1.10,1.1 / 1.1,01 / 1.00,1", ["1", "1.1", "1.10", "01"], None),
        ("1.000000000000000000e+00,0.000000000000000000e+00", ["0", "1"], "1"),
    ],
)
def test_classes_and_the_positive_class(rows, classes, positive):
    found = read(labelled(rows)).classes
    assert (found.names, found.positive) == (classes, positive)


@pytest.mark.parametrize("rows_before", [2**14 - 1, 2**14, 2**14 + 1, 40_000])
def test_a_class_that_only_the_last_row_has_is_found(rows_before):
    dataset = read(labelled("a,a / " * rows_before + "b,c"), keep_rows=True)
    assert dataset.classes.names == ["a", "b", "c"]
    assert cells(dataset) == {("a", "a"): rows_before, ("b", "c"): 1}


def test_only_case_and_zeros_give_a_notice():
    assert notices(read(labelled(" é ,e\u0301 / b,b"))) == set()
    assert notices(read(labelled("a,A / b,b"))) == {"labels_merged"}


@pytest.mark.parametrize(
    ("rows", "top", "expected"),
    [
        ("a,a / A,a", {}, ["'A', 'a'", "`classes`"]),
        ("ab,ab / AB,Ab", {"classes": ["ab", "AB"]}, ["line 3", "'Ab'"]),
        ("a,a / b,b", {"positive": "c"}, ["'c' is not a class"]),
        ("a,a / b,b", {"task": "binary"}, ["needs `positive`"]),
        ("no,no / yes,yes / maybe,no", {"positive": "yes"}, ["line 4: 'maybe'", "third class"]),
        ("1,1", {"classes": ["1", "1.0"]}, ["listed twice"]),
        ("cat,0 / dog,1", {}, ["label_map"]),
    ],
)
def test_ambiguous_labels_are_refused(rows, top, expected):
    refusal(labelled(rows, top), *expected)


def test_classes_settle_letter_case():
    assert cells(read(labelled("a,a / A,b", {"classes": ["A", "b"]}))) == {("A", "A"): 1, ("A", "b"): 1}


def test_label_map_matches_as_labels_do():
    dataset = read(labelled("cat,0.0 / dog,Hound / cat,2", label_map={0: "cat", "hound": "dog", 2: "dog"}))
    assert cells(dataset) == {("cat", "cat"): 1, ("dog", "dog"): 1, ("cat", "dog"): 1}


def test_missing_values_match_a_number_however_it_is_written_but_keep_their_case():
    top = {"missing_values": [-1, "None"], "missing_prediction": "wrong"}
    dataset = read(labelled("none,-1.0 / none,None / none,none", top))
    assert cells(dataset) == {("none", None): 2, ("none", "none"): 1}


@pytest.mark.parametrize("classes", [["a", "b", "c"], ["c", "b", "a"]])
def test_tied_scores_do_not_follow_the_display_order(classes):
    write("m.csv", "y_true,p_a,p_b,p_c / b,0.2,0.4,0.4")
    assert cells(read(one_model("m.csv", {"classes": classes}, scores="p_{class}"))) == {("b", "b"): 1}


def test_a_score_of_zero_is_not_a_missing_label_of_zero():
    write("m.csv", "y_true,y_score / 1,0 / 2,0.5 / 0,0.5")
    top = {"positive": 2, "missing_values": [0], "missing_truth": "drop"}
    assert read(one_model("m.csv", top), keep_rows=True).cases["m"].scores.tolist() == [0, 0.5]


def test_a_class_with_scores_but_no_case_can_win():
    write("m.csv", "y_true,a,b,c,age / a,0.2,0.1,0.7,0.5 / b,0.1,0.8,0.1,31")
    assert cells(read(one_model("m.csv", scores="{class}"))) == {("a", "c"): 1, ("b", "b"): 1}


def test_merged_classes_add_their_probabilities():
    write("m.csv", "y_true,cat,lion,dog / cat,0.3,0.3,0.4 / dog,0.1,0.1,0.8")
    dataset = read(one_model("m.csv", scores="{class}", label_map={"lion": "cat"}))
    assert cells(dataset) == {("cat", "cat"): 1, ("dog", "dog"): 1}


def test_a_class_needs_its_score_column():
    write("m.csv", "y_true,p_a,p_b / a,0.5,0.5 / c,0.5,0.5")
    refusal(one_model("m.csv", scores="p_{class}"), "no column like 'p_{class}' for 'c'")


def test_in_order_needs_classes_where_the_order_is_in_doubt():
    write("m.csv", "0.8,0.1,0.1 / 0.1,0.1,0.8")
    config = one_model(
        "m.csv", {"test_set": {"file": write("t.csv", "y_true / a / c")}}, header=False, scores="in_order"
    )
    config["models"].append({"name": "n", "file": write("n.csv", "y_pred / a / b")})
    refusal(config, "List `classes` in the order")
    assert cells(read(config | {"classes": ["a", "b", "c"]})) == {("a", "a"): 1, ("c", "c"): 1}
    top = {
        "task": "multilabel",
        "test_set": {"file": write("t.csv", "c,a,b / 1,0,0 / 0,0,1"), "truth": "{class}"},
    }
    refusal(one_model("m.csv", top, header=False, scores="in_order"), "List `classes` in the order")


def test_class_logits_become_probabilities():
    write("m.csv", "y_true,a,b,c / a,1000,1000,-1000 / b,0,0,0 / c,0,0,0")
    scores = read(one_model("m.csv", scores="{class}", score_type="logit")).cases["m"].scores
    assert scores[:2].ravel() == pytest.approx([0.5, 0.5, 0, 1 / 3, 1 / 3, 1 / 3])


def test_confidence_becomes_the_positive_probability():
    write("m.csv", "y_true,y_pred,y_score / 1,1,0.9 / 0,0,0.7")
    assert read(one_model("m.csv", score_type="confidence"), True).cases["m"].scores.tolist() == [0.9, 0.3]


def test_raw_scores_need_a_threshold():
    refusal(one_model(write("m.csv", "y_true,y_score / 1,12 / 0,3"), score_type="raw"), "`threshold`")


def test_a_multiclass_task_ignores_a_lone_default_score():
    assert read(one_model(write("m.csv", "y_true,y_pred,y_score / a,a,7 / b,c,x"))).cases["m"].scores is None


@pytest.mark.parametrize("cell", ["a|b", " b | a |", "['a', 'b']", "['a' 'b']", "[a|b]", "A|b|a"])
def test_lists_of_labels(cell):
    write("m.csv", f'y_true,y_pred / a|b,"{cell}" / , / b,[]')
    dataset = read(one_model("m.csv", {"task": "multilabel"}, label_separator="|"))
    assert cells(dataset) == {("ab", "ab"): 1, ("", ""): 1, ("b", ""): 1}


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        (
            "t_a,t_b,p_a,p_b / 1,0,1,0 / 1,0,2,0",
            {"truth": "t_{class}", "prediction": "p_{class}"},
            "line 3: '2'",
        ),
        ("t_a,t_b,p_a,p_b / 1,0,1,0 / 1,0,1,", {"truth": "t_{class}", "prediction": "p_{class}"}, "line 3"),
        ("t_a,t_b,p_a / 1,0,1", {"truth": "t_{class}", "prediction": "p_{class}"}, "for 'b'"),
        ("y_true,y_pred / a|b,a", {}, "`label_separator`"),
        ("y_true,y_pred / 0|1|0,1|1|0", {"label_separator": "|"}, "row of 0s and 1s"),
    ],
)
def test_multilabel_faults(text, keys, expected):
    refusal(one_model(write("m.csv", text), {"task": "multilabel"}, **keys), expected)


def test_label_separator_splits_tags():
    file = write("m.csv", "y_true,y_pred / B-PER|O|B-LOC,B-PER|O|B-PER / B-LOC|I-LOC,B-LOC|I-LOC")
    dataset = read(one_model(file, {"task": "entities"}, label_separator="|"))
    assert cells(dataset) == {("PER", "PER"): 1, ("LOC", "PER"): 1, ("LOC", "LOC"): 1}
