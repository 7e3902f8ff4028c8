import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance

from kerasseg.evaluation.intervals import mean_interval
from kerasseg.evaluation.overlap import score_image


@pytest.mark.parametrize(
    ("truth", "prediction", "dice", "iou"),
    [
        ([0, 0, 0, 0], [0, 0, 0, 0], 1, 1),
        ([0, 0, 0, 0], [0, 1, 0, 0], 0, 0),
        ([1, 1, 0, 0], [0, 1, 1, 0], 1 / 2, 1 / 3),
        ([255, 255, 0, 0], [1, 2, 0, 0], 1, 1),
        ([3, 3, 0, 0], [3, 3, 0, 1], 1 / 2, 1 / 2),
        ([254, 255, 0, 0], [254, 0, 0, 0], 1, 1),
    ],
)
def test_scores_worked_out_on_paper(truth, prediction, dice, iou):
    score = score_image("case", np.uint8([truth]), np.uint8([prediction]))
    assert (score.dice, score.iou) == pytest.approx((dice, iou))


@given(st.integers(0, 999))
def test_scores_match_scipy(seed):
    truth, prediction = np.random.default_rng(seed).integers(0, 3, (2, 12, 12), np.uint8)
    pairs = [(truth.ravel() == k, prediction.ravel() == k) for k in (1, 2)]
    score = score_image("case", truth, prediction)
    assert score.dice == pytest.approx(1 - np.mean([distance.dice(*pair) for pair in pairs]))
    assert score.iou == pytest.approx(1 - np.mean([distance.jaccard(*pair) for pair in pairs]))


def test_the_interval_matches_scipy():
    values = np.random.default_rng(1).beta(5, 1, 150)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert mean_interval(values) == pytest.approx(tuple(expected), abs=0.002)
