import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerasseg import Segmenter, SettingError


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 6))
def test_a_network_without_context_gives_the_same_in_tiles(height, width, overlap):
    image, seen = noise(height, width), []

    def network(batch):
        seen.append(batch.shape)
        return batch

    segmenter = Segmenter(network, size=(12, 20), tile_overlap=overlap)
    np.testing.assert_array_equal(segmenter(image), image.argmax(-1))
    steps = np.ceil((np.array([height, width]) - overlap) / (np.array([12, 20]) - overlap))
    assert seen == [(1, 12, 20, 3)] * int(steps.clip(1).prod())
    np.testing.assert_array_equal(segmenter.logits(image), image)


def test_overlaps_fade_and_the_last_tile_shifts_inward():
    image = np.tile(np.arange(13, dtype=np.uint8)[:, None], (8, 1, 3))

    def first_pixel(batch):
        return np.full((1, 2, 2, 1), batch[0, 0, 0, 0])

    # The tiles start at 0, 4 and, not 8, but 5.
    expected = [0, 0, 0, 0, 0.5, 1.5, 2.5, 3.5, 4.125, 4.375, 4.625, 4.875, 5]
    segmenter = Segmenter(first_pixel, size=(8, 8), tile_overlap=4)
    np.testing.assert_allclose(segmenter.logits(image)[3, :, 0], expected)
    np.testing.assert_allclose(segmenter.logits(image.swapaxes(0, 1))[:, 3, 0], expected)


def test_an_overlap_past_half_a_tile_is_refused():
    with pytest.raises(SettingError, match="overlap by 0 to 4 pixels"):
        Segmenter(lambda batch: batch, size=(8, 16), tile_overlap=5)


def test_memory_does_not_hold_the_logits_of_the_whole_image():
    image, logits = np.zeros((1500, 300, 3), np.uint8), np.zeros((1, 4, 4, 40), np.float32)
    tracemalloc.start()
    Segmenter(lambda batch: logits, size=(64, 64), tile_overlap=8)(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 1500 * 300 * 40 * 4
