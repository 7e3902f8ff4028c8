import csv
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from PIL import Image

import kerasseg


@pytest.fixture
def model(finished_run):
    return finished_run[0] / "model_int8.tflite"


@pytest.fixture
def source(lesions, tmp_path):
    (tmp_path / "in/ward").mkdir(parents=True)
    shutil.copy(lesions / "images/case_000.jpg", tmp_path / "in/a.jpg")
    shutil.copy(lesions / "images/case_001.jpg", tmp_path / "in/ward/b.jpg")
    return tmp_path / "in"


def names(result, folder):
    return [str(Path(path).relative_to(folder)) for path in result.written]


def test_a_folder_tree_gives_class_ids_at_each_images_size(model, source, tmp_path):
    assert names(kerasseg.predict(model, source, out=tmp_path), tmp_path) == ["a.png", "ward/b.png"]
    expected = kerasseg.Segmenter(model)(np.asarray(Image.open(source / "ward/b.jpg")))
    np.testing.assert_array_equal(Image.open(tmp_path / "ward/b.png"), expected)


def test_one_image_goes_to_the_named_file(model, source, tmp_path):
    kerasseg.predict(model, source / "a.jpg", out=tmp_path / "seen.png", overlay=True)
    with Image.open(tmp_path / "seen.png") as seen, Image.open(source / "a.jpg") as image:
        assert (seen.mode, seen.size) == ("RGB", image.size)


def test_a_bad_file_is_reported_and_the_rest_go_on(model, source, tmp_path):
    (source / "a.jpg").write_text("not a picture")
    result = kerasseg.predict(model, source, out=tmp_path)
    assert names(result, tmp_path) == ["ward/b.png"]
    assert "a.jpg cannot be read" in result.failures[0]


def test_outputs_replace_neither_inputs_nor_one_another(model, source, tmp_path):
    Image.open(source / "a.jpg").save(source / "a.png")
    written = names(kerasseg.predict(model, source, out=tmp_path / "out"), tmp_path / "out")
    assert written == ["a.jpg.png", "a.png.png", "ward/b.jpg.png"]
    with pytest.raises(kerasseg.SettingError, match="already exists"):
        kerasseg.predict(model, source, out=tmp_path / "out")
    with pytest.raises(kerasseg.SettingError, match="is an input image"):
        kerasseg.predict(model, source / "a.png", out=source, overwrite=True)


def test_earlier_outputs_inside_the_source_are_not_inputs(model, source):
    for _ in range(2):
        result = kerasseg.predict(model, source, out=source / "masks", overwrite=True)
    assert names(result, source) == ["masks/a.png", "masks/ward/b.png"]


def test_an_original_in_an_output_folder_inside_the_source_is_kept(model, source):
    Image.open(source / "a.jpg").save(source / "ward/a.png")
    with pytest.raises(kerasseg.SettingError, match="is an input image"):
        kerasseg.predict(model, source, out=source / "ward", overwrite=True)


def test_probabilities_sum_to_one_and_agree_with_the_mask(model, source, tmp_path):
    kerasseg.predict(model, source / "a.jpg", out=tmp_path, probabilities=True)
    chances = np.load(tmp_path / "a.npy")
    mask = kerasseg.Segmenter(model)(np.asarray(Image.open(source / "a.jpg")))
    np.testing.assert_allclose(chances.sum(-1), 1, atol=1e-3)
    assert np.mean((chances[..., 1] > 0.5) == mask) > 0.999
    assert 0 < mask.mean() < 1


def test_probabilities_past_the_limit_are_refused_and_the_rest_go_on(model, source, tmp_path):
    Image.new("1", (12_500, 10_001)).save(source / "slide.png")
    result = kerasseg.predict(model, source, out=tmp_path / "out", probabilities=True)
    assert names(result, tmp_path / "out") == ["a.npy", "ward/b.npy"]
    (failure,) = result.failures
    assert "slide.png is 12500x10001, which for 2 classes is past the limit" in failure


def test_areas_count_each_class_and_names_stay_text(model, source, tmp_path):
    (source / "a.jpg").rename(source / '=1+1, "x".jpg')
    result = kerasseg.predict(model, source, out=tmp_path / "out", areas=tmp_path / "areas.csv")
    with open(tmp_path / "areas.csv", encoding="utf-8-sig", newline="") as file:
        header, first, second = csv.reader(file)
    assert header == ["image", "width", "height", "background pixels", "<b>lesion pixels"]
    assert (first[0], second[0]) == ('\'=1+1, "x".jpg', "ward/b.jpg")
    mask = np.asarray(Image.open(result.written[1]))
    assert list(map(int, second[1:])) == [*mask.shape[::-1], np.sum(mask == 0), np.sum(mask == 1)]
    with pytest.raises(kerasseg.SettingError, match="already exists"):
        kerasseg.predict(model, source, areas=tmp_path / "areas.csv")


def test_a_rerun_in_place_skips_its_own_masks_and_no_original(model, source, tmp_path):
    shutil.copytree(source / "ward", tmp_path / "elsewhere")
    (source / "ward/linked").symlink_to(tmp_path / "elsewhere")
    (source / "ward/loop").symlink_to(source)
    for _ in range(2):
        result = kerasseg.predict(model, source, out=source, overwrite=True)
        assert names(result, source) == ["a.png", "ward/b.png", "ward/linked/b.png"]


@pytest.mark.every_backend
def test_a_keras_model_serves_several_threads(lesions, tmp_path):
    keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(1, 1)]).save(tmp_path / "m.keras")
    assert (
        kerasseg.predict(
            tmp_path / "m.keras", lesions / "images", out=tmp_path, input_range="0..255"
        ).pictures
        == 40
    )
