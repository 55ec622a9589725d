"""Top-k accuracy where scores are tied."""

import numpy as np

from tests.stats.samples import measure, multiclass


def test_the_answer_ranks_first_among_equal_scores():
    # The answer, a tie for the last place, the answer behind two higher scores, and a clear second.
    scores = np.array([[1, 1, 1, 1], [1, 1, 1, 1], [0, 2, 2, 0], [3, 1, 0, 0]]) / 4
    sample = multiclass([0, 1, 0, 1], [0, 0, 0, 0], "abcd", scores)
    assert measure(sample, "top_k_accuracy(2)").numerator == 2


def test_it_starts_at_accuracy_and_never_falls():
    rng = np.random.default_rng(0)
    scores = rng.multinomial(3, np.full(5, 0.2), 200) / 3
    sample = multiclass(rng.integers(5, size=200), scores.argmax(axis=1), "abcde", scores)
    values = [measure(sample, f"top_k_accuracy({places})").value for places in range(1, 5)]
    assert values[0] == measure(sample, "accuracy").value
    assert values == sorted(values)
