"""Decoded images and masks on disk, so that memory does not grow with the data."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kerasseg.data.augmentation import Pair


def cache_folder() -> Path:
    """Return a folder on a disk. The system's temporary one is often in memory."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("KERASSEG_CACHE") or home / "kerasseg")


class PairCache:
    """The file has no name: nothing can find it stale, and no crash can leave it behind."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._places: list[tuple[int, int, int]] = []
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=cache_folder(), buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            with open(self._file.fileno(), "wb", closefd=False) as file:
                for image, mask in pairs:
                    self._places.append((file.tell(), mask.shape[0], mask.shape[1]))
                    file.writelines([image.tobytes(), mask.tobytes()])
        except OSError as error:
            raise OSError(
                f"The decoded images cannot be kept in {cache_folder()}: {error.strerror}. Make "
                "room there, or set KERASSEG_CACHE to another folder."
            ) from error

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Pair:
        """Map one pair, so a crop reads only its own rows. Writing to it changes only that copy."""
        offset, height, width = self._places[index]
        mapped = np.asarray(np.memmap(self._file, np.uint8, "c", offset, 4 * height * width))
        image, mask = np.split(mapped, [3 * height * width])
        return image.reshape(height, width, 3), mask.reshape(height, width)
