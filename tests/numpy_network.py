"""The papers' blocks in plain NumPy and SciPy, on a Keras model's weights."""

import numpy as np
from scipy import ndimage, special

from kerasseg.graph import flatten


def upsample(x):
    return ndimage.zoom(x, (1, 2, 2, 1), order=1, mode="nearest", grid_mode=True)


class Reference:
    def __init__(self, model):
        self.weights = {layer.name: layer.get_weights() for layer in flatten(model).layers}

    def windows(self, x, name, stride):
        """Return a convolution's kernel and its windows, for maps with even sides."""
        kernel = self.weights[name][0]
        size = len(kernel)
        margins = ((size - stride) // 2, (size - stride + 1) // 2)
        padded = np.pad(x, ((0, 0), margins, margins, (0, 0)))
        views = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(1, 2))
        return views[:, ::stride, ::stride], kernel

    def conv(self, x, name, stride=1):
        return np.einsum("nyxchw,hwco->nyxo", *self.windows(x, name, stride), optimize=True)

    def norm(self, x, name):
        gamma, beta, mean, variance = self.weights[name]
        return (x - mean) / np.sqrt(variance + 1e-5) * gamma + beta

    def cbr(self, x, name, stride=1):
        return np.maximum(self.norm(self.conv(x, f"{name}_conv", stride), f"{name}_norm"), 0)

    def ds_conv(self, x, name, stride=1):
        x = np.einsum("nyxchw,hwco->nyxc", *self.windows(x, f"{name}_depthwise", stride))
        x = np.maximum(self.norm(x, f"{name}_depthwise_norm"), 0)
        return np.maximum(self.norm(self.conv(x, f"{name}_pointwise"), f"{name}_pointwise_norm"), 0)

    def arm(self, x, name):
        features = self.cbr(x, name)
        gate = self.conv(features.mean(axis=(1, 2), keepdims=True), f"{name}_gate_conv")
        return features * special.expit(self.norm(gate, f"{name}_gate_norm"))
