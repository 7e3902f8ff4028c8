"""Start Keras on a chosen backend, quietly and with the settings that train fastest."""

import ctypes
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from kerasseg.cores import cpu_has
from kerasseg.errors import SettingError
from kerasseg.extras import require
from kerasseg.progress import native_logs_hidden
from kerasseg.workflows.gpu import gpu_use

BACKENDS = ("tensorflow", "jax", "torch")
PRECISIONS = {"float32": "float32", "bfloat16": "mixed_bfloat16", "float16": "mixed_float16"}
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",
    # Both would claim most of a GPU at once, and leave none for the process that times the model.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def start_keras(backend: str | None = None, prepare: Callable[[str], None] | None = None) -> str:
    """Import Keras and return its backend. None leaves the choice to Keras's own settings.

    `prepare` is called with the backend before that computes anything.
    """
    require("train", "keras")
    if (backend or os.environ.get("KERAS_BACKEND")) not in ("jax", "torch"):
        require("train", "tensorflow")
    if backend is not None:
        if backend not in BACKENDS:
            raise SettingError(f"The backend must be one of {', '.join(BACKENDS)}, not {backend}.")
        require(f"train,{backend}", backend)
        if "keras" not in sys.modules:
            os.environ["KERAS_BACKEND"] = backend
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    with native_logs_hidden():
        import keras

        if find_spec("tensorflow"):
            # On every backend Keras imports it sooner or later, and here it does so unheard.
            import_module("tensorflow").get_logger().setLevel("ERROR")
        if prepare:
            prepare(keras.backend.backend())
        keras.ops.zeros(1)
    running: str = keras.backend.backend()
    if backend not in (None, running):
        raise SettingError(
            f"Keras is already running on {running}, and cannot change to {backend}. "
            f"Set KERAS_BACKEND={backend} before it is imported."
        )
    return running


def choose_precision(precision: str | None, backend: str) -> str:
    """Resolve None to bfloat16 on a CPU that has instructions for it, and otherwise to float32."""
    if precision is not None:
        if precision not in PRECISIONS:
            raise SettingError(f"The precision must be {', '.join(PRECISIONS)}, not {precision}.")
        return precision
    gains = backend != "jax" and cpu_has("avx512_bf16") and not gpu_use(backend)
    return "bfloat16" if gains else "float32"


@contextmanager
def precision_scope(precision: str) -> Iterator[None]:
    """Build layers at `precision` inside the block."""
    import keras

    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(PRECISIONS[precision])
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def prepare_to_train(seed: int = 0) -> None:
    import cv2
    import keras

    keras.utils.set_random_seed(seed)
    # On one small image OpenCV's threads gain nothing, and spin on the cores that train.
    cv2.setNumThreads(1)
    keep_freed_memory()
    if keras.backend.backend() == "tensorflow" and not gpu_use("tensorflow"):
        import tensorflow as tf

        # On a CPU this costs nothing, and a resumed run then repeats an unbroken one bit for bit.
        tf.config.experimental.enable_op_determinism()
        tf.random.set_global_generator(tf.random.Generator.from_seed(seed))


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the kernel, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
