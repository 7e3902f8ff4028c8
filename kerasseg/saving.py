"""Read and write `.keras` files."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

# Importing these registers their classes with Keras.
from kerasseg import layers, losses, metrics  # noqa: F401
from kerasseg.errors import ModelError
from kerasseg.files import PathLike, written_whole
from kerasseg.layers import logit  # noqa: F401
from kerasseg.metadata import Metadata, attach_metadata, read_metadata


def load_model(
    path: PathLike, custom_objects: Mapping[str, Any] | None = None, *, safe_mode: bool = True
) -> keras.Model:
    """Load a `.keras` file, uncompiled, with kerasseg's layers registered.

    The file's `Metadata`, or None, is kept as `model.kerasseg_metadata` for `Segmenter`.
    """
    path = Path(path)
    metadata = read_metadata(path)
    if not zipfile.is_zipfile(path):
        raise ModelError(f"{path} is not a .keras file, or it is cut short.")
    try:
        model = keras.saving.load_model(path, custom_objects, compile=False, safe_mode=safe_mode)
    except (OSError, KeyError, TypeError, ValueError) as error:
        cause = str(error).rpartition("Exception encountered: ")[2].split("Full object config")[0]
        raise ModelError(f"{path} cannot be loaded: {cause.strip()[:500]}") from error
    model.kerasseg_metadata = metadata
    return model


def save_model(model: keras.Model, path: Path, metadata: Metadata) -> None:
    with written_whole(path) as draft:
        model.save(draft)
        attach_metadata(draft, metadata)


def float32_copy(model: keras.Model) -> keras.Model:
    """Copy a model and its weights without the optimizer or mixed precision."""

    def widen(config: Any) -> Any:
        if isinstance(config, dict):
            return {key: widen(value) for key, value in config.items()}
        if type(config) in (list, tuple):
            return type(config)(map(widen, config))
        return "float32" if config in ("mixed_bfloat16", "mixed_float16") else config

    classes = {type(layer).__name__: type(layer) for layer in model._flatten_layers()}
    config = {**keras.saving.serialize_keras_object(model), "compile_config": None}
    # Its Lambda layers are running in this process already.
    copy = keras.saving.deserialize_keras_object(widen(config), classes, safe_mode=False)
    copy.set_weights(model.get_weights())
    return copy
