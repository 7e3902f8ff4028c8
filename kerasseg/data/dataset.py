"""Checked images and their labels."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kerasseg.data.annotations.shapes import Drawing
from kerasseg.data.images import read_image
from kerasseg.data.masks import MaskEncoding, MaskFiles
from kerasseg.errors import DataError
from kerasseg.files import sha256
from kerasseg.resizing import Size


@dataclass(frozen=True)
class Sample:
    """One image and its mask, decoded on each access.

    `size` is (height, width), and `split` is train, val, test or None. `original` names the first
    sample with the same picture, if there are several.
    """

    name: str
    image_path: Path
    label: MaskFiles | Drawing
    encoding: MaskEncoding
    size: Size
    split: str | None = None
    patient: str | None = None
    original: str | None = None

    @property
    def image(self) -> np.ndarray:
        """uint8 (H, W, 3) RGB."""
        return read_image(self.image_path)

    @property
    def mask(self) -> np.ndarray:
        """uint8 (H, W) class ids; 255 marks ignored pixels."""
        return self.label.read(self.encoding, self.size)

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
        digest = hashlib.sha256(os.fsencode("/".join(sample.name for sample in self)))
        for path in dict.fromkeys(path for x in self for path in (x.image_path, *x.label.paths)):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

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
