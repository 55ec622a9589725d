"""Other tools' logs, written here in the shapes that their makers document."""

import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cmreport import InputError
from tests.init.support import accuracies, choose_first, guessed, write_records
from tests.inputs.helpers import cells, read, refusal, write

CASES = [("cat", "cat"), ("dog", "dog"), ("dog", "cat"), ("cat", "cat")]
PETS = {("cat", "cat"): 2, ("dog", "dog"): 1, ("dog", "cat"): 1}


def runs_as_it_is(*files, expected=((3, 4),)):
    config = guessed(*files)
    assert "CHOOSE" not in config
    assert tuple(accuracies(config).values()) == expected
    return config


@pytest.mark.parametrize(
    "target", [lambda truth: str(int(truth == "cat")), str, lambda truth: "AB"[truth == "cat"]]
)
def test_lm_evaluation_harness_choices(target):
    likelihoods = {
        "dog": [["-0.2", "False"], ["-3.5", "False"]],
        "cat": [["-2.5", "False"], ["-1.5", "True"]],
    }
    records = [
        {"doc_id": number, "doc": {"label": target(truth)}, "target": target(truth)}
        | {"resps": [[each] for each in likelihoods[said]], "filtered_resps": likelihoods[said]}
        | {"acc": float(truth == said), "acc_norm": float(truth == said)}
        for number, (truth, said) in enumerate(CASES)
    ]
    assert "CHECK" not in runs_as_it_is(write_records("samples.jsonl", records))


def test_lm_evaluation_harness_text_under_two_filters():
    records = [
        {"doc_id": number, "target": truth, "filtered_resps": [answer], "filter": name}
        | {"exact_match": float(truth == answer)}
        for name in ("strict", "loose")
        for number, (truth, said) in enumerate(CASES)
        for answer in [said if name == "strict" else truth]
    ]
    runs_as_it_is(write_records("samples.jsonl", records), expected=((3, 4), (4, 4)))


def inspect_samples(epochs=1):
    return [
        {"id": number, "epoch": epoch + 1, "target": truth, "events": []}
        | {"output": {"choices": [{"message": {"content": f"ANSWER: {said}"}}]}}
        | {"scores": {"match": {"value": "C" if truth == said else "I", "answer": said}}}
        for epoch in range(epochs)
        for number, (truth, said) in enumerate(CASES)
    ]


def write_eval(samples, is_zstandard=False, status="success"):
    members = [(f"samples/{each['id']}_epoch_{each['epoch']}.json", each) for each in samples]
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in [*members, ("header.json", {"status": status})]:
            text = json.dumps(content).encode()
            if not is_zstandard:
                archive.writestr(name, text)
                continue
            # Two frames, as Inspect writes a large sample. The directory is then told what they are.
            frames = b"".join(pa.compress(part, "zstd", asbytes=True) for part in (text[:9], text[9:]))
            member = zipfile.ZipInfo(name)
            member.extra = struct.pack("<HH", 0xCAFE, 0)
            archive.writestr(member, frames)
            member.compress_type, member.file_size, member.CRC = 93, len(text), zlib.crc32(text)
    return "log.eval"


@pytest.mark.parametrize("is_zstandard", [False, True])
def test_inspect_archives_with_epochs(is_zstandard):
    assert "kind: resampled" in runs_as_it_is(
        write_eval(inspect_samples(2), is_zstandard), expected=((6, 8),)
    )


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_inspect_sample_that_was_tried_again_counts_once():
    samples = inspect_samples()
    runs_as_it_is(write_eval([samples[0] | {"target": "dog"}, *samples]))


def test_an_inspect_log_that_was_never_scored():
    samples = [each | {"scores": {}} for each in inspect_samples()]
    runs_as_it_is(write("log.json", json.dumps({"samples": samples, "reductions": [{"scorer": "match"}]})))


def test_an_unfinished_or_damaged_inspect_archive_is_refused():
    with pytest.raises(InputError, match="'cancelled', so it lacks some samples"):
        guessed(write_eval(inspect_samples(), status="cancelled"))
    content = Path(write_eval(inspect_samples(), True)).read_bytes()
    for damaged in (content[:-30], content[:90] + b"#" + content[91:]):
        with pytest.raises(InputError, match="cannot be read as an Inspect log"):
            guessed(write("log.eval", damaged))


def test_promptfoo_with_the_truth_in_an_assertion():
    results = [
        {"testIdx": number, "promptIdx": place, "provider": {"id": provider}, "prompt": {"label": "p"}}
        | {"vars": {"text": f"case {number}"}, "testCase": {"assert": [{"type": "equals", "value": truth}]}}
        | {"response": {"output": answer}, "success": answer == truth}
        for number, (truth, said) in enumerate(CASES)
        for place, (provider, answer) in enumerate([("small", said), ("large", truth)])
    ]
    log = {"results": {"prompts": [{"label": "p"}], "results": results}}
    assert accuracies(guessed(write("log.json", json.dumps(log)))) == {"small": (3, 4), "large": (4, 4)}


@pytest.mark.parametrize(
    "reply", ["{}", "I see a {}.", '```json\n{{"why": "a dog or a cat", "label": "{}"}}\n```']
)
def test_openai_batch_output(reply):
    records = [
        {"id": f"batch_req_{number}", "custom_id": f"q{number}", "error": None}
        | {"response": {"body": {"choices": [{"index": 0, "message": {"content": reply.format(said)}}]}}}
        for number, (_, said) in enumerate(CASES)
    ]
    truth = write(
        "gold.csv", "id,label" + "".join(f" / q{number},{case[0]}" for number, case in enumerate(CASES))
    )
    runs_as_it_is(write_records("batch.jsonl", records[::-1]), truth)


