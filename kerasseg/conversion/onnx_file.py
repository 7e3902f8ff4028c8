"""A Keras model to an ONNX file, through Keras's own exporter."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import onnxruntime

from kerasseg import graph
from kerasseg.metadata import Metadata, as_entry

INPUT, OUTPUT = "image", "logits"


def write_onnx(path: Path, model: keras.Model, metadata: Metadata | None) -> None:
    """The file maps float32 (1, H, W, 3) RGB in 0..255 to logits, as the FP32 TFLite file does."""
    model = graph.rebuild(graph.flatten(model), _with_plain_constants)
    spec = keras.InputSpec(shape=(1, *model.inputs[0].shape[1:]), dtype="float32", name=INPUT)
    model(np.zeros(spec.shape, np.float32).repeat(2, axis=0))
    model.export(path, format="onnx", input_signature=[spec], verbose=False)
    written = onnx.load(path)
    (output,) = written.graph.output
    written.graph.node.append(onnx.helper.make_node("Identity", [output.name], [OUTPUT]))
    output.name = OUTPUT
    if metadata:
        onnx.helper.set_model_props(written, as_entry(metadata))
    onnx.save(written, path)


def _with_plain_constants(layer: Any, *args: Any, **kwargs: Any) -> Any:
    """The exporter would turn a `Normalization`'s mean and variance into inputs of the file."""
    if scaling := graph.scaling(layer):
        layer = keras.layers.Rescaling(*(x.tolist() for x in scaling), name=layer.name)
    return layer(*args, **kwargs)


def run_onnx(path: Path, images: np.ndarray) -> np.ndarray:
    """Map uint8 (N, H, W, 3) images to logits in ONNX Runtime."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    batches = (image[np.newaxis].astype(np.float32) for image in images)
    return np.concatenate([session.run([OUTPUT], {INPUT: batch})[0] for batch in batches])
