"""Which single cases are chosen, and the pictures that go with them."""

import base64
import csv
import os
from collections import Counter
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cmreport
from cmreport import InputError
from cmreport.analysis.examples import size_limits


def evaluate(frame, *models, examples=True, **keys):
    config = {"defaults": {"file": frame}, "models": list(models or [{"name": "m"}]), "examples": examples}
    return cmreport.evaluate(config | keys)


def chosen(results, reason, *fields, model=None):
    rows = [each for each in results.examples if each["reason"] == reason and model in (None, each["model"])]
    return [tuple(row[name] for name in fields) if fields else row["id"] for row in rows]


def cases_file(folder):
    with (folder / "cases.csv").open(encoding="utf-8-sig", newline="") as file:
        return [line[:-4] for line in csv.reader(file)]  # test_what_is_revealed.py has the last four.


@pytest.mark.parametrize("seed", range(3))
def test_each_cell_keeps_its_most_confident_errors_and_its_least_confident_right_answers(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.ones(4), 300)
    frame = pd.DataFrame(chances, columns=[f"p_{each}" for each in "abcd"])
    frame = frame.assign(id=[f"k{each}" for each in range(300)], y_true=rng.choice(list("abcd"), 300))
    results = evaluate(frame, {"name": "m", "scores": "p_{class}"}, examples={"per_cell": 3})

    frame = frame.assign(answer=np.array(list("abcd"))[chances.argmax(axis=1)], sure=chances.max(axis=1))
    frame = frame.assign(among=frame.groupby(["y_true", "answer"]).id.transform("size"), row=frame.index + 1)
    for reason, is_right in (("error", False), ("correct", True)):
        own = frame[(frame.y_true == frame.answer) == is_right].sort_values("sure", ascending=is_right)
        own = own.groupby(["y_true", "answer"]).head(3)
        expected = own[["id", "row", "y_true", "answer", "among"]].itertuples(index=False, name=None)
        assert chosen(results, reason, "id", "row", "truth", "prediction", "among") == list(expected)
        assert np.ravel(chosen(results, reason, "confidence")) == pytest.approx(own.sure.to_numpy(), abs=1e-6)


@pytest.mark.parametrize(
    ("score_type", "scores", "confidences"),
    [
        ("probability", [0.4, 0.9, 0.02, 0.7], [0.98, 0.9, 0.6]),
        ("logit", np.log([2 / 3, 9, 1 / 49, 3]), [0.98, 0.9, 0.6]),
        ("raw", [9, 14, -5, 11], [None] * 3),
    ],
)
def test_binary_errors_rank_by_the_chance_of_the_answer_or_the_distance_from_the_threshold(
    score_type, scores, confidences
):
    frame = pd.DataFrame({"id": list("pqrs"), "y_true": [1, 0, 1, 1], "y_score": scores})
    results = evaluate(
        frame, {"name": "m", "score_type": score_type} | ({"threshold": 10} if score_type == "raw" else {})
    )
    assert chosen(results, "error") == ["r", "q", "p"]
    assert [each for (each,) in chosen(results, "error", "confidence")] == pytest.approx(confidences)


def test_a_missing_answer_is_an_error_with_no_confidence():
    frame = pd.DataFrame({"id": list("pqr"), "y_true": [1, 0, 1], "y_score": [None, 0.6, 0.8]})
    results = evaluate(frame, missing_prediction="wrong")
    assert chosen(results, "error", "id", "prediction", "confidence") == [("q", "1", 0.6), ("p", None, None)]


@pytest.mark.parametrize("compare", ["baseline", "all"])
def test_fixed_and_broken_are_against_the_baseline_wherever_it_is_listed(compare):
    frame = pd.DataFrame(
        {"id": list("pqrs"), "y_true": list("abca"), "new": list("accb"), "old": list("bbcc")}
    )
    models = [{"name": name, "prediction": name} for name in ("new", "old")]
    results = evaluate(frame, *models, baseline="old", compare=compare)
    fields = "model", "id", "baseline", "baseline_prediction", "prediction"
    assert chosen(results, "fixed", *fields) == [("new", "p", "old", "b", "a")]
    assert chosen(results, "broken", *fields) == [("new", "q", "old", "b", "c")]


