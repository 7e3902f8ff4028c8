from typing import Any

import keras

from kerasseg.layers import stock
from kerasseg.layers.composite import Composite


@keras.saving.register_keras_serializable(package="kerasseg")
class PixelExpand(Composite):
    """BiUNet's upsampling: 1x1 to four times `filters`, spread over 2x2 cells, LayerNorm, ReLU.

    The first two steps run as one 2x2 transposed convolution, which is the same function. The
    norm follows the spreading, as in the authors' code; the paper's text has it before. It maps
    (batch, H, W, C) to (batch, 2 H, 2 W, filters).

    >>> PixelExpand(4)(keras.Input((16, 16, 8))).shape
    (None, 32, 32, 4)
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        name, dtype = self.name, self.dtype_policy
        self.conv = stock.transposed(filters, f"{name}_conv", dtype=dtype)
        self.norm = stock.layer_norm(f"{name}_norm", dtype)
        self.relu = keras.layers.ReLU(name=f"{name}_relu", dtype=dtype)

    def call(self, inputs: Any) -> Any:
        return self.relu(self.norm(self.conv(inputs)))
