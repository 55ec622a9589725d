"""What page 1, summary.md and the terminal lead with: what an analyst would write."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport.report.formats.text import text_summary
from cmreport.report.view import View
from cmreport.report.wording.verdict import verdict
from tests.report import examples
from tests.report.reading import answers_of, by_site, counted, page_one, rows, verdict_of

# TP, FN, FP and TN by race in ProPublica's COMPAS data, beside a group too small to lead with.
COMPAS = by_site(
    **{"African-American": (1369, 532, 805, 990), "Caucasian": (505, 461, 349, 1139), "Tiny": (9, 1, 3, 5)}
)
PROTECTED = {"groups": [{"column": "site", "reference": "Caucasian", "protected": True}]}
NEVER_YES = answers_of(
    rows("y_true,screen,broken", (76, 1, 1, 0), (16, 1, 0, 0), (270, 0, 1, 0), (4638, 0, 0, 0)),
    "screen",
    "broken",
)
NO_DROP = {"gates": [{"metric": "accuracy", "no_significant_drop": 0}]}


def tone_of(config):
    return verdict(View(cmreport.evaluate(config))).tone


def digits(**wrong):
    """Ten classes of 100 cases. `old` finds 90 of each, and `new` so many fewer of these."""
    lines = []
    for digit in range(10):
        lost = wrong.get(f"d{digit}", 0)
        lines += [
            (90 - lost, digit, digit, digit),
            (lost, digit, digit, 3),
            (10, digit, 9 - digit, 9 - digit),
        ]
    return answers_of(rows("y_true,old,new", *lines), "old", "new") | {"baseline": "old"}


@pytest.mark.parametrize("keys", [PROTECTED, {}])
def test_compas_leads_with_its_false_positive_rates_whichever_group_is_the_reference(keys):
    headline, details = verdict_of(COMPAS | keys)
    assert headline == (
        "“m” wrongly flags 44.8% of the negative cases where site is “African-American”, and 23.5% where it "
        "is “Caucasian”"
    )
    assert "21.4 points" in details and ("predictive equality does not hold" in details) == bool(keys)


def test_only_a_protected_grouping_is_described_in_the_words_of_fairness(tmp_path):
    for keys in (PROTECTED, {}):
        cmreport.run(COMPAS | keys | {"report": {"sections": ["groups"]}}, out=tmp_path, formats=["html"])
        html = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert all(
            (words in html) == bool(keys)
            for words in ("equal opportunity", "demographic parity", "qualised odds")
        )


def test_a_model_that_never_says_yes_does_not_win():
    headline, details = verdict_of(NEVER_YES)
    assert headline == "“broken” finds none of the positive cases"
    assert "better" not in details and tone_of(NEVER_YES) == "worse"


def test_nor_does_the_table_call_it_better(tmp_path):
    text = page_one(NEVER_YES, tmp_path)
    assert "+3.9 pts" in text and "no verdict" in text and "▲" not in text


def test_nor_does_it_pass_in_silence():
    assert (
        verdict_of(NEVER_YES | NO_DROP | {"baseline": "screen"})[0]
        == "Passed, but “broken” finds none of the positive cases"
    )


def test_a_night_on_which_one_class_fell_names_it_and_what_it_is_mistaken_for():
    headline, details = verdict_of(digits(d8=81) | NO_DROP)
    assert headline == "Blocked: “new” finds 9.0% (9 of 100) of class “8”, against 90.0% for “old”"
    assert details.startswith("It mistakes 81.0% of that class for “3”.") and "8.1 points worse" in details


def test_one_class_is_not_blamed_when_several_fell_or_another_gate_blocks():
    assert verdict_of(digits(d7=30, d8=40) | NO_DROP)[0].startswith("Blocked: accuracy is 7.0 points worse")
    broad = digits(d8=20, **{f"d{each}": 6 for each in (0, 1, 2, 4, 5, 6, 7, 9)}) | NO_DROP
    assert verdict_of(broad)[0].startswith("Blocked: accuracy is 6.8 points worse")
    too_few = {"gates": [{"metric": "cases", "min": 2000}]}
    assert verdict_of(digits(d8=81) | too_few)[0].startswith("Blocked: number of cases is 1,000")


def test_a_slice_that_holds_the_broken_cases_leads_the_classes_that_fell_in_it():
    lines = [
        (count, device, each, each, answer)
        for each in range(3)
        for count, device, answer in ((300, "desk", each), (50, "phone", each), (50, "phone", (each + 1) % 3))
    ]
    config = (
        answers_of(rows("device,y_true,old,new", *lines), "old", "new")
        | NO_DROP
        | {"slices": True, "baseline": "old"}
    )
    headline, details = verdict_of(config)
    assert headline == "Blocked: “new” is worse than “old” where device is “phone”"
    assert details.startswith("There its error rate is 50.0% (150/300), against 0.0% for “old”.")


def test_a_weak_slice_comes_with_its_counts():
    lines = [
        (count, device, each, answer)
        for each in (0, 1)
        for count, device, answer in (
            (380, "desk", each),
            (20, "desk", 1 - each),
            (60, "phone", each),
            (40, "phone", 1 - each),
        )
    ]
    first = cmreport.evaluate(answers_of(rows("device,y_true,m", *lines), "m") | {"slices": True}).findings[0]
    assert (
        " where device is “phone”." in first["message"] and "40.0% (40/100), against 5.0%" in first["message"]
    )


def test_a_verdict_that_reverses_among_parents_leads():
    table = rows(
        "y_true,old,new",
        (300, "a/x", "a/x", "a/x"),
        (300, "a/y", "a/y", "a/y"),
        (300, "b/z", "b/z", "b/z"),
        (120, "a/x", "a/y", "a/x"),
        (60, "a/y", "a/x", "b/z"),
    )
    headline, _ = verdict_of(answers_of(table, "old", "new") | {"parents": {"separator": "/"}})
    assert headline == "“new” is better than “old” by class, but worse by parent"


def test_a_constant_baseline_is_not_blamed_for_a_block_that_has_another_cause():
    config = NEVER_YES | {"baseline": "broken", "gates": [{"metric": "sensitivity", "min": 0.9}]}
    assert verdict_of(config)[0].startswith("Blocked: sensitivity is 82.6%")


def test_a_fall_that_no_gate_catches_qualifies_the_pass():
    config = digits(d8=40) | {"gates": [{"metric": "accuracy", "min": 0.8}]}
    assert (
        verdict_of(config)[0]
        == "Passed, but “new” finds 50.0% (50 of 100) of class “8”, against 90.0% for “old”"
    )
    assert tone_of(config) == "caution"


def test_a_quiet_night_has_passed_with_its_dated_trend_and_the_history_names_the_gate(tmp_path, monkeypatch):
    gates = [
        {"metric": key, "min": 0.7, "name": f"floor of {key}"}
        for key in ("accuracy", "sensitivity", "specificity", "f1")
    ]
    for night, hits in enumerate((90, 65, 91)):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_700_000_000 + 86_400 * night))
        config = counted(m=(hits, 100 - hits, 10, 90)) | {
            "gates": gates,
            "history": str(tmp_path / "h.sqlite"),
        }
        text = page_one(config, tmp_path, first_run=not night)
    assert "Passed: all 4 gates hold" in text and "Accuracy, run by run" in text
    assert all(day in text for day in ("14 Nov", "15 Nov", "16 Nov"))
    history = (
        (tmp_path / "report.html")
        .read_text(encoding="utf-8")
        .partition('id="history"')[2]
        .partition("</section>")[0]
    )
    assert history.count("Passed") == 2 and "floor of sensitivity" in history and "floor of f1" not in history


THREE = rows(
    "y_true,weak,one,two",
    (400, 1, 1, 1, 1),
    (400, 0, 0, 0, 0),
    (100, 1, 0, 1, 1),
    (12, 0, 1, 0, 1),
    (9, 0, 1, 1, 0),
)


def test_two_leaders_beat_the_baseline_and_cannot_be_told_apart():
    headline, details = verdict_of(answers_of(THREE, "weak", "one", "two"))
    assert headline == "“one” and “two” are better than “weak” on accuracy"
    assert (
        "Neither is shown to beat the other." in details
        and "here 99.0%, is usually a little lucky" in details
    )


@pytest.mark.parametrize(
    ("hits", "keys", "expected"),
    [
        ((700, 800, 900), {}, "“c” is the best of the 3 models on accuracy"),
        ((800, 801, 802), {}, "None of the 3 models is shown to beat the others on accuracy"),
        ((900, 700, 895), {}, "“a” and “c” lead on accuracy"),
        ((900, 700, 895), {"baseline": "a"}, "No model is shown to be better than “a” on accuracy"),
    ],
)
def test_the_leader_is_told_from_the_runner_up(hits, keys, expected):
    models = {name: (each, 1000 - each, 1000 - each, each) for name, each in zip("abc", hits, strict=True)}
    assert verdict_of(counted(**models) | keys)[0] == expected


def test_a_worse_ranker_at_a_stricter_threshold_is_no_trade():
    rng = np.random.default_rng(1)
    truth = rng.random(1500) < 0.3
    table = pd.DataFrame({"y_true": truth.astype(int)})
    for name, strength, shift in (("old", 1.8, 0.3), ("new", 1.2, -1.3)):
        table[name] = 1 / (1 + np.exp(-rng.normal(strength * truth + shift)))
    config = {"models": [{"name": name, "file": table, "score": name} for name in ("old", "new")]}
    assert verdict_of(config)[0] == "“old” is better at every threshold; “new” only has a stricter one"


def test_a_conflict_heads_the_page_unless_the_user_chose_the_metric():
    config = counted(careful=(600, 400, 50, 950), eager=(900, 100, 350, 650)) | {
        "metrics": ["sensitivity", "specificity"]
    }
    headline, details = verdict_of(config)
    assert headline == "“eager” is better than “careful” on sensitivity, but worse on specificity"
    assert "+30.0 points in sensitivity and −30.0 points in specificity" in details
    chosen = config | {"primary_metric": "sensitivity"}
    assert (
        verdict_of(chosen)[0] == "“eager” is better than “careful” on sensitivity"
        and tone_of(chosen) == "caution"
    )


def test_unparsed_answers_lead_with_their_share_the_commonest_and_the_key():
    table = rows(
        "y_true,v1,v2",
        (120, "good", "good", "good"),
        (120, "bad", "bad", "bad"),
        (60, "good", "good", "Good!"),
        (20, "bad", "good", "**Bad**"),
    )
    headline, details = verdict_of(answers_of(table, "v1", "v2"))
    assert headline == "Many answers of “v2” are not one of the classes"
    assert "25.0%" in details and "“Good!” and “**Bad**”" in details and "“find”" in details


def test_a_new_class_leads_and_each_row_is_of_the_shared_cases(tmp_path):
    old = rows("y_true,y_pred", (481, "a", "a"), (19, "a", "b"), (481, "b", "b"), (19, "b", "a"))
    new = rows(
        "y_true,y_pred", (486, "a", "a"), (14, "a", "b"), (486, "b", "b"), (14, "b", "a"), (115, "c", "a")
    )
    models = [
        {"name": name, "file": table.assign(id=table.index)} for name, table in (("old", old), ("new", new))
    ]
    text = page_one({"models": models}, tmp_path)
    assert "new never finds the new class “c”" in text and "old scores 96.2% and new 97.2%" in text
    assert "96.2% 97.2% +1.0 pts" in text and "87.2%" not in text


def test_the_groups_that_are_named_are_the_large_ones_that_differ():
    config = by_site(
        Arles=(850, 150, 0, 1000), Brest=(700, 300, 0, 1000), Caen=(6, 4, 0, 10), Dijon=(9, 1, 0, 10)
    )
    assert (
        verdict_of(config)[0]
        == "“m” misses 30.0% of the positive cases where site is “Brest”, and 15.0% where it is “Arles”"
    )


def test_groups_that_may_be_alike_get_no_weakest_and_no_clean_bill(tmp_path):
    text = page_one(by_site(a=(90, 10, 10, 90), b=(88, 12, 10, 90)), tmp_path)
    assert "no group is shown to differ" in text and "could differ by up to" in text and "eakest" not in text


def test_a_loss_that_the_total_hides_qualifies_the_win():
    table = rows(
        "site,y_true,old,new",
        (90, "north", 1, 0, 1),
        (40, "north", 1, 1, 1),
        (25, "south", 1, 1, 0),
        (125, "south", 0, 0, 0),
    )
    headline, details = verdict_of(
        answers_of(table, "old", "new") | {"groups": ["site"], "metrics": ["accuracy"]}
    )
    assert (
        headline.startswith("“new” is better than “old” on accuracy, but")
        and "where site is “south”" in headline
    )
    assert "is 0.0%, against 100.0%" in details


def test_green_means_that_nothing_argues_against_it():
    clear = counted(old=(700, 300, 300, 700), new=(900, 100, 100, 900))
    assert tone_of(clear) == "better"
    tuned = examples.binary(2, 4000)
    assert tone_of(tuned) == "better"
    tuned["models"][1]["threshold"] = "youden"
    assert tone_of(tuned) == "caution"
    assert tone_of(counted(old=(8, 2, 300, 700), new=(7, 3, 1, 999))) == "caution"


def test_a_name_is_set_apart_from_its_sentence(tmp_path):
    config = counted(residents=(90, 10, 10, 90), students=(70, 30, 30, 70))
    cmreport.run(config, out=tmp_path, formats=["html", "markdown"])
    assert "**“students” is worse than “residents” on accuracy**" in (tmp_path / "summary.md").read_text(
        encoding="utf-8"
    )
    assert 'class="name">students</span> is worse' in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("others", "expected"), [(0, "none excluded"), (7, "excluded: 7 (not selected")])
def test_rows_that_where_gave_to_another_model_are_not_excluded(tmp_path, others, expected):
    table = rows(
        "run,y_true,y_pred", *[(10, run, each, each) for run in "ab" for each in (0, 1)], (others, "c", 1, 1)
    )
    models = [{"name": run, "file": table, "where": {"run": run}} for run in "ab"]
    assert expected in page_one({"models": models}, tmp_path)


def test_the_trivial_answer_is_mentioned_only_when_it_comes_close():
    assert (
        "Always answering “negative” would be right in 60.0%"
        in verdict_of(counted(m=(200, 200, 120, 480)))[1]
    )
    assert "lways answering" not in verdict_of(counted(m=(380, 20, 20, 580)))[1]


def test_the_page_the_markdown_and_the_terminal_lead_alike(tmp_path):
    results = cmreport.run(digits(d7=30, d8=40) | NO_DROP, out=tmp_path, formats=["markdown"])
    headline, *lines = text_summary(results).verdict
    markdown = (tmp_path / "summary.md").read_text(encoding="utf-8")
    findings = [line for line in lines if line.startswith("- ")]
    assert findings == [f"- {each['message']}" for each in results.findings] and len(findings) == 2
    assert f"**{headline}**" in markdown and "\n".join(findings) in markdown
    page = page_one(digits(d7=30, d8=40) | NO_DROP, tmp_path).translate({0x201C: None, 0x201D: None})
    assert all(
        each.removeprefix("- ").translate({0x201C: None, 0x201D: None}) in page
        for each in [headline, *findings]
    )


@pytest.mark.parametrize(
    ("ages", "bins", "worse", "other"),
    [
        ((10, 14), [13, 15], "age < 13", "13 ≤ age < 15"),
        ((2030, -2), [-5, -0.5, 2020], "age ≥ 2020", "−5 ≤ age < −0.5"),
        (("<13", "13-15"), None, "age is “<13”", "it is “13-15”"),
    ],
)
def test_a_finding_words_a_bin_as_a_range_and_text_as_text(ages, bins, worse, other):
    config = by_site(a=(50, 50, 0, 100), b=(190, 10, 0, 200))
    table = config["defaults"]["file"]
    table["age"] = table["site"].map(dict(zip("ab", ages, strict=True)))
    headline, _details = verdict_of(config | {"groups": [{"column": "age", "bins": bins}]})
    assert headline == f"“m” misses 50.0% of the positive cases where {worse}, and 5.0% where {other}"


def test_a_file_that_was_cut_short_heads_the_report(tmp_path):
    table = rows("y_true,y_pred", (40, 1, 1), (40, 0, 0), (20, 0, 1)).rename_axis("id").reset_index()
    keys = {"history": str(tmp_path / "h.sqlite"), "gates": [{"metric": "accuracy", "min": 0.5}]}
    cmreport.run(keys | {"models": [{"name": "m", "file": table}]}, out=tmp_path, formats=["json"])
    models = [
        {"name": "old", "from_history": {"model": "m", "run": "previous"}},
        {"name": "m", "file": table[:82]},
    ]
    headline, details = verdict_of(keys | {"models": models, "baseline": "old"})
    assert headline == "Blocked: “m” lacks 18 cases that “old” has"
    assert details.startswith("Check that its file is complete.")


@pytest.mark.parametrize("twice", [False, True])
def test_page_one_calls_no_single_error_a_commonest_confusion(twice, tmp_path):
    right = [(20, f"c{each}", f"c{each}") for each in range(12)]
    table = rows("y_true,m", *right, (1, "c1", "c2"), (1 + twice, "c3", "c4"))
    listed = page_one(answers_of(table, "m"), tmp_path).partition("Commonest confusions")[2]
    assert ("c3 c4 2" in listed) == twice == bool(listed) and "c1 c2" not in listed


def test_among_many_models_a_winner_that_a_constant_answer_matches_is_said_first():
    lines = [(5, 1, 1, 1, 1), (45, 1, 0, 1, 1), (50, 1, 0, 0, 1), (10, 0, 1, 1, 1), (190, 0, 0, 1, 1)]
    table = rows("y_true,timid,fair,bold", *lines, (300, 0, 0, 0, 1), (400, 0, 0, 0, 0))
    headline, _ = verdict_of(answers_of(table, "fair", "timid", "bold"))
    assert headline.startswith("“timid” is the best of the 3 models on accuracy, but")
    assert "constant answer" in headline


def test_a_lead_that_counts_in_the_table_is_not_denied_above_it():
    # 20 cases against 9 give McNemar's p = 0.041: below 0.05, but not below half of it.
    table = rows(
        "y_true,old,new,poor",
        (20, 1, 0, 1, 0),
        (9, 1, 1, 0, 0),
        (100, 1, 1, 1, 0),
        (300, 1, 1, 1, 1),
        (400, 0, 0, 0, 0),
    )
    _, details = verdict_of(answers_of(table, "old", "new", "poor"))
    assert "“new” is ahead of “old”, but too narrowly" in details and "Neither" not in details
