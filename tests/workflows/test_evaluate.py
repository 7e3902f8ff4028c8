import json
import shutil

import keras
import pytest
from generate_images import generate

import kerasseg


@pytest.mark.parametrize(
    ("name", "file"), [("keras", "model.keras"), ("int8", "model_int8.tflite")]
)
def test_a_runs_model_is_scored_on_its_test_split(run, lesions, name, file):
    reported = json.loads((run / "scores.json").read_text())["models"][name]
    scores = kerasseg.evaluate(run / file, lesions)
    assert (scores.dice, scores.iou) == pytest.approx((reported["dice"], reported["iou"]))


def test_a_file_alone_knows_its_images_by_content(run, lesions, tmp_path):
    model = shutil.copy(run / "model_int8.tflite", tmp_path)
    split = json.loads((run / "split.json").read_text())
    data = shutil.copytree(lesions, tmp_path / "data")
    (data / "images" / f"{split['train'][0]}.jpg").unlink()
    for folder in ("images", "masks"):
        (path,) = (data / folder).glob(f"{split['train'][1]}.*")
        path.rename(path.with_stem("renamed"))
    for part, expected in ((None, "test"), ("test", "test"), ("val", "val")):
        scores = kerasseg.evaluate(model, data, split=part)
        assert [image.name for image in scores.images] == split[expected]


def test_other_images_with_the_same_names_are_all_scored(run, tmp_path):
    data = generate(tmp_path / "data", count=10, brightness=0.9)
    assert len(kerasseg.evaluate(run / "model_int8.tflite", data).images) == 10


def test_a_report_refuses_files_exported_from_another_model(run):
    with (run / "model.keras").open("ab") as model:
        model.write(b"later epochs")
    with pytest.raises(kerasseg.SettingError, match="--resume"):
        kerasseg.report(run)


def test_another_number_of_classes_is_refused(run, tmp_path):
    data = generate(tmp_path / "data", count=4, classes=3)
    with pytest.raises(kerasseg.DataError, match="3 values"):
        kerasseg.evaluate(run / "model_int8.tflite", data)
    keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(1, 1)]).save(tmp_path / "m.keras")
    with pytest.raises(kerasseg.ModelError, match="predicts 2 classes but the data has 3"):
        kerasseg.evaluate(tmp_path / "m.keras", data, input_range="0..255")


def test_the_report_measures_again_when_a_file_has_changed(run):
    shutil.copy(run / "model_fp32.tflite", run / "model_int8.tflite")
    assert kerasseg.report(run) == run / "report.html"
    scores = json.loads((run / "scores.json").read_text())["models"]
    assert scores["int8"] == scores["fp32"]
