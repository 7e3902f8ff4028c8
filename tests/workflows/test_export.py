import json
import shutil

import keras
import numpy as np
import pytest
from generate_images import generate
from PIL import Image
from support import randomise

import kerasseg


def save(path, *steps):
    randomise(keras.Sequential([keras.Input((16, 16, 3)), *steps])).save(path)
    return path


def test_a_plain_keras_model_exports_on_dark_images(tmp_path):
    data = generate(tmp_path / "dark", count=12, brightness=0.15)
    model = save(tmp_path / "mine.keras", keras.layers.Rescaling(1 / 32), keras.layers.Conv2D(1, 3))
    files = kerasseg.export(model, data, out=tmp_path / "out", classes=["bed", "spot"])
    assert (files.calibration_images, files.check_images) == (8, 2)
    segmenter, frame = (
        kerasseg.Segmenter(tmp_path / "out/mine_int8.tflite"),
        kerasseg.load_dataset(data)[0].image,
    )
    expected = kerasseg.Segmenter(kerasseg.load_model(model)).logits(frame)
    assert segmenter.classes == ("bed", "spot")
    np.testing.assert_allclose(
        segmenter.logits(frame), expected, atol=0.02 * np.abs(expected).max()
    )


def test_only_training_images_calibrate(run, lesions, tmp_path):
    data = shutil.copytree(lesions, tmp_path / "data")
    for name in json.loads((run / "split.json").read_text())["test"]:
        path = data / "images" / f"{name}.jpg"
        Image.new("RGB", Image.open(path).size, "blue").save(path)
    kerasseg.export(run, data, out=tmp_path)
    assert (tmp_path / "model_int8.tflite").read_bytes() == (run / "model_int8.tflite").read_bytes()


def test_a_converter_failure_is_an_ordinary_error_and_writes_nothing(lesions, tmp_path):
    images = keras.Input((16, 16, 3))
    keras.Model(images, keras.ops.erfinv(keras.layers.Conv2D(1, 1)(images))).save(
        tmp_path / "m.keras"
    )
    with pytest.raises(kerasseg.ModelError, match=r"converter failed.*Erfinv"):
        kerasseg.export(tmp_path / "m.keras", lesions)
    assert [path.name for path in tmp_path.iterdir()] == ["m.keras"]


def test_what_export_cannot_do_is_refused(run, lesions, tmp_path):
    model = save(tmp_path / "model.keras", keras.layers.Conv2D(1, 1))
    with pytest.raises(kerasseg.SettingError, match="--data"):
        kerasseg.export(model)
    with pytest.raises(kerasseg.SettingError, match="holds another run"):
        kerasseg.export(model, lesions, out=run)
    (tmp_path / "model_int8.tflite").touch()
    with pytest.raises(kerasseg.SettingError, match="already exists"):
        kerasseg.export(model, lesions)
    with pytest.raises(kerasseg.ModelError, match="already exported"):
        kerasseg.export(run / "model_int8.tflite")
