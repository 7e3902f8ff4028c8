import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import write_pairs

from kerasseg import DataError, load_dataset

DISC = cv2.circle(np.zeros((40, 48), np.uint8), (22, 20), 13, (1,), cv2.FILLED)
THREE = DISC + np.pad(np.ones((8, 8), np.uint8), ((16, 16), (18, 22)))


def palette_image(ids, colours):
    picture = Image.fromarray(ids)
    picture.putpalette(np.ravel(colours).tolist())
    return picture


def read(root, masks, suffix=".png", **arguments):
    return [sample.mask for sample in load_dataset(write_pairs(root, masks, suffix), **arguments)]


@pytest.mark.parametrize(
    ("stored", "suffix", "ids"),
    [
        pytest.param(DISC, ".png", DISC, id="0/1"),
        pytest.param(DISC * 255, ".png", DISC, id="0/255"),
        pytest.param(DISC * 255, ".jpg", DISC, id="JPEG"),
        pytest.param(DISC * 255, ".gif", DISC, id="GIF"),
        pytest.param(DISC.astype(bool), ".png", DISC, id="1-bit"),
        pytest.param(DISC.astype(np.uint16) * 65535, ".png", DISC, id="16-bit"),
        pytest.param(DISC.astype(np.float32), ".tif", DISC, id="float"),
        pytest.param(np.dstack([DISC * 255] * 3), ".png", DISC, id="white RGB"),
        pytest.param(np.dstack([DISC * 0] * 3 + [DISC * 255]), ".png", DISC, id="alpha"),
        pytest.param(palette_image(1 - DISC, [255] * 3 + [0] * 3), ".png", DISC, id="white first"),
        pytest.param(THREE, ".png", THREE, id="ids"),
        pytest.param(THREE * 127, ".png", THREE, id="grey levels"),
        pytest.param(
            palette_image(THREE, [0, 0, 0, 200, 0, 0, 0, 0, 9]), ".png", THREE, id="palette"
        ),
        pytest.param(
            np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])[THREE], ".png", THREE, id="RGB"
        ),
    ],
)
def test_masks_read_as_class_ids(tmp_path, stored, suffix, ids):
    (mask,) = read(tmp_path, [stored], suffix)
    assert mask.dtype == np.uint8
    np.testing.assert_array_equal(mask, ids)


def test_soft_edges_are_cut_at_half(tmp_path):
    soft = cv2.GaussianBlur(DISC * 255, (5, 5), 0)
    np.testing.assert_array_equal(read(tmp_path, [soft])[0], soft > 127)


def test_jpeg_noise_saved_again_as_png_is_not_a_set_of_classes(tmp_path):
    noisy = cv2.imdecode(cv2.imencode(".jpg", DISC * 255)[1], cv2.IMREAD_GRAYSCALE)
    np.testing.assert_array_equal(read(tmp_path, [noisy])[0], DISC)


@given(st.lists(st.integers(9, 220), min_size=2, max_size=6, unique=True))
def test_one_encoding_serves_files_that_lack_a_class(tmp_path_factory, levels):
    masks = read(tmp_path_factory.mktemp("levels"), [DISC * np.uint8(level) for level in levels])
    for level, mask in zip(levels, masks, strict=True):
        np.testing.assert_array_equal(mask, DISC * (sorted(levels).index(level) + 1))


def test_255_beside_class_ids_is_ignored_unless_it_is_named(tmp_path):
    stored = np.uint8([0, 1, 255])[THREE]
    np.testing.assert_array_equal(read(tmp_path, [stored])[0], stored)
    np.testing.assert_array_equal(read(tmp_path, [stored], classes=["a", "b", "c"])[0], THREE)


def test_any_value_can_be_ignored(tmp_path):
    (mask,) = read(tmp_path, [np.uint8([0, 128, 255])[THREE]], ignore=128)
    np.testing.assert_array_equal(mask, np.uint8([0, 255, 1])[THREE])


def test_named_classes_keep_their_ids_when_one_never_appears(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, [DISC * 2], classes=["a", "b", "c"])[0], DISC * 2)


@pytest.mark.parametrize(
    ("masks", "suffix", "cause"),
    [
        ([DISC, DISC * 255], ".png", r"0\.png marks objects with 1 but .*1\.png with 255"),
        ([DISC * 255 + np.eye(40, 48, 47, np.uint8)], ".png", r"0\.png has specks of the value 1"),
        ([THREE, THREE * 120], ".png", r"0\.png holds class ids but"),
        (
            [
                np.kron(np.arange(n + 1, dtype=np.uint8), np.ones((4, 4), np.uint8))
                for n in (2, 3, 6)
            ],
            ".png",
            "may number objects",
        ),
        ([DISC * 0], ".png", "no object is marked"),
        ([THREE], ".jpg", "Save the masks as PNG"),
        ([DISC.astype(np.float32) / 2], ".tif", "fractions"),
        ([np.arange(64, dtype=np.uint8).reshape(8, 8)], ".png", "64 values.*--classes"),
        (
            [palette_image(DISC, [0, 0, 0, 9, 0, 0]), palette_image(DISC, [0, 0, 0, 0, 9, 0])],
            ".png",
            "one palette",
        ),
    ],
)
def test_ambiguous_masks_are_refused(tmp_path, masks, suffix, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, masks, suffix)


def test_a_models_encoding_reads_a_folder_that_lacks_a_class(tmp_path):
    encoding = load_dataset(write_pairs(tmp_path / "all", [THREE * 100])).encoding
    (mask,) = read(tmp_path / "some", [DISC * 200], encoding=encoding)
    np.testing.assert_array_equal(mask, DISC * 2)
    with pytest.raises(DataError, match=r"0\.png holds the value 7"):
        read(tmp_path / "other", [DISC * 7], encoding=encoding)


