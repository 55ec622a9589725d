import numpy as np
import pytest

from cmreport.stats.design import Design
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.thresholds import spread_over_cases


def steps(truth, scores):
    return np.unique(
        list(spread_over_cases(Ranking(np.array(truth, bool), np.array(scores), Design(len(truth)))))
    )


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (1, -1e-5), (-3000, 1e4)])
def test_no_step_passes_many_of_a_class_or_is_a_cases_score(offset, scale):
    rng = np.random.default_rng(0)
    truth = np.arange(20_000) < 500
    scores = offset + scale * rng.lognormal(2 * truth, 1) / 1000
    found = steps(truth, scores)
    assert not np.isin(found, scores).any() and len(found) <= 100
    for own in (scores[truth], scores[~truth]):
        assert np.bincount(found.searchsorted(own)).max() <= 0.045 * len(own)


def test_a_step_is_the_shortest_number_between_two_scores_and_parts_no_near_tie():
    assert steps([1, 1, 1, 1], [0.0123, 0.0179, 0.3456781, 0.3456789]).tolist() == [0.015, 0.1]
    assert steps([0, 0], [0.4, np.inf]).tolist() == []
