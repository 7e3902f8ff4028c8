"""Write each peer in FP32 and int8, for ONNX Runtime and for LiteRT: convert.py FOLDER

The weights are random, which changes no operator and so no cost.
"""

import sys
from pathlib import Path

import litert_torch
import torch
from ai_edge_litert.schema_py_generated import BuiltinOperator
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import quantizer, recipe
from networks import PEERS, SIZE
from onnxruntime import quantization
from torch import Tensor, nn


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, images: Tensor) -> None:
        self.feeds = iter({"image": image[None].numpy()} for image in images)

    def get_next(self) -> object:
        return next(self.feeds, None)


def settled(network: nn.Module, images: Tensor) -> nn.Module:
    """Give the batch norms real statistics. Otherwise signals fade and int8 scales degenerate."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        network.train()(images)
    return network.eval()


def to_onnx(network: nn.Module, images: Tensor, stem: Path) -> None:
    fp32, int8 = Path(f"{stem}_fp32.onnx"), Path(f"{stem}_int8.onnx")
    torch.onnx.export(network, (images[:1],), fp32, input_names=["image"], dynamo=False)
    quantization.quant_pre_process(fp32, int8, skip_symbolic_shape=True)
    # Unsigned activations suit x86's kernels and signed ones Arm's, so both are tried.
    for kind, path in (("QUInt8", Path(f"{stem}_uint8.onnx")), ("QInt8", int8)):
        quantization.quantize_static(
            int8,
            path,
            _Calibration(images),
            per_channel=True,
            activation_type=quantization.QuantType[kind],
        )


def flatten_biases(path: str) -> None:
    """litert-torch gives transposed convolutions 4D biases, which XNNPACK and int8 both refuse."""
    model = flatbuffer_utils.read_model(path)
    graph = model.subgraphs[0]
    for operator in graph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode == BuiltinOperator.TRANSPOSE_CONV:
            bias = graph.tensors[operator.inputs[3]]
            bias.shape = bias.shape[-1:]
    flatbuffer_utils.write_model(model, path)


def to_litert(network: nn.Module, images: Tensor, stem: Path) -> None:
    fp32, batches = f"{stem}_fp32.tflite", images.permute(0, 2, 3, 1).contiguous().split(1)
    channels_last = litert_torch.to_channel_last_io(network, args=[0], outputs=[0]).eval()
    litert_torch.convert(channels_last, batches[:1]).export(fp32)
    flatten_biases(fp32)
    tool = quantizer.Quantizer(fp32, recipe.static_wi8_ai8())
    ranges = tool.calibrate({"serving_default": [{"args_0": batch.numpy()} for batch in batches]})
    Path(f"{stem}_int8.tflite").write_bytes(tool.quantize(ranges).quantized_model)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    images = torch.randn(4, 3, SIZE, SIZE)
    for name, build in PEERS.items():
        if not (folder / f"{name}_int8.tflite").exists():
            network = settled(build(), images)
            to_onnx(network, images, folder / name)
            to_litert(network, images, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
