from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerasseg import DataError, Dataset, Split, load_dataset, random_split
from kerasseg.data.dataset import Sample
from kerasseg.data.listings import mark_listed
from kerasseg.data.masks import MaskEncoding, MaskFiles
from kerasseg.data.splits import leaks, mark_fold


def named(count):
    encoding = MaskEncoding((0, 1))
    names = (f"{index:04d}" for index in range(count))
    samples = tuple(Sample(x, Path(f"{x}.png"), MaskFiles(()), encoding, (8, 8)) for x in names)
    return Dataset(samples, ("background", "foreground"), encoding)


@given(st.integers(3, 400), st.integers(0, 99))
def test_every_image_lands_in_one_part(count, seed):
    split = random_split(named(count), seed=seed)
    names = [name for part in split.names().values() for name in part]
    assert sorted(names) == [sample.name for sample in named(count)]
    assert abs(len(split.val) - 0.15 * count) <= 1
    assert {sample.split for sample in split.test} == {"test"}


def test_a_folders_own_test_images_stay_and_validation_comes_from_training():
    data = named(30)
    marked = [replace(s, split="test" if s.name < "0010" else "train") for s in data]
    names = random_split(replace(data, samples=tuple(marked))).names()
    assert names["test"] == [sample.name for sample in named(10)]
    assert (len(names["train"]), len(names["val"])) == (17, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(b"0001\n0009", "names '0009'"), (b"\r\n", "is empty"), ("0001".encode("utf-16"), "UTF-8")],
)
def test_a_faulty_list_is_refused(text, cause, tmp_path):
    (tmp_path / "list").write_bytes(text)
    with pytest.raises(DataError, match=cause):
        mark_listed(named(3), "val", tmp_path / "list")


def test_leaks_and_empty_parts_are_refused():
    with pytest.raises(DataError, match="0001 is in both the train and test"):
        Split.from_names(named(3), {"train": ["0001"], "val": ["0002"], "test": ["0001"]})
    with pytest.raises(DataError, match="2 images are too few"):
        random_split(named(2))


def test_the_papers_split_of_kvasir_leaks_and_the_default_does_not(real_data):
    data = load_dataset(real_data / "kvasir-seg")
    assert data.encoding.threshold == 127
    published = random_split(data, as_published=True)
    for part, names in published.names().items():
        assert names == (real_data / "kvasir-splits" / f"{part}.txt").read_text().split()
    assert (crossings(published), crossings(random_split(data))) == (2, 0)


def crossings(split):
    return len(list(leaks([*split.train, *split.val, *split.test])))


@given(st.integers(0, 999))
def test_chains_of_copies_and_patients_stay_in_one_split_and_one_fold(seed):
    rng, data = np.random.default_rng(seed), named(80)
    patients, pictures = rng.integers(0, 160, (2, 80)).astype(str)
    tied = zip(data, patients, pictures, strict=True)
    data = replace(data, samples=tuple(replace(x, patient=a, original=b) for x, a, b in tied))
    splits = [random_split(mark_fold(data, fold, 4)) for fold in (1, 2, 3, 4)]
    assert sorted(x.name for split in splits for x in split.test) == [x.name for x in data]
    for split in (random_split(data, seed=seed), *splits):
        for tie in ("patient", "original"):
            parts = [{getattr(x, tie) for x in part} for part in vars(split).values()]
            assert sum(map(len, parts)) == len(set.union(*parts))
