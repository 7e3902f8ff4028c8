"""Quantization-aware and pruning fine-tuning, through TensorFlow Model Optimization.

Both change the Keras model's weights in place, so the result is exported like any other model.
Importing this module makes `tf.keras` mean `tf_keras` for the rest of the process.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_model_optimization as tfmot
import tf_keras

from kerasseg.conversion.twin import Twin
from kerasseg.errors import ModelError
from kerasseg.losses import DiceCrossentropy

Batches = Iterator[tuple[np.ndarray, np.ndarray]]

_QUANTIZATION, _SPARSITY = tfmot.quantization.keras, tfmot.sparsity.keras
_AWARE_RATE, _PRUNING_RATE = 2e-5, 5e-4
# Smaller kernels are a sliver of the file, and the first to suffer.
_FEWEST_PRUNED_WEIGHTS = 2048
_KERNELS = ("kernel", "depthwise_kernel", "pointwise_kernel")


def train_aware(
    model: keras.Model, ranges: Mapping[str, tuple[float, float]], batches: Batches, steps: int
) -> None:
    """Fine-tune with kernels rounded, and each layer named in `ranges` rounded to its range."""

    def wrap(name: str, layer: Any) -> Any:
        # The file folds the moving statistics into the kernels, so training must use them too.
        layer.trainable = not isinstance(layer, tf_keras.layers.BatchNormalization)
        scheme = _Scheme(ranges.get(name))
        rounds = name in ranges or scheme.get_weights_and_quantizers(layer)
        return _QUANTIZATION.QuantizeWrapperV2(layer, scheme) if rounds else layer

    _fit(Twin(model, wrap), batches, steps, _AWARE_RATE, [])


def train_pruned(model: keras.Model, sparsity: float, batches: Batches, steps: int) -> None:
    """Zero the smallest weights of each large kernel over the first half of a fine-tuning."""
    every = max(1, steps // 20)
    last = max(1, steps // 2 // every) * every
    schedule = _SPARSITY.PolynomialDecay(0.0, sparsity, 0, last, frequency=every)

    def wrap(name: str, layer: Any) -> Any:
        large = any(np.prod(x.shape) >= _FEWEST_PRUNED_WEIGHTS for x in layer.weights)
        prunes = large and not isinstance(layer, tf_keras.layers.DepthwiseConv2D)
        return _SPARSITY.prune_low_magnitude(layer, schedule) if prunes else layer

    _fit(Twin(model, wrap), batches, steps, _PRUNING_RATE, [_SPARSITY.UpdatePruningStep()])


def _fit(twin: Twin, batches: Batches, steps: int, rate: float, callbacks: list[Any]) -> None:
    loss = DiceCrossentropy()

    def at_mask_size(masks: Any, logits: Any) -> Any:
        return loss(masks, tf.image.resize(logits, tf.shape(masks)[1:3]))

    optimizer = tf_keras.optimizers.Adam(tf_keras.optimizers.schedules.CosineDecay(rate, steps))
    twin.model.compile(optimizer, at_mask_size)
    shape = twin.model.input_shape
    specs = tf.TensorSpec(shape, tf.float32), tf.TensorSpec((*shape[:3], 1), tf.uint8)
    # Beside masks with no channel axis, tf_keras would squeeze that of a single logit away.
    pairs = ((images, masks[..., np.newaxis]) for images, masks in batches)
    data = tf.data.Dataset.from_generator(lambda: pairs, output_signature=specs)
    history = twin.model.fit(data, steps_per_epoch=steps, callbacks=callbacks, verbose=0)
    if not np.isfinite(history.history["loss"]).all():
        raise ModelError("The loss became NaN in fine-tuning. Export without --qat and --prune.")
    twin.copy_back()


class _ByChannel(_QUANTIZATION.quantizers.Quantizer):  # type: ignore[name-defined]
    """Round a kernel as the converter does. The stock quantizer gives depthwise ones one scale."""

    def __init__(self, others: list[int]) -> None:
        self.others = others

    def build(self, tensor_shape: Any, name: str, layer: Any) -> None:
        return None

    def __call__(self, inputs: Any, training: bool, weights: Any, **kwargs: Any) -> Any:
        step = tf.maximum(tf.reduce_max(tf.abs(inputs), self.others, keepdims=True) / 127, 1e-30)
        return inputs + tf.stop_gradient(tf.round(inputs / step) * step - inputs)

    def get_config(self) -> dict[str, Any]:
        return {"others": self.others}


class _Scheme(_QUANTIZATION.QuantizeConfig):  # type: ignore[name-defined]
    """Round exactly what the int8 file rounds: kernels, and the last output of a fused stage."""

    def __init__(self, limits: tuple[float, float] | None) -> None:
        self.limits = limits

    def get_weights_and_quantizers(self, layer: Any) -> list[tuple[Any, Any]]:
        found = []
        for name in self._kernels(layer):
            kernel = getattr(layer, name)
            others = list(range(len(kernel.shape) - 1))
            if name == "depthwise_kernel":
                others = [0, 1]
            elif isinstance(layer, tf_keras.layers.Conv2DTranspose):
                others = [0, 1, 3]
            found.append((kernel, _ByChannel(others)))
        return found

    def set_quantize_weights(self, layer: Any, quantize_weights: list[Any]) -> None:
        for name, kernel in zip(self._kernels(layer), quantize_weights, strict=True):
            setattr(layer, name, kernel)

    def get_output_quantizers(self, layer: Any) -> list[Any]:
        fixed = _QUANTIZATION.quantizers.FixedQuantizer
        return [fixed(8, *self.limits, narrow_range=False)] if self.limits else []

    def get_activations_and_quantizers(self, layer: Any) -> list[Any]:
        return []

    def set_quantize_activations(self, layer: Any, quantize_activations: list[Any]) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        return {"limits": self.limits}

    @staticmethod
    def _kernels(layer: Any) -> list[str]:
        return [name for name in _KERNELS if getattr(layer, name, None) is not None]
