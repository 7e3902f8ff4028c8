"""Time model files on this machine."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from kerasseg.errors import SettingError
from kerasseg.files import PathLike, sha256
from kerasseg.progress import native_logs_hidden
from kerasseg.runtime.interpreter import TFLiteModel
from kerasseg.runtime.timing import device_name, time_interleaved
from kerasseg.workflows.model_files import is_keras, load_keras


@dataclass(frozen=True)
class Timing:
    """One model's latency for one image, without resizing. Keras picks its own threads."""

    model: str
    sha256: str
    bytes: int
    runtime: str
    threads: int | None
    runs: int
    median_ms: float
    p90_ms: float
    fps: float


@dataclass(frozen=True)
class Benchmark:
    device: str
    timings: tuple[Timing, ...]


def benchmark(
    models: PathLike | Sequence[PathLike], *, threads: int | None = None, seconds: float = 2.0
) -> Benchmark:
    """Time `.tflite` or `.keras` files in turns, for about `seconds` each.

    `threads` applies to `.tflite` files. The default is all cores.
    """
    paths = [Path(models)] if isinstance(models, str | os.PathLike) else list(map(Path, models))
    if not paths or not 0 < seconds < float("inf"):
        raise SettingError("Name at least one model, and a number of seconds above zero.")
    loaded = [_load(path, threads) for path in paths]
    times = time_interleaved([call for call, _, _ in loaded], seconds)
    timings = []
    for path, (_, runtime, used), taken in zip(paths, loaded, times, strict=True):
        median, p90 = np.percentile(taken, [50, 90]).tolist()
        size = path.stat().st_size
        timings.append(
            Timing(
                str(path), sha256(path), size, runtime, used, len(taken), median, p90, 1000 / median
            )
        )
    return Benchmark(device_name(), tuple(timings))


def _load(path: Path, threads: int | None) -> tuple[Callable[[], object], str, int | None]:
    """Return a call that runs one inference, the runtime's name and its threads."""
    pixels = partial(np.random.default_rng(0).integers, 0, 128)
    if is_keras(path):
        model = load_keras(path)
        import keras

        batch = pixels((1, *model.input_shape[1:])).astype(np.float32)
        runtime = f"Keras {keras.__version__} on {keras.backend.backend()}"
        return partial(model.predict_on_batch, batch), runtime, None
    with native_logs_hidden():
        lite = TFLiteModel(path, threads)
    batch = pixels(lite.input_shape).astype(lite.input["dtype"])
    return partial(lite, batch), f"LiteRT {version('ai-edge-litert')}", lite.threads
