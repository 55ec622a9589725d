"""`find` reads a long answer from its end, and must find what reading all of it would."""

import pytest

from cmreport.inputs.cells import UNREAD
from cmreport.inputs.columns.derived import FoundClass

FILLER = "Let me think, and then think again. " * 40


def last_named(classes, text):
    finder = FoundClass("reply", "reply", "last", {})
    finder.look_for(classes)
    return finder.named_in(text)


@pytest.mark.parametrize(
    ("classes", "text", "expected"),
    [
        (["spam", "ham"], f"Spam? {FILLER}No: HAM.", "ham"),
        (["spam", "ham"], f"Not ham but spam. {FILLER}", "spam"),
        (["spam", "ham"], "ham " * 500 + "spam", "spam"),
        (["spam", "ham"], f"spam {FILLER}Birmingham", "spam"),
    ],
)
def test_the_last_class_is_found_wherever_it_stands(classes, text, expected):
    assert last_named(classes, text) == expected


@pytest.mark.parametrize(
    ("classes", "phrase", "expected"),
    [
        (["spam", "not spam"], "so, not spam", "not spam"),
        (["no", "yes, no"], "yes, no", "yes, no"),
        (["5", "3"], "3, or 0.5, or -5", "3"),
        (["a", "d"], "A, I'd say", "a"),
    ],
)
def test_no_length_cuts_a_class_from_its_context(classes, phrase, expected):
    assert {last_named(classes, f"{FILLER}{phrase} {'x' * size}") for size in range(1, 700)} == {expected}


def test_a_long_answer_without_a_class_is_unread():
    assert last_named(["spam", "ham"], FILLER).startswith(UNREAD)
