"""Load timm's ImageNet weights into an encoder."""

from pathlib import Path

import keras
import numpy as np

from kerasseg.errors import ModelError
from kerasseg.files import PathLike
from kerasseg.models.encoders import ENCODERS, PREFIX, layer_name

IMAGENET = "imagenet"
_FILE = "model.safetensors"
_NORM_WEIGHTS = ("weight", "bias", "running_mean", "running_var")


def load_encoder_weights(model: keras.Model, encoder: str, weights: PathLike) -> None:
    """Fill every encoder layer from "imagenet" or a timm safetensors file, or raise ModelError."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    repository = ENCODERS[encoder].repository
    path = _download(repository) if weights == IMAGENET else Path(weights).expanduser()
    try:
        tensors = {layer_name(key): value for key, value in load_file(path).items()}
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path} cannot be read as safetensors weights: {error}") from error
    for layer in model.layers:
        if layer.name.startswith(PREFIX) and layer.weights:
            try:
                layer.set_weights(_converted(layer, tensors))
            except (KeyError, ValueError) as error:
                raise ModelError(
                    f"{path} has no weights that fit {layer.name}. The {encoder} encoder needs "
                    f"those of {repository}."
                ) from error


def _converted(layer: keras.Layer, tensors: dict[str, np.ndarray]) -> list[np.ndarray]:
    if isinstance(layer, keras.layers.BatchNormalization):
        return [tensors[f"{layer.name}_{name}"] for name in _NORM_WEIGHTS]
    depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
    return [tensors[f"{layer.name}_weight"].transpose((2, 3, 0, 1) if depthwise else (2, 3, 1, 0))]


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, _FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, _FILE))
    # The HTTP client's errors share no base class with the hub's own.
    except Exception as error:
        raise ModelError(
            f"The ImageNet weights could not be downloaded ({type(error).__name__}). Save "
            f"https://huggingface.co/{repository}/resolve/main/{_FILE} on a connected machine and "
            "pass its path as encoder_weights, or pass encoder_weights=None to train from scratch."
        ) from error
