"""The headline names no winner that `best` does not, whichever model is the baseline."""

import numpy as np
import pytest

import cmreport


@pytest.mark.parametrize("seed", range(12))
def test_the_baseline_does_not_change_who_is_named_best(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(300) % 2
    models = {
        name: truth ^ (rng.random(300) < errors)
        for name, errors in zip("abc", (0.1, 0.15, 0.25), strict=True)
    }
    runs = [cmreport.compare(truth, models, baseline=name) for name in models]
    assert all(each.conclusion["answer"]["models"] == runs[0].best for each in runs)
    assert len({each.conclusion["answer"]["code"] == "best" for each in runs}) == 1


def test_a_metric_that_this_release_lacks_is_shown_from_its_description(tmp_path):
    results = cmreport.compare([0, 1, 1, 0] * 10, {"a": [0, 1, 0, 0] * 10, "b": [0, 1, 1, 0] * 10})
    text = (
        results.to_json()
        .replace('"accuracy"', '"hit_share"')
        .replace('"name":"hit_share"', '"name":"walnuts"')
    )
    cmreport.Results.from_json(text).save(tmp_path / "r.html")
    assert "is better than" in (page := (tmp_path / "r.html").read_text())
    assert "on walnuts" in page


def test_one_model_that_misses_most_positives_is_not_let_off_by_its_accuracy():
    def conclusion(tp, fn):
        counts = {"tp": tp, "fn": fn, "fp": 30, "tn": 970}
        return cmreport.evaluate({"models": [{"name": "m", "counts": counts}]}).conclusion

    assert [conclusion(300, 700)[key] for key in ("mostly_missed", "tone")] == ["positive", "caution"]
    assert [conclusion(490, 510)[key] for key in ("mostly_missed", "tone")] == [None, "neutral"]
