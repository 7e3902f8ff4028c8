import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from kerasseg.resizing import RESIZES, logits_to_mask, resize_image, resize_mask

sizes = st.tuples(st.integers(1, 40), st.integers(1, 40))


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("method", RESIZES)
def test_the_same_size_changes_nothing(method):
    image = noise(20, 30, 3)
    np.testing.assert_array_equal(resize_image(image, (20, 30), method), image)


def test_a_quarter_of_the_size_is_the_mean_of_each_block():
    image = noise(32, 48, 3)
    means = image.reshape(8, 4, 12, 4, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(resize_image(image, (8, 12)), means, atol=1)


@given(sizes, sizes)
def test_a_flat_image_stays_flat(source, size):
    resized = resize_image(np.full((*source, 3), (7, 130, 255), np.uint8), size)
    np.testing.assert_array_equal(resized, np.full((*size, 3), (7, 130, 255)))


def test_masks_are_sampled_at_pixel_centres():
    mask = noise(33, 45)
    expected = Image.fromarray(mask).resize((15, 11), Image.Resampling.NEAREST)
    np.testing.assert_array_equal(resize_mask(mask, (11, 15)), expected)


@given(sizes, sizes, st.sampled_from([1, 2, 3, 7]))
def test_logits_are_resized_with_half_pixel_centres(source, size, channels):
    logits = np.random.default_rng(0).normal(size=(*source, channels)).astype("float32")
    axes = [(np.arange(new) + 0.5) * old / new - 0.5 for old, new in zip(source, size, strict=True)]
    grid = np.meshgrid(*axes, indexing="ij")
    planes = [
        ndimage.map_coordinates(x, grid, order=1, mode="nearest") for x in logits.transpose(2, 0, 1)
    ]
    planes = np.array([np.zeros(size), *planes] if channels == 1 else planes)
    clear = np.diff(np.sort(planes, axis=0)[-2:], axis=0)[0] > 1e-4
    mask = logits_to_mask(logits, size)
    assert mask.dtype == np.uint8
    np.testing.assert_array_equal(mask[clear], planes.argmax(axis=0)[clear])


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 90), st.integers(120, 400))
def test_a_much_enlarged_mask_is_the_sign_of_the_enlarged_logits(seed, columns, height, width):
    # Whole numbers, as int8 gives, so that some logits are exactly zero.
    logits = np.random.default_rng(seed).integers(-3, 4, (4, columns)).astype(np.float32)
    rows, across = ((np.arange(n) + 0.5) * m / n - 0.5 for n, m in ((height, 4), (width, columns)))
    points = np.meshgrid(rows, across, indexing="ij")
    exact = ndimage.map_coordinates(logits.astype(float), points, order=1, mode="nearest")
    mask = logits_to_mask(logits[..., None], (height, width))
    clear = (np.abs(exact) > 1e-4) | (ndimage.maximum_filter(np.abs(exact), 3) == 0)
    np.testing.assert_array_equal(mask[clear], exact[clear] > 0)
