"""Run a `.tflite` file that kerasseg did not write, as if it took pixels and gave logits."""

from typing import Any

import numpy as np

from kerasseg.errors import ModelError
from kerasseg.input_ranges import LUMA, find_range
from kerasseg.runtime.interpreter import TFLiteModel

_LEAST_PROBABILITY = 1e-6


class ForeignModel:
    """A callable from float32 (1, H, W, 3) RGB in 0..255 to logits."""

    def __init__(self, lite: TFLiteModel, input_range: str | None) -> None:
        shapes = lite.input_shape, tuple(lite.output["shape"].tolist())
        if len(lite.inputs) > 1 or {len(x) for x in shapes} != {4} or shapes[0][3] not in (1, 3):
            raise ModelError(
                f"{lite.path} must map one (1, height, width, 3 or 1) image to (1, height, width, "
                f"scores). It maps {shapes[0]} to {shapes[1]}."
            )
        self.lite, self.input_shape, self.output_shape = lite, *shapes
        self.arithmetic = lite.arithmetic
        self.gain, self.offset = find_range(input_range)
        probes = probing_images(self.input_shape[1:3])
        self.gives_probabilities = are_probabilities([self._scores(x[np.newaxis]) for x in probes])

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        scores = self._scores(batch)
        if not self.gives_probabilities:
            return scores
        chances = scores.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.asarray(np.log(chances / (1 - chances) if scores.shape[-1] == 1 else chances))

    def _scores(self, batch: np.ndarray) -> np.ndarray:
        x = batch * self.gain + self.offset
        if self.input_shape[3] == 1:
            x = x @ LUMA[:, np.newaxis]
        scale, zero = self.lite.input["quantization"]
        if np.dtype(kind := self.lite.input["dtype"]).kind != "f":
            x = np.rint(x / (scale or 1) + zero).clip(np.iinfo(kind).min, np.iinfo(kind).max)
        scale, zero = self.lite.output["quantization"]
        return np.asarray((self.lite(x).astype(np.float32) - zero) * (scale or 1))


def probing_images(size: Any) -> np.ndarray:
    """Return float32 (4, H, W, 3) inputs, two of them far out of range, to provoke large logits."""
    noise = np.random.default_rng(0).uniform(0, 255, (*size, 3))
    return np.stack([noise, 0 * noise, 50 * noise, -50 * noise]).astype(np.float32)


def are_probabilities(outputs: Any) -> bool:
    return bool(np.min(outputs) >= 0 and np.max(outputs) <= 1 + 1e-5)
