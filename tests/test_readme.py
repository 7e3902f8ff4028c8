import re
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image
from support import ROOT, SMALL

import kerasseg
from kerasseg.resizing import resize_image


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.every_backend
def test_the_python_examples_run(lesions, tmp_path, monkeypatch):
    (tmp_path / "my_data").symlink_to(lesions)
    (tmp_path / "tflite").symlink_to(ROOT / "tflite")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples("README.md"):
        exec(example, names)
    losses = names["model"].history.history["loss"]
    assert losses[-1] < losses[0]
    assert (tmp_path / "model.keras").is_file()
    assert names["mask"].shape == names["frame"].shape[:2]


def test_links_between_the_documents_hold():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("tflite/*.md")]:
        for target in re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_pi_guides_examples_agree_with_the_segmenter(lesions, tmp_path, monkeypatch):
    frame = resize_image(kerasseg.load_dataset(lesions)[0].image, (480, 640))
    Image.fromarray(frame).save(tmp_path / "frame.png")
    (tmp_path / "tflite").symlink_to(ROOT / "tflite")
    monkeypatch.chdir(tmp_path)
    picamera2 = MagicMock()
    picamera2.Picamera2().__enter__().capture_array.return_value = frame
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    expected = kerasseg.Segmenter(SMALL)(frame)
    with_camera, bare = examples("tflite/README.md")
    for example in (with_camera, bare):
        exec(example, names := {})
        assert np.mean(names["mask"] == expected) > 0.9999
    assert expected.any()
