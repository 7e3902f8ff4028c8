"""The multiply-accumulates of TFLite operators."""

import math
from collections.abc import Sequence

Shape = Sequence[int]


def operator_macs(name: str, inputs: Sequence[Shape], output: Shape) -> int:
    """Count a convolution or a matrix product. Any other operator counts 0."""
    if name in ("CONV_2D", "FULLY_CONNECTED"):
        return math.prod(output) * math.prod(inputs[1][1:])
    if name == "DEPTHWISE_CONV_2D":
        return math.prod(output) * math.prod(inputs[1][1:3])
    if name == "TRANSPOSE_CONV":
        return math.prod(inputs[2][:-1]) * math.prod(inputs[1])
    if name == "BATCH_MATMUL":
        return math.prod(output) * math.prod(inputs[0][-2:]) // output[-2]
    return 0
