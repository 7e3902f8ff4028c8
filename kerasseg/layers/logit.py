from typing import Any

import keras
from keras import ops

_LEAST_PROBABILITY = 1e-6


@keras.saving.register_keras_serializable(package="kerasseg")
class Logit(keras.Layer):
    """Turn probabilities back into logits: a sigmoid's for one channel, a softmax's for more.

    >>> float(Logit()(ops.array([[0.5]]))[0, 0])
    0.0
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, x: Any) -> Any:
        chances = ops.clip(x, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return ops.log(chances) - ops.log(1 - chances) if x.shape[-1] == 1 else ops.log(chances)
