import keras
import numpy as np
import pytest
from keras import layers
from support import pixels, randomise

from kerasseg import ModelError
from kerasseg.conversion import convert
from kerasseg.conversion.calibrate import full_ranges
from kerasseg.conversion.network import Network
from kerasseg.conversion.verify import verify
from kerasseg.runtime.interpreter import TFLiteModel

BRIGHT = pixels(4, 16, 24).astype(np.uint8)
DARK = BRIGHT // 6


@pytest.fixture(scope="module")
def model():
    images = keras.Input((16, 24, 3))
    x = layers.Normalization(mean=[123.7, 116.3, 103.5], variance=[3400] * 3)(images)
    paths = [layers.Conv2D(8, kernel, 2, "same", activation="relu")(x) for kernel in (3, 7)]
    return randomise(keras.Model(images, layers.Conv2D(3, 1)(layers.Concatenate()(paths))))


@pytest.fixture(scope="module")
def files(model, tmp_path_factory):
    folder, prepared = tmp_path_factory.mktemp("converted"), convert.prepare(model)
    with convert.Converter(prepared) as converter:
        (folder / "fp32").write_bytes(converter.fp32())
        (folder / "fp16").write_bytes(converter.fp16())
    (folder / "int8").write_bytes(quantized(prepared, DARK))
    return folder


def quantized(model, images):
    with convert.Converter(model) as converter:
        network = Network(model, converter.fp32())
    return network.quantize(full_ranges(network, images))


def expected(model, images):
    return model.predict_on_batch(images.astype("float32"))


def test_fp32_matches_keras(model, files):
    assert verify(files / "fp32", "fp32", BRIGHT, expected(model, BRIGHT)).largest_error < 1e-4


def test_fp16_asks_for_half_precision_arithmetic(model, files):
    assert b"fp16accfp16" in (files / "fp16").read_bytes()
    assert verify(files / "fp16", "fp16", BRIGHT, expected(model, BRIGHT)).relative_error < 0.01
    assert [TFLiteModel(files / name).arithmetic() for name in ("fp32", "int8")] == [
        "float32",
        "int8",
    ]


def test_dark_calibration_images_leave_the_input_as_plain_pixels(model, files):
    lite = TFLiteModel(files / "int8")
    assert (lite.input["dtype"], lite.input["quantization"]) == (np.uint8, (1.0, 0))
    assert lite.input_shape == (1, 16, 24, 3)
    check = verify(files / "int8", "int8", DARK, expected(model, DARK))
    assert check.relative_error < 0.05
    assert (check.xnnpack_partitions, check.outside_xnnpack) == (1, ("QUANTIZE",))


def test_a_file_that_differs_from_keras_is_refused(model, files):
    with pytest.raises(ModelError, match=r"differ .* by up to 0\.002"):
        verify(files / "fp32", "fp32", DARK, expected(model, DARK) + 0.002)
    with pytest.raises(ModelError, match="does not survive fp16"):
        verify(files / "fp16", "fp16", DARK, expected(model, DARK)[..., ::-1])
    with pytest.raises(ModelError, match="misread pixels"):
        verify(files / "fp32", "int8", DARK, expected(model, DARK))


def test_an_operator_outside_xnnpack_splits_the_partition(tmp_path):
    images = keras.Input((8, 8, 3))
    x = keras.ops.cumsum(layers.Conv2D(4, 1)(images), axis=1)
    (tmp_path / "file").write_bytes(
        convert.Converter(keras.Model(images, layers.Conv2D(1, 1)(x))).fp32()
    )
    delegation = TFLiteModel(tmp_path / "file").delegation()
    assert (delegation.partitions, delegation.outside) == (2, ("CUMSUM",))


def test_a_layer_norm_stays_in_float_and_in_xnnpack(tmp_path):
    images = keras.Input((16, 24, 3))
    x = layers.Conv2D(16, 3)(layers.Rescaling(1 / 64, -2)(images))
    model = randomise(keras.Model(images, layers.Conv2D(2, 1)(layers.LayerNormalization()(x))))
    (tmp_path / "file").write_bytes(quantized(model, BRIGHT))
    lite = TFLiteModel(tmp_path / "file")
    assert {out["dtype"] for name, _, out in lite.operators() if name == "RSQRT"} == {np.float32}
    assert verify(tmp_path / "file", "int8", BRIGHT, expected(model, BRIGHT)).relative_error < 0.05
    assert lite.delegation().outside == ("QUANTIZE",)
