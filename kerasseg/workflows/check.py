"""Say what a data folder holds, and show it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from kerasseg.cores import as_finished
from kerasseg.data.dataset import Sample
from kerasseg.data.loading import load_dataset
from kerasseg.data.masks import IGNORE
from kerasseg.errors import SettingError
from kerasseg.files import PathLike
from kerasseg.reports.preview import preview_sheet
from kerasseg.resizing import Size
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.predict_outputs import is_own_picture, save_own_picture


@dataclass(frozen=True)
class ClassFacts:
    """`share` is of all pixels, and `images` counts those that hold the class."""

    name: str
    share: float
    images: int


@dataclass(frozen=True)
class Findings:
    """`sizes` are the smallest, median and largest image by area, as (height, width)."""

    images: int
    splits: dict[str, int]
    patients: int
    empty_images: int
    classes: tuple[ClassFacts, ...]
    ignored_share: float
    sizes: tuple[Size, Size, Size]
    notes: tuple[str, ...]
    preview: str


def check(
    data: PathLike,
    *,
    out: PathLike | None = None,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
) -> Findings:
    """Read every file as training will, and draw some of the labels on their images.

    Args:
        data: The data folder.
        out: The preview sheet. The default is `NAME_preview.png` in the working folder.
        images, masks, classes, ignore, patients, splits: See `load_dataset`.

    Raises:
        DataError: With every fault in `faults`.
    """
    given = DataSource.given(data, images, masks, classes, ignore, patients, splits)
    sheet = Path(out or f"{Path(given['root']).name}_preview.png")
    if sheet.suffix.lower() != ".png" or (sheet.exists() and not is_own_picture(sheet)):
        raise SettingError(f"--out must name a new .png file, or an earlier preview, not {sheet}.")
    dataset = load_dataset(**given)
    pixels = np.array(list(as_finished(_count_pixels, dataset)))
    shares, held = pixels.sum(axis=0) / pixels.sum(), pixels[:, : len(dataset.classes)] > 0
    sizes = sorted((sample.size for sample in dataset), key=np.prod)
    save_own_picture(preview_sheet(dataset, held), sheet)
    return Findings(
        images=len(dataset),
        splits=dict(Counter(sample.split for sample in dataset if sample.split).most_common()),
        patients=len({sample.patient for sample in dataset} - {None}),
        empty_images=int(np.count_nonzero(~held[:, 1:].any(axis=1))),
        classes=tuple(
            ClassFacts(name, float(shares[index]), int(held[:, index].sum()))
            for index, name in enumerate(dataset.classes)
        ),
        ignored_share=float(shares[IGNORE]),
        sizes=(sizes[0], sizes[len(sizes) // 2], sizes[-1]),
        notes=dataset.notes,
        preview=str(sheet),
    )


def _count_pixels(sample: Sample) -> np.ndarray:
    return cv2.calcHist([sample.mask], [0], None, [256], [0, 256]).ravel().astype(np.int64)
