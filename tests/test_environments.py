"""Other backends and other installs."""

import json
import os
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import architectures
import numpy as np
import pytest
from support import ROOT, SMALL, TINY_RECIPE, execute, install, succeed

from kerasseg import Segmenter, load_dataset, predict
from kerasseg.data.images import read_image
from kerasseg.evaluation.image_scores import score_image
from kerasseg.resizing import resize_image

pytestmark = pytest.mark.full


def on(backend):
    # Compiling is most of JAX's time on such small inputs.
    return {**os.environ, "KERAS_BACKEND": backend, "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_another_backend(backend):
    pytest_command = (sys.executable, "-m", "pytest", "-q", "--full", "-m", "every_backend")
    assert " passed" in succeed(*pytest_command, cwd=ROOT, env=on(backend))


def test_the_backends_agree_on_every_model_and_on_gradients(tmp_path):
    expected = architectures.results()
    for backend in ("jax", "torch"):
        succeed(sys.executable, architectures.__file__, tmp_path / backend, env=on(backend))
        with np.load(tmp_path / f"{backend}.npz") as found:
            for name, values in expected.items():
                assert values.std() > 0.05, name
                np.testing.assert_allclose(found[name], values, atol=1e-4, err_msg=name)


def oldest(*extras):
    """Pin each dependency to its lower bound. An extra's bound goes before the base's."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = [project["dependencies"], *(project["optional-dependencies"][x] for x in extras)]
    bounds = dict(bound.split(">=") for bounds in lists for bound in bounds if ">=" in bound)
    return [f"{name}=={version}" for name, version in bounds.items()]


@pytest.mark.parametrize("pins", [[], oldest()], ids=["newest", "oldest"])
def test_the_base_install_runs_models_and_names_the_extra_for_training(
    pins, run, lesions, tmp_path
):
    kerasseg = install(tmp_path / "venv", ROOT, *pins) / "kerasseg"
    assert not list(tmp_path.glob("venv/lib/*/site-packages/keras"))
    model = run / "model_int8.tflite"
    succeed(kerasseg, "predict", model, lesions / "images", "--out", tmp_path / "masks")
    succeed(kerasseg, "evaluate", model, lesions)
    succeed(kerasseg, "benchmark", model, "--seconds", "0.05")
    succeed(kerasseg, "inspect", model)
    frames = [sample.image for sample in load_dataset(lesions)][:1]
    predict(model, frames, out=tmp_path / "in.avi")
    succeed(kerasseg, "predict", model, tmp_path / "in.avi", "--out", tmp_path / "out.mp4")
    done = execute(kerasseg, "fit", TINY_RECIPE, "--data", lesions, cwd=tmp_path)
    assert done.stderr.endswith('pip install ".[train]"\n')


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_base_install_has_wheels(python, machine):
    target = (f"--python-version={python}", f"--python-platform={machine}-manylinux_2_36")
    resolve = (sys.executable, "-m", "uv", "pip", "compile", "--only-binary=:all:")
    assert "ai-edge-litert==" in succeed(*resolve, *target, ROOT / "pyproject.toml")


def test_mediapipe_agrees_with_the_segmenter(real_data, tmp_path):
    python = install(tmp_path / "venv", "mediapipe") / "python"
    polyps = [read_image(path) for path in sorted(real_data.glob("kvasir-seg/images/*"))[:12]]
    for model in (SMALL, SMALL.with_name("bise_unet_kvasir_fp32.tflite")):
        segmenter = Segmenter(model)
        frames = np.stack([resize_image(image, segmenter.size) for image in polyps])
        np.save(tmp_path / "frames.npy", frames)
        assert succeed(python, ROOT / "tests/mediapipe_masks.py", model, tmp_path) == "polyp\n"
        with np.load(tmp_path / "masks.npz") as theirs:
            masks = (theirs["confidence"] > 0.5).view(np.uint8)
            # The category mask is inverted, and its outlines are coarser.
            assert np.mean(theirs["category"] == 255 * (1 - masks)) > 0.99
        pairs = zip(map(segmenter, frames), masks, strict=True)
        assert np.mean([score_image("", *pair).dice for pair in pairs]) >= 0.98


def test_keras_cv_in_its_own_environment(lesions, tmp_path):
    kerasseg = install(tmp_path / "venv", f"{ROOT}[train,keras-cv]") / "kerasseg"
    settings = "--set=size=64", "--set=width=8", "--set=steps=125", "--set=batch_size=4"
    recipe = ROOT / "recipes/deeplab_keras_cv.py"
    printed = succeed(
        kerasseg,
        "fit",
        recipe,
        "--data",
        lesions,
        *settings,
        "--max-dice-drop=1",
        "--json",
        cwd=tmp_path,
    )
    assert json.loads(printed)["scores"]["models"]["int8"]["dice"] > 0.7


def whole_job(folder, lesions):
    """Run `kerasseg fit DATA` from an environment, away from the checkout."""
    settings = "--set=height=64", "--set=width=64", "--set=steps=50", "--set=encoder_weights=none"
    arguments = "fit", lesions, *settings, "--max-dice-drop=1"
    report = succeed(folder / "kerasseg", *arguments, cwd=folder.parent).splitlines()[-1]
    assert "Where int8 loses accuracy" in (folder.parent / report).read_text()


def test_the_whole_job_from_a_git_url(lesions, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "kerasseg", clone / "kerasseg")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for step in (["init"], ["add", "."], [*author, "commit", "--message=All"]):
        succeed("git", *step, cwd=clone)
    whole_job(install(tmp_path / "venv", f"kerasseg[train] @ git+{clone.as_uri()}"), lesions)


def test_the_whole_job_from_a_wheel_and_the_tests_on_the_oldest_versions_allowed(lesions, tmp_path):
    succeed(sys.executable, "-m", "uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert "kerasseg/py.typed" in zipfile.ZipFile(wheel).namelist()
    folder = install(tmp_path / "venv", f"{wheel}[train,dev]", *oldest("train", "formats"))
    whole_job(folder, lesions)
    parts = "data", "evaluation", "runtime", "training/test_batches.py", "conversion"
    succeed(folder / "pytest", "-q", *(f"tests/{part}" for part in parts), cwd=ROOT)


def test_the_quickstart_ends_with_its_report(tmp_path):
    for name in ("tools", "recipes"):
        shutil.copytree(ROOT / name, tmp_path / name)
    # This environment already holds all that the script would install.
    (tmp_path / "tools/environment.sh").write_text(
        f'environment() {{ PATH="{Path(sys.executable).parent}:$PATH"; }}'
    )
    lines = succeed(tmp_path / "tools/quickstart").splitlines()
    assert Path(lines[-1]).read_text().startswith("<!doctype html>")
    assert float(next(line for line in lines if line.startswith("int8")).split()[1]) > 0.85
