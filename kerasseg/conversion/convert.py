"""A Keras model to the bytes of TFLite files."""

import tempfile
from collections.abc import Collection
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from tensorflow.lite.python.convert import mlir_quantize

from kerasseg import graph
from kerasseg.conversion.fold import fold_normalisation
from kerasseg.layers import BiLevelRoutingAttention

_FRAGILE = (BiLevelRoutingAttention, keras.layers.LayerNormalization)
_MARK = "kerasseg_float"


def prepare(model: keras.Model) -> keras.Model:
    """Apply the rewrites, each of which keeps the function."""
    return fold_normalisation(graph.flatten(model))


def fragile_layers(model: keras.Model) -> list[keras.Layer]:
    """List the layers whose variances, softmaxes or rankings do not fit in 8 bits."""
    return [layer for layer in model._flatten_layers() if isinstance(layer, _FRAGILE)]


class Converter:
    """Traces a model once and converts it to each precision. Every file returns float32 logits.

    In the int8 file, the layers `in_float` keep float32 weights and arithmetic.
    """

    def __init__(self, model: keras.Model, in_float: Collection[keras.Layer] = ()) -> None:
        def serve(image: Any) -> dict[str, Any]:
            return {"logits": model(image, training=False)}

        self._folder = tempfile.TemporaryDirectory()
        spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]), tf.float32, name="image")
        with graph.calls_replaced(dict.fromkeys(in_float, _marked)):
            archive = keras.export.ExportArchive()
            archive.track(model)
            archive.add_endpoint("serving_default", serve, input_signature=[spec])
            archive.write_out(self._folder.name, verbose=False)

    def __enter__(self) -> "Converter":
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def fp32(self) -> bytes:
        return bytes(self._start().convert())

    def fp16(self) -> bytes:
        """Store half-precision weights, and let a CPU that can compute in them do so."""
        converter = self._start()
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16]
        # This writes `reduced_precision_support`, without which XNNPACK computes in float32.
        converter.target_spec._experimental_supported_accumulation_type = tf.float16
        return bytes(converter.convert())

    def int8(self, calibration: np.ndarray) -> bytes:
        """Take the ranges from uint8 (N, H, W, 3) images. The input is uint8 pixels."""
        # One full-scale value keeps the input's scale at 1 however dark the images are. Forcing
        # the range with a fake-quant operator makes the converter mis-scale the first biases.
        calibration = calibration.copy()
        calibration[0, 0, 0, 0] = 255
        converter = self._start()
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: (
            [image[np.newaxis].astype(np.float32)] for image in calibration
        )
        # The two steps of TensorFlow's own quantization debugger, which offers no uint8 input.
        converter._experimental_calibrate_only = True
        calibrated = converter.convert()
        tensors = Interpreter(model_content=calibrated).get_tensor_details()
        spared = [tensor["name"] for tensor in tensors if f"/{_MARK}/" in tensor["name"]]
        return bytes(mlir_quantize(calibrated, input_data_type=tf.uint8, denylisted_nodes=spared))

    def _start(self) -> Any:
        return tf.lite.TFLiteConverter.from_saved_model(self._folder.name)


def _marked(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
    """Run a layer in a name scope, which the converter carries into its tensors' names."""
    with tf.name_scope(_MARK):
        return type(layer).call(layer, *args, **kwargs)
