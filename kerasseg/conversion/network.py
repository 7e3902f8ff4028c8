"""An FP32 TFLite graph, with each operator traced to the Keras layers that it came from."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.convert import mlir_quantize
from tensorflow.lite.tools import flatbuffer_utils

from kerasseg import graph
from kerasseg.conversion.convert import MARK
from kerasseg.layers import BiLevelRoutingAttention
from kerasseg.layers.logit import Logit
from kerasseg.runtime.cost import operator_macs

# The lowest and highest value of each computed tensor, by its name.
Ranges = Mapping[str, tuple[float, float]]

# Their variances, softmaxes, rankings or logarithms do not fit in 8 bits.
_FRAGILE = (BiLevelRoutingAttention, keras.layers.LayerNormalization, Logit)
INPUT = "image"


@dataclass(frozen=True)
class Stage:
    """Keras layers that the converter fused, such as a convolution, its norm and its ReLU.

    `layers` are in the order that they run, and the first one names the stage.
    """

    layers: tuple[str, ...]
    fragile: bool


@dataclass(frozen=True)
class Operator:
    """`inputs` and `outputs` name computed float tensors. `constants` are tensor numbers."""

    kind: str
    stage: Stage
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    constants: tuple[int, ...]
    macs: int
    weights: int


class Network:
    """Takes a prepared Keras model and the bytes of its FP32 file."""

    def __init__(self, model: keras.Model, content: bytes) -> None:
        flat = flatbuffer_utils.convert_bytearray_to_object(content)
        main = flat.subgraphs[0]
        stages = _stages(model, main)
        self.tensors = {INPUT: int(main.inputs[0])}
        for position, (operator, stage) in enumerate(zip(main.operators, stages, strict=True)):
            for index, tensor in enumerate(operator.outputs.tolist()):
                # The quantizer can spare an operator only if its tensor has a plain name.
                name = re.sub(r"\W", "_", stage.layers[0], flags=re.ASCII) + f"/{position}_{index}"
                main.tensors[tensor].name = name.encode()
                if main.tensors[tensor].type == schema.TensorType.FLOAT32:
                    self.tensors[name] = tensor
        self.operators = list(self._describe(flat, stages))
        self.content = bytes(flatbuffer_utils.convert_object_to_bytearray(flat))
        self.macs = sum(operator.macs for operator in self.operators)

    def _describe(self, flat: Any, stages: list[Stage]) -> Iterator[Operator]:
        main, names = flat.subgraphs[0], {index: name for name, index in self.tensors.items()}
        for operator, stage in zip(main.operators, stages, strict=True):
            kind = flatbuffer_utils.opcode_to_name(flat, operator.opcodeIndex)
            inputs, outputs = [i for i in operator.inputs.tolist() if i >= 0], operator.outputs
            shapes = [np.ravel(main.tensors[i].shape).tolist() for i in (*inputs, outputs[0])]
            floats = [i for i in inputs if main.tensors[i].type == schema.TensorType.FLOAT32]
            constants = tuple(i for i in floats if i not in names)
            yield Operator(
                kind,
                stage,
                tuple(names[i] for i in inputs if i in names),
                tuple(names[i] for i in outputs if i in names),
                constants,
                operator_macs(kind, shapes[:-1], shapes[-1]),
                sum(len(flat.buffers[main.tensors[i].buffer].data) // 4 for i in constants),
            )

    def editable(self) -> Any:
        return flatbuffer_utils.convert_bytearray_to_object(self.content)

    def activations(self, images: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Run uint8 (N, H, W, 3) images, and yield each computed tensor of each."""
        interpreter = Interpreter(
            model_content=self.content,
            experimental_preserve_all_tensors=True,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        for image in images:
            interpreter.set_tensor(self.tensors[INPUT], image[np.newaxis].astype(np.float32))
            interpreter.invoke()
            for name, index in self.tensors.items():
                yield name, interpreter.get_tensor(index)

    def float_share(self, in_float: Collection[Stage]) -> float:
        """Return the share of the multiply-accumulates that these stages do."""
        return sum(op.macs for op in self.operators if op.stage in in_float) / max(1, self.macs)

    def quantize(self, ranges: Ranges, in_float: Collection[Stage] = ()) -> bytes:
        """Return the int8 file. The stages `in_float`, and fragile ones, stay in float32."""
        flat = self.editable()
        tensors = flat.subgraphs[0].tensors
        for name, (low, high) in ranges.items():
            limits = tensors[self.tensors[name]].quantization = schema.QuantizationParametersT()
            limits.min, limits.max = [low], [high]
        spared = [
            name
            for operator in self.operators
            if operator.stage.fragile or operator.stage in in_float
            for name in operator.outputs
        ]
        calibrated = bytes(flatbuffer_utils.convert_object_to_bytearray(flat))
        # The last step of TensorFlow's own quantization debugger, which offers no uint8 input.
        return bytes(mlir_quantize(calibrated, input_data_type=tf.uint8, denylisted_nodes=spared))


def _stages(model: keras.Model, main: Any) -> list[Stage]:
    """Give each operator's stage. A fused tensor's name starts with its last layer's."""
    parents = graph.parents(model)
    layers = list(parents)
    ends: list[Any] = []
    for operator in reversed(main.operators):
        mark = re.search(rf"{MARK}(\d+)", main.tensors[operator.outputs[0]].name.decode())
        # The file's output has lost its name, and the converter adds a few operators of its own.
        ends.append(layers[int(mark[1])] if mark else ends[-1] if ends else layers[-1])
    stages = {}
    for end in set(ends):
        chain = [end]
        while len(before := parents[chain[0]]) == 1 and before[0] not in (*ends, *chain):
            chain.insert(0, before[0])
        inner = [x for layer in chain for x in getattr(layer, "_flatten_layers", list)()]
        # Padding or dropout ahead of a convolution leaves no trace, and should not name it.
        first = next((i for i, layer in enumerate(chain) if getattr(layer, "weights", ())), 0)
        stages[end] = Stage(
            tuple(layer.name for layer in chain[first:]),
            any(isinstance(layer, _FRAGILE) for layer in inner),
        )
    return [stages[end] for end in reversed(ends)]
