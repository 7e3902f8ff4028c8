"""What a `.tflite` file holds, and how this machine would run it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasseg.errors import ModelError
from kerasseg.files import PathLike, sha256
from kerasseg.metadata import Metadata, read_metadata
from kerasseg.runtime.cost import operator_macs
from kerasseg.runtime.names import DEFAULT_RUNTIME
from kerasseg.workflows.model_files import is_keras, open_tflite


@dataclass(frozen=True)
class TensorFacts:
    """A scale of 0 means that the tensor is not quantized."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    scale: float
    zero_point: int


@dataclass(frozen=True)
class Inspection:
    """`macs` counts convolutions and matrix products. `metadata` is None for a foreign file."""

    sha256: str
    bytes: int
    inputs: tuple[TensorFacts, ...]
    outputs: tuple[TensorFacts, ...]
    metadata: Metadata | None
    macs: int
    operators: dict[str, int]
    runtime: str
    arithmetic: str
    xnnpack_partitions: int
    outside_xnnpack: dict[str, int]


def inspect(model: PathLike, *, runtime: str = DEFAULT_RUNTIME) -> Inspection:
    """Describe anyone's `.tflite` file."""
    path = Path(model)
    if is_keras(path):
        raise ModelError(f"{path} is not a .tflite file. For a Keras model, use kerasseg.count.")
    lite = open_tflite(path, 1, runtime)
    operators, delegation = lite.operators(), lite.delegation()
    return Inspection(
        sha256=sha256(path),
        bytes=path.stat().st_size,
        inputs=tuple(map(_facts, lite.inputs)),
        outputs=tuple(map(_facts, lite.outputs)),
        metadata=read_metadata(path),
        macs=sum(_macs(*operator) for operator in operators),
        operators=dict(Counter(name for name, _, _ in operators).most_common()),
        runtime=lite.describe_runtime(),
        arithmetic=lite.arithmetic(),
        xnnpack_partitions=delegation.partitions,
        outside_xnnpack=dict(Counter(delegation.outside)),
    )


def _facts(tensor: dict[str, Any]) -> TensorFacts:
    shape, dtype = tuple(tensor["shape"].tolist()), np.dtype(tensor["dtype"]).name
    return TensorFacts(tensor["name"], shape, dtype, *tensor["quantization"])


def _macs(name: str, inputs: list[dict[str, Any]], output: dict[str, Any]) -> int:
    shapes: list[list[int]] = [tensor["shape"].tolist() if tensor else [] for tensor in inputs]
    return operator_macs(name, shapes, output["shape"].tolist())
