import shutil

import numpy as np
import pytest
from PIL import Image
from support import write_pairs

from kerasseg import DataError, load_dataset, random_split

SQUARE = np.pad(np.full((8, 12), 255, np.uint8), 4)


def copy_of(sample, root, name, scale=1.0, **options):
    for folder, array, suffix in (
        ("images", sample.image, "jpg"),
        ("masks", sample.mask * 255, "png"),
    ):
        size = [round(side * scale) for side in sample.size[::-1]]
        (root / folder).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(array).resize(size, 0 if folder == "masks" else 3)
        picture.save(root / folder / f"{name}.{suffix}", **options)


def test_copies_are_found_at_any_size_and_quality_and_never_parted(lesions, tmp_path):
    root, plain = shutil.copytree(lesions, tmp_path / "data"), load_dataset(lesions)
    assert not any(sample.original for sample in plain)
    for index, sample in enumerate(plain.spread(12)):
        copy_of(sample, root, f"x{sample.name}", (1, 0.7, 1.5)[index % 3], quality=50 + 4 * index)
    data = load_dataset(root)
    assert [x.original for x in data if x.name[0] == "x"] == [x.name for x in plain.spread(12)]
    for seed in range(9):
        for names in random_split(data, seed=seed).names().values():
            assert {name[1:] for name in names if name[0] == "x"} <= set(names)


def test_a_copy_across_the_folders_splits_is_refused_unless_it_is_accepted(lesions, tmp_path):
    shutil.copytree(lesions, tmp_path / "train")
    copy_of(load_dataset(lesions)[3], tmp_path / "test", "new", quality=70)
    with pytest.raises(DataError, match=r"new\.jpg, in the test split, is a copy of .*case_003"):
        load_dataset(tmp_path)
    assert "splits leak: 1" in " ".join(load_dataset(tmp_path, splits="folders").notes)


@pytest.fixture
def root(tmp_path):
    write_pairs(tmp_path, [SQUARE] * 6)
    for path in tmp_path.glob("*/*.png"):
        path.rename(path.with_stem(f"00{path.stem}"))
    return tmp_path


ROWS = list(zip("012345", "AABBCC", ["train"] * 2 + ["val"] * 2 + ["test"] * 2, strict=True))


@pytest.mark.parametrize(
    ("start", "row"),
    [
        ("image,patient,split\n", "00{0},{1},{2}\n"),
        ("\ufeffSplit;Patient ID;File\r\n;;\r\n", "{2};{1};00{0}.png\r\n\r\n"),
        ("My study\n\nfile\tage\tsubject\tset\n", "images\\00{0}.PNG\t61\t {1} \t{2}ing\n"),
        ('"name","patient","split"\r', '{0},"{1}","{2}"\r'),
    ],
    ids=["clean", "spreadsheet", "title and paths", "zeros lost"],
)
def test_a_table_as_people_save_it(root, start, row):
    text = start + "".join(row.format(*cells) for cells in ROWS).replace("valing", "Validation")
    (root / "table.csv").write_text(text, newline="")
    data = load_dataset(root, patients="table.csv", splits="table.csv")
    assert [(x.name[2], x.patient, x.split) for x in data] == ROWS


def test_row_numbers_are_not_taken_for_images(root):
    rows = (f"{row},{5 - row},{split}" for row, (_, _, split) in enumerate(ROWS))
    (root / "table.csv").write_text("\n".join([",id,split", *rows]))
    assert [x.split for x in load_dataset(root, splits="table.csv")] == [x[2] for x in ROWS[::-1]]


def test_flipped_and_augmented_copies_are_copies_and_blank_images_are_not(root):
    Image.open(root / "images/000.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(
        root / "images/001.png"
    )
    for folder in ("images", "masks"):
        for old, new in (("002", "z_jpg.rf.a1"), ("003", "z_jpg.rf.b2")):
            (root / folder / f"{old}.png").rename(root / folder / f"{new}.png")
    for name in ("004", "005"):
        Image.new("RGB", (20, 16)).save(root / f"images/{name}.png")
    assert [x.original for x in load_dataset(root)] == ["000"] * 2 + [None] * 2 + [
        "z_jpg.rf.a1"
    ] * 2


def test_lists_in_the_folder_are_its_splits(root):
    lists = {
        "train.txt": "000\n001\n",
        "Val.txt": "\ufeff./images/002.png;\r\n;\r\n",
        "test.csv": "id\n3",
    }
    for name, text in lists.items():
        (root / name).write_text(text, newline="")
    data = load_dataset(root)
    assert [sample.split for sample in data] == ["train", "train", "val", "test"]
    assert "2 images (004, 005) in no split" in data.notes[1]
    with pytest.raises(DataError, match="has the same patient as"):
        load_dataset(root, patients="^00")


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("patients", "image,patient\n000,A", r"no patient for 5 images \(001"),
        ("patients", "image,a,b\n000,A,x", "Head it `patient`"),
        ("patients", "image,diagnosis\n000,A", "Head it `patient`"),
        ("splits", "patient,split\n1,train\n2,test", "no column that names the images"),
        ("splits", "000,train\n000,test", "both train and test"),
        ("splits", "000,train\n001,later", "'later', which is not"),
        ("splits", "000,train\n009,test", "'009', which the data lacks"),
    ],
)
def test_a_faulty_table_is_refused(root, option, text, cause):
    (root / "table.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        load_dataset(root, **{option: root / "table.csv"})
