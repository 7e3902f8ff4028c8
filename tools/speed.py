"""Time kerasseg on generated images. Run it on an idle machine.

python tools/speed.py commands          each command and its Python call, small and large
python tools/speed.py steps [MODEL...]  a training step of each model on each backend
python tools/speed.py feeding           `fit`'s images a second against a bare `model.fit`
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from generate_images import generate

import kerasseg
from kerasseg.workflows import backend as backends

ROOT = Path(__file__).parents[1]
KERAS, INT8 = (ROOT / f"tflite/edge_unet_small_kvasir{x}" for x in (".keras", "_int8.tflite"))
COUNTS, STEP_SIDE, STEP_BATCH = (20, 1000), 128, 4


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def commands(folder: Path) -> None:
    """A Python call is timed with Keras already imported, as in a notebook."""
    backends.start_keras()
    print("| Command | Images | CLI (s) | Python (s) |\n| --- | ---: | ---: | ---: |")
    for count in COUNTS:
        data, run = generate(folder / f"data{count}", count), folder / f"run{count}"
        brief = {"steps": 25, "start_from": KERAS}
        jobs: dict[str, tuple[list[Any], dict[str, Any]]] = {
            "check": ([data], {"out": folder / "preview.png"}),
            "predict": ([INT8, data / "images"], {"out": run / "masks", "overwrite": True}),
            "evaluate": ([INT8, data], {}),
            "fit": ([data], {"out": run, "overwrite": True, "stop_after": "train"}),
            "export": ([run], {"max_dice_drop": 1}),
            "report": ([run], {}),
        }
        if count == COUNTS[0]:
            jobs |= {"inspect": ([INT8], {}), "benchmark": ([INT8], {})}
        for verb, (arguments, options) in jobs.items():
            flags = [
                f"--{key.replace('_', '-')}" + f"={x}" * (x is not True)
                for key, x in options.items()
            ]
            if verb == "fit":
                options["settings"] = brief
                flags += [f"--set={key}={value}" for key, value in brief.items()]
            line = [Path(sys.executable).with_name("kerasseg"), verb, *arguments, *flags]
            outside = seconds(partial(subprocess.run, line, check=True, capture_output=True))
            inside = seconds(partial(getattr(kerasseg, verb), *arguments, **options))
            print(f"| `{verb}` | {count} | {outside:.2f} | {inside:.2f} |", flush=True)


def steps(names: list[str]) -> None:
    for backend in backends.BACKENDS:
        environment = {**os.environ, "KERAS_BACKEND": backend}
        subprocess.run([sys.executable, __file__, "step", *names], env=environment, check=True)


def step(names: list[str]) -> None:
    backend = backends.start_keras()
    from kerasseg.training.kernels import fast_kernels

    backends.prepare_to_train()
    images = np.random.default_rng(0).integers(0, 256, (STEP_BATCH, STEP_SIDE, STEP_SIDE, 3))
    batch = images.astype(np.uint8), (images[..., 0] > 127).astype(np.uint8)
    for name in names or kerasseg.models.__all__:
        options = {"encoder_weights": None} if name == "EdgeUNet" else {}
        with backends.precision_scope(backends.choose_precision(None, backend)):
            model = getattr(kerasseg.models, name)(images.shape[1:], **options)
        model.compile(kerasseg.adamw(1e-3, 0.05), kerasseg.losses.DiceCrossentropy())
        with fast_kernels(model):
            first, *rest = (seconds(partial(model.train_on_batch, *batch)) for _ in range(3))
        print(f"{name} on {backend}: {min(rest):.2f} s a step, and {first:.0f} s for the first")


def feeding(folder: Path) -> None:
    """Both sides use the same kernels and settings, so the gap is feeding, scoring and saving."""
    data, each = generate(folder / "data", 1000), 25
    settings = {"epochs": 4, "encoder_weights": None}
    recipe = ROOT / "recipes/edge_unet_kvasir.py"
    run = kerasseg.fit(recipe, data, out=folder / "run", settings=settings, stop_after="train")
    epoch = statistics.median(x["seconds"] for x in run.read("history")["epochs"][1:])

    import keras

    from kerasseg.training.kernels import fast_kernels
    from kerasseg.workflows.recipe_file import RecipeFile

    with backends.precision_scope(run.settings().precision):
        bare = RecipeFile.load(recipe).build(kerasseg.load_dataset(data), settings)
    batch, marks = bare.training_batches(0)[0], list[float]()
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: marks.append(time.monotonic()))
    bare.model.compile(bare.optimizer, bare.loss, metrics=[kerasseg.metrics.Dice()])
    with fast_kernels(bare.model):
        repeated = (batch for _ in itertools.count())
        bare.model.fit(repeated, steps_per_epoch=each, epochs=3, callbacks=[clock], verbose=0)
    ours = bare.length()[1] * bare.batch_size / epoch
    theirs = 2 * each * bare.batch_size / (marks[2] - marks[0])
    print(f"fit: {ours:.1f} images a second. Bare: {theirs:.1f}. That is {ours / theirs:.1%}.")


if __name__ == "__main__":
    if sys.argv[1:2] in (["steps"], ["step"]):
        globals()[sys.argv[1]](sys.argv[2:])
    elif sys.argv[1:] in (["commands"], ["feeding"]):
        with tempfile.TemporaryDirectory() as temporary:
            globals()[sys.argv[1]](Path(temporary))
    else:
        sys.exit(__doc__)
