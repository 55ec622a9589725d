"""`noise: nights`, repeats in the history, and models that were renamed."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy import stats

from cmreport import InputError
from cmreport.history import writing
from cmreport.report.view import View
from cmreport.report.wording import gates as wording
from cmreport.stats.base import Difference
from cmreport.stats.repeats.nights import nightly_noise, widened
from cmreport.verification import verify
from tests.nightly.support import STEADY, binary_rows
from tests.support import notice_codes, row

NOISY = [{**STEADY, "noise": "nights"}]
ERRORS = [40, 70, 50, 80, 45, 60]
"""Of 1,000 cases. Each night's errors include those of any better night, so the cases show every change."""


def night(errors):
    return binary_rows(range(errors), range(1000))


def store(nights, errors):
    for count in errors:
        nights.run(night(count), against=None)


def test_retraining_alone_does_not_block_and_a_real_drop_does(nights):
    store(nights, ERRORS)
    assert not nights.run(night(85), record=False).passed
    (gate,) = nights.run(night(85), record=False, gates=NOISY).gates
    deviation = np.sqrt(np.var(np.diff(ERRORS)) / 2 * 25 / 24) / 1000
    assert (gate["status"], gate["noise"]["nights"]) == ("passed", 6)
    assert gate["noise"]["deviation"] == pytest.approx(deviation)
    # Five changes are worth 50/14 degrees of freedom, and the cases' variance is 25/1000².
    variance = 2 * deviation**2 + 25e-6
    freedom = 50 / 14 * (variance / (2 * deviation**2)) ** 2
    assert gate["p_adjusted"] == pytest.approx(stats.t.sf(0.025 / variance**0.5, freedom), rel=0.03)
    assert not nights.run(night(200), record=False, gates=NOISY).passed


def test_a_night_still_verifies_once_later_nights_are_stored(nights):
    store(nights, ERRORS)
    nights.run(night(85), gates=NOISY)
    kept = shutil.copy(nights.out / "results.json", nights.folder / "kept.json")
    store(nights, [30, 85])
    assert verify(kept, None, [], lambda message: None).differences == []


def test_too_few_nights_are_judged_on_the_cases_and_say_so(nights):
    store(nights, ERRORS[2:])
    results = nights.run(night(85), gates=NOISY)
    (gate,) = results.gates
    assert (gate["status"], gate["noise"]) == ("failed", {"nights": 4, "deviation": None, "freedom": None})
    assert "takes 5 stored nights, and there are 4" in wording.remark(View(results), gate)


def test_pruned_nights_count_only_on_the_same_test_set(nights, monkeypatch):
    monkeypatch.setattr(writing, "WHOLE_RUNS", 2)
    nights.run(binary_rows(range(5), range(500)), against=None)
    store(nights, ERRORS)
    (gate,) = nights.run(night(85), gates=NOISY).gates
    assert gate["noise"]["nights"] == 6


@pytest.mark.parametrize("size", [6, 12, 30])
@pytest.mark.parametrize("fault", ["one night", "a new recipe"])
def test_a_bad_night_or_a_new_recipe_hardly_widens_the_noise(size, fault):
    rng, ratios = np.random.default_rng(size), []
    for _ in range(50):
        values = rng.standard_normal(size)
        changed = values - 30 * (
            np.arange(size) == size // 2 if fault == "one night" else np.arange(size) > 2
        )
        after, before = (
            nightly_noise(np.diff(each), np.ones(size, bool), 0)[1] for each in (changed, values)
        )
        ratios.append(after[0] / before[0])
    assert 0.8 < np.median(ratios) < 1.2


def blocked_nights(values, case_error=0.25):
    """A fresh history against the last night that passed, where the cases alone show almost any change."""
    passed, half = np.ones(len(values), bool), 1.96 * case_error
    for tonight in range(1, len(values)):
        change = values[tonight] - values[np.flatnonzero(passed[:tonight])[-1]]
        found = Difference(change, change - half, change + half, 2 * stats.norm.sf(abs(change) / case_error))
        if noise := nightly_noise(np.diff(values[:tonight]), passed[:tonight], case_error)[1]:
            found = widened(found, 2 * noise[0] ** 2, noise[1], 0.95, 0)
        passed[tonight] = change > 0 or found.p_value >= 0.05
    return ~passed


def test_a_fresh_history_seldom_blocks_from_its_sixth_night():
    histories = np.random.default_rng(0).standard_normal((100, 14))
    assert np.mean([blocked_nights(each)[5:] for each in histories]) <= 0.06


@pytest.mark.parametrize("first_bad", [2, 5])
def test_a_lasting_drop_in_a_fresh_history_goes_on_blocking(first_bad):
    histories = np.random.default_rng(1).standard_normal((30, 12)) - 10 * (np.arange(12) >= first_bad)
    assert np.mean([blocked_nights(each)[first_bad:].all() for each in histories]) >= 0.8


