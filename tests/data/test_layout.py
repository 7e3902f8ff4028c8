from collections import Counter

import numpy as np
import pytest
from PIL import Image

from kerasseg import DataError, load_dataset


def write(root, image, mask, splits=("",)):
    """Save three pairs for each split. An image's grey level is its mask's foreground area."""
    for split_index, split in enumerate(splits):
        for index in (1, 2, 10):
            area = index + 20 * split_index
            arrays = np.full((8, 8), area), 255 * (np.arange(64).reshape(8, 8) < area)
            for pattern, array in zip((image, mask), arrays, strict=True):
                path = root / pattern.format(split=split, n=index)
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(array.astype(np.uint8)).save(path)
    return root


def is_rightly_paired(data):
    return all(sample.image[0, 0, 0] == sample.mask.sum() for sample in data)


@pytest.mark.parametrize(
    ("image", "mask", "splits"),
    [
        ("{split}/images/{n}.png", "{split}/masks/{n}.png", ("train", "valid", "test")),
        ("images/{split}/{n}.png", "labels/{split}/{n}.png", ("training", "val", "testing")),
        (
            "x/{split}_Folder/img/{n}.tif",
            "x/{split}_Folder/labelcol/{n}.png",
            ("Train", "Val", "Test"),
        ),
    ],
)
def test_ready_made_splits_whose_files_share_names(image, mask, splits, tmp_path):
    data = load_dataset(write(tmp_path, image, mask, splits))
    assert Counter(sample.split for sample in data) == {"train": 3, "val": 3, "test": 3}
    assert len({sample.name for sample in data}) == 9
    assert is_rightly_paired(data)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Images/scan_{n}.png", "Ground-truths/mask_scan_{n}.png"),
        ("images/{n}.png", "image masks/{n} (seg).png"),
        ("images/{n}_training.tif", "GT/{n}_manual1.png"),
    ],
)
def test_words_that_all_names_share_are_set_aside(image, mask, tmp_path):
    data = load_dataset(write(tmp_path, image, mask))
    assert len(data) == 3
    assert is_rightly_paired(data)
    assert "Names pair as" in data.notes[0]


def test_two_folders_for_one_split_are_refused(tmp_path):
    write(tmp_path, "{split}/images/{n}.png", "{split}/masks/{n}.png", ("train", "val", "valid"))
    with pytest.raises(DataError, match="both look like the val split"):
        load_dataset(tmp_path)


def test_monuseg_has_the_papers_split(real_data):
    splits = Counter(sample.split for sample in load_dataset(real_data / "monuseg"))
    assert splits == {"train": 24, "val": 6, "test": 14}


@pytest.mark.parametrize("name", ["train_val", "TrainVal", "trainval"])
def test_a_folder_for_training_and_validation_is_read_once(name, tmp_path):
    write(tmp_path, "{split}/images/{n}.png", "{split}/masks/{n}.png", (name, "test"))
    assert Counter(sample.split for sample in load_dataset(tmp_path)) == {"train": 3, "test": 3}


def test_no_folder_of_pictures_is_left_out_silently(tmp_path):
    write(tmp_path, "images/{split}/{n}.png", "masks/{split}/{n}.png", ("train", "holdout"))
    assert "images/holdout, masks/holdout" in load_dataset(tmp_path).notes[0]
    write(tmp_path, "images/{n}.png", "masks/{n}.png")
    with pytest.raises(DataError, match="beside folders of splits"):
        load_dataset(tmp_path)


def test_a_field_of_view_is_not_taken_for_the_labels(tmp_path):
    for mask in ("mask/{n}_training_mask.png", "1st_manual/{n}_manual1.png"):
        write(tmp_path, "images/{n}_training.png", mask)
    with pytest.raises(DataError, match=r"1st_manual pair with.*--masks"):
        load_dataset(tmp_path)
    assert len(load_dataset(tmp_path, masks="1st_manual")) == 3
