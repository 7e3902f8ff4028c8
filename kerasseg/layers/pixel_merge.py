from typing import Any

import keras

from kerasseg.layers import stock
from kerasseg.layers.composite import Composite


@keras.saving.register_keras_serializable(package="kerasseg")
class PixelMerge(Composite):
    """BiUNet's downsampling: stack each 2x2 cell along channels, then 1x1, LayerNorm, ReLU.

    The stacking and the 1x1 convolution run as one 2x2 convolution of stride 2, which is the same
    function. It maps (batch, H, W, C) to (batch, H / 2, W / 2, filters), rounding up.

    >>> PixelMerge(16)(keras.Input((32, 32, 8))).shape
    (None, 16, 16, 16)
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        name, dtype = self.name, self.dtype_policy
        self.conv = stock.convolution(filters, 2, f"{name}_conv", strides=2, dtype=dtype)
        self.norm = stock.layer_norm(f"{name}_norm", dtype)
        self.relu = keras.layers.ReLU(name=f"{name}_relu", dtype=dtype)

    def call(self, inputs: Any) -> Any:
        return self.relu(self.norm(self.conv(inputs)))
