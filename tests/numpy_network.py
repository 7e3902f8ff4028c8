"""The papers' blocks in plain NumPy and SciPy, on a Keras model's weights."""

from itertools import product

import numpy as np
from scipy import ndimage, special

from kerasseg.graph import flatten


def upsample(x):
    return ndimage.zoom(x, (1, 2, 2, 1), order=1, mode="nearest", grid_mode=True)


class Reference:
    def __init__(self, model):
        layers = flatten(model)._flatten_layers()
        self.weights = {layer.name: layer.get_weights() for layer in layers}

    def windows(self, x, name, stride):
        """Return a convolution's kernel and its windows, for maps with even sides."""
        kernel = self.weights[name][0]
        size = len(kernel)
        margins = ((size - stride) // 2, (size - stride + 1) // 2)
        padded = np.pad(x, ((0, 0), margins, margins, (0, 0)))
        views = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(1, 2))
        return views[:, ::stride, ::stride], kernel

    def conv(self, x, name, stride=1):
        x = np.einsum("nyxchw,hwco->nyxo", *self.windows(x, name, stride), optimize=True)
        return x + sum(self.weights[name][1:])

    def depthwise(self, x, name, stride=1):
        x = np.einsum("nyxchw,hwco->nyxc", *self.windows(x, name, stride))
        return x + sum(self.weights[name][1:])

    def norm(self, x, name):
        gamma, beta, mean, variance = self.weights[name]
        return (x - mean) / np.sqrt(variance + 1e-5) * gamma + beta

    def cbr(self, x, name, stride=1):
        return np.maximum(self.norm(self.conv(x, f"{name}_conv", stride), f"{name}_norm"), 0)

    def ds_conv(self, x, name, stride=1):
        x = self.depthwise(x, f"{name}_depthwise", stride)
        x = np.maximum(self.norm(x, f"{name}_depthwise_norm"), 0)
        return np.maximum(self.norm(self.conv(x, f"{name}_pointwise"), f"{name}_pointwise_norm"), 0)

    def arm(self, x, name):
        features = self.cbr(x, name)
        gate = self.conv(features.mean(axis=(1, 2), keepdims=True), f"{name}_gate_conv")
        return features * special.expit(self.norm(gate, f"{name}_gate_norm"))

    def layer_norm_relu(self, x, name):
        gamma, beta = self.weights[name]
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return np.maximum(x * gamma + beta, 0)

    def pixel_merge(self, x, name):
        cells, kernel = [(0, 0), (1, 0), (0, 1), (1, 1)], self.weights[f"{name}_conv"][0]
        stacked = np.concatenate([x[:, dy::2, dx::2] for dy, dx in cells], -1)
        matrix = np.concatenate([kernel[cell] for cell in cells])
        return self.layer_norm_relu(stacked @ matrix, f"{name}_norm")

    def pixel_expand(self, x, name):
        kernel = self.weights[f"{name}_conv"][0]
        spread = np.empty((len(x), 2 * x.shape[1], 2 * x.shape[2], kernel.shape[2]))
        for dy, dx in product(range(2), repeat=2):
            spread[:, dy::2, dx::2] = x @ kernel[dy, dx].T
        return self.layer_norm_relu(spread, f"{name}_norm")

    def bra(self, x, name, heads, windows, top_k):
        """A loop over images, windows and heads. Windows are slices, so nothing is padded."""
        q, k, v = np.split(self.conv(x.astype(float), f"{name}_qkv"), 3, axis=-1)
        _, height, width, channels = x.shape
        tall, wide = -(-height // windows), -(-width // windows)
        corners = list(product(range(0, height, tall), range(0, width, wide)))
        attended = np.empty_like(v)
        for image in range(len(x)):
            places = [np.s_[image, top : top + tall, left : left + wide] for top, left in corners]
            for place in places:
                affinity = [q[place].mean((0, 1)) @ k[other].mean((0, 1)) for other in places]
                routed = [places[index] for index in np.argsort(affinity)[::-1][:top_k]]
                keys, values = (
                    np.concatenate([part[other].reshape(-1, channels) for other in routed])
                    for part in (k, v)
                )
                for head in np.split(np.arange(channels), heads):
                    scores = q[place][..., head] @ keys[:, head].T / np.sqrt(channels)
                    attended[place][..., head] = special.softmax(scores, axis=-1) @ values[:, head]
        return self.conv(attended + self.depthwise(v, f"{name}_local"), f"{name}_project")
