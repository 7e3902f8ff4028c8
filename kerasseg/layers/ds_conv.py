from typing import Any

import keras

from kerasseg.layers import stock
from kerasseg.layers.composite import Composite, positive


@keras.saving.register_keras_serializable(package="kerasseg")
class DSConv(Composite):
    """BiSe-UNet's depthwise-separable block: depthwise 3x3, BN, ReLU, 1x1, BN, ReLU.

    Maps (batch, H, W, C) to (batch, H / strides, W / strides, filters).

    >>> DSConv(16, strides=2)(keras.Input((32, 32, 8))).shape
    (None, 16, 16, 16)
    """

    def __init__(self, filters: int, strides: int = 1, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        self.strides = positive(self, "strides", strides)
        name, dtype = self.name, self.dtype_policy
        self.depthwise = stock.depthwise(3, f"{name}_depthwise", strides=strides, dtype=dtype)
        self.depthwise_norm = stock.batch_norm(f"{name}_depthwise_norm", dtype)
        self.depthwise_relu = keras.layers.ReLU(name=f"{name}_depthwise_relu", dtype=dtype)
        self.pointwise = stock.convolution(filters, 1, f"{name}_pointwise", dtype=dtype)
        self.pointwise_norm = stock.batch_norm(f"{name}_pointwise_norm", dtype)
        self.pointwise_relu = keras.layers.ReLU(name=f"{name}_pointwise_relu", dtype=dtype)

    def call(self, inputs: Any) -> Any:
        x = self.depthwise_relu(self.depthwise_norm(self.depthwise(inputs)))
        return self.pointwise_relu(self.pointwise_norm(self.pointwise(x)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "strides": self.strides}
