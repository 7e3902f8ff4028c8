"""Hold a converted file against the Keras model's logits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kerasseg.errors import ModelError
from kerasseg.resizing import logits_to_mask
from kerasseg.runtime.interpreter import TFLiteModel

FP32_TOLERANCE = 1e-3
# float32 keeps seven digits, so logits in the hundreds cannot agree to 1e-3.
_FP32_RELATIVE_TOLERANCE = 2e-5
# A collapsed file's error comes near all of the logits' spread. int8 is held to its Dice instead.
COLLAPSE = 0.3
_SMALLEST_SPREAD = 0.1


@dataclass(frozen=True)
class Check:
    """How a file's output differs from the Keras model's, and how the file runs.

    `relative_error` is the RMS logit error over the standard deviation of the Keras logits, and
    `pixel_agreement` the share of output pixels that get the same class.
    """

    largest_error: float
    relative_error: float
    pixel_agreement: float
    xnnpack_partitions: int
    outside_xnnpack: tuple[str, ...]
    arithmetic: str


def check_fp32(kind: str, logits: np.ndarray, expected: np.ndarray) -> float:
    """Return the largest error, or raise ModelError if it is more than rounding explains."""
    error = float(np.abs(logits - expected).max())
    allowed = max(FP32_TOLERANCE, _FP32_RELATIVE_TOLERANCE * np.abs(expected).max())
    if not error <= allowed:
        raise ModelError(
            f"The {kind} file's logits differ from the Keras model's by up to {error:.2g}; "
            f"{allowed:.2g} is allowed."
        )
    return error


def verify(path: Path, precision: str, images: np.ndarray, expected: np.ndarray) -> Check:
    """Run uint8 (N, H, W, 3) images through a file. Raise ModelError unless it gives `expected`."""
    model = TFLiteModel(path)
    logits = np.concatenate([model(image[np.newaxis]) for image in images])
    if logits.shape != expected.shape or logits.dtype != np.float32:
        raise ModelError(f"The {precision} file returns {logits.dtype} {logits.shape[1:]}.")
    size = logits.shape[1:3]
    same = [
        np.mean(logits_to_mask(ours, size) == logits_to_mask(theirs, size))
        for ours, theirs in zip(logits, expected, strict=True)
    ]
    error, delegation = np.abs(logits - expected), model.delegation()
    check = Check(
        largest_error=float(error.max()),
        relative_error=float(np.sqrt(np.mean(error**2)) / max(expected.std(), _SMALLEST_SPREAD)),
        pixel_agreement=float(np.mean(same)),
        xnnpack_partitions=delegation.partitions,
        outside_xnnpack=delegation.outside,
        arithmetic=model.arithmetic(),
    )
    if precision == "fp32":
        check_fp32("FP32", logits, expected)
    elif precision == "int8" and (model.input["dtype"], model.input["quantization"]) != (
        np.uint8,
        (1.0, 0),
    ):
        raise ModelError(
            f"The int8 file's input has scale and zero point {model.input['quantization']}, "
            "so it would misread pixels."
        )
    elif precision == "fp16" and not check.relative_error <= COLLAPSE:
        raise ModelError(
            f"The model does not survive {precision}: the logits' error is "
            f"{check.relative_error:.0%} of their spread, and {1 - check.pixel_agreement:.1%} of "
            "pixels change class."
        )
    return check
