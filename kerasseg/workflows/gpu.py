"""The GPU that Keras computes on, if there is one."""


def gpu_use(backend: str) -> tuple[str, float] | None:
    """Return its name, and the most megabytes that this process has held on it."""
    if backend == "jax":
        import jax

        device = jax.local_devices()[0]
        if device.platform == "gpu":
            return device.device_kind, device.memory_stats()["peak_bytes_in_use"] / 1e6
    elif backend == "torch":
        import torch

        if torch.cuda.is_available():
            return torch.cuda.get_device_name(), torch.cuda.max_memory_allocated() / 1e6
    else:
        import tensorflow as tf

        for gpu in tf.config.get_visible_devices("GPU")[:1]:
            name = tf.config.experimental.get_device_details(gpu).get("device_name", "GPU")
            return name, tf.config.experimental.get_memory_info("GPU:0")["peak"] / 1e6
    return None
