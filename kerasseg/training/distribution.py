"""Train on several devices or machines, through the backends' own engines."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import keras
import numpy as np

from kerasseg.errors import SettingError


class OneDevice:
    """`replicas` counts the devices of all workers, and `shard` is (this worker, workers)."""

    replicas, shard = 1, (0, 1)

    def building(self) -> AbstractContextManager[Any]:
        """Variables that are made inside the block are kept on every device."""
        return nullcontext()

    def fitting(self, model: keras.Model) -> AbstractContextManager[Any]:
        return nullcontext()

    def alone(self) -> AbstractContextManager[Any]:
        """Inside the block, and inside `fitting`, a plain model runs on this machine only."""
        return nullcontext()

    def gather(self, message: bytes) -> list[bytes]:
        """Return every worker's message, the chief's first. All of them must call it."""
        return [message]

    def finish(self) -> None:
        """Let the other workers go."""


class Mirrored(OneDevice):
    def __init__(self, devices: int) -> None:
        import tensorflow as tf

        found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        _check_count(devices, len(found))
        self.replicas, self._strategy = devices, tf.distribute.MirroredStrategy(found[:devices])

    def building(self) -> AbstractContextManager[Any]:
        scope: AbstractContextManager[Any] = self._strategy.scope()
        return scope

    def fitting(self, model: keras.Model) -> AbstractContextManager[Any]:
        for layer in model._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.synchronized = True
        return nullcontext()


class DataParallel(OneDevice):
    """JAX computes on the whole batch as one array, so its batch norm is always synchronised."""

    def __init__(self, devices: int) -> None:
        import jax

        _check_count(devices, jax.local_device_count())
        self.shard = jax.process_index(), jax.process_count()
        chosen = [x for i in range(self.shard[1]) for x in jax.local_devices(i)[:devices]]
        self.replicas = len(chosen)
        # Each worker's batches hold only its own rows already.
        self._distribution = keras.distribution.DataParallel(
            devices=chosen, auto_shard_dataset=False
        )

    def building(self) -> AbstractContextManager[Any]:
        return _under(self._distribution)

    def fitting(self, model: keras.Model) -> AbstractContextManager[Any]:
        return _under(self._distribution)

    def alone(self) -> AbstractContextManager[Any]:
        return _under(None)

    def gather(self, message: bytes) -> list[bytes]:
        from jax.experimental.multihost_utils import process_allgather

        if self.shard[1] == 1:
            return [message]
        lengths = process_allgather(np.int32(len(message)))
        padded = np.frombuffer(message.ljust(int(lengths.max()) + 1), np.uint8)
        return [x[:n].tobytes() for x, n in zip(process_allgather(padded), lengths, strict=True)]

    def finish(self) -> None:
        import jax

        jax.distributed.shutdown()


@contextmanager
def _under(distribution: Any) -> Iterator[None]:
    before = keras.distribution.distribution()
    keras.distribution.set_distribution(distribution)
    try:
        yield
    finally:
        keras.distribution.set_distribution(before)


def _check_count(wanted: int, found: int) -> None:
    if found < wanted:
        raise SettingError(f"--devices is {wanted}, but the backend sees {found}.")
