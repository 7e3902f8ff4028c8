"""Choose the range of each tensor from what it holds on training images."""

import cv2
import numpy as np

from kerasseg.conversion.network import INPUT, Network, Ranges
from kerasseg.errors import ModelError

PLAIN = "minimum and maximum"
_PIXELS = (0.0, 255.0)
_BINS = 2048
_CLIPPED_SHARE = 1e-4
_STEPS = 255


def full_ranges(network: Network, images: np.ndarray) -> Ranges:
    """Take each tensor's extremes on uint8 (N, H, W, 3) images. A range always holds zero."""
    ranges = dict.fromkeys(network.tensors, (0.0, 1e-6))
    for name, values in network.activations(images):
        low, high = float(values.min()), float(values.max())
        if not np.isfinite([low, high]).all():
            raise ModelError(f"{name.partition('/')[0]} computes NaN or infinity.")
        ranges[name] = min(low, ranges[name][0]), max(high, ranges[name][1])
    return {**ranges, **dict.fromkeys(_pixel_tensors(network), _PIXELS)}


def clipped_ranges(network: Network, images: np.ndarray, full: Ranges) -> dict[str, Ranges]:
    """Return other ranges, by method. They give up rare extremes for finer steps."""
    pixels = dict.fromkeys(_pixel_tensors(network), _PIXELS)
    counts = {name: np.zeros(_BINS) for name in full if name not in pixels}
    for name, values in network.activations(images):
        if name in counts:
            low, high = full[name]
            edges = [low, high + (high - low) * 1e-6]
            counts[name] += cv2.calcHist([values.reshape(1, -1)], [0], None, [_BINS], edges).ravel()
    methods = {"99.99th percentile": _percentiles, "least squared error": _least_error}
    return {
        label: {**pixels, **{name: method(counts[name], *full[name]) for name in counts}}
        for label, method in methods.items()
    }


def _pixel_tensors(network: Network) -> set[str]:
    """Name the input and its framed copies. Their scale is 1, however dark the images are."""
    names = {INPUT}
    for operator in network.operators:
        if operator.kind in ("CONCATENATION", "PAD") and names.issuperset(operator.inputs):
            names.update(operator.outputs)
    return names


def _percentiles(counts: np.ndarray, low: float, high: float) -> tuple[float, float]:
    edges, shares = np.linspace(low, high, _BINS + 1), np.cumsum(counts) / max(1, counts.sum())
    first, last = np.searchsorted(shares[:-1], [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    return min(0.0, float(edges[first])), max(1e-6, float(edges[last + 1]))


def _least_error(counts: np.ndarray, low: float, high: float) -> tuple[float, float]:
    centres = low + (np.arange(_BINS) + 0.5) * (high - low) / _BINS
    lows, highs = np.outer([low, high], np.geomspace(1, 1 / 64, 37))
    below = np.maximum(lows[:, np.newaxis] - centres, 0) ** 2 @ counts
    above = np.maximum(centres - highs[:, np.newaxis], 0) ** 2 @ counts
    rounding = counts.sum() * ((highs - lows[:, np.newaxis]) / _STEPS) ** 2 / 12
    errors = below[:, np.newaxis] + above + rounding
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    return float(lows[row]), float(highs[column])
