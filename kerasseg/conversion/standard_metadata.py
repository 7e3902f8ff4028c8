"""The standard TFLite metadata that MediaPipe's ImageSegmenter reads.

The tables are those of metadata_schema.fbs and image_segmenter_metadata_schema.fbs, whose
generated classes come only with MediaPipe itself. A dictionary here maps a table's field numbers
to their values, and a union takes two: its kind, then its table.
"""

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from kerasseg.metadata import Metadata, attach_metadata

_LABELS = "labels.txt"
_IMAGE_PROPERTIES, _RGB, _GREY = 2, 1, 2
_NORMALISATION, _AXIS_LABELS = 1, 2
_SIGMOID, _SOFTMAX = 1, 2


def write_tflite(path: Path, content: bytes, metadata: Metadata) -> None:
    """Write a converted model with the standard metadata, its labels and kerasseg's own entry."""
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    graph = model.subgraphs[0]
    labels = metadata.classes[-graph.tensors[graph.outputs[0]].shape[-1] :]
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = _describe(_SIGMOID if len(labels) == 1 else _SOFTMAX)
    entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [*(model.metadata or []), entry]
    path.write_bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    lines = "".join(" ".join(label.split()) + "\n" for label in labels)
    attach_metadata(path, metadata, {_LABELS: lines})


def _describe(activation: int) -> np.ndarray:
    unchanged = {0: np.zeros(1, np.float32), 1: np.ones(1, np.float32)}
    image = {
        0: "image",
        1: "RGB in 0..255.",
        3: {0: _IMAGE_PROPERTIES, 1: {0: _RGB}},
        4: [{0: _NORMALISATION, 1: unchanged}],
    }
    logits = {
        0: "logits",
        1: "One channel for each label.",
        3: {0: _IMAGE_PROPERTIES, 1: {0: _GREY}},
        6: [{0: _LABELS, 2: _AXIS_LABELS}],
    }
    options = {0: "SEGMENTER_METADATA", 1: _serialise({0: activation, 1: "1.0.0"}, b"V001")}
    graph = {2: [image], 3: [logits], 9: [options]}
    return _serialise({0: "ImageSegmenter", 3: [graph], 7: "1.5.0"}, b"M001")


def _serialise(table: dict[int, Any], identifier: bytes) -> np.ndarray:
    builder = flatbuffers.Builder()
    builder.Finish(_add(builder, table), identifier)
    return np.frombuffer(builder.Output(), np.uint8)


def _add(builder: Any, value: Any) -> Any:
    """Write text, an array, a list of tables or a table, and return its offset."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        tables = [_add(builder, table) for table in value]
        builder.StartVector(4, len(tables), 4)
        for offset in reversed(tables):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    offsets = {key: _add(builder, item) for key, item in value.items() if not isinstance(item, int)}
    builder.StartObject(max(value) + 1)
    for key, item in value.items():
        if key in offsets:
            builder.PrependUOffsetTRelativeSlot(key, offsets[key], 0)
        else:
            builder.PrependInt8Slot(key, item, 0)
    return builder.EndObject()
