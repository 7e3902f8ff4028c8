"""Divide a data set into training, validation and test images."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kerasseg.data.dataset import Dataset
from kerasseg.errors import DataError, SettingError

PARTS = ("train", "val", "test")


@dataclass(frozen=True)
class Split:
    """Three parts of a data set. None is empty, and no image is in two."""

    train: Dataset
    val: Dataset
    test: Dataset

    def __post_init__(self) -> None:
        seen: dict[str, str] = {}
        for part, names in self.names().items():
            if not names:
                raise DataError(f"The {part} split is empty. Each split needs an image.")
            for name in names:
                if seen.setdefault(name, part) != part:
                    raise DataError(f"{name} is in both the {seen[name]} and {part} splits.")

    @classmethod
    def from_names(cls, data: Dataset, names: Mapping[str, Iterable[str]]) -> "Split":
        """Build a split from sample names under the keys train, val and test."""
        return cls(*(data.select(names[part], part) for part in PARTS))

    def fingerprints(self) -> dict[str, list[str]]:
        return {part: [sample.fingerprint() for sample in getattr(self, part)] for part in PARTS}

    def names(self) -> dict[str, list[str]]:
        return {part: [sample.name for sample in getattr(self, part)] for part in PARTS}


def random_split(data: Dataset, *, val: float = 0.15, test: float = 0.15, seed: int = 42) -> Split:
    """Split at random. The defaults give the BiSe-UNet paper's 700/150/150 on Kvasir-SEG."""
    if not (val > 0 and test > 0 and val + test < 1):
        raise SettingError(f"val and test must be shares that sum below 1. Received: {val}, {test}")
    val_count, test_count = (max(1, round(len(data) * share)) for share in (val, test))
    train_count = len(data) - val_count - test_count
    if train_count < 1:
        raise DataError(f"{len(data)} images are too few to split into train, val and test.")
    order = np.arange(len(data))
    np.random.default_rng(seed).shuffle(order)
    parts = np.split(order, [train_count, train_count + val_count])
    names = {
        part: [data[i].name for i in chosen] for part, chosen in zip(PARTS, parts, strict=True)
    }
    return Split.from_names(data, names)
