"""Find image files, and read them as 8-bit RGB."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

import cv2
import numpy as np

from kerasseg.data.decoding import SUFFIXES, decode, reading

_LITTER = (".", "__", "~$", "$recycle.bin", "@eadir", "system volume information")


def _is_litter(name: str) -> bool:
    return name.lower().startswith(_LITTER)


def list_files(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """List a folder's files of these types by name, without those that systems leave."""
    names = sorted(x.name for x in os.scandir(folder) if not (x.is_dir() or _is_litter(x.name)))
    return [folder / name for name in names if os.path.splitext(name)[1].lower() in suffixes]


def walk_folders(root: Path) -> Iterator[Path]:
    """Yield a folder and those below it, each once, through links but not hidden folders."""
    seen = set()
    for folder, below, _ in os.walk(root, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in seen
        seen.add(real)
        below[:] = sorted(name for name in below if is_new and not _is_litter(name))
        if is_new:
            yield Path(folder)


def read_image(path: Path) -> np.ndarray:
    """Read uint8 (H, W, 3) RGB."""
    decoded = decode(path)
    if decoded.palette is not None:
        return np.asarray(decoded.palette[decoded.values])
    with reading(path):
        return np.require(to_rgb(decoded.values, decoded.span), requirements=["C", "W"])


def to_rgb(values: np.ndarray, span: tuple[float, float] | None = None) -> np.ndarray:
    """Turn (H, W) or (H, W, 1 to 4) pixels into uint8 RGB, without alpha.

    `span` is the values of black and white. With none, pixels deeper than 8 bits are stretched
    from their darkest to their brightest.
    """
    if values.ndim == 3 and values.shape[2] != 3:
        values = values[..., :3] if values.shape[2] > 3 else values[..., 0]
    if span or values.dtype != np.uint8:
        deep: np.ndarray = values.astype(np.float32)
        finite = deep[np.isfinite(deep)] if values.dtype.kind == "f" else deep
        black, white = span or (finite.min(), finite.max())
        deep = (deep - black) * (255 / (white - black or 1))
        values = np.nan_to_num(deep, copy=False).clip(0, 255).round().astype(np.uint8)
    return cv2.cvtColor(values, cv2.COLOR_GRAY2RGB) if values.ndim == 2 else values
