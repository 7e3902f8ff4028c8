import shutil

import numpy as np
import pytest

from kerasseg import Augmentation, Batches, load_dataset
from kerasseg.resizing import resize_image
from kerasseg.training.batches import Epochs


@pytest.fixture(scope="module")
def data(lesions):
    return load_dataset(lesions)


def test_without_shuffling_every_image_comes_once_in_order(data):
    batches = Batches(data, (16, 24), 12)
    images = np.concatenate([batches[index][0] for index in range(len(batches))])
    np.testing.assert_array_equal(images, [resize_image(sample.image, (16, 24)) for sample in data])


def test_an_epoch_has_full_batches_and_no_image_twice(data):
    batches = Batches(data, (16, 16), 12, shuffle=True)
    images = [image.tobytes() for index in range(len(batches)) for image in batches[index][0]]
    assert len(images) == len(set(images)) == 36


def test_a_set_smaller_than_a_batch_fills_it(data):
    batches = Batches(data.select(["case_000", "case_001"]), (16, 16), 8, shuffle=True)
    assert (len(batches), len(batches[0][0])) == (1, 8)


def test_a_batch_depends_on_seed_epoch_and_index_alone(data):
    def images(seed, epoch, index):
        batches = Batches(data, (16, 16), shuffle=True, augmentation=Augmentation(), seed=seed)
        return batches.batch(epoch, index)[0].tobytes()

    batches = Batches(data, (16, 16), shuffle=True, augmentation=Augmentation(), seed=1)
    assert Epochs(batches, range(2, 9))[6][0].tobytes() == images(1, 3, 1)
    assert len({images(1, 3, 1), images(2, 3, 1), images(1, 4, 1), images(1, 3, 2)}) == 4


def test_files_are_read_once(lesions, tmp_path):
    batches = Batches(load_dataset(shutil.copytree(lesions, tmp_path / "copy")), (16, 16))
    shutil.rmtree(tmp_path / "copy")
    assert batches.batch(5, 0)[1].any()