def test_a_lucky_first_night_does_not_block_for_ever(nights):
    for errors in (40, 130, 90, 150, 110):
        assert nights.run(night(errors), gates=NOISY, against="last_passed", first_run=True).passed == (
            errors == 40
        )
    (gate,) = nights.run(night(120), gates=NOISY, against="last_passed").gates
    assert (gate["status"], gate["noise"]["nights"]) == ("passed", 5)


def test_noise_goes_only_with_a_test(nights):
    with pytest.raises(InputError, match="goes with no_significant_drop"):
        nights.run(gates=[{"metric": "accuracy", "min": 0.5, "noise": "nights"}])


def test_the_trend_names_the_gates_that_blocked(nights):
    store(nights, [40])
    nights.run(night(200), gates=[STEADY, {"name": "floor", "metric": "accuracy", "min": 0.5}])
    assert [run["blocked_by"] for run in nights.run(night(300)).history] == [[], ["steady"], ["steady"]]


@pytest.mark.parametrize("asked_for", ["tonight", "renamed"])
def test_a_renamed_model_keeps_its_baseline_and_its_trend(nights, asked_for):
    store(nights, [40])
    before = {"name": "before", "from_history": {"model": asked_for, "run": "previous"}}
    renamed = {"name": "renamed", "formerly": "tonight", "file": str(nights.folder / "tonight.csv")}
    for errors, gain in ((30, 0.01), (10, 0.02)):
        results = nights.run(night(errors), models=[before, renamed])
        assert row(results.comparisons, metric="accuracy")["difference"] == pytest.approx(gain)
    trend = [row(run["points"], model="renamed", metric="accuracy")["value"] for run in results.history]
    assert trend == pytest.approx([0.96, 0.97, 0.99])


def test_a_rename_without_formerly_is_told_of_it(nights):
    store(nights, [40])
    before = {"name": "before", "from_history": {"model": "renamed", "run": "previous"}}
    with pytest.raises(InputError, match="`formerly`"):
        nights.run(models=[before, {"name": "renamed", "file": str(nights.folder / "tonight.csv")}])


SEEDS = {
    "header": "id,y_true,y_pred,seed,fold",
    "model": {"repeats": {"column": "seed", "kind": "retrained"}},
}


def seeded(*errors):
    return [
        (*each, seed, (each[0] // 20 + seed * (each[0] // 100)) % 5)
        for seed, count in enumerate(errors)
        for each in night(count)
    ]


def file_version(nights):
    with closing(sqlite3.connect(nights.history)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("folds", [{}, {"folds": "fold"}])
@pytest.mark.parametrize("whole_runs", [7, 0])
def test_stored_repeats_come_back_as_they_were(nights, monkeypatch, folds, whole_runs):
    monkeypatch.setattr(writing, "WHOLE_RUNS", whole_runs)
    keys = {**SEEDS, "model": SEEDS["model"] | folds}
    first = nights.run(seeded(43, 71, 55), against=None, **keys)
    for _ in range(3):
        store(nights, [40])
    later = nights.run(seeded(65, 92, 73), against="1", **keys)
    then, now = row(first.metrics, metric="mcc"), row(later.metrics, model="before", metric="mcc")
    assert [now[end] for end in ("value", "low", "high")] == pytest.approx(
        [then["value"], then["low"], then["high"]]
    )
    compared = row(later.comparisons, metric="accuracy")
    assert (compared["difference"], compared["paired"]) == (pytest.approx(-0.061 / 3), bool(whole_runs))
    assert compared["method"] == ("nadeau_bengio" if folds else "obuchowski_rockette")


def test_a_history_is_marked_as_version_2_only_once_it_holds_repeats(nights):
    store(nights, [40])
    assert file_version(nights) == 1
    results = nights.run(seeded(40, 70, 50), **SEEDS)
    assert results.passed and file_version(nights) == 2


def test_weights_that_changed_are_noticed_and_both_values_use_todays(nights):
    keys = {"header": "id,y_true,y_pred,w", "weight": {"column": "w", "kind": "sampling"}}
    nights.run([(*each, 1) for each in binary_rows(range(10))], against=None, **keys)
    results = nights.run([(*each, 5 if each[0] < 10 else 1) for each in binary_rows(range(4))], **keys)
    assert "weights_changed" in notice_codes(results)
    assert row(results.comparisons, metric="accuracy")["shared_values"] == pytest.approx([0.5, 0.8])


def test_a_regression_that_lasts_never_becomes_noise(nights):
    store(nights, [100, 104, 97])
    broken = [300, 450, 250, 400, 300, 350, 200, 300]
    assert not any(nights.run(night(count), gates=NOISY, against="last_passed").passed for count in broken)


def test_steady_gains_are_no_noise(nights):
    store(nights, [370, 310, 220, 170, 90, 60])
    assert not nights.run(night(180), record=False, gates=NOISY).passed
