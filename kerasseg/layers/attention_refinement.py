from typing import Any

import keras

from kerasseg.layers import stock
from kerasseg.layers.composite import Composite


@keras.saving.register_keras_serializable(package="kerasseg")
class AttentionRefinement(Composite):
    """BiSeNet's attention refinement module: features, gated by channel from their global mean.

    With f = ReLU(BN(3x3(x))), the output is f * sigmoid(BN(1x1(mean(f)))). It maps
    (batch, H, W, C) to (batch, H, W, filters). The gate's batch norm sees one value for each
    image, so training needs batches of at least two.

    >>> AttentionRefinement(16)(keras.Input((32, 32, 8))).shape
    (None, 32, 32, 16)
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        name, dtype = self.name, self.dtype_policy
        self.conv = stock.convolution(filters, 3, f"{name}_conv", dtype=dtype)
        self.norm = stock.batch_norm(f"{name}_norm", dtype)
        self.relu = keras.layers.ReLU(name=f"{name}_relu", dtype=dtype)
        self.pool = keras.layers.GlobalAveragePooling2D(
            keepdims=True, name=f"{name}_pool", dtype=dtype
        )
        self.gate_conv = stock.convolution(filters, 1, f"{name}_gate_conv", dtype=dtype)
        self.gate_norm = stock.batch_norm(f"{name}_gate_norm", dtype)
        self.sigmoid = keras.layers.Activation("sigmoid", name=f"{name}_sigmoid", dtype=dtype)
        self.multiply = keras.layers.Multiply(name=f"{name}_multiply", dtype=dtype)

    def call(self, inputs: Any) -> Any:
        features = self.relu(self.norm(self.conv(inputs)))
        gate = self.sigmoid(self.gate_norm(self.gate_conv(self.pool(features))))
        return self.multiply([features, gate])
