"""The base of layers that only compose stock layers."""

from typing import Any

import keras

from kerasseg.errors import SettingError


def positive(layer: keras.Layer, argument: str, value: int) -> int:
    if not isinstance(value, int) or value < 1:
        raise SettingError(
            f"{type(layer).__name__} needs a positive whole number for `{argument}`. "
            f"Received: {argument}={value!r}"
        )
    return value


class Composite(keras.Layer):
    """A layer with `filters` output channels whose `call` also works on symbolic tensors.

    That lets `kerasseg.graph.flatten` replace it by its stock layers.
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = positive(self, "filters", filters)
        self.input_spec = keras.InputSpec(ndim=4)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.call(keras.KerasTensor(input_shape, self.compute_dtype))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return tuple(self.call(keras.KerasTensor(input_shape, self.compute_dtype)).shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters}
