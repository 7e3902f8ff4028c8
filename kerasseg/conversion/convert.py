"""A Keras model to the bytes of floating-point TFLite files."""

import tempfile
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from kerasseg import graph
from kerasseg.conversion.fold import fold_normalisation

# The converter carries name scopes into its tensors' names, which so tell each one's layer.
MARK = "kerasseg_layer_"


def prepare(model: keras.Model) -> keras.Model:
    """Apply the rewrites, each of which keeps the function."""
    return fold_normalisation(graph.flatten(model))


class Converter:
    """Traces a model once and converts it. Every file returns float32 logits."""

    def __init__(self, model: keras.Model) -> None:
        def serve(image: Any) -> dict[str, Any]:
            return {"logits": model(image, training=False)}

        self._folder = tempfile.TemporaryDirectory()
        spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]), tf.float32, name="image")
        marked = {op: partial(_marked, index) for index, op in enumerate(graph.parents(model))}
        with graph.calls_replaced(marked):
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

    def _start(self) -> Any:
        return tf.lite.TFLiteConverter.from_saved_model(self._folder.name)


def _marked(number: int, layer: keras.Layer, /, *args: Any, **kwargs: Any) -> Any:
    with tf.name_scope(f"{MARK}{number}"):
        return type(layer).call(layer, *args, **kwargs)