@pytest.mark.parametrize("trained", [DISC, DISC * 255, np.uint8([0, 1, 255])[THREE]])
@pytest.mark.parametrize("level", [0, 1, 255])
def test_a_two_class_model_reads_any_two_class_masks(tmp_path, trained, level):
    encoding = load_dataset(write_pairs(tmp_path / "old", [trained])).encoding
    (mask,) = read(tmp_path / "new", [DISC * np.uint8(level)], encoding=encoding)
    np.testing.assert_array_equal(mask, DISC * bool(level))


def test_a_file_with_only_a_palettes_grey_class_keeps_its_index(tmp_path):
    colours = [0, 0, 0, 255, 255, 255, 255, 0, 0]
    masks = read(tmp_path, [palette_image(ids, colours) for ids in (DISC, THREE)])
    np.testing.assert_array_equal(masks, [DISC, THREE])


def test_a_thin_third_class_is_not_a_soft_edge(tmp_path):
    ids = DISC * 2
    ids[:2] = 1
    np.testing.assert_array_equal(read(tmp_path, [np.uint8([0, 128, 255])[ids]])[0], ids)


def test_a_models_ignore_value_holds_in_a_folder_without_objects(tmp_path):
    old = write_pairs(tmp_path / "old", [np.uint8([0, 128, 255])[THREE]])
    (mask,) = read(tmp_path / "new", [DISC * 128], encoding=load_dataset(old, ignore=128).encoding)
    np.testing.assert_array_equal(mask, DISC * 255)


def test_a_forgotten_background_is_named(tmp_path):
    with pytest.raises(DataError, match="as in background,polyp"):
        read(tmp_path, [DISC * 255], ".jpg", classes=["polyp"])


def numbered(count, first=1):
    ids = np.zeros(400, np.uint16)
    ids[:count] = np.arange(first, first + count)
    return np.kron(ids.reshape(20, 20), np.pad(np.ones((4, 4), np.uint16), 1))


@pytest.mark.parametrize(
    "masks",
    [
        [numbered(300)],
        [numbered(count).astype(np.uint8) for count in (255, 9)],
        [numbered(count).astype(np.uint8) for count in (3, 12, 4, 0)],
        [numbered(9, first) for first in range(1, 50, 9)],
        [np.dstack([numbered(90) * k % 256 for k in (7, 31, 101)]).astype(np.uint8)],
    ],
    ids=["16-bit", "to 255", "a few", "across the set", "colours"],
)
def test_numbered_objects_are_one_class(tmp_path, masks):
    for stored, mask in zip(masks, read(tmp_path, masks), strict=True):
        np.testing.assert_array_equal(mask, stored.reshape(120, 120, -1).any(axis=-1))


def test_organs_in_every_image_stay_classes_unless_two_are_named(tmp_path):
    masks = [numbered(6).astype(np.uint8)] * 4
    np.testing.assert_array_equal(read(tmp_path, masks), masks)
    np.testing.assert_array_equal(read(tmp_path, masks, classes=["a", "b"])[0], masks[0] > 0)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize(
    "levels", [[0, 128, 255], [[0, 0, 0], [0, 0, 255], [255, 0, 0]], [[0, 0, 0], [200, 0, 0]]]
)
def test_blended_greys_and_colours_take_the_nearest_class(tmp_path, levels, suffix):
    ids = np.kron(THREE, np.ones((4, 4), np.uint8)).clip(0, len(levels) - 1)
    (mask,) = read(tmp_path, [cv2.GaussianBlur(np.uint8(levels)[ids], (5, 5), 0)], suffix)
    assert mask.max() == ids.max()
    assert np.mean(mask == ids) > 0.99


@pytest.mark.parametrize(
    ("stored", "suffix", "ids"),
    [
        (np.uint8([255, 128, 0])[THREE], ".png", THREE),
        (255 - DISC * 255, ".jpg", DISC),
        (np.uint8([[68, 1, 84], [33, 145, 140], [253, 231, 37]])[THREE], ".png", THREE),
        (palette_image(1 - DISC, [255, 0, 0, 0, 0, 0]), ".png", DISC),
        (np.uint8([[0, 0, 0, 0], [0, 0, 0, 255], [255, 0, 0, 200]])[THREE], ".png", THREE),
    ],
    ids=["white ground", "white JPEG", "viridis", "black last", "black paint"],
)
def test_the_background_is_what_surrounds_the_objects(tmp_path, stored, suffix, ids):
    np.testing.assert_array_equal(read(tmp_path, [stored], suffix)[0], ids)


def test_classes_may_state_their_values(tmp_path):
    stored = np.uint8([[0, 0, 0], [0, 0, 255], [255, 255, 255]])[THREE]
    (mask,) = read(tmp_path, [stored], classes=["a=#0000ff", "b = 255", "c=0"])
    np.testing.assert_array_equal(mask, np.uint8([2, 0, 1])[THREE])
    with pytest.raises(DataError, match="holds the value 255, which neither"):
        read(tmp_path, [stored], classes=["a=0", "b=#0000ff"])


def test_nearly_equal_whites_are_one_class(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, [DISC * 255, DISC * 254]), [DISC, DISC])


def test_8_and_16_bit_white_are_the_same(tmp_path):
    masks = read(tmp_path, [DISC * 255, DISC.astype(np.uint16) * 65535])
    np.testing.assert_array_equal(masks, [DISC, DISC])
