"""Divide a data set into training, validation and test images."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from kerasseg.data.dataset import Dataset, Sample
from kerasseg.data.duplicates import join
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

    def names(self) -> dict[str, list[str]]:
        return {part: [sample.name for sample in getattr(self, part)] for part in PARTS}


def leaks(data: Iterable[Sample]) -> Iterator[str]:
    """Describe each image that has a copy, or a patient, in an earlier split."""
    first: dict[tuple[str, str], Sample] = {}
    for sample in sorted(data, key=lambda sample: PARTS.index(sample.split or "train")):
        ties = {"is a copy of": sample.original, "has the same patient as": sample.patient}
        others = {tie: first.setdefault((tie, key), sample) for tie, key in ties.items() if key}
        for tie, other in others.items():
            if sample.split and other.split and other.split != sample.split:
                yield (
                    f"{sample.image_path}, in the {sample.split} split, {tie} {other.image_path}, "
                    f"in the {other.split} split."
                )
                break


def random_split(
    data: Dataset,
    *,
    val: float = 0.15,
    test: float = 0.15,
    seed: int = 42,
    group: Callable[[Sample], str] | None = None,
    as_published: bool = False,
) -> Split:
    """Keep the data's own splits, and draw those that it lacks from its training images.

    Copies of one picture are drawn together, and so are a patient's images. `group` gives a
    sample's patient. `as_published` lets copies part, to repeat a paper's own split: with the
    defaults, that is the BiSe-UNet paper's 700/150/150 on Kvasir-SEG.
    """
    if not (val > 0 and test > 0 and val + test < 1):
        raise SettingError(f"val and test must be shares that sum below 1. Received: {val}, {test}")
    if group:
        data = data.with_patients({x.name: group(x) for x in data if not x.patient})
    names = {part: [s.name for s in data if s.split == part] for part in ("val", "test")}
    groups = []
    for members in _groups(data, copies=not as_published):
        # An image that no list names follows its copy or its patient into their split.
        home = next((sample.split for sample in members if sample.split in names), None)
        names.get(home or "", []).extend(x.name for x in members if x.split is None)
        if free := [x.name for x in members if x.split == "train" or not (x.split or home)]:
            groups.append(free)
    val_count, test_count = (
        0 if names[part] else max(1, round(len(groups) * share))
        for part, share in (("val", val), ("test", test))
    )
    train_count = len(groups) - val_count - test_count
    if train_count < 1:
        raise DataError(
            f"{len(data)} images are too few to split into train, val and test: {len(groups)} "
            "are free to train on, counting copies and a patient's images as one."
        )
    order = np.arange(len(groups))
    np.random.default_rng(seed).shuffle(order)
    parts = np.split(order, [train_count, train_count + val_count])
    for part, chosen in zip(PARTS, parts, strict=True):
        names.setdefault(part, []).extend(name for index in chosen for name in groups[index])
    return Split.from_names(data, names)


def mark_fold(data: Dataset, fold: int, folds: int) -> Dataset:
    """Make one of `folds` parts of all the images, counted from 1, the test split."""
    groups = _groups(data, copies=True)
    if not 2 <= folds <= len(groups):
        raise SettingError(f"--folds must be from 2 to {len(groups)} for this data, not {folds}.")
    order = np.random.default_rng(0).permutation(len(groups))
    parts: list[list[Sample]] = [[] for _ in range(folds)]
    for members in sorted((groups[index] for index in order), key=len, reverse=True):
        min(parts, key=len).extend(members)
    tested = {sample.name for sample in parts[fold - 1]}
    marked = (replace(x, split="test" if x.name in tested else "train") for x in data)
    return replace(data, samples=tuple(marked))


def _groups(data: Dataset, copies: bool) -> list[list[Sample]]:
    first: dict[tuple[int, object], int] = {}
    links = [
        (index, first.setdefault((kind, key), index))
        for index, x in enumerate(data)
        for kind, key in enumerate((x.patient, x.original if copies else None))
        if key is not None
    ]
    groups: dict[int, list[Sample]] = {}
    for sample, leader in zip(data, join(len(data), links), strict=True):
        groups.setdefault(leader, []).append(sample)
    return list(groups.values())
