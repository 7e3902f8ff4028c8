"""One model on one runtime, in a process that holds nothing else."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from kerasseg.metadata import read_metadata
from kerasseg.resizing import Size, resize_image
from kerasseg.runtime.device import peak_megabytes
from kerasseg.runtime.interpreter import TFLiteModel, interpreter_class
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.runtime.timing import take_turn
from kerasseg.workflows.backend import start_keras
from kerasseg.workflows.gpu import gpu_use
from kerasseg.workflows.model_files import Foreign, is_keras, load_keras


@dataclass(frozen=True)
class Loaded:
    runtime: str
    threads: int | None
    arithmetic: str
    load_ms: float
    takes_frames: bool
    advice: str | None = None


@dataclass
class Job:
    path: Path
    runtime: str
    threads: int | None
    frame: Size | None
    told: Foreign

    def load(self) -> Loaded:
        self.calls: dict[str, Callable[[], object]] = {}
        return self._load_keras() if is_keras(self.path) else self._load_tflite()

    def turn(self, kind: str, seconds: float) -> list[float]:
        return take_turn(self.calls[kind], seconds)

    def peak(self) -> tuple[float | None, float | None]:
        """Return the most megabytes held in memory, and on a GPU."""
        gpu = gpu_use(start_keras()) if is_keras(self.path) else None
        return peak_megabytes(), gpu[1] if gpu else None

    def _load_tflite(self) -> Loaded:
        interpreter_class(self.runtime)
        start = time.perf_counter()
        lite = TFLiteModel(self.path, self.threads, self.runtime)
        load_ms = 1000 * (time.perf_counter() - start)
        cv2.setNumThreads(lite.threads)
        lite.run_on_noise()
        self.calls["model"] = lite.invoke
        if read_metadata(self.path):
            self._add_frames(Segmenter(lite))
        runtime, frames = lite.describe_runtime(), "frame" in self.calls
        return Loaded(runtime, lite.threads, lite.arithmetic(), load_ms, frames, lite.advice())

    def _load_keras(self) -> Loaded:
        backend = start_keras()
        import keras

        start = time.perf_counter()
        model = load_keras(self.path, self.told)
        load_ms = 1000 * (time.perf_counter() - start)
        batch = _picture(model.input_shape[1:3])[np.newaxis].astype(np.float32)
        self.calls["model"] = partial(model.predict_on_batch, batch)
        self._add_frames(Segmenter(model))
        runtime = f"Keras {keras.__version__} on {backend}"
        if gpu := gpu_use(backend):
            runtime += f", {gpu[0]}"
        return Loaded(runtime, None, "float32", load_ms, "frame" in self.calls)

    def _add_frames(self, segmenter: Segmenter) -> None:
        if self.frame:
            self.calls["frame"] = partial(segmenter, _picture(self.frame))


def _picture(size: Size) -> np.ndarray:
    return resize_image(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), size)
