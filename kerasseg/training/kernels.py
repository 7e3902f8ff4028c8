"""Train stock layers by faster ways. The results are the same, up to rounding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
from keras import ops

from kerasseg import graph
from kerasseg.cores import lone_images_are_slow
from kerasseg.training.fast_depthwise import fast_depthwise
from kerasseg.training.fast_norms import CONVOLUTIONS, folded_norms, fused_norms
from kerasseg.training.optimizers import fused_adam


@contextmanager
def fast_kernels(model: keras.Model, lone_images: bool = False) -> Iterator[None]:
    """Inside the block, a compiled model trains the fast way, on `lone_images` or on batches."""
    flat = graph.flatten(model)
    calls = {**fused_norms(flat), **fast_depthwise(flat), **folded_norms(flat, only_frozen=True)}
    if lone_images and keras.backend.backend() == "tensorflow" and lone_images_are_slow():
        for layer in (x for x in flat.layers if type(x) in CONVOLUTIONS):
            calls[layer] = partial(_in_pairs, calls.get(layer, type(layer).call))
    with graph.calls_replaced(calls), fused_adam(model):
        yield


def _in_pairs(call: Callable[..., Any], layer: Any, inputs: Any) -> Any:
    return ops.split(call(layer, ops.concatenate([inputs, inputs])), 2)[0]
