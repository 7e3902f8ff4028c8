import shutil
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
    with pytest.raises(DataError, match=r"val/masks and .*valid/masks pair"):
        load_dataset(tmp_path)


def test_monuseg_has_the_papers_split(real_data):
    splits = Counter(sample.split for sample in load_dataset(real_data / "monuseg"))
    assert splits == {"train": 24, "val": 6, "test": 14}


@pytest.mark.parametrize("name", ["train_val", "TrainVal", "trainval"])
def test_a_folder_for_training_and_validation_is_read_once(name, tmp_path):
    write(tmp_path, "{split}/images/{n}.png", "{split}/masks/{n}.png", (name, "test"))
    assert Counter(sample.split for sample in load_dataset(tmp_path)) == {"train": 3, "test": 3}


def test_no_folder_of_pictures_is_left_out_silently(tmp_path):
    write(tmp_path, "images/{split}/{n}.png", "masks/{split}/{n}.png", ("train", "test"))
    write(tmp_path, "images/spare/{n}.png", "notes/{n}.png")
    assert "(images/spare, notes)" in load_dataset(tmp_path).notes[0]


def test_a_field_of_view_is_not_taken_for_the_labels(tmp_path):
    for mask in ("mask/{n}_training_mask.png", "1st_manual/{n}_manual1.png"):
        write(tmp_path, "images/{n}_training.png", mask)
    with pytest.raises(DataError, match=r"1st_manual and .*mask pair with.*--masks"):
        load_dataset(tmp_path)
    assert len(load_dataset(tmp_path, masks="1st_manual")) == 3


@pytest.mark.parametrize(
    ("image", "mask", "groups"),
    [
        ("scan ({n}).png", "scan ({n})_mask.png", [""]),
        ("img_{n}.png", "mask_{n}.png", [""]),
        ("data/{n}.tif", "data/{n}_outline.png", [""]),
        ("{n}.png", "masks/{n}.png", [""]),
        ("IMAGES/Scan_{n}.PNG", "Masks/SCAN_{n:03d}_GT.png", [""]),
        ("images/p{n}_img_s1.png", "masks/p{n}_seg_s1.png", [""]),
        ("images/{n}.png", "vessels/{n}.png", [""]),
        ("fundus/{n}.png", "GroundTruth/{n}.png", [""]),
        ("images/Ünï.{n}.png", "masks/U\u0308ni\u0308.{n}.png", [""]),
        ("images{split}/case_{n}_0000.png", "labels{split}/case_{n}.png", ["Tr", "Ts"]),
        ("{split}_images/{n}.png", "{split}_masks/{n}.png", ["train", "test"]),
        ("{split}_Input/{n}.png", "{split}_GroundTruth/{n}_segmentation.png", ["Training", "Test"]),
        ("{split}/{n}.png", "{split}/{n}_mask.png", ["benign", "malignant"]),
        ("{split}/images/{n}.png", "{split}/masks/{n}.png", ["patient 1", "patient 2"]),
        ("images/{split}/{n}.png", "masks/{split}/{n}.png", ["a", "b"]),
        ("{split}/images/{split}{n}.png", "masks/{split}{n}.png", ["train", "test"]),
        ("case{n}/images/x.png", "case{n}/masks/0a1b.png", [""]),
        ("brain-segmentation/p{n}/x.tif", "brain-segmentation/p{n}/x_mask.tif", [""]),
        ("{split}/{n}.png", "{split}annot/{n}.png", ["train", "test"]),
        ("{split}_images/{n}.png", "{split}_masks/{n}.png", ["north", "south"]),
        ("case{n}/image.png", "case{n}/mask.png", [""]),
        ("images/{n}.png", "masks/{n}/object.png", [""]),
    ],
)  # fmt: skip
def test_other_layouts(image, mask, groups, tmp_path):
    data = load_dataset(write(tmp_path, image, mask, groups))
    assert len({sample.name for sample in data}) == 3 * len(groups)
    assert is_rightly_paired(data)


def test_a_mask_may_differ_from_its_image_in_type_alone(lesions, tmp_path):
    for path in lesions.glob("*/*00?.*"):
        shutil.copy(path, tmp_path)
    assert [x.image_path.suffix for x in load_dataset(tmp_path)] == [".jpg"] * 10


def test_another_patients_masks_are_not_taken(tmp_path):
    with pytest.raises(DataError, match="No pairs"):
        load_dataset(write(tmp_path, "images/p01_slice{n}.png", "masks/p02_slice{n}.png"))


def test_a_missing_partner_never_borrows_its_neighbours(tmp_path):
    write(tmp_path, "images/scan_{n}.png", "masks/scan_{n}_mask.png")
    write(tmp_path, "images/scan_1_{n}.png", "masks/scan_1_{n}_mask.png", ["", "again"])
    for name in ("images/scan_1_2.png", "masks/scan_10_mask.png"):
        (tmp_path / name).unlink()
    data = load_dataset(tmp_path)
    assert [sample.name for sample in data] == ["scan_1", "scan_1_1", "scan_1_10", "scan_2"]
    assert is_rightly_paired(data)


def test_several_files_to_an_image_are_parts_classes_or_annotators(tmp_path):
    def folder(name, first, second, turned=True):
        root = write(tmp_path / name, "images/{n}.png", first)
        for n in (1, 2, 10):
            (path := root / second.format(n=n)).parent.mkdir(exist_ok=True)
            Image.open(root / first.format(n=n)).rotate(180 * turned).save(path)
        return root

    data = load_dataset(folder("parts", "masks/{n}_mask.png", "masks/{n}_mask_1.png"))
    assert [sample.mask.sum() for sample in data] == [2, 20, 4]
    for index, pattern in enumerate(
        ("masks/{{n}}_{}.png", "masks/{}/{{n}}.png", "masks/{{n}}/{}.png")
    ):
        root = folder(str(index), pattern.format("liver"), pattern.format("tumour"))
        with pytest.raises(DataError, match="--classes background,liver,tumour"):
            load_dataset(root)
        mask = load_dataset(root, classes=["background", "Tumour", "Liver"])[0].mask
        assert (mask[0, 0], mask[-1, -1], mask.sum()) == (2, 1, 3)
    root = folder("annotators", "masks/{n}_manual1.png", "masks/{n}_manual2.png", turned=False)
    with pytest.raises(DataError, match="two annotators"):
        load_dataset(root)
    assert is_rightly_paired(load_dataset(root, masks="*manual2.png"))


def test_drive_needs_its_labels_named(real_data):
    with pytest.raises(DataError, match="1st_manual"):
        load_dataset(real_data / "drive")
    vessels, kinds = (
        load_dataset(real_data / "drive", masks=x) for x in ("1st_manual", "artery_vein")
    )
    assert (len(vessels.classes), len(kinds.classes)) == (2, 4)
    assert np.mean(vessels[0].mask == (kinds[0].mask > 0)) > 0.999