def test_suspect_labels_rank_by_the_mean_margin():
    """Margins: p −0.8 and +0.6, q −0.2 and −0.4, r −0.6 and +0.8, s +0.8 and +0.8."""
    columns = {
        "id": list("pqrs"),
        "y_true": [1, 0, 1, 0],
        "a": [0.1, 0.6, 0.2, 0.1],
        "b": [0.8, 0.7, 0.9, 0.1],
    }
    results = evaluate(pd.DataFrame(columns), *({"name": name, "score": name} for name in "ab"))
    found = chosen(results, "suspect_label", "model", "id", "prediction", "confidence")
    assert found == [(None, "q", "1", 0.65), (None, "p", "0", 0.55)]


def test_without_scores_it_takes_three_models_that_all_agree_to_doubt_a_label():
    answers = {"a": list("yyzx"), "b": list("yyzx"), "c": list("yzzx")}
    frame = pd.DataFrame({"id": list("pqrs"), "y_true": list("xxzy"), **answers})
    models = [{"name": name, "prediction": name} for name in answers]
    assert chosen(evaluate(frame, *models), "suspect_label", "id", "prediction") == [("p", "y"), ("s", "x")]
    assert chosen(evaluate(frame, *models[:2]), "suspect_label") == []


def test_a_multilabel_example_is_about_one_label():
    frame = pd.DataFrame({"id": list("pq"), "x": [1, 0], "y": [0, 1], "p_x": [0.3, 0.1], "p_y": [0.9, 0.8]})
    model = {"name": "m", "truth": "{class}", "scores": "p_{class}"}
    results = evaluate(frame, model, task="multilabel", classes=["x", "y"])
    fields = "id", "class", "truth", "prediction", "confidence"
    assert chosen(results, "error", *fields) == [("p", "y", "0", "1", 0.9), ("p", "x", "1", "0", 0.7)]
    assert chosen(results, "suspect_label", *fields) == [("p", "y", "0", "1", 0.9)]


def test_a_slice_shows_the_errors_that_its_metric_counts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"y_true": rng.integers(0, 2, 2000), "site": rng.choice(list("nsew"), 2000)})
    is_missed = (frame.site == "n") & (frame.y_true == 1)
    frame["y_pred"] = frame.y_true ^ (rng.random(2000) < np.where(is_missed, 0.5, 0.08)).astype(int)
    results = evaluate(frame, examples={"show": ["site"]}, slices=True)
    misses = int((is_missed & (frame.y_pred == 0)).sum())
    assert chosen(results, "slice", "slice", "truth", "prediction", "columns", "among") == 5 * [
        (0, "1", "0", {"site": "n"}, misses)
    ]


def test_text_is_cut_and_the_room_is_shared_so_that_each_cell_has_a_case():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"y_true": rng.integers(0, 12, 9000), "y_pred": rng.integers(0, 12, 9000)})
    frame["text"] = [f"{each} " + "<é" * 400 for each in range(9000)]
    results = evaluate(frame, examples={"show": ["text"], "per_cell": 100})
    assert {len(each["columns"]["text"]) for each in results.examples} == {301}
    assert len(results.examples) < 550
    assert len(Counter(chosen(results, "error", "truth", "prediction"))) == 12 * 11


def test_what_page_1_names_gets_room_first_and_a_list_that_is_cut_has_no_gap(monkeypatch):
    monkeypatch.setattr(size_limits, "MOST_BYTES", 8000)
    rng = np.random.default_rng(2)
    truth = np.concatenate([np.arange(6000) % 30, [30] * 12])
    frame = pd.DataFrame({"y_true": truth, "text": ["x" * each for each in rng.integers(1, 300, len(truth))]})
    frame["y_pred"] = np.where(
        (truth == 30) | (rng.random(len(truth)) < 0.3), rng.integers(0, 30, 6012), truth
    )
    results = evaluate(frame, examples={"show": ["text"]})
    assert results.findings[0]["values"]["classes"] == ["30"]
    cells = {}
    for row, *cell in chosen(results, "error", "row", "truth", "prediction"):
        cells.setdefault(tuple(map(int, cell)), []).append(row - 1)
    assert len(cells) < 100 and sum(len(cells[cell]) for cell in cells if cell[0] == 30) == 12
    for (actual, answer), rows in cells.items():
        assert rows == frame.index[(frame.y_true == actual) & (frame.y_pred == answer)][: len(rows)].tolist()


