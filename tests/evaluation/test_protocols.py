import cv2
import numpy as np
import pytest
from support import write_pairs

from kerasseg import Segmenter, load_dataset
from kerasseg.evaluation.scores import score_dataset


def test_the_biunet_protocol_is_the_authors_arithmetic(tmp_path):
    specks = 255 * (np.random.default_rng(0).random((300, 500)) < 0.2).astype(np.uint8)
    data = load_dataset(write_pairs(tmp_path, [specks]))
    segmenter = Segmenter(lambda batch: batch[..., :1] - 128, size=(224, 224))
    truth, predicted = (
        cv2.resize(specks, (224, 224)) > 0,
        segmenter.logits(data[0].image)[..., 0] > 0,
    )
    overlap = np.sum(truth & predicted)
    scores = score_dataset(segmenter, data, "biunet")
    assert scores.dice == pytest.approx(2 * overlap / (truth.sum() + predicted.sum() + 1e-5))
    assert scores.iou == pytest.approx(overlap / np.sum(truth | predicted))
    assert scores.dice > score_dataset(segmenter, data).dice + 0.1


@pytest.mark.parametrize(("protocol", "dice"), [("original", 1), ("bise_unet", 1), ("biunet", 0)])
def test_an_empty_prediction_of_an_empty_mask(protocol, dice, tmp_path):
    data = load_dataset(
        write_pairs(tmp_path, [np.zeros((8, 8), np.uint8), np.eye(8, dtype=np.uint8)])
    )
    nothing = Segmenter(lambda batch: -1 - batch[..., :1], size=(4, 4))
    assert score_dataset(nothing, data, protocol).images[0].dice == dice
