import json
import shutil

import keras
import numpy as np
import pytest
from generate_images import generate
from PIL import Image
from support import kerasseg_command, randomise

import kerasseg
from kerasseg.resizing import resize_image


def save(path, *steps):
    randomise(keras.Sequential([keras.Input((16, 16, 3)), *steps])).save(path)
    return path


def test_a_plain_keras_model_exports_on_dark_images(tmp_path):
    data = generate(tmp_path / "dark", count=12, brightness=0.15)
    model = save(tmp_path / "mine.keras", keras.layers.Rescaling(1 / 32), keras.layers.Conv2D(1, 3))
    files = kerasseg.export(
        model, data, out=tmp_path / "out", classes=["bed", "spot"], max_dice_drop=1, report=False
    )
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
    kerasseg.export(run, data, out=tmp_path, report=False)
    assert (tmp_path / "model_int8.tflite").read_bytes() == (run / "model_int8.tflite").read_bytes()


def test_a_converter_failure_is_an_ordinary_error_and_writes_nothing(lesions, tmp_path):
    images = keras.Input((16, 16, 3))
    keras.Model(images, keras.ops.erfinv(keras.layers.Conv2D(1, 1)(images))).save(
        tmp_path / "m.keras"
    )
    with pytest.raises(kerasseg.ModelError, match=r"converter failed.*Erfinv"):
        kerasseg.export(tmp_path / "m.keras", lesions, input_range="0..255")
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


def colour_detector(path, wide=1.0, scale=1.0, activation=None):
    """A model, set by hand, that finds the generated lesions. `wide` swells an idle channel."""
    layers = keras.layers
    steps = [layers.Conv2D(2, 1, name=name) for name in ("first", "wide", "after")]
    model = keras.Sequential(
        [keras.Input((32, 32, 3)), layers.Conv2D(3, 5, padding="same", name="heavy"), *steps]
    )
    model.add(layers.Conv2D(1, 1, activation=activation, name="last"))
    kernels = {
        "heavy": np.pad(np.eye(3)[None, None] * scale, ((2, 2), (2, 2), (0, 0), (0, 0))),
        "first": [[0, 0.01], [0.2, 0], [-0.2, 0]],
        "wide": np.diag([1, wide]),
        "after": np.diag([1, 1 / wide]),
        "last": [[1], [-2.7]],
    }
    for name, kernel in kernels.items():
        weight = model.get_layer(name).kernel
        weight.assign(np.reshape(kernel, weight.shape).astype("float32"))
    model.save(path)
    return path


def test_a_hostile_layer_is_named_and_repaired(lesions, tmp_path):
    model = colour_detector(tmp_path / "m.keras", wide=1e4)
    result = kerasseg.export(model, lesions, input_range="0..255")
    budget = result.budget
    assert budget.attempts[0].dice < budget.fp32_dice - 0.05
    assert result.diagnosis[0].layer == "wide"
    assert set(result.int8.in_float) == {"wide", "after"}
    scores = kerasseg.evaluate(result.int8.path, lesions, split="val")
    assert scores.dice >= budget.fp32_dice - 0.005 > 0.8
    assert "after a repair" in (tmp_path / "m_report/report.html").read_text()


def test_a_file_that_stays_over_budget_cannot_pass_for_a_good_one(lesions, tmp_path):
    model = keras.models.load_model(colour_detector(tmp_path / "m.keras"))
    # The one layer that does nearly all the arithmetic may not stay in float32.
    heavy, first = model.get_layer("heavy").kernel, model.get_layer("first").kernel
    heavy.assign(heavy * np.float32([300, 1, 1]))
    first.assign(first / np.float32([[300], [1], [1]]))
    model.save(tmp_path / "m.keras")
    (tmp_path / "m_int8.tflite").write_text("an earlier export")
    done = kerasseg_command(
        "export", tmp_path / "m.keras", "--data", lesions, "--input-range", "0..255", "--overwrite"
    )
    assert done.returncode == 1
    assert "Do not use the int8 file" in done.stdout
    assert [path.name for path in tmp_path.glob("*int8*")] == ["m_int8_OVER_BUDGET.tflite"]
    with pytest.warns(UserWarning, match="failed its check"):
        kerasseg.Segmenter(tmp_path / "m_int8_OVER_BUDGET.tflite")


