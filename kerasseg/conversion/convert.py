"""A Keras model to the bytes of TFLite files."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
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


def to_fp32(model: keras.Model) -> bytes:
    """Convert to a file with float32 RGB in 0..255 in and float32 logits out."""
    with _converter(model) as converter:
        return bytes(converter.convert())


def fragile_layers(model: keras.Model) -> list[keras.Layer]:
    """List the layers whose variances, softmaxes or rankings do not fit in 8 bits."""
    return [layer for layer in model._flatten_layers() if isinstance(layer, _FRAGILE)]


def to_int8(
    model: keras.Model, calibration: np.ndarray, in_float: Collection[keras.Layer] = ()
) -> bytes:
    """Convert to an int8 file, with ranges taken from uint8 (N, H, W, 3) images.

    The operators of the layers `in_float` keep float32 weights and arithmetic.
    """
    # One full-scale value keeps the input's scale at 1 however dark the images are. Forcing the
    # range with a fake-quant operator instead makes the converter mis-scale the first biases.
    calibration = calibration.copy()
    calibration[0, 0, 0, 0] = 255
    with graph.calls_replaced(dict.fromkeys(in_float, _marked)), _converter(model) as converter:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: (
            [image[np.newaxis].astype(np.float32)] for image in calibration
        )
        # The two steps of TensorFlow's own quantization debugger, which offers no uint8 input.
        converter._experimental_calibrate_only = True
        calibrated = converter.convert()
    names = (
        tensor["name"] for tensor in Interpreter(model_content=calibrated).get_tensor_details()
    )
    spared = [name for name in names if f"/{_MARK}/" in name]
    return bytes(mlir_quantize(calibrated, input_data_type=tf.uint8, denylisted_nodes=spared))


def _marked(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
    """Run a layer in a name scope, which the converter carries into its tensors' names."""
    with tf.name_scope(_MARK):
        return type(layer).call(layer, *args, **kwargs)


@contextmanager
def _converter(model: keras.Model) -> Iterator[Any]:
    def serve(image: Any) -> dict[str, Any]:
        return {"logits": model(image, training=False)}

    archive = keras.export.ExportArchive()
    archive.track(model)
    spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]), tf.float32, name="image")
    archive.add_endpoint("serving_default", serve, input_signature=[spec])
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder, verbose=False)
        yield tf.lite.TFLiteConverter.from_saved_model(folder)
