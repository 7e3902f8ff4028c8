"""A Keras model to the bytes of TFLite files."""

import tempfile
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasseg import graph
from kerasseg.conversion.fold import fold_normalisation


def prepare(model: keras.Model) -> keras.Model:
    """Apply the rewrites, each of which keeps the function."""
    return fold_normalisation(graph.flatten(model))


def to_fp32(model: keras.Model) -> bytes:
    """Convert to a file with float32 RGB in 0..255 in and float32 logits out."""
    return _convert(model, None)


def to_int8(model: keras.Model, calibration: np.ndarray) -> bytes:
    """Convert to a full-integer file, with ranges taken from uint8 (N, H, W, 3) images."""
    # One full-scale value keeps the input's scale at 1 however dark the images are. Forcing the
    # range with a fake-quant operator instead makes the converter mis-scale the first biases.
    calibration = calibration.copy()
    calibration[0, 0, 0, 0] = 255
    return _convert(model, calibration)


def _convert(model: keras.Model, calibration: np.ndarray | None) -> bytes:
    def serve(image: Any) -> dict[str, Any]:
        return {"logits": model(image, training=False)}

    archive = keras.export.ExportArchive()
    archive.track(model)
    spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]), tf.float32, name="image")
    archive.add_endpoint("serving_default", serve, input_signature=[spec])
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if calibration is not None:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = tf.uint8
            converter.representative_dataset = lambda: (
                [image[np.newaxis].astype(np.float32)] for image in calibration
            )
        content: bytes = converter.convert()
    return content