def test_a_model_of_0_to_1_with_a_sigmoid_is_asked_about_and_then_exported(lesions, tmp_path):
    path = colour_detector(tmp_path / "m.keras", scale=255, activation="sigmoid")
    with pytest.raises(kerasseg.SettingError, match="--input-range"):
        kerasseg.export(path, lesions)
    result = kerasseg.export(path, lesions, input_range="0..1", report=False)
    frame = resize_image(kerasseg.load_dataset(lesions)[0].image, (32, 32))
    theirs = keras.models.load_model(path).predict_on_batch(frame[None] / 255)[0, ..., 0]
    ours = kerasseg.Segmenter(result.fp32.path).probabilities(frame)[..., 1]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert result.int8.val_dice > 0.8


def test_a_lambda_layer_needs_trust_and_marked_training_images_are_not_scored(lesions, tmp_path):
    inner = keras.models.load_model(colour_detector(tmp_path / "m.keras", scale=255))
    images = keras.Input((32, 32, 3))
    keras.Model(images, inner(keras.layers.Lambda(lambda x: x / 255)(images))).save(
        tmp_path / "m.keras"
    )
    (tmp_path / "train.txt").write_text("\n".join(f"case_{i:03d}" for i in range(30)))
    (tmp_path / "test.txt").write_text("\n".join(f"case_{i:03d}" for i in range(30, 40)))
    told = {"input_range": "0..255", "splits": tmp_path}
    with pytest.raises(kerasseg.ModelError, match="--trust-code"):
        kerasseg.evaluate(tmp_path / "m.keras", lesions, **told)
    scores = kerasseg.evaluate(tmp_path / "m.keras", lesions, trust_code=True, **told)
    result = kerasseg.export(tmp_path / "m.keras", lesions, trust_code=True, report=False, **told)
    exported = kerasseg.evaluate(result.fp32.path, lesions)
    assert [x.name for x in exported.images] == [x.name for x in scores.images]
    assert (len(scores.images), exported.dice) == (10, pytest.approx(scores.dice, abs=1e-4))


@pytest.mark.full
def test_qat_and_pruning_add_rows_and_pruning_shrinks_only_the_download(lesions, tmp_path):
    model = keras.models.load_model(colour_detector(tmp_path / "m.keras"))
    keras.utils.set_random_seed(0)
    idle = keras.layers.Conv2D(96, 3, padding="same", activation="relu")(model.outputs[0])
    idle = keras.layers.Conv2D(96, 1, activation="relu")(idle)
    idle = keras.layers.Conv2D(
        1, 1, kernel_initializer=keras.initializers.RandomNormal(0, 0.002, seed=0)
    )(idle)
    keras.Model(model.inputs, model.outputs[0] + idle).save(tmp_path / "m.keras")
    options = {"qat": True, "prune": 0.8, "tuning_steps": 60, "max_dice_drop": 1}
    kerasseg.export(tmp_path / "m.keras", lesions, input_range="0..255", **options)
    scores = json.loads((tmp_path / "m_report/scores.json").read_text())
    plain, pruned = scores["files"]["int8"], scores["files"]["int8_pruned"]
    assert pruned["gzip_bytes"] < 0.8 * plain["gzip_bytes"]
    assert pruned["bytes"] >= plain["bytes"]
    assert scores["sha256"]["int8_qat"] != scores["sha256"]["int8"]
    dices = {name: model["dice"] for name, model in scores["models"].items()}
    assert min(dices["int8_qat"], dices["int8_pruned"]) > dices["int8"] - 0.02 > 0.8
    assert "int8, pruned 80%" in (tmp_path / "m_report/report.md").read_text()


@pytest.mark.full
@pytest.mark.parametrize("network", ["BiSeUNet", "BiUNet"])
def test_onnx_runtime_computes_what_keras_does(network, tmp_path):
    import onnxruntime

    options = {"width": 0.125} if network == "BiUNet" else {}
    model = randomise(getattr(kerasseg.models, network)((64, 64, 3), 3, **options))
    model.save(tmp_path / "m.keras")
    done = kerasseg_command("export", tmp_path / "m.keras", "--format", "onnx")
    assert done.returncode == 0, done.stderr
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    frame = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    ours = kerasseg.Segmenter(lambda x: session.run(["logits"], {"image": x})[0], size=(64, 64))
    expected = kerasseg.Segmenter(model).probabilities(frame)
    np.testing.assert_allclose(ours.probabilities(frame), expected, atol=1e-3)
