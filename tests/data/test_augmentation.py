import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerasseg import Augmentation
from kerasseg.data.augmentation import biunet_augmentation


def test_the_default_geometry_is_the_eight_exact_symmetries():
    mask = np.arange(64, dtype=np.uint8).reshape(8, 8)
    symmetries = {np.rot90(side, k).tobytes() for side in (mask, mask.T) for k in range(4)}
    rng, seen = np.random.default_rng(0), set()
    for _ in range(100):
        image, moved = Augmentation(colour_chance=0)(np.dstack([mask] * 3), mask, rng)
        np.testing.assert_array_equal(image[..., 0], moved)
        seen.add(moved.tobytes())
    assert seen == symmetries


def test_the_default_colour_change_is_the_papers():
    rng, flat = np.random.default_rng(0), np.full((2, 2, 3), 100, np.uint8)
    images = np.array([Augmentation()(flat, flat[..., 0], rng)[0][0, 0] for _ in range(2000)])
    assert (images == images[:, :1]).all()
    assert 65 <= images.min() < 70
    assert 130 < images.max() <= 135
    assert 0.45 < np.mean(images == 100) < 0.56


@given(st.integers(0, 999), st.sampled_from([(64, 64), (48, 80)]))
def test_a_warp_moves_image_and_mask_together(seed, size):
    mask = cv2.circle(np.zeros(size, np.uint8), (25, 20), 12, (2,), cv2.FILLED)
    warp = Augmentation(rotation=180, zoom=1.5, stretch=1.5, shift=0.2, colour_chance=0)
    image, moved = warp(np.dstack([50 + 100 * mask] * 3), mask, np.random.default_rng(seed))
    assert set(np.unique(moved)) <= {0, 2, 255}
    assert np.mean((image[..., 0] > 150) == (moved == 2)) > 0.99
    assert (image[moved == 255] <= 125).all()


def test_the_biunet_augmentation_moves_image_and_mask_alike_in_the_authors_shares():
    rng, mask = np.random.default_rng(0), np.arange(1, 226, dtype=np.uint8).reshape(15, 15)
    pairs = [biunet_augmentation(np.dstack([mask] * 3), mask, rng) for _ in range(400)]
    assert all(np.array_equal(image[..., 0], labels) for image, labels in pairs)
    unchanged = np.mean([np.array_equal(labels, mask) for _, labels in pairs])
    rotated = np.mean([labels.min() == 0 for _, labels in pairs])
    assert (unchanged, rotated) == pytest.approx((0.29, 0.21), abs=0.06)
