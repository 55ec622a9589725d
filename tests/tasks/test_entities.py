"""Tags, judged by whole entities."""

import numpy as np
import pandas as pd
import pytest
from seqeval.metrics import classification_report

import cmreport
from cmreport.errors import InputError
from tests.analysis.studies import evaluate
from tests.support import notice_codes, row

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def random_tags(seed, prefixes):
    """Any tag may follow any other, so most sentences break their scheme."""
    rng = np.random.default_rng(seed)
    tags = ["O"] * 4 + [f"{prefix}-{kind}" for prefix in prefixes for kind in ("PER", "LOC", "WORK-OF-ART")]
    truth = [rng.choice(tags, rng.integers(1, 12)).tolist() for _ in range(60)]
    return truth, [[tag if rng.random() < 0.8 else str(rng.choice(tags)) for tag in each] for each in truth]


@pytest.mark.parametrize("prefixes", ["I", "BI", "BIES"])
@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_seqevals(seed, prefixes):
    truth, answers = random_tags(seed, prefixes)
    results = cmreport.compare(truth, answers)
    expected = classification_report(truth, answers, output_dict=True, zero_division=0)
    for ours, theirs in (("precision", "precision"), ("sensitivity", "recall"), ("f1", "f1-score")):
        for average in ("micro", "macro"):
            found = row(results.metrics, metric=f"{average}_{ours}")["value"]
            assert found == pytest.approx(expected[f"{average} avg"][theirs])
        for kind in results.classes:
            assert row(results.metrics, metric=ours, class_=kind)["value"] == pytest.approx(
                expected[kind][theirs]
            )
    assert not {"accuracy", "specificity", "mcc"} & {each["metric"] for each in results.metrics}


def test_lists_a_sentence_column_and_blank_lines_give_the_same(tmp_path):
    truth, answers = random_tags(0, "BI")
    sentences = [list(zip(*each, strict=True)) for each in zip(truth, answers, strict=True)]
    rows = [(number, *token) for number, each in enumerate(sentences) for token in each]
    by_column = evaluate(
        pd.DataFrame(rows, columns=["s", "y_true", "y_pred"]),
        {"name": "model", "sentence": "s"},
        task="entities",
    )
    text = "\n\n".join("\n".join(f"word\t{true}\t{given}" for true, given in each) for each in sentences)
    (tmp_path / "tags.tsv").write_text(f"word\ty_true\ty_pred\n{text}\n")
    by_lines = evaluate(None, {"name": "model", "file": str(tmp_path / "tags.tsv")}, task="entities")
    expected = row(cmreport.compare(truth, answers).metrics, metric="micro_f1")
    for results in (by_column, by_lines):
        found = row(results.metrics, metric="micro_f1")
        assert [found[key] for key in ("value", "low", "high")] == pytest.approx(
            [expected[key] for key in ("value", "low", "high")], abs=0.005
        )


TRUTH = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC", "O", "O", "B-PER"]]
ANSWERS = [["B-PER", "O", "O", "B-PER"], ["B-LOC", "O", "B-LOC", "O"]]


def test_the_matrix_counts_what_is_missed_invented_and_confused():
    results = cmreport.compare(TRUTH, ANSWERS)
    cells = {(each["truth"], each["prediction"]): each["count"] for each in results.cells if each["count"]}
    assert cells == {("PER", "O"): 2, ("O", "PER"): 1, ("LOC", "PER"): 1, ("LOC", "LOC"): 1, ("O", "LOC"): 1}
    assert results.models[0]["boundary_errors"] == 1


def test_examples_mark_the_span_in_its_sentence():
    data = {"words": ["Field Service left Oslo", "Oslo is near Dispatch"]}
    results = cmreport.compare(TRUTH, ANSWERS, data=data, examples={"show": ["words"]})
    shown = {(each["columns"]["words"], each["truth"], each["prediction"]) for each in results.examples}
    assert {("⟦Field Service⟧ left Oslo", "PER", "O"), ("Field Service left ⟦Oslo⟧", "LOC", "PER")} <= shown


def test_misplaced_entities_score_nothing():
    results = cmreport.compare([["B-PER", "O"]] * 5, [["O", "B-PER"]] * 5)
    assert row(results.metrics, metric="micro_f1")["value"] == 0


def test_a_sentence_with_too_few_tags_is_refused():
    with pytest.raises(InputError, match="3 tags for 4 tokens"):
        cmreport.compare(TRUTH, [ANSWERS[0], ANSWERS[1][:3]])


def test_tags_that_are_taken_as_classes_give_a_notice():
    assert "looks_like_tags" in notice_codes(evaluate({"y_true": TRUTH[0], "y_pred": ANSWERS[0]}))


def test_a_tagger_is_paired_with_its_stored_self(tmp_path):
    truth, answers = random_tags(1, "BI")
    for given, options in ((answers, {"first_run": True}), (truth, {})):
        pd.DataFrame({"y_true": truth, "y_pred": given}).to_json(
            tmp_path / "tags.jsonl", orient="records", lines=True
        )
        config = {
            "task": "entities",
            "models": [
                {"name": "m", "file": str(tmp_path / "tags.jsonl")},
                {"name": "last", "from_history": {"model": "m", "run": "previous"}},
            ],
            "history": str(tmp_path / "history.sqlite"),
        }
        results = cmreport.run(config, out=tmp_path / "out", formats=["json"], **options)
    before = classification_report(truth, answers, output_dict=True)["micro avg"]["f1-score"]
    assert results.pairs[0]["paired"]
    assert row(results.comparisons, metric="micro_f1")["difference"] == pytest.approx(1 - before)
    assert not {"cases_added", "cases_removed"} & notice_codes(results)
