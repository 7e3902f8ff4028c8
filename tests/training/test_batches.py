import shutil

import keras
import numpy as np
import pytest

from kerasseg import Augmentation, Batches, SettingError, load_dataset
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


def test_a_changed_file_is_read_again(lesions, tmp_path):
    data = load_dataset(shutil.copytree(lesions, tmp_path / "copy"))
    before = Batches(data, (16, 16))[0][0]
    data[0].image_path.write_bytes(data[1].image_path.read_bytes())
    np.testing.assert_array_equal(Batches(data, (16, 16))[0][0][0], before[1])


def test_epochs_of_steps_use_every_image_equally(data):
    batches = Batches(data, (16, 16), 8, shuffle=True, steps=3)
    seen = [x.tobytes() for epoch in range(5) for i in range(3) for x in batches.batch(epoch, i)[0]]
    assert {seen.count(image) for image in seen} == {3}


def test_the_workers_rows_make_up_the_batch(data):
    options = {"shuffle": True, "augmentation": Augmentation(rotation=30)}
    rows = [Batches(data, (16, 16), **options, shard=(worker, 2))[1][0] for worker in (0, 1)]
    np.testing.assert_array_equal(np.concatenate(rows), Batches(data, (16, 16), **options)[1][0])


def test_an_augmentation_that_writes_to_its_input_spoils_nothing(data):
    def darken(image, mask):
        image //= 2
        return image, mask

    batches = Batches(data, (16, 16), augmentation=darken)
    for _ in range(2):
        np.testing.assert_array_equal(batches[0][0], Batches(data, (16, 16))[0][0] // 2)


@pytest.mark.every_backend
def test_keras_layers_move_the_mask_with_the_image_and_repeat_themselves(data):
    def paint(image, mask):
        return np.dstack([mask * 200] * 3), mask

    layers = keras.layers
    moves = [layers.RandomFlip(), layers.RandomRotation(0.3), layers.RandomCrop(40, 40)]
    steps = [paint, layers.Pipeline(moves), layers.GaussianNoise(0.9)]
    batches = Batches(data, (48, 48), 4, augmentation=steps)
    images, masks = batches[0]
    assert np.mean((images[..., 0] > 100) == masks) > 0.98
    assert np.mean(masks != Batches(data, (48, 48), 4)[0][1]) > 0.05
    np.testing.assert_array_equal(batches[0][0], images)


def test_an_augmentation_that_blends_labels_is_refused(data):
    with pytest.raises(SettingError, match="blends"):
        Batches(data, (16, 16), augmentation=lambda image, mask: (image, mask / 2))[0]
