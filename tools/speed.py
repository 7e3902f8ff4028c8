"""Time kerasseg on generated images. Run it on an idle machine.

python tools/speed.py commands   each command and its Python call, small and large
python tools/speed.py steps      a training step of each model on each backend
python tools/speed.py settings   a step of EdgeUNet small, with each default changed
python tools/speed.py feeding    `fit`'s images a second against a bare `model.fit`
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from generate_images import generate

import kerasseg
from kerasseg.workflows import backend as backends

ROOT = Path(__file__).parents[1]
KERAS, INT8 = (ROOT / f"tflite/edge_unet_small_kvasir{x}" for x in (".keras", "_int8.tflite"))
COUNTS = 20, 1000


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


def steps() -> None:
    print("| Model | Backend | Step (s) | First step (s) |\n| --- | --- | ---: | ---: |")
    for backend in backends.BACKENDS:
        in_a_process(partial(_every_model, backend), KERAS_BACKEND=backend)


def settings() -> None:
    print("| Change | Step (s) | First step (s) |\n| --- | ---: | ---: |")
    small = partial(_step, "EdgeUNet", (16, 176, 192))
    in_a_process(partial(small, "None"))
    in_a_process(partial(small, "Keras's own kernels", stock=True))
    in_a_process(partial(small, "Those, under XLA", stock=True, xla=True))
    in_a_process(partial(small, "oneDNN off"), TF_ENABLE_ONEDNN_OPTS="0")
    in_a_process(partial(small, "One operator at a time"), TF_NUM_INTEROP_THREADS="1")


def in_a_process(call: Callable[[], None], **environment: str) -> None:
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(call).result()


def _every_model(backend: str) -> None:
    backends.start_keras()
    for name in kerasseg.models.__all__:
        _step(name, (4, 128, 128), f"{name} | {backend}")


def _step(
    name: str, shape: tuple[int, ...], label: str, stock: bool = False, xla: bool = False
) -> None:
    backend = backends.start_keras()
    from kerasseg.training.kernels import fast_kernels

    backends.prepare_to_train()
    images = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    batch = images, (images[..., 0] > 127).view(np.uint8)
    options = {"encoder_weights": None} if name == "EdgeUNet" else {}
    with backends.precision_scope(backends.choose_precision(None, backend)):
        model = getattr(kerasseg.models, name)(images.shape[1:], **options)
    optimizer = kerasseg.adamw(kerasseg.cosine_schedule(1e-3, steps=100), 0.05)
    model.compile(optimizer, kerasseg.losses.DiceCrossentropy(), jit_compile=xla or "auto")
    optimizer.build(model.trainable_variables)
    with nullcontext() if stock else fast_kernels(model):
        first, times = seconds(step := partial(model.train_on_batch, *batch)), list[float]()
        while sum(times) < 3:
            times.append(seconds(step))
    print(f"| {label} | {statistics.median(times):.2f} | {first:.1f} |", flush=True)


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
        bare.model.fit(
            repeated, steps_per_epoch=each, epochs=3, callbacks=[clock], shuffle=False, verbose=0
        )
    ours = bare.length()[1] * bare.batch_size / epoch
    theirs = 2 * each * bare.batch_size / (marks[2] - marks[0])
    print(f"fit: {ours:.1f} images a second. Bare: {theirs:.1f}. That is {ours / theirs:.1%}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        jobs = {x.__name__: partial(x, Path(temporary)) for x in (commands, feeding)}
        jobs |= {x.__name__: x for x in (steps, settings)}
        jobs.get(" ".join(sys.argv[1:]), partial(sys.exit, __doc__))()
