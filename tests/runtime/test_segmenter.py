import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kerasseg
from kerasseg import Segmenter
from kerasseg.runtime.drawing import overlay
from kerasseg.runtime.interpreter import TFLiteModel


@pytest.fixture(scope="module")
def int8(finished_run):
    return finished_run[0] / "model_int8.tflite"


def redder_than_blue(batch):
    return batch[..., :1] - batch[..., 2:]


def test_any_callable_gives_a_mask_at_the_frames_size():
    frame = np.zeros((90, 160, 3), np.uint8)
    frame[:, :60, 0] = frame[:, 60:, 2] = 200
    mask = Segmenter(redder_than_blue, size=(8, 16))(frame)
    assert mask.dtype == np.uint8
    np.testing.assert_array_equal(mask, frame[..., 0] > 0)


def test_a_file_is_complete_alone_and_uses_all_cores(int8, lesions, tmp_path):
    (tmp_path / "alone.tflite").write_bytes(int8.read_bytes())
    segmenter, sample = Segmenter(tmp_path / "alone.tflite"), kerasseg.load_dataset(lesions)[0]
    assert (segmenter.classes, segmenter.size) == (("background", "<b>lesion"), (32, 32))
    assert np.mean(segmenter(sample.image) == sample.mask) > 0.95
    assert TFLiteModel(int8).threads == len(os.sched_getaffinity(0))


def test_other_layouts_of_a_frame_give_the_same_logits(int8, lesions):
    logits, frame = Segmenter(int8).logits, kerasseg.load_dataset(lesions)[0].image
    grey = frame[..., 0]
    np.testing.assert_array_equal(logits(np.dstack([frame, grey])), logits(frame))
    np.testing.assert_array_equal(logits(grey), logits(np.dstack([grey] * 3)))
    np.testing.assert_array_equal(logits(frame[..., ::-1].copy()[..., ::-1]), logits(frame))


def test_threads_can_share_a_segmenter(int8, lesions):
    segmenter = Segmenter(int8, threads=1)
    frames = [sample.image for sample in kerasseg.load_dataset(lesions)] * 10
    with ThreadPoolExecutor(4) as pool:
        for frame, mask in zip(frames, list(pool.map(segmenter, frames)), strict=True):
            np.testing.assert_array_equal(mask, segmenter(frame))


@pytest.mark.parametrize(
    "frame",
    [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), np.zeros((0, 8, 3), np.uint8), None],
)
def test_a_wrong_frame_is_refused(int8, frame):
    with pytest.raises(kerasseg.DataError, match="must be uint8"):
        Segmenter(int8)(frame)


def test_a_missing_or_truncated_file_is_named(int8, tmp_path):
    with pytest.raises(kerasseg.ModelError, match=r"cut\.tflite: no such model file"):
        Segmenter(tmp_path / "cut.tflite")
    (tmp_path / "cut.tflite").write_bytes(int8.read_bytes()[:2000])
    with pytest.raises(kerasseg.ModelError, match="cut short"):
        Segmenter(tmp_path / "cut.tflite")


def test_an_overlay_outlines_and_tints_objects_only():
    image, mask = np.full((12, 12, 3), 100, np.uint8), np.pad(np.ones((6, 6), np.uint8), 3)
    drawn = overlay(image, mask)
    assert (drawn[mask == 0] == 100).all()
    assert drawn[3, 5].tolist() == [25, 255, 25]
    assert drawn[6, 6].tolist() == [81, 139, 81]
