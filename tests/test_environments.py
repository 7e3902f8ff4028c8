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

from kerasseg import Segmenter
from kerasseg.data.images import read_image
from kerasseg.evaluation.overlap import score_image

pytestmark = pytest.mark.full


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_another_backend(backend):
    environment = {**os.environ, "KERAS_BACKEND": backend}
    pytest_command = (sys.executable, "-m", "pytest", "-q", "--full", "-m", "every_backend")
    assert " passed" in succeed(*pytest_command, cwd=ROOT, env=environment)


def test_the_backends_agree_on_every_model_and_on_gradients(tmp_path):
    expected = architectures.results()
    for backend in ("jax", "torch"):
        environment = {**os.environ, "KERAS_BACKEND": backend}
        succeed(sys.executable, architectures.__file__, tmp_path / backend, env=environment)
        with np.load(tmp_path / f"{backend}.npz") as found:
            for name, values in expected.items():
                assert values.std() > 0.05, name
                np.testing.assert_allclose(found[name], values, atol=1e-4, err_msg=name)


def test_the_base_install_runs_models_and_names_the_extra_for_training(run, lesions, tmp_path):
    kerasseg = install(tmp_path / "venv", ROOT) / "kerasseg"
    assert not list(tmp_path.glob("venv/lib/*/site-packages/keras"))
    model = run / "model_int8.tflite"
    succeed(kerasseg, "predict", model, lesions / "images", "--out", tmp_path / "masks")
    succeed(kerasseg, "evaluate", model, lesions)
    succeed(kerasseg, "benchmark", model, "--seconds", "0.05")
    succeed(kerasseg, "inspect", model)
    done = execute(kerasseg, "fit", TINY_RECIPE, "--data", lesions, cwd=tmp_path)
    assert done.stderr.endswith('pip install ".[train]"\n')


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_base_install_has_wheels(python, machine):
    target = (f"--python-version={python}", f"--python-platform={machine}-manylinux_2_36")
    resolve = (sys.executable, "-m", "uv", "pip", "compile", "--only-binary=:all:")
    assert "ai-edge-litert==" in succeed(*resolve, *target, ROOT / "pyproject.toml")


def test_mediapipe_reads_the_files(real_data, tmp_path):
    python = install(tmp_path / "venv", "mediapipe") / "python"
    polyps = sorted((real_data / "kvasir-seg/images").iterdir())[:8]
    for model in (SMALL, SMALL.with_name("edge_unet_small_kvasir_fp32.tflite")):
        labels = succeed(python, ROOT / "tests/mediapipe_masks.py", model, tmp_path, *polyps)
        assert labels.split() == ["polyp"]
        dices = [
            score_image(
                "", Segmenter(model)(read_image(path)), np.load(tmp_path / f"{path.stem}.npy")
            ).dice
            for path in polyps
        ]
        assert np.mean(dices) >= 0.98


def test_the_whole_job_on_the_oldest_versions_allowed(lesions, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    bounds = [*project["dependencies"], *extras["train"], *extras["formats"]]
    oldest = [bound.replace(">=", "==") for bound in bounds if ">=" in bound]
    kerasseg = install(tmp_path / "venv", f"{ROOT}[train]", *oldest) / "kerasseg"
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
    assert float(next(line for line in lines if line.startswith("TFLite int8")).split()[2]) > 0.85
