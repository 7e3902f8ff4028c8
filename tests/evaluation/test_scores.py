import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance
from support import SMALL

import kerasseg
from kerasseg.evaluation.image_scores import score_image
from kerasseg.evaluation.intervals import mean_intervals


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
    assert mean_intervals(values[:, np.newaxis])[0] == pytest.approx(tuple(expected), abs=0.002)


def test_a_patients_images_are_drawn_together():
    values = np.random.default_rng(1).beta(5, 1, 40)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    patients = np.arange(40).repeat(9).astype(str).tolist()
    found = mean_intervals(values.repeat(9)[:, np.newaxis], patients)[0]
    assert found == pytest.approx(tuple(expected), abs=0.004)


def test_outlines_and_lesions_worked_out_on_paper():
    truth, prediction = np.zeros((2, 60, 80), np.uint8)
    truth[10:30, 10:30] = prediction[10:30, 15:35] = 1
    assert score_image("", truth, prediction).hd95 == 5
    truth[50:56, 50:56] = truth[2, 70] = 1
    assert score_image("", truth, prediction).classes[0].lesions == ((400, 0.75), (36, 0))
    missed, empty = score_image("", truth, 0 * truth), score_image("", 0 * truth, 0 * truth)
    assert (missed.hd95, missed.boundary_f, empty.hd95, empty.boundary_f) == (100, 0, 0, 1)


@pytest.mark.full
def test_scores_of_real_masks_match_monai(real_data):
    import torch
    from monai import metrics
    from monai.metrics.utils import get_edge_surface_distance

    segmenter = kerasseg.Segmenter(SMALL)
    for sample in kerasseg.load_dataset(real_data / "kvasir-seg").spread(12):
        masks = segmenter(sample.image), sample.mask
        score, pair = score_image("", *masks[::-1]), [torch.tensor(x)[None, None] for x in masks]
        hd95 = metrics.compute_hausdorff_distance(*pair, include_background=True, percentile=95)
        assert score.hd95 == pytest.approx(hd95.item(), abs=1e-3)
        assert score.dice == pytest.approx(metrics.compute_dice(*pair).item(), abs=1e-6)
        assert score.iou == pytest.approx(metrics.compute_iou(*pair).item(), abs=1e-6)
        counts = metrics.get_confusion_matrix(*pair)
        for name in ("precision", "recall"):
            expected = metrics.compute_confusion_matrix_metric(name, counts).item()
            assert getattr(score, name) == pytest.approx(expected, abs=1e-6)
        distances = get_edge_surface_distance(*(x[0, 0] for x in pair), symmetric=True)[1]
        shares = [(x <= 2).float().mean().item() for x in distances]
        assert score.boundary_f == pytest.approx(stats.hmean(shares), abs=1e-6)
