"""What tests in several folders need."""

import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
TINY_RECIPE = ROOT / "tests" / "tiny_recipe.py"
SMALL = ROOT / "tflite" / "edge_unet_small_kvasir_int8.tflite"
COMMAND = Path(sys.executable).with_name("kerasseg")


def execute(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)


def kerasseg_command(*arguments, **options):
    return execute(COMMAND, *arguments, **options)


def succeed(*arguments, **options):
    done = execute(*arguments, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def install(folder, *arguments):
    """Install into a new environment, and return its `bin` folder."""
    succeed(sys.executable, "-m", "uv", "venv", "--python", sys.executable, folder)
    succeed(sys.executable, "-m", "uv", "pip", "install", "--python", folder, *arguments)
    return folder / "bin"


def a76(*arguments):
    """Run tools/a76, or skip the test where it cannot run."""
    release = platform.freedesktop_os_release() if platform.system() == "Linux" else {}
    if release.get("VERSION_CODENAME") != "bookworm":
        pytest.skip("tools/a76 needs Debian 12")
    return succeed(ROOT / "tools/a76", *arguments)


def write_pairs(root, masks, suffix=".png", **options):
    """Save each mask, an array or a Pillow image, beside a noise image of its size."""
    for name in ("images", "masks"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for index, mask in enumerate(masks):
        picture = mask if isinstance(mask, Image.Image) else Image.fromarray(mask)
        noise = np.random.default_rng(index).integers(0, 256, (*picture.size[::-1], 3), np.uint8)
        Image.fromarray(noise).save(root / "images" / f"{index}.png")
        picture.save(root / "masks" / f"{index}{suffix}", **options)
    return root


def randomise(model, seed=0):
    """Give the weights values that a trained model could have, not their neutral ones."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        if weight.name in ("gamma", "moving_variance"):
            weight.assign(rng.uniform(0.6, 1.4, weight.shape).astype("float32"))
        elif weight.name in ("beta", "bias", "moving_mean"):
            weight.assign(rng.normal(0, 0.2, weight.shape).astype("float32"))
        elif weight.name == "kernel":
            fan_in = np.prod(weight.shape[:-1] if weight.shape[-1] > 1 else weight.shape[:2])
            fan_in = np.prod(weight.shape[:-1]) if weight.shape[:2] == (1, 1) else fan_in
            weight.assign(rng.normal(0, (1.5 / fan_in) ** 0.5, weight.shape).astype("float32"))
    return model


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3)).astype("float32")