def test_cases_csv_adds_confidences_a_stored_baseline_and_shown_columns(tmp_path):
    def night(scores, order):
        frame = pd.DataFrame(
            {"id": list("pqr"), "y_true": [1, 0, 1], "y_score": scores, "truth": ["007", "=1", "x"]}
        )
        past = {"name": "last", "from_history": {"model": "m", "run": "previous"}}
        config = {
            "history": str(tmp_path / "runs.sqlite"),
            "examples": {"show": ["truth"]},
            "models": [past, {"name": "m", "file": frame.iloc[order], "truth": "y_true"}],
        }
        return cmreport.run(config, out=tmp_path, formats=["cases"], first_run=True)

    night([0.25, 0.125, 0.75], [0, 1, 2])
    results = night([0.5, 0.875, 0.75], [2, 1, 0])
    assert cases_file(tmp_path) == [
        ["id", "truth", "m", "m score", "m confidence", "last", "last confidence", "truth (column)"],
        ["q", "0", "1", "0.875", "0.875", "0", "0.875", "'=1"],
        ["p", "1", "1", "0.5", "0.5", "0", "0.75", "007"],
    ]
    assert (chosen(results, "broken"), chosen(results, "fixed")) == (["q"], ["p"])


def test_a_case_without_an_id_has_its_row_in_the_file_both_here_and_in_cases_csv(tmp_path):
    frame = pd.DataFrame({"split": ["train", "test", "test"], "y_true": [0, 1, 0], "y_pred": [1, 1, 1]})
    config = {"examples": True, "models": [{"name": "m", "file": frame, "where": {"split": "test"}}]}
    assert chosen(cmreport.run(config, out=tmp_path, formats=["cases"]), "error", "row") == [(3,)]
    assert [line[-1] for line in cases_file(tmp_path)] == ["row", "3"]


def test_cases_csv_holds_the_errors_of_every_repeat(tmp_path):
    columns = {
        "id": list("pqrpqr"),
        "seed": list("111222"),
        "y_true": list("abcabc"),
        "y_pred": list("bbcaba"),
    }
    model = {"name": "m", "file": pd.DataFrame(columns), "repeats": {"column": "seed", "kind": "retrained"}}
    cmreport.run({"models": [model]}, out=tmp_path, formats=["cases"])
    assert cases_file(tmp_path) == [["id", "truth", "m [1]", "m [2]"], list("paba"), list("rcca")]


def with_pictures(folder, names, **examples):
    frame = pd.DataFrame({"y_true": 1, "y_pred": 0, "file": names})
    image = {"column": "file", "folder": str(folder)}
    return evaluate(frame, examples={"image": image, **examples}, classes=[0, 1])


def opened(uri):
    return Image.open(BytesIO(base64.b64decode(uri.partition(",")[2])))


def test_thumbnails_are_small_upright_and_without_metadata(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 600, 3), np.uint8)
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "a photographer"})
    Image.fromarray(noise).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(np.array([[1000, 3000]], np.uint16)).save(tmp_path / "scan.png")
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    found = with_pictures(tmp_path, ["turned.jpg", "scan.png", str(tmp_path / "clear.png")]).thumbnails
    turned, scan, clear = map(opened, found.values())
    assert turned.size == (64, 128) and not turned.getexif() and len(found["turned.jpg"]) < 5700
    assert np.asarray(scan)[0, :, 0].tolist() == [0, 255]
    assert np.asarray(clear).min() == 255


def test_a_picture_that_is_missing_or_is_none_gives_a_notice(tmp_path):
    (tmp_path / "words.png").write_text("no picture")
    os.mkfifo(tmp_path / "pipe.png")
    results = with_pictures(tmp_path, ["gone.png", "words.png", "pipe.png", "x" * 300, None])
    (found,) = [each for each in results.notices if each["code"] == "pictures_missing"]
    assert found["values"]["count"] == 4 and "gone.png" in found["message"] and not results.thumbnails


@pytest.mark.parametrize("names", [["a.png", "../private.png"], ["a.png", "{outside}"], ["link.png"]])
def test_a_path_that_leaves_the_folder_is_refused_even_if_its_case_is_not_shown(tmp_path, names):
    (tmp_path / "pictures").mkdir()
    Image.new("RGB", (2, 2)).save(tmp_path / "private.png")
    (tmp_path / "pictures/link.png").symlink_to(tmp_path / "private.png")
    names = [each.format(outside=tmp_path / "private.png") for each in names]
    with pytest.raises(InputError, match="outside the folder"):
        with_pictures(tmp_path / "pictures", names, per_cell=1)
