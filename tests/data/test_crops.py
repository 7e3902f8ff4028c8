import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kerasseg import Augmentation
from kerasseg.data.crops import random_crop


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 99), st.booleans())
def test_a_crop_keeps_its_labels_and_ignores_what_lies_outside(height, width, seed, turned):
    mask = np.random.default_rng(seed).integers(0, 200, (height, width), np.uint8)
    turns = Augmentation(colour_chance=0) if turned else None
    image, labels = random_crop(
        np.dstack([mask] * 3), mask, (16, 24), np.random.default_rng(seed), turns
    )
    assert image.shape == (16, 24, 3)
    assert np.count_nonzero(labels != 255) == min(height, 16) * min(width, 24)
    np.testing.assert_array_equal(image[labels != 255][:, 0], labels[labels != 255])


def test_crops_reach_every_pixel_and_a_turn_brings_in_no_black():
    rng, image = np.random.default_rng(0), np.full((15, 15, 3), 9, np.uint8)
    mask = np.arange(225, dtype=np.uint8).reshape(15, 15)
    assert len(np.unique([random_crop(image, mask, (8, 8), rng)[1] for _ in range(40)])) == 225
    turns = Augmentation(rotation=45, colour_chance=0)
    assert min(random_crop(image, mask, (8, 8), rng, turns)[0].min() for _ in range(40)) == 9
