"""Masks and logits in the one shape that the losses and metrics work on."""

from typing import Any

from keras import ops

from kerasseg.errors import SettingError


def foreground_targets(y_true: Any, logits: Any, ignore: int | None) -> tuple[Any, Any]:
    """Return one-hot foreground (B, H, W, K) and validity (B, H, W, 1), both float32.

    `y_true` holds class ids as (B, H, W) or (B, H, W, 1). K counts the foreground classes.
    """
    if len(y_true.shape) == 3:
        y_true = ops.expand_dims(y_true, -1)
    if len(y_true.shape) != 4 or y_true.shape[-1] not in (1, None):
        raise SettingError(
            "Masks must hold class ids as (batch, height, width), not one-hot vectors. "
            f"Received shape: {tuple(y_true.shape)}"
        )
    ids = ops.cast(y_true, "float32")
    valid = ops.ones_like(ids) if ignore is None else ops.cast(ids != ignore, "float32")
    return one_hot_foreground(ids, logits.shape[-1]) * valid, valid


def one_hot_foreground(ids: Any, channels: int) -> Any:
    """Expand float (B, H, W, 1) ids to the foreground classes of a model with `channels` logits."""
    return ops.cast(ops.equal(ids, ops.arange(1, max(2, channels), dtype="float32")), "float32")


def per_image_sum(x: Any) -> Any:
    """(B, H, W, K) to (B, K)."""
    return ops.sum(x, axis=(1, 2))
