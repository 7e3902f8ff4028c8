"""Segment an image, a folder tree, a video file or a camera."""

import os
from functools import partial
from pathlib import Path

from kerasseg.errors import SettingError
from kerasseg.files import PathLike
from kerasseg.runtime.names import DEFAULT_RUNTIME
from kerasseg.runtime.sources import Source, is_stream
from kerasseg.workflows.model_files import Foreign, open_segmenter
from kerasseg.workflows.predict_images import predict_images
from kerasseg.workflows.predict_outputs import Outputs, Predictions


def predict(
    model: PathLike,
    source: Source,
    *,
    out: PathLike | None = None,
    overlay: bool = False,
    probabilities: bool = False,
    areas: PathLike | None = None,
    live: bool = False,
    host: str = "127.0.0.1",
    port: int = 8000,
    frames: int | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    runtime: str = DEFAULT_RUNTIME,
    input_range: str | None = None,
) -> Predictions:
    """Write a PNG of class ids for each image or frame, at its own size, or an overlay video.

    A file loses no frame. A camera's stale frames are dropped, and Ctrl-C ends its outputs whole.

    Args:
        model: A `.tflite` or `.keras` file.
        source: An image, a folder that is searched with its subfolders, a video file, a camera's
            number or device, "picamera", or an iterable of live uint8 RGB frames.
        out: A folder; for one image, a `.png` file; for a video or camera, a video file.
        overlay: Write the image with its objects tinted and outlined, in place of the mask.
        probabilities: Write float16 (H, W, classes) `.npy` files in place of the masks.
        areas: A `.csv` file for the pixels of each class in each picture.
        live: Show a video's or camera's overlays in a browser, at `host` and `port`.
        frames: Stop a video or camera after this many.
        overwrite: Replace earlier outputs. Inputs are never replaced.
        threads, runtime: For a `.tflite` file. The defaults are all cores and ai-edge-litert.
        input_range: For a model from elsewhere. See `adapt`.
    """
    if out is None and areas is None and not live:
        raise SettingError("Say where the results go, with --out, --areas or --live.")
    if frames is not None and frames < 1:
        raise SettingError(f"frames must be at least 1. Received: {frames}")
    places = [None if path is None else Path(path) for path in (out, areas)]
    outputs = Outputs(places[0], overlay, probabilities, places[1], overwrite)
    told = Foreign(input_range) if input_range else None
    load = partial(open_segmenter, Path(model), threads, runtime, told)
    if isinstance(source, str | os.PathLike) and not is_stream(source):
        if live or frames:
            raise SettingError(f"--live and --frames need a video or a camera, not {source}.")
        return predict_images(load, Path(source), outputs)
    # Only streams pay for importing the web server.
    from kerasseg.workflows.predict_stream import predict_stream

    return predict_stream(load, source, outputs, (host, port) if live else None, frames)
