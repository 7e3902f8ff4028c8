from typing import Any

import keras
from keras import ops

from kerasseg.errors import SettingError
from kerasseg.layers import stock
from kerasseg.layers.composite import positive

# Low enough to vanish in a softmax, and finite in float16.
_MASKED = -3e4


@keras.saving.register_keras_serializable(package="kerasseg")
class BiLevelRoutingAttention(keras.Layer):
    """Bi-level routing attention (Zhu et al., BiFormer), bare, as BiUNet uses it.

    The map is cut into windows. Each window attends to the pixels of the `top_k` windows whose
    mean key best matches its mean query. A depthwise 3x3 convolution of the values is added
    before the output projection. It maps (batch, H, W, C) to the same shape.

    A window is ceil(H / windows) by ceil(W / windows) pixels. Where that overhangs the map, the
    last windows are smaller, or fewer: padding takes no part in means, routing or attention.

    Args:
        num_heads: Must divide C. The scores are scaled by C ** -0.5, as the authors' are.
        windows: The most windows along each side.
        top_k: Windows that each attends to. With all of them it is full attention.

    >>> BiLevelRoutingAttention(num_heads=2, top_k=4)(keras.Input((20, 30, 16))).shape
    (None, 20, 30, 16)
    """

    def __init__(self, num_heads: int = 1, windows: int = 7, top_k: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_heads = positive(self, "num_heads", num_heads)
        self.windows = positive(self, "windows", windows)
        self.top_k = positive(self, "top_k", top_k)
        self.input_spec = keras.InputSpec(ndim=4)

    def build(self, input_shape: tuple[Any, ...]) -> None:
        channels = self.channels = input_shape[-1]
        if channels is None or channels % self.num_heads:
            raise SettingError(
                "BiLevelRoutingAttention needs `num_heads` to divide the channels. "
                f"Received: num_heads={self.num_heads}, channels={channels}"
            )
        name, dtype = self.name, self.dtype_policy
        self.qkv = stock.convolution(3 * channels, 1, f"{name}_qkv", use_bias=True, dtype=dtype)
        self.local = stock.depthwise(3, f"{name}_local", use_bias=True, dtype=dtype)
        self.project = stock.convolution(channels, 1, f"{name}_project", use_bias=True, dtype=dtype)
        for layer in (self.qkv, self.local, self.project):
            layer.build(input_shape)

    def call(self, inputs: Any) -> Any:
        queries, keys, values = ops.split(self.qkv(inputs), 3, axis=-1)
        batch, height, width, _ = ops.shape(inputs)
        grid = _Grid(height, width, self.windows)
        valid = grid.cut(ops.ones((1, height, width, 1), self.compute_dtype))
        q, k, v = grid.cut(queries), grid.cut(keys), grid.cut(values)
        routes = self._route(q, k, valid, grid.count)

        # Rows of one table for the whole batch, so that `take` picks within each image.
        first_rows = ops.arange(batch, dtype="int32") * grid.count
        rows = ops.reshape(routes + first_rows[:, None, None], (-1,))
        reach = grid.reach(self.top_k)
        k, v = (
            self._heads(ops.take(ops.reshape(x, (-1, grid.area * self.channels)), rows, 0), reach)
            for x in (k, v)
        )
        scores = ops.matmul(self._heads(q * self.channels**-0.5, grid.area), ops.swapaxes(k, 2, 3))
        if grid.may_overhang:
            seen = ops.take(valid[0, :, :, 0], ops.reshape(routes, (-1,)), 0)
            scores += (1 - ops.reshape(seen, (-1, 1, 1, reach))) * _MASKED
        attended = ops.swapaxes(ops.matmul(ops.softmax(scores), v), 1, 2)
        return self.project(grid.join(attended, self.channels) + self.local(values))

    def _route(self, queries: Any, keys: Any, valid: Any, count: Any) -> Any:
        """Return (batch, windows, k): the windows that each one attends to."""
        # In float32, because a half-precision tie would send the backends different ways.
        pixels = ops.sum(ops.cast(valid, "float32"), axis=2)
        q, k = (
            ops.sum(ops.cast(ops.stop_gradient(x), "float32"), axis=2) / pixels
            for x in (queries, keys)
        )
        affinity = ops.matmul(q, ops.swapaxes(k, 1, 2))
        return ops.cast(ops.top_k(affinity, _least(self.top_k, count))[1], "int32")

    def _heads(self, x: Any, pixels: Any) -> Any:
        """Regroup as (batch * windows, heads, pixels, channels of a head)."""
        shape = (-1, pixels, self.num_heads, self.channels // self.num_heads)
        return ops.swapaxes(ops.reshape(x, shape), 1, 2)

    def product_macs(self, height: int, width: int) -> int:
        """Count the multiply-accumulates of routing and attention, without the projections."""
        grid = _Grid(height, width, self.windows)
        return int(
            grid.count * (grid.count + 2 * grid.area * grid.reach(self.top_k)) * self.channels
        )

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        own = {"num_heads": self.num_heads, "windows": self.windows, "top_k": self.top_k}
        return {**super().get_config(), **own}


def _least(limit: int, count: Any) -> Any:
    return min(limit, count) if isinstance(count, int) else ops.minimum(limit, count)


class _Grid:
    """Windows over a map. Sides are integers, or tensors where TensorFlow does not know them."""

    def __init__(self, height: Any, width: Any, windows: int) -> None:
        self.height, self.width = height, width
        self.tall, self.wide = -(-height // windows), -(-width // windows)
        self.rows, self.columns = -(-height // self.tall), -(-width // self.wide)
        self.count, self.area = self.rows * self.columns, self.tall * self.wide
        spare = self.count * self.area - height * width
        self.may_overhang = not isinstance(spare, int) or spare > 0

    def reach(self, top_k: int) -> Any:
        """Count the keys that each query sees."""
        return _least(top_k, self.count) * self.area

    def cut(self, x: Any) -> Any:
        """(batch, H, W, C) to (batch, windows, pixels, C), with zeros where a window overhangs."""
        channels = x.shape[-1]
        if self.may_overhang:
            below, right = (
                self.rows * self.tall - self.height,
                self.columns * self.wide - self.width,
            )
            x = ops.pad(x, [[0, 0], [0, below], [0, right], [0, 0]])
        x = ops.reshape(x, (-1, self.tall, self.columns, self.wide * channels))
        return ops.reshape(ops.swapaxes(x, 1, 2), (-1, self.count, self.area, channels))

    def join(self, x: Any, channels: int) -> Any:
        """Undo `cut`."""
        x = ops.swapaxes(ops.reshape(x, (-1, self.columns, self.tall, self.wide * channels)), 1, 2)
        x = ops.reshape(x, (-1, self.rows * self.tall, self.columns * self.wide, channels))
        return x[:, : self.height, : self.width] if self.may_overhang else x
