"""Divide a data set into training, validation and test images."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kerasseg.data.dataset import Dataset, Sample
from kerasseg.errors import DataError, SettingError
from kerasseg.files import PathLike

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


def mark_listed(data: Dataset, part: str, listing: PathLike) -> Dataset:
    """Put the samples that a UTF-8 text file names into one split.

    Each line is a sample's name, or the file name of its image or its mask.
    """
    try:
        lines = Path(listing).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise DataError(f"{listing} cannot be read as UTF-8 text: {error}") from error
    wanted = {line.strip() for line in lines} - {""}
    aliases = {s: {s.name, s.image_path.name, s.mask_path.name} & wanted for s in data}
    if not wanted:
        raise DataError(f"{listing} is empty.")
    if missing := wanted.difference(*aliases.values()):
        raise DataError(f"{listing} names {min(missing)!r}, which the data lacks.")
    for sample, found in aliases.items():
        if found and sample.split not in (None, "train", part):
            raise DataError(f"{listing} names {min(found)}, which is in the {sample.split} split.")
    marked = (replace(sample, split=part) if found else sample for sample, found in aliases.items())
    return replace(data, samples=tuple(marked))


def random_split(
    data: Dataset,
    *,
    val: float = 0.15,
    test: float = 0.15,
    seed: int = 42,
    group: Callable[[Sample], str] = lambda sample: sample.name,
) -> Split:
    """Keep the folder's own splits, and draw those that it lacks from its training images.

    The defaults give the BiSe-UNet paper's 700/150/150 on Kvasir-SEG. Samples for which `group`
    gives the same text, such as a patient's number, are drawn together.
    """
    if not (val > 0 and test > 0 and val + test < 1):
        raise SettingError(f"val and test must be shares that sum below 1. Received: {val}, {test}")
    names = {part: [s.name for s in data if s.split == part] for part in ("val", "test")}
    grouped: dict[str, list[str]] = {}
    for sample in data:
        if sample.split not in names:
            grouped.setdefault(group(sample), []).append(sample.name)
    groups = list(grouped.values())
    val_count, test_count = (
        0 if names[part] else max(1, round(len(groups) * share))
        for part, share in (("val", val), ("test", test))
    )
    train_count = len(groups) - val_count - test_count
    if train_count < 1:
        raise DataError(f"{len(data)} images are too few to split into train, val and test.")
    order = np.arange(len(groups))
    np.random.default_rng(seed).shuffle(order)
    parts = np.split(order, [train_count, train_count + val_count])
    for part, chosen in zip(PARTS, parts, strict=True):
        names.setdefault(part, []).extend(name for index in chosen for name in groups[index])
    return Split.from_names(data, names)
