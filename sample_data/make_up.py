"""Write the made-up data sets under build/made_up/. No person, model or text in them is real."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

FOLDER = Path(__file__).resolve().parent.parent / "build" / "made_up"
Tables = Iterator[tuple[str, pd.DataFrame]]


def logistic(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def applicants(rng: Generator, size: int = 4000) -> Tables:
    """A screening tool's scores, which are lower for one category on purpose."""
    sex = rng.choice(["female", "male", "declined"], size, p=[0.45, 0.5, 0.05])
    names = ["Asian", "Black", "Hispanic", "White", "Pacific Islander", "declined"]
    race = rng.choice(names, size, p=[0.14, 0.17, 0.18, 0.44, 0.01, 0.06])
    score = 60 + 12 * rng.normal(size=size) - 4.5 * (race == "Hispanic")
    yield "applicants", pd.DataFrame({"sex": sex, "race": race, "score": score.round(1)})


def payments(rng: Generator, size: int = 24_000) -> Tables:
    """Twelve weeks of a fraud model, which sees less from the ninth on. Most flags are checked."""
    day = np.sort(rng.integers(84, size=size))
    is_fraud = rng.random(size) < 0.12
    signal = np.where(day < 56, 3.2, 2.1)
    is_flagged = rng.normal(size=size) + signal * is_fraud > 2
    is_checked = rng.random(size) < np.where(is_flagged, 0.7, 0.3)
    yield (
        "payments",
        pd.DataFrame(
            {
                "day": np.datetime64("2026-09-07") + day.astype("timedelta64[D]"),
                "y_pred": np.where(is_flagged, "fraud", "genuine"),
                "y_true": np.where(is_checked, np.where(is_fraud, "fraud", "genuine"), ""),
            }
        ),
    )


def loans(rng: Generator, size: int = 6000) -> Tables:
    """A scorecard that is too hopeful about its grade D."""
    grade = rng.choice(6, size, p=[0.15, 0.25, 0.25, 0.17, 0.12, 0.06])
    expected = logistic(-4.6 + 0.68 * grade + rng.uniform(-0.3, 0.3, size))
    defaulted = rng.random(size) < expected * np.where(grade == 3, 1.6, 1)
    columns = {"grade": np.array(list("ABCDEF"))[grade], "pd": expected.round(4), "defaulted": defaulted * 1}
    yield "loans", pd.DataFrame(columns)


def prompts(rng: Generator, size: int = 600) -> Tables:
    """Two prompts that pass equally often, one of them at far more tokens."""
    ease = rng.normal(1.6, 1.8, size)
    topic = rng.choice(["arithmetic", "geography", "grammar"], size)
    for name, tokens in (("short", 90), ("step_by_step", 690)):
        length = tokens * rng.lognormal(0, 0.35, size)
        columns = {
            "id": np.arange(size),
            "topic": topic,
            "grade": np.where(rng.random(size) < logistic(ease), "pass", "fail"),
            "cost_cents": (length * 0.0015).round(4),
            "latency_ms": (200 + 4 * length * rng.lognormal(0, 0.3, size)).round(),
        }
        yield name, pd.DataFrame(columns)


PATTERNS = (
    "TEAM will visit PLACE on DATE",
    "the parcel from PLACE reached TEAM",
    "on DATE , TEAM wrote to TEAM",
    "it rained in PLACE until DATE",
    "nothing else was planned",
)
ENTITIES = {
    "TEAM": ("Accounts", "Field Service", "the Night Shift", "Quality Control", "Dispatch"),
    "PLACE": ("Lisbon", "New Delhi", "Buenos Aires", "Oslo", "Cape Town"),
    "DATE": ("Monday", "3 March", "the first of May", "next Friday"),
}


def tags_of(kind: str | None, length: int) -> list[str]:
    return [f"B-{kind}", *[f"I-{kind}"] * (length - 1)] if kind in ENTITIES else ["O"] * length


def answer(rng: Generator, kind: str, length: int, error_rate: float) -> list[str]:
    """A tagger's tags for one piece of a sentence: right, or missed, mistyped, cut short or invented."""
    if kind not in ENTITIES:
        return tags_of("TEAM" if rng.random() < error_rate / 20 else None, length)
    if rng.random() > error_rate:
        return tags_of(kind, length)
    mistakes = [tags_of(None, length), tags_of("PLACE" if kind == "TEAM" else "TEAM", length)]
    mistakes += [["O", *tags_of(kind, length - 1)]] * 2 if length > 1 else []
    return mistakes[rng.integers(len(mistakes))]


def sentences(rng: Generator, size: int = 500) -> Tables:
    rows = []
    for number in range(1, size + 1):
        for piece in rng.choice(PATTERNS).split():
            words = rng.choice(ENTITIES[piece]).split() if piece in ENTITIES else [piece]
            tags = [
                tags_of(piece, len(words)),
                *(answer(rng, piece, len(words), rate) for rate in (0.2, 0.12)),
            ]
            rows += [(number, *each) for each in zip(words, *tags, strict=True)]
    yield "sentences", pd.DataFrame(rows, columns=["sentence", "word", "tag", "small", "large"])


def make_up(folder: Path = FOLDER) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed, tables in enumerate((applicants, payments, loans, prompts, sentences)):
        for name, table in tables(np.random.default_rng(seed)):
            table.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    make_up()
