import shutil

import numpy as np
import pytest
from PIL import Image
from support import write_pairs

from kerasseg import DataError, load_dataset

SQUARE = np.pad(np.full((8, 12), 255, np.uint8), 4)


@pytest.fixture
def root(tmp_path):
    return write_pairs(tmp_path, [SQUARE] * 3)


def test_samples_are_paired_by_stem(root):
    Image.open(root / "images/1.png").save(root / "images/1.BMP")
    (root / "images/1.png").unlink()
    (root / "images/._0.png").write_bytes(b"resource fork")
    (root / "masks/Thumbs.db").write_bytes(b"thumbnails")
    data = load_dataset(root)
    assert [(sample.name, sample.split) for sample in data] == [
        ("0", None),
        ("1", None),
        ("2", None),
    ]
    assert data.classes == ("background", "foreground")
    np.testing.assert_array_equal(data[1].image, Image.open(root / "images/1.BMP"))
    np.testing.assert_array_equal(data[1].mask, SQUARE // 255)


def test_folders_with_other_names_must_be_named(root):
    (root / "images").rename(root / "a")
    (root / "masks").rename(root / "b")
    with pytest.raises(DataError, match=r"a/ has 3 files.*--images and --masks"):
        load_dataset(root)
    assert len(load_dataset(root, images="a", masks=root / "b")) == 3


def test_two_mask_folders_are_not_guessed_between(root):
    shutil.copytree(root / "masks", root / "labels")
    with pytest.raises(DataError, match=r"labels and .*masks pair.*--masks"):
        load_dataset(root)


def test_a_file_without_a_partner_is_noted(root):
    (root / "masks/1.png").unlink()
    data = load_dataset(root)
    assert len(data) == 2
    assert "1.png" in data.notes[0]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(DataError, match="nowhere: no such folder"):
        load_dataset(tmp_path / "nowhere")


def test_no_pairs_shows_names_from_both_folders(root):
    for path in (root / "masks").iterdir():
        path.rename(path.with_stem(f"other7{path.stem}"))
    with pytest.raises(DataError, match=r"No pairs.*0\.png.*other70\.png"):
        load_dataset(root)


@pytest.mark.parametrize("folder", ["images", "masks"])
@pytest.mark.parametrize("keep", [0, 0.6])
def test_an_unreadable_file_is_named(root, folder, keep):
    path = root / folder / "2.png"
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(DataError, match=rf"{folder}/2\.png cannot be read"):
        load_dataset(root)


def test_a_mask_of_another_size_is_named(root):
    Image.fromarray(SQUARE.T).save(root / "masks/1.png")
    with pytest.raises(DataError, match=r"masks/1\.png is 16x20 but .*images/1\.png is 20x16"):
        load_dataset(root)


def test_two_files_with_one_stem_are_refused(root):
    Image.open(root / "images/1.png").save(root / "images/1.jpg")
    with pytest.raises(DataError, match="same stem"):
        load_dataset(root)


def test_a_photograph_is_turned_as_its_exif_says(root):
    upright = Image.open(root / "images/0.png").copy()
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(root / "images/0.png", exif=exif)
    np.testing.assert_array_equal(load_dataset(root)[0].image, upright)


def test_a_16_bit_image_is_stretched_and_not_clipped(root):
    Image.fromarray(np.linspace(1000, 3550, 320).reshape(16, 20).astype(np.uint16)).save(
        root / "images/0.png"
    )
    image = load_dataset(root)[0].image
    np.testing.assert_allclose(image[..., 1].ravel(), np.linspace(0, 255, 320), atol=1)
