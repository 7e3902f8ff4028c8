"""One suite that every architecture runs."""

import keras
import numpy as np
import pytest
from architectures import BUILDERS
from support import pixels, randomise

import kerasseg

LIGHT = ("BiSeUNet", "BiUNet", "EdgeUNet")
every_model = pytest.mark.parametrize(
    "name", [pytest.param(x, marks=() if x in LIGHT else pytest.mark.full) for x in BUILDERS]
)


def test_the_suite_has_every_model():
    assert set(kerasseg.models.__all__) <= BUILDERS.keys()


@every_model
@pytest.mark.every_backend
def test_it_learns_and_reloads_with_four_classes_and_unequal_sides(name, tmp_path):
    keras.utils.set_random_seed(0)
    model = BUILDERS[name](input_shape=(32, 64, 3), num_classes=4)
    images, masks = pixels(2, 32, 64), np.tile(np.arange(64) // 16, (2, 32, 1))
    model.compile(
        # BiSe-UNet normalises pooled features over these two images, which makes gradients wild.
        keras.optimizers.SGD(0.05, global_clipnorm=0.1 if name == "BiSeUNet" else None),
        kerasseg.losses.DiceCrossentropy(),
        metrics=[kerasseg.metrics.Dice()],
    )
    history = model.fit(images, masks, epochs=3, verbose=0).history
    assert history["loss"][-1] < history["loss"][0]
    model.save(tmp_path / "model.keras")
    logits = keras.saving.load_model(tmp_path / "model.keras").predict_on_batch(images)
    assert logits.shape == (2, 32, 64, 4)
    np.testing.assert_allclose(logits, model.predict_on_batch(images), atol=1e-6)


@every_model
@pytest.mark.full
def test_it_exports_to_fp32_and_int8(name, lesions, tmp_path):
    randomise(BUILDERS[name](input_shape=(32, 64, 3))).save(tmp_path / "model.keras")
    files = kerasseg.export(tmp_path / "model.keras", lesions, max_dice_drop=1, report=False)
    assert files.fp32.check.largest_error < 1e-3
    left_to_litert = {
        "AttentionUNet": {"TILE"},
        "BiUNet": {"TOPK_V2", "RESHAPE", "LESS", "ADD", "SELECT", "GATHER"},
    }.get(name, set())
    assert set(files.fp32.check.outside_xnnpack) == left_to_litert
    assert set(files.int8.check.outside_xnnpack) == {"QUANTIZE", *left_to_litert}
    assert len(files.int8.in_float) == (11 if name == "BiUNet" else 0)


@every_model
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"input_shape": (250, 256, 3)}, r"multiples of \d+, such as \d+ or 256"),
        ({"input_shape": (0, 0, 3)}, "Received: 0x0"),
        ({"input_shape": (64, 64, 1)}, r"\(height, width, 3\)"),
        ({"input_shape": (32, 32, 3), "num_classes": 1}, "counts the background"),
    ],
)
def test_bad_arguments_are_refused(name, arguments, cause):
    with pytest.raises(kerasseg.SettingError, match=cause):
        BUILDERS[name](**arguments)
