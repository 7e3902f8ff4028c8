"""One suite that every architecture runs."""

from functools import partial

import keras
import numpy as np
import pytest
from support import pixels, randomise

import kerasseg
from kerasseg import models

pytestmark = pytest.mark.parametrize(
    "build",
    [
        pytest.param(models.BiSeUNet, id="BiSeUNet"),
        pytest.param(partial(models.EdgeUNet, encoder_weights=None), id="EdgeUNet"),
    ],
)


@pytest.mark.every_backend
def test_it_learns_and_reloads_with_four_classes_and_unequal_sides(build, tmp_path):
    model = build(input_shape=(32, 64, 3), num_classes=4)
    images, masks = pixels(2, 32, 64), np.tile(np.arange(64) // 16, (2, 32, 1))
    model.compile(
        keras.optimizers.SGD(0.05),
        kerasseg.losses.DiceCrossentropy(),
        metrics=[kerasseg.metrics.Dice()],
    )
    history = model.fit(images, masks, epochs=5, verbose=0).history
    assert history["loss"][-1] < history["loss"][0]
    model.save(tmp_path / "model.keras")
    logits = keras.saving.load_model(tmp_path / "model.keras").predict_on_batch(images)
    assert logits.shape == (2, 32, 64, 4)
    np.testing.assert_allclose(logits, model.predict_on_batch(images), atol=1e-6)


@pytest.mark.full
def test_it_exports_to_one_xnnpack_partition(build, lesions, tmp_path):
    randomise(build(input_shape=(64, 96, 3))).save(tmp_path / "model.keras")
    files = kerasseg.export(tmp_path / "model.keras", lesions)
    assert files.fp32.check.largest_error < 1e-3
    assert (files.fp32.check.xnnpack_partitions, files.fp32.check.outside_xnnpack) == (1, ())
    assert files.int8.check.xnnpack_partitions == 1
    assert files.int8.check.outside_xnnpack == ("QUANTIZE",)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"input_shape": (250, 256, 3)}, r"multiples of \d+, such as \d+ or 256"),
        ({"input_shape": (0, 0, 3)}, "Received: 0x0"),
        ({"input_shape": (64, 64, 1)}, r"\(height, width, 3\)"),
        ({"input_shape": (32, 32, 3), "num_classes": 1}, "counts the background"),
    ],
)
def test_bad_arguments_are_refused(build, arguments, cause):
    with pytest.raises(kerasseg.SettingError, match=cause):
        build(**arguments)
