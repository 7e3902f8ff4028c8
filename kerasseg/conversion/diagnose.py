"""Find the layers that lose the accuracy, by rounding one at a time in the FP32 graph."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from kerasseg.conversion.network import Network, Ranges, Stage
from kerasseg.cores import in_parallel
from kerasseg.evaluation.overlap import mean_dice
from kerasseg.quantization import LayerLoss
from kerasseg.resizing import logits_to_mask

# The axis of a kernel along which each slice has its own scale.
_CHANNEL_AXES = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "TRANSPOSE_CONV": 0, "FULLY_CONNECTED": 0}
# These keep their input's scale, so their rounding is the fault of whatever set that scale.
_MOVERS = {
    *("CONCATENATION", "DEPTH_TO_SPACE", "GATHER", "MAX_POOL_2D", "MIRROR_PAD", "PAD", "PADV2"),
    *("RESHAPE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "SLICE", "SPACE_TO_DEPTH", "SPLIT"),
    *("SPLIT_V", "STRIDED_SLICE", "TRANSPOSE", "TILE", "EXPAND_DIMS", "AVERAGE_POOL_2D"),
}
# Each layer runs the whole network on each image, so a large one is given fewer images.
_MOST_MACS = 5e11
_FEWEST_IMAGES = 2
_CLEANEST_DB = 100.0


def scale_owners(network: Network, ranges: Ranges) -> dict[Stage, list[str]]:
    """List, for each stage that computes in int8, the tensors whose scale it sets."""
    owners: dict[str, Stage | None] = {}
    for operator in network.operators:
        owner: Stage | None = operator.stage
        if operator.kind in _MOVERS and operator.inputs:
            owner = owners.get(max(operator.inputs, key=lambda name: np.ptp(ranges[name])))
        owners.update(dict.fromkeys(operator.outputs, owner))
    owned: dict[Stage, list[str]] = {}
    for name, owner in owners.items():
        if owner and not owner.fragile:
            owned.setdefault(owner, []).append(name)
    return owned


def float_company(network: Network, stage: Stage, tensors: Sequence[str]) -> list[Stage]:
    """List a stage and those that read its tensors: one int8 reader would round them again."""
    readers = [op.stage for op in network.operators if set(op.inputs) & set(tensors)]
    return list(dict.fromkeys([stage, *readers]))


def images_needed(network: Network, available: int) -> int:
    work = max(1, network.macs * len({operator.stage for operator in network.operators}))
    return min(available, max(_FEWEST_IMAGES, int(_MOST_MACS / work)))


def diagnose(
    network: Network, ranges: Ranges, images: np.ndarray, masks: np.ndarray
) -> dict[Stage, LayerLoss]:
    """Rank the stages, worst first, on uint8 (N, H, W, 3) images and their (N, H, W) masks."""

    def dice(logits: np.ndarray) -> float:
        predictions = (logits_to_mask(x, masks.shape[1:]) for x in logits)
        return fmean(map(mean_dice, masks, predictions))

    exact = _run(network.content, images)
    exact_dice, owned = dice(exact), scale_owners(network, ranges)

    def measure(stage: Stage) -> LayerLoss:
        logits = _run(_rounded(network, stage, owned[stage], ranges), images)
        noise = np.mean(np.square(logits - exact, dtype=float)) / max(exact.var(), 1e-12)
        company = float_company(network, stage, owned[stage])
        return LayerLoss(
            layer=stage.layers[0],
            fused=stage.layers[1:],
            snr_db=min(_CLEANEST_DB, float(-10 * np.log10(noise + 1e-30))),
            dice_change=dice(logits) - exact_dice,
            readers=tuple(reader.layers[0] for reader in company[1:]),
            float_share=network.float_share(company),
            float_bytes=3 * sum(op.weights for op in network.operators if op.stage in company),
        )

    losses = zip(owned, in_parallel(measure, owned), strict=True)
    return dict(sorted(losses, key=lambda item: item[1].snr_db))


def _run(content: bytes, images: np.ndarray) -> np.ndarray:
    runner = Interpreter(model_content=content, num_threads=1).get_signature_runner()
    return np.stack([runner(image=x[np.newaxis].astype(np.float32))["logits"][0] for x in images])


def _rounded(network: Network, stage: Stage, tensors: Sequence[str], ranges: Ranges) -> bytes:
    """Return the FP32 file with one stage's kernels and tensors rounded as int8 rounds them."""
    flat = network.editable()
    main = flat.subgraphs[0]
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.FAKE_QUANT
    flat.operatorCodes.append(code)
    operators = []
    for stored, operator in zip(main.operators, network.operators, strict=True):
        if operator.stage == stage and operator.kind in _CHANNEL_AXES and operator.constants:
            _round_kernel(flat, main.tensors[operator.constants[0]], _CHANNEL_AXES[operator.kind])
        operators.append(stored)
        for name in sorted(set(operator.outputs) & set(tensors)):
            operators.append(_round_output(flat, stored, network.tensors[name], ranges[name]))
    main.operators = operators
    return bytes(flatbuffer_utils.convert_object_to_bytearray(flat))


def _round_kernel(flat: Any, tensor: Any, axis: int) -> None:
    buffer = flat.buffers[tensor.buffer]
    kernel = np.moveaxis(np.frombuffer(buffer.data, np.float32).reshape(tensor.shape), axis, -1)
    step = np.maximum(np.abs(kernel).reshape(-1, kernel.shape[-1]).max(axis=0) / 127, 1e-30)
    rounded = np.moveaxis(np.rint(kernel / step) * step, -1, axis)
    buffer.data = np.frombuffer(rounded.tobytes(), np.uint8)


def _round_output(flat: Any, producer: Any, index: int, limits: tuple[float, float]) -> Any:
    """Send a producer's output to a new tensor, and return an operator that rounds it back."""
    tensors, exact = flat.subgraphs[0].tensors, schema.TensorT()
    exact.shape, exact.type = tensors[index].shape, tensors[index].type
    producer.outputs = np.where(producer.outputs == index, len(tensors), producer.outputs)
    rounder = schema.OperatorT()
    rounder.opcodeIndex = len(flat.operatorCodes) - 1
    rounder.inputs, rounder.outputs = [len(tensors)], [index]
    rounder.builtinOptionsType = schema.BuiltinOptions.FakeQuantOptions
    options = rounder.builtinOptions = schema.FakeQuantOptionsT()
    (options.min, options.max), options.numBits = limits, 8
    tensors.append(exact)
    return rounder
