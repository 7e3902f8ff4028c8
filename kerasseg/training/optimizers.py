"""The optimizer that the recipes share, and a faster way to run its kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

from kerasseg import graph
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


@contextmanager
def fused_adam(model: keras.Model) -> Iterator[None]:
    """Inside the block, Adam and AdamW update through TensorFlow's one kernel for the job.

    Keras spells out each weight's update and works out the schedule again for each decay. On a
    small network that is most of the graph, and so most of the wait for the first step. A sparse
    gradient is made dense, as it is on the other backends.
    """
    fits = (
        keras.backend.backend() == "tensorflow"
        and model.distribute_strategy.num_replicas_in_sync == 1
        and all(weight.dtype == "float32" for weight in model.trainable_weights)
    )
    adams = list(_adams(model.optimizer)) if fits else []
    with (
        graph.calls_replaced(dict.fromkeys(adams, _update), "_backend_update_step"),
        graph.calls_replaced(dict.fromkeys(adams, lambda *_: None), "_apply_weight_decay"),
    ):
        yield


def _adams(optimizer: Any) -> Iterator[keras.optimizers.Adam]:
    for inner in getattr(optimizer, "optimizers", ()):
        yield from _adams(inner)
    if type(optimizer) in (keras.optimizers.Adam, keras.optimizers.AdamW) and not optimizer.amsgrad:
        yield optimizer


def _update(adam: Any, gradients: list[Any], variables: list[Any], rate: Any) -> None:
    import tensorflow as tf

    rate, step = tf.cast(rate, tf.float32), tf.cast(adam.iterations + 1, tf.float32)
    beta_1, beta_2, epsilon = map(tf.constant, map(float, (adam.beta_1, adam.beta_2, adam.epsilon)))
    shared = {"lr": rate, "beta1": beta_1, "beta2": beta_2, "epsilon": epsilon}
    shared |= {"beta1_power": beta_1**step, "beta2_power": beta_2**step}
    kept = 1 - rate * (adam.weight_decay or 0)
    for gradient, variable in zip(gradients, variables, strict=True):
        weight, index = getattr(variable, "_value", variable), adam._get_variable_index(variable)
        if adam.weight_decay and adam._use_weight_decay(variable):
            weight.assign(weight * kept)
        m, v = (x[index].value.handle for x in (adam._momentums, adam._velocities))
        tf.raw_ops.ResourceApplyAdam(var=weight.handle, m=m, v=v, grad=gradient, **shared)
