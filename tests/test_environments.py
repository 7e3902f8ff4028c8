"""Other backends and other installs."""

import os
import shutil
import sys
import tomllib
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


def test_the_whole_job_on_the_oldest_versions_allowed(lesions, tmp_path):
    kerasseg = (
        install(tmp_path / "venv", f"{ROOT}[train]", *oldest("train", "formats")) / "kerasseg"
    )
    recipe = ROOT / "recipes/edge_unet_kvasir.py"
    settings = (
        "--set=height=64",
        "--set=encoder_weights=none",
        "--set=epochs=8",
        "--set=batch_size=4",
    )
    report = succeed(kerasseg, "fit", recipe, "--data", lesions, *settings, cwd=tmp_path)
    assert (tmp_path / report.splitlines()[-1]).is_file()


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
