import re
import shlex
import shutil
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image
from support import ROOT, SMALL, succeed
from typer.testing import CliRunner

import kerasseg
from kerasseg.cli.main import app
from kerasseg.resizing import resize_image
from kerasseg.workflows.recipe_file import RecipeFile

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]
# These need a camera or a download, or are this test run, or have a test of their own.
NOT_RUN = re.compile(r"--live|^source |^tools/(test|quickstart|peers/run|a76)")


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


def test_the_example_recipe_builds(lesions, tmp_path):
    assert [page for page in PAGES if examples(page)] == ["README.md", "docs/training.md"]
    (source,) = examples("docs/training.md")
    file = RecipeFile.load(tmp_path / "my_recipe.py", source=source)
    assert file.build(kerasseg.load_dataset(lesions), {"size": 32}).length() == (50, 3)


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return [line for line in "".join(blocks).splitlines() if not NOT_RUN.search(line)]


def shortened(words):
    """Add what makes a command quick. Its own arguments all stay, but for the minutes."""
    if words[0] == "export":
        return [*words, "--max-dice-drop=1", "--tuning-steps=4", "--no-report"]
    if words[0] == "benchmark":
        return [*words, "--seconds=0.05"]
    if words[0] != "fit" or "--resume" in words:
        return words
    if "--minutes" in words:
        del words[words.index("--minutes") : words.index("--minutes") + 2]
    words += ["--overwrite", "--max-dice-drop=1"]
    if words[1].startswith("recipes/"):
        narrow = ["--set=width=0.125"] * ("biunet" in words[1])
        return [*words, *narrow, "--set=size=64", "--set=epochs=3", "--stop-after=train"]
    small = "--set=height=48", "--set=width=48", "--set=steps=40", "--set=encoder_weights=none"
    return [*words, *small, *["--stop-after=train"] * ("runs/first" not in words)]


@pytest.mark.full
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(page, run, lesions, tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    links = dict.fromkeys(("my_data", "kvasir-seg", "monuseg"), lesions)
    links |= dict.fromkeys(("new_images", "frames"), lesions / "images")
    links |= {name: ROOT / name for name in ("recipes", "tflite", "tools")}
    for name, target in (links | {path.name: path for path in run.glob("*.tflite")}).items():
        (folder / name).symlink_to(target)
    for name in ("first", "second"):
        shutil.copytree(run, folder / "runs" / name)
    parts = ["train", "train", "val", "test"]
    table = "".join(f"case_{i:03d},P{i // 10},{parts[i // 10]}\n" for i in range(40))
    for name in ("patients.csv", "splits.csv"):
        (folder / name).write_text(f"image,patient,split\n{table}")
    kerasseg.predict(SMALL, [kerasseg.load_dataset(lesions)[0].image], out="exam.mp4")
    if "model.keras" in "".join(commands(page)):
        kerasseg.models.EdgeUNet((32, 32, 3), encoder_weights=None).save("model.keras")
    for line in commands(page):
        line, _, target = line.partition(" > ")
        program, *words = shlex.split(line, comments=True)
        if program == "python":
            succeed("bash", "-c", line.replace("python", sys.executable, 1))
        else:
            result = CliRunner().invoke(app, shortened(words), catch_exceptions=False)
            assert (program, result.exit_code) == ("kerasseg", 0), result.output
            (folder / (target or "printed")).write_text(result.stdout)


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