def scored(said):
    return [{"label": label, "score": 0.8 if label == said else 0.2} for label in ("cat", "dog")]


@pytest.mark.parametrize(
    "answer",
    [
        lambda said: {"output": scored(said)},
        lambda said: {"output": [{"label": said, "score": 0.8}]},
        lambda said: {"prediction": {"label": said, "score": 0.8}},
        lambda said: {
            "sequence": "x",
            "labels": [said, "cat" if said == "dog" else "dog"],
            "scores": [0.8, 0.2],
        },
    ],
)
def test_hugging_face_pipelines(answer):
    name = write_records("m.jsonl", [{"label": truth} | answer(said) for truth, said in CASES])
    assert list(accuracies(choose_first(guessed(name))).values()) == [(3, 4)]


def test_a_pipelines_own_label_is_no_truth():
    name = write("m.json", json.dumps([{"label": said, "score": 0.8} for _, said in CASES]))
    assert "No column seems to hold the actual classes" in guessed(name)


def test_an_mlflow_table():
    frame = pd.DataFrame(CASES, columns=["pet", "outputs"]).assign(
        **{"toxicity/v1/score": [0.1, 0.2, 0.3, 0.4]}
    )
    frame.to_json("eval_results_table.json", orient="split", index=False)
    assert "score:" not in runs_as_it_is("eval_results_table.json")


def test_openml_with_folds():
    header = "repeat,fold,row_id,confidence.cat,confidence.dog,prediction,correct"
    rows = [
        f"0,{number // 2},{number},{'0.9,0.1' if said == 'cat' else '0.2,0.8'},{said},{truth}"
        for number, (truth, said) in enumerate(CASES)
    ]
    config = runs_as_it_is(write("m.csv", " / ".join([header, *rows])))
    assert "folds: fold" in config
    assert '"confidence.{class}"' in config


def test_wekas_predictions():
    rows = "1,1:cat,1:cat,,0.9 / 2,2:dog,2:dog,,1 / 1,2:dog,1:cat,+,0.6 / 2,1:cat,1:cat,,0.7"
    assert cells(read(guessed(write("m.csv", f"inst#,actual,predicted,error,prediction / {rows}")))) == PETS


def test_rasas_two_files_are_one_run():
    for name, is_right in (("intent_successes.json", True), ("intent_errors.json", False)):
        kept = [(truth, said) for truth, said in CASES if (truth == said) == is_right]
        write(
            name, json.dumps([{"intent": truth, "intent_prediction": {"name": said}} for truth, said in kept])
        )
    assert "CHECK" not in runs_as_it_is("intent_errors.json", "intent_successes.json")
    Path("c.yaml").unlink()
    assert "both intent_successes.json" in guessed("intent_errors.json")


@pytest.mark.parametrize(
    "text",
    [
        "Epoch 3, loss 0.2\n" + str(np.array([[2, 0], [1, 1]])) + "\ndone",
        "cm = " + repr(np.array([[2.0, 0], [1, 1]])),
        "[[2, 0], [1, 1]]",
        "[[9 9]\n [9 9]]\nlater\n[[2 0]\n [1 1]]",
        "=== Confusion Matrix ===\n\n a b   <-- classified as\n 2 0 | a = 0\n 1 1 | b = 1\n",
        "          Reference\nPrediction 0 1\n         0 2 1\n         1 0 1\n\n Accuracy : 0.75",
        str(pd.crosstab(pd.Series([0, 0, 1, 1], name="actual"), pd.Series([0, 0, 0, 1], name="predicted"))),
        "1,0\n1,1\n0,2",
        "# Results\n\n| actual | 0 | 1 |\n|---|--:|--:|\n| **0** | 2 | 0 |\n| **1** | 1 | 1 |",
        ",No,Yes\n0,2,0\n1,1,1",
    ],
)
def test_matrices_as_programs_print_them(text):
    config = choose_first(guessed(write("m.txt", text)))
    assert cells(read(config)) == {("0", "0"): 2, ("1", "0"): 1, ("1", "1"): 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[1 2]\n [3 4]]\n[[1 2]\n [3 5]]", "A3:A4"),
        (str(np.eye(40, dtype=int)), "line 1: '...' is not a count"),
    ],
)
def test_a_printed_matrix_that_is_unclear_or_cut_is_refused(text, expected):
    matrix = {"file": write("m.txt", text), "rows": "truth"}
    refusal({"classes": [0, 1], "models": [{"name": "m", "matrix": matrix}]}, expected)


def test_an_answer_that_no_case_has_is_kept_if_the_log_graded_it_so():
    sample = {"id": 1, "target": "A", "scores": {"choice": {"value": "I", "answer": "C"}}}
    assert "prediction: scores.choice.answer\n" in guessed(
        write("log.json", json.dumps({"samples": [sample]}))
    )


def test_numbered_fields_of_a_log_are_no_scores():
    samples = [each | {"events": [{"start": 1.5}, {"start": 2.5}]} for each in inspect_samples()]
    assert "scores:" not in runs_as_it_is(write("log.json", json.dumps({"samples": samples})))


def test_a_matrix_among_metrics_in_json():
    name = write("m.json", json.dumps({"accuracy": 0.75, "confusion_matrix": [[2, 0], [1, 1]]}, indent=2))
    assert accuracies(choose_first(guessed(name))) == {"m": (3, 4)}
