"""The optimizer that the recipes share."""

from typing import Any

import keras

from kerasseg.models.encoders import PREFIX


def adamw(rate: Any, weight_decay: float, encoder_rate: Any = None) -> keras.optimizers.Optimizer:
    """AdamW that spares biases and norms from decay. Rates are numbers or Keras schedules.

    With an `encoder_rate`, the layers of a pretrained encoder learn at that rate.
    """
    optimizer = keras.optimizers.AdamW(rate, weight_decay=weight_decay, epsilon=1e-8)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    if encoder_rate is None:
        return optimizer
    parts = {f"{PREFIX}.*": adamw(encoder_rate, weight_decay)}
    return keras.optimizers.MultiOptimizer(keras.optimizers.OptimizerMap(optimizer, parts))
