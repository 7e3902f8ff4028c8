"""A checked folder of images and masks."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kerasseg.cores import in_parallel
from kerasseg.data.images import read_image
from kerasseg.data.masks import MaskEncoding, describe_value
from kerasseg.data.pairing import Pair, find_pairs
from kerasseg.data.survey import MaskSurvey, adopt_encoding, infer_encoding, survey_mask
from kerasseg.errors import DataError
from kerasseg.files import PathLike, sha256


@dataclass(frozen=True)
class Sample:
    """One image and its mask, decoded on each access. `split` is train, val, test or None."""

    name: str
    image_path: Path
    mask_path: Path
    encoding: MaskEncoding
    split: str | None = None
    patient: str | None = None

    @property
    def image(self) -> np.ndarray:
        """uint8 (H, W, 3) RGB."""
        return read_image(self.image_path)

    @property
    def mask(self) -> np.ndarray:
        """uint8 (H, W) class ids; 255 marks ignored pixels."""
        return self.encoding.read(self.mask_path)

    def fingerprint(self) -> str:
        """Identify the image file by its content. Unlike a name, this can be published."""
        return sha256(self.image_path)[:12]


@dataclass(frozen=True)
class Dataset:
    """Samples in order of name, class names (background first), and what was assumed or skipped."""

    samples: tuple[Sample, ...]
    classes: tuple[str, ...]
    encoding: MaskEncoding
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __getitem__(self, index: int) -> Sample:
        return self.samples[index]

    def sha256(self) -> str:
        """Hash the names and file contents."""
        digest = hashlib.sha256()
        for sample in self:
            digest.update(os.fsencode(sample.name))
            digest.update(sample.image_path.read_bytes())
            digest.update(sample.mask_path.read_bytes())
        return digest.hexdigest()

    def with_patients(self, patients: Mapping[str, str]) -> "Dataset":
        """Return the samples with these patients, by sample name."""
        known = (replace(x, patient=patients.get(x.name, x.patient)) for x in self)
        return replace(self, samples=tuple(known))

    def spread(self, most: int) -> "Dataset":
        """Take samples evenly from first to last, since neighbours by name are often alike."""
        chosen = np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int)
        return replace(self, samples=tuple(self[index] for index in chosen))

    def select(self, names: Iterable[str], split: str | None = None) -> "Dataset":
        """Return the samples with these names, marked as belonging to `split`."""
        wanted = set(names)
        if missing := wanted - {sample.name for sample in self}:
            raise DataError(f"The data lacks {len(missing)} images, such as {min(missing)}.")
        chosen = tuple(replace(sample, split=split) for sample in self if sample.name in wanted)
        return replace(self, samples=chosen)


def load_dataset(
    root: PathLike,
    *,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
    encoding: MaskEncoding | None = None,
) -> Dataset:
    """Pair the images and masks under `root` by name and check every file.

    Args:
        root: The folder that holds a folder of images and one of masks, or ready-made splits.
        images, masks: Those folders, where their names do not say which is which.
        classes: One name for each mask value in rising order, the background first.
        ignore: The stored value of pixels that count in no loss and no score.
        encoding: A trained model's encoding, to read the masks as its training masks were read.

    Raises:
        DataError: Naming the file or folder and what is wrong with it.
    """
    if classes is not None and (isinstance(classes, str) or len(set(classes)) != len(classes)):
        raise DataError(f"classes must be a list of different names. Received: {classes!r}")
    if classes is not None and len(classes) < 2:
        raise DataError(f"Name the background first, as in background,{''.join(classes)}.")
    pairs, notes = find_pairs(Path(root).expanduser(), images, masks)
    surveys = in_parallel(_check_pair, pairs)
    if encoding is None:
        encoding = infer_encoding(surveys, len(classes) if classes else None, ignore)
    else:
        encoding = adopt_encoding(surveys, encoding, ignore)
    names = tuple(classes or _default_names(encoding))
    samples = tuple(
        Sample(pair.name, pair.image, pair.mask, encoding, pair.split) for pair in pairs
    )
    return Dataset(samples, names, encoding, (*notes, _describe(encoding, names)))


def _check_pair(pair: Pair) -> MaskSurvey:
    height, width = read_image(pair.image).shape[:2]
    survey = survey_mask(pair.mask)
    if survey.size != (height, width):
        raise DataError(
            f"{pair.mask} is {survey.size[1]}x{survey.size[0]} but {pair.image} is "
            f"{width}x{height}. Export the mask at the image's size."
        )
    return survey


def _default_names(encoding: MaskEncoding) -> list[str]:
    if len(encoding.values) == 2:
        return ["background", "foreground"]
    return ["background", *(f"class {describe_value(value)}" for value in encoding.values[1:])]


def _describe(encoding: MaskEncoding, names: Sequence[str]) -> str:
    if encoding.threshold is not None:
        meanings = [f"above {encoding.threshold} is {names[1]}"]
    else:
        meanings = [
            f"{describe_value(value)} is {name}"
            for value, name in zip(encoding.values, names, strict=True)
        ]
    if encoding.ignore is not None:
        meanings.append(f"{encoding.ignore} is ignored")
    return f"In the masks, {', '.join(meanings)}."
