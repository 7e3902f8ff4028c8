"""Time model files on this machine."""

import math
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kerasseg.cores import cpu_has
from kerasseg.errors import SettingError
from kerasseg.files import PathLike, sha256
from kerasseg.input_ranges import PIXELS
from kerasseg.progress import say
from kerasseg.resizing import Size
from kerasseg.runtime.device import Health, device_name, read_health
from kerasseg.runtime.names import DEFAULT_RUNTIME
from kerasseg.runtime.timing import interleave
from kerasseg.workflows.benchmark_job import Job, Loaded
from kerasseg.workflows.child import Child
from kerasseg.workflows.model_files import UNTOLD, Foreign, is_keras

_WINDOWS = 20
_LONGEST_SIDE = 20_000


@dataclass(frozen=True)
class Window:
    """One stretch of a sustained run: when it ended, its pace, and the device's state then."""

    seconds: float
    fps: float
    health: Health


@dataclass(frozen=True)
class Timing:
    """One model on one runtime with one number of threads. Keras picks its own threads.

    The percentiles and `fps` are of the bare model. `frame_ms` is the median from frame to mask,
    for a file that says what it expects. `peak_mb` is of a whole process that holds this model.
    """

    model: str
    sha256: str
    bytes: int
    runtime: str
    threads: int | None
    arithmetic: str
    runs: int
    median_ms: float
    p90_ms: float
    p99_ms: float
    fps: float
    frame_ms: float | None
    load_ms: float
    peak_mb: float | None
    gpu_mb: float | None
    advice: str | None
    sustained: tuple[Window, ...]


@dataclass(frozen=True)
class Benchmark:
    """`frame` is (height, width). `before` and `after` are the device's state around the run."""

    device: str
    frame: Size | None
    before: Health
    after: Health
    timings: tuple[Timing, ...]


def benchmark(
    models: PathLike | Sequence[PathLike],
    *,
    threads: int | Sequence[int] | None = None,
    runtime: str | Sequence[str] = DEFAULT_RUNTIME,
    seconds: float = 2.0,
    frame: Size | None = (480, 640),
    sustained: float = 0.0,
) -> Benchmark:
    """Time `.tflite` files, anyone's, or `.keras` files, in turns.

    Args:
        models: The files.
        threads: One count or several, for `.tflite` files. The default is all cores.
        runtime: ai-edge-litert, tflite-runtime, or both to compare them.
        seconds: About how long each measurement runs.
        frame: The (height, width) to time frame-to-mask at, or None for the bare model only.
        sustained: Afterwards run each for this many seconds on end, to show throttling.
    """
    paths = [Path(models)] if isinstance(models, str | os.PathLike) else list(map(Path, models))
    runtimes = [runtime] if isinstance(runtime, str) else list(runtime)
    counts = list(threads) if isinstance(threads, Sequence) else [threads]
    if not (paths and runtimes and counts and 0 < seconds < math.inf and 0 <= sustained < math.inf):
        raise SettingError("Name at least one model, and a number of seconds above zero.")
    if frame and not all(1 <= side <= _LONGEST_SIDE for side in frame):
        raise SettingError(f"A frame's sides must be from 1 to {_LONGEST_SIDE}. Received: {frame}")
    # What a model expects of its pixels makes no difference to its time.
    return time_models(paths, runtimes, counts, seconds, frame, sustained, Foreign(PIXELS))


def time_models(
    paths: Sequence[Path],
    runtimes: Sequence[str] = (DEFAULT_RUNTIME,),
    counts: Sequence[int | None] = (None,),
    seconds: float = 2.0,
    frame: Size | None = None,
    sustained: float = 0.0,
    told: Foreign = UNTOLD,
) -> Benchmark:
    before, timings = read_health(), list[Timing]()
    for index, count in enumerate(counts):
        jobs = [
            Job(path, name, count, frame, told)
            for path in paths
            for name in (runtimes[: index == 0] if is_keras(path) else runtimes)
        ]
        timings += _time_together(jobs, seconds, sustained)
    for advice in {timing.advice for timing in timings if timing.advice}:
        say(advice)
    return Benchmark(device_name(), frame, before, read_health(), tuple(timings))


def _time_together(jobs: list[Job], seconds: float, sustained: float) -> Iterator[Timing]:
    """A process each keeps their memory apart, and the two runtimes, which clash in one."""
    with ExitStack() as stack:
        # See `lone_images_are_slow`.
        tuned = {} if cpu_has("avx512f") else {"TF_ENABLE_ONEDNN_OPTS": "0"}
        children = [stack.enter_context(Child(x, f"{x.path} crashed", **tuned)) for x in jobs]
        loaded: list[Loaded] = [child.call("load") for child in children]
        keys = [
            (child, kind)
            for child, facts in zip(children, loaded, strict=True)
            for kind in (("model", "frame") if facts.takes_frames else ("model",))
        ]
        turns = [partial(child.call, "turn", kind) for child, kind in keys]
        times = dict(zip(keys, interleave(turns, seconds), strict=True))
        for job, child, facts in zip(jobs, children, loaded, strict=True):
            median, p90, p99 = np.percentile(times[child, "model"], [50, 90, 99]).tolist()
            peak_mb, gpu_mb = child.call("peak")
            yield Timing(
                model=str(job.path),
                sha256=sha256(job.path),
                bytes=job.path.stat().st_size,
                runtime=facts.runtime,
                threads=facts.threads,
                arithmetic=facts.arithmetic,
                runs=len(times[child, "model"]),
                median_ms=median,
                p90_ms=p90,
                p99_ms=p99,
                fps=1000 / median,
                frame_ms=statistics.median(times[child, "frame"]) if facts.takes_frames else None,
                load_ms=facts.load_ms,
                peak_mb=peak_mb,
                gpu_mb=gpu_mb,
                advice=facts.advice,
                sustained=tuple(_sustain(job, child, sustained)) if sustained else (),
            )


def _sustain(job: Job, child: Child, seconds: float) -> Iterator[Window]:
    say(f"Running {job.path} for {seconds:g} s on end.")
    start = time.monotonic()
    while time.monotonic() - start < seconds:
        fps = 1000 / statistics.fmean(child.call("turn", "model", seconds / _WINDOWS))
        yield Window(time.monotonic() - start, fps, read_health())
