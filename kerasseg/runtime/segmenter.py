"""Frames to masks."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kerasseg.cores import lone_images_are_slow
from kerasseg.data.images import to_rgb
from kerasseg.errors import DataError, ModelError, SettingError
from kerasseg.files import PathLike
from kerasseg.metadata import Metadata, read_metadata
from kerasseg.resizing import (
    DEFAULT_RESIZE,
    Size,
    logits_to_mask,
    resize_image,
    resize_logits,
    resize_mask,
)
from kerasseg.runtime.interpreter import TFLiteModel
from kerasseg.runtime.names import DEFAULT_RUNTIME
from kerasseg.runtime.tiling import Region, check_overlap, tiled_logits


class Segmenter:
    """Segment frames of any size. Threads may share one.

    Args:
        model: A `.tflite` file from kerasseg, a Keras model, or any callable from float32
            (1, H, W, 3) RGB in 0..255 to (1, h, w, C) logits.
        threads: For a `.tflite` file. The default is all cores.
        runtime: For a `.tflite` file: ai-edge-litert or tflite-runtime.
        size: (H, W), for a callable that has no `input_shape`.
        tile_overlap: Work at the frame's own resolution, in tiles that overlap by this many
            pixels. The default is what the model's file asks for.

    Attributes:
        size: The network's input (height, width).
        metadata: What the model's file holds, or None for a model that has no file.
    """

    def __init__(
        self,
        model: PathLike | Callable[[np.ndarray], Any],
        threads: int | None = None,
        *,
        runtime: str = DEFAULT_RUNTIME,
        size: Size | None = None,
        tile_overlap: int | None = None,
    ) -> None:
        self.metadata: Metadata | None
        self._network: Callable[[np.ndarray], Any]
        if isinstance(model, str | os.PathLike):
            if Path(model).suffix == ".keras":
                raise ModelError(f"{model} needs Keras. Use Segmenter(kerasseg.load_model(path)).")
            model = TFLiteModel(Path(model), threads, runtime)
        if isinstance(model, TFLiteModel):
            self.metadata, self._network = _tflite_metadata(model.path), model
        else:
            self.metadata = getattr(model, "kerasseg_metadata", None)
            self._network = _one_at_a_time(model)
        self._arithmetic = getattr(model, "arithmetic", lambda: "float32")
        sides = tuple(size or getattr(model, "input_shape", ())[1:3])
        if len(sides) != 2 or None in sides:
            raise SettingError("This model has no fixed input size. Pass size=(height, width).")
        self.size: Size = (sides[0], sides[1])
        self._resize = self.metadata.resize if self.metadata else DEFAULT_RESIZE
        if tile_overlap is None and self.metadata:
            tile_overlap = self.metadata.tile_overlap
        if tile_overlap is not None:
            check_overlap(tile_overlap, self.size)
        self.tile_overlap = tile_overlap

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The class names, background first, if the model has them."""
        return self.metadata.classes if self.metadata else None

    @cached_property
    def class_count(self) -> int:
        """The number of classes that the network predicts, with the background."""
        return max(2, int(self._run(np.zeros((*self.size, 3), np.uint8)).shape[-1]))

    def arithmetic(self) -> str:
        """Name what the model really computes in here: int8, float16 or float32."""
        return str(self._arithmetic())

    def __call__(self, frame: np.ndarray, size: Size | None = None) -> np.ndarray:
        """Map a uint8 (H, W, 3) RGB, RGBA or (H, W) grey frame to uint8 class ids.

        A uint16 frame is stretched as a 16-bit file is. The mask has the frame's size, or `size`.
        """
        frame = as_rgb(frame)
        if self.tile_overlap is None:
            return logits_to_mask(self.logits(frame), size or frame.shape[:2])
        mask = np.empty(frame.shape[:2], np.uint8)
        for region, logits in self._tiles(frame, self.tile_overlap):
            mask[region] = logits_to_mask(logits, logits.shape[:2])
        return resize_mask(mask, size) if size else mask

    def logits(self, frame: np.ndarray) -> np.ndarray:
        """Return float32 (h, w, C) logits, at the network's size or, with tiles, the frame's."""
        frame = as_rgb(frame)
        if self.tile_overlap is None:
            return self._run(resize_image(frame, self.size, self._resize))
        whole = np.empty(0)
        for region, logits in self._tiles(frame, self.tile_overlap):
            if not whole.size:
                whole = np.empty((*frame.shape[:2], logits.shape[-1]), np.float32)
            whole[region] = logits
        return whole

    def probabilities(self, frame: np.ndarray) -> np.ndarray:
        """Return float32 (H, W, classes) at the frame's size, the background first."""
        scores = resize_logits(self.logits(frame), np.shape(frame)[:2])
        if scores.shape[-1] == 1:
            scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
        scores -= scores.max(axis=-1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=-1, keepdims=True)
        return scores

    def _tiles(self, frame: np.ndarray, overlap: int) -> Iterator[tuple[Region, np.ndarray]]:
        return tiled_logits(self._run, frame, self.size, overlap)

    def _run(self, image: np.ndarray) -> np.ndarray:
        logits: np.ndarray = np.asarray(self._network(image[np.newaxis]), np.float32)[0]
        return logits


def _one_at_a_time(model: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Keras on JAX, for one, gives its weights away during a call."""
    lock, predict = threading.Lock(), getattr(model, "predict_on_batch", model)
    on_tensorflow = hasattr(model, "distribute_strategy")
    copies = 2 if on_tensorflow and lone_images_are_slow() else 1

    def network(batch: np.ndarray) -> np.ndarray:
        with lock:
            return np.asarray(predict(batch.astype(np.float32).repeat(copies, 0)), np.float32)

    return network


def _tflite_metadata(path: Path) -> Metadata:
    metadata = read_metadata(path)
    if metadata is None:
        raise ModelError(
            f"{path} has no kerasseg metadata, so what it expects is unknown. It is cut short, "
            "or it did not come from `kerasseg export`."
        )
    if metadata.over_budget is not None:
        warnings.warn(
            f"{path} failed its check: it loses {metadata.over_budget:.4f} validation Dice.",
            stacklevel=3,
        )
    return metadata


def as_rgb(frame: np.ndarray) -> np.ndarray:
    frame = np.asarray(frame)
    shaped = frame.size and frame.ndim > 1 and frame.shape[2:] in ((), (1,), (3,), (4,))
    if shaped and frame.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(to_rgb(frame))
    raise DataError(
        "A frame must be uint8 (height, width, 3) RGB in 0..255. "
        f"Received: {frame.dtype} {frame.shape}"
    )
