"""The devices and machines that one run trains on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kerasseg.errors import SettingError
from kerasseg.progress import diverted
from kerasseg.workflows.backend import start_keras

if TYPE_CHECKING:
    from kerasseg.training.distribution import OneDevice


@dataclass(frozen=True)
class Cluster:
    """See `fit`."""

    devices: int = 1
    workers: int = 1
    worker: int = 0
    coordinator: str | None = None

    def __post_init__(self) -> None:
        if self.devices < 1 or not 0 <= self.worker < self.workers:
            raise SettingError("--devices must be above 0, and --worker from 0 to below --workers.")
        if (self.workers > 1) != bool(self.coordinator):
            raise SettingError(
                "Several machines need both --workers N and --coordinator HOST:PORT."
            )

    def start(self, backend: str | None) -> tuple[str, "OneDevice"]:
        """Start Keras, join the other workers, and return the backend and the distribution."""
        backend = start_keras(backend or ("jax" if self.workers > 1 else None), self._prepare)
        from kerasseg.training.distribution import DataParallel, Mirrored, OneDevice

        if self.devices == self.workers == 1:
            return backend, OneDevice()
        return backend, (DataParallel if backend == "jax" else Mirrored)(self.devices)

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Keep the transport's notices out of stdout, and name a lost worker as the cause."""
        try:
            with diverted(1, 2) if self.workers > 1 else nullcontext():
                yield
        except (RuntimeError, ValueError) as error:
            if self.workers > 1 and re.search("gloo|nccl", str(error), re.IGNORECASE):
                raise ConnectionError(f"Another worker stopped answering: {error}") from error
            raise

    def _prepare(self, backend: str) -> None:
        """With no GPU, the CPU stands in as several devices. That must precede any computing."""
        if self.workers > 1 and backend != "jax":
            raise SettingError("Training on several machines needs --backend jax.")
        if self.devices > 1 and backend == "torch":
            raise SettingError("Training on several devices needs --backend jax or tensorflow.")
        if backend == "jax":
            self._prepare_jax()
        elif self.devices > 1:
            import tensorflow as tf

            virtual = [tf.config.LogicalDeviceConfiguration()] * self.devices
            # If TensorFlow has started already, its devices are counted later.
            with suppress(RuntimeError):
                cpu = tf.config.list_physical_devices("CPU")[0]
                tf.config.set_logical_device_configuration(cpu, virtual)

    def _prepare_jax(self) -> None:
        import jax

        if self.devices > 1:
            with suppress(RuntimeError):
                jax.config.update("jax_num_cpu_devices", self.devices)
        if self.workers > 1 and not jax.distributed.is_initialized():
            # JAX would swallow SIGTERM, and listen on every interface.
            jax.config.update("jax_enable_preemption_service", False)
            try:
                jax.distributed.initialize(
                    self.coordinator,
                    self.workers,
                    self.worker,
                    coordinator_bind_address=self.coordinator,
                )
            except (RuntimeError, ValueError) as error:
                raise SettingError(f"Cannot join {self.coordinator}: {error}") from error
