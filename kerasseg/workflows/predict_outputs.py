"""What `predict` makes of one picture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kerasseg.errors import DataError, SettingError
from kerasseg.files import written_whole
from kerasseg.reports.spreadsheet import Row, csv_rows
from kerasseg.runtime import drawing
from kerasseg.runtime.segmenter import Segmenter

_SIGNATURE = ("Software", "kerasseg")
# One picture's are held whole, even with tiles, and take 12 bytes each on the way.
_MOST_PROBABILITIES = 250_000_000


def is_own_picture(path: Path) -> bool:
    """Tell an earlier output from an original."""
    try:
        with Image.open(path) as picture:
            return _SIGNATURE in picture.info.items()
    except (OSError, Image.DecompressionBombError):
        return False


def save_own_picture(picture: Image.Image, target: Path) -> None:
    signature = PngInfo()
    signature.add_text(*_SIGNATURE)
    with written_whole(target) as draft:
        picture.save(draft, compress_level=1, pnginfo=signature)


@dataclass(frozen=True)
class Predictions:
    """What was written, how many pictures were segmented, and a message for each fault.

    `dropped` counts the frames that a live source gave while the model was busy.
    """

    written: tuple[str, ...]
    pictures: int
    failures: tuple[str, ...]
    dropped: int = 0


@dataclass(frozen=True)
class Segmented:
    image: np.ndarray
    mask: np.ndarray
    probabilities: np.ndarray | None


@dataclass(frozen=True)
class Outputs:
    """The arguments of `predict` that say what to write."""

    out: Path | None
    overlay: bool
    probabilities: bool
    areas: Path | None
    overwrite: bool

    def __post_init__(self) -> None:
        if self.overlay and self.probabilities:
            raise SettingError("Pass --overlay or --probabilities, not both.")
        if self.probabilities and self.out is None:
            raise SettingError("--probabilities needs --out.")
        if self.areas is not None:
            if self.areas.suffix.lower() != ".csv" or self.areas == self.out:
                raise SettingError(f"--areas must name a .csv file of its own, not {self.areas}.")
            self.check_free(self.areas)

    @property
    def suffix(self) -> str:
        return ".npy" if self.probabilities else ".png"

    def check_free(self, target: Path) -> None:
        if target.exists() and not self.overwrite:
            raise SettingError(f"{target} already exists. Pass --overwrite or name another place.")

    def segment(self, segmenter: Segmenter, image: np.ndarray, name: str) -> Segmented:
        if not self.probabilities:
            return Segmented(image, segmenter(image), None)
        (height, width), classes = image.shape[:2], segmenter.class_count
        if height * width * classes > _MOST_PROBABILITIES:
            raise DataError(
                f"{name} is {width}x{height}, which for {classes} classes is past the limit of "
                f"{_MOST_PROBABILITIES:,} probabilities. Cut it into pieces, or leave out "
                "--probabilities."
            )
        chances = segmenter.probabilities(image)
        return Segmented(image, chances.argmax(-1).astype(np.uint8), chances)

    def save(self, result: Segmented, target: Path) -> None:
        if result.probabilities is not None:
            with written_whole(target) as draft:
                np.save(draft, result.probabilities.astype(np.float16))
        elif self.overlay:
            save_own_picture(Image.fromarray(drawing.overlay(result.image, result.mask)), target)
        else:
            save_own_picture(drawing.mask_picture(result.mask), target)

    @contextmanager
    def area_table(
        self, segmenter: Segmenter, keys: Row
    ) -> Iterator[Callable[[Row, np.ndarray], None]]:
        """Yield a function that adds a row of keys and areas to the CSV file, if one is due."""
        if self.areas is None:
            yield lambda keys, mask: None
            return
        if segmenter.classes is None:
            raise SettingError("--areas needs class names. Export the model with --classes first.")
        ids = range(len(segmenter.classes))
        header = [*keys, "width", "height", *(f"{name} pixels" for name in segmenter.classes)]
        with csv_rows(self.areas, header) as add:
            yield lambda keys, mask: add(
                [*keys, *mask.shape[::-1], *(int(np.count_nonzero(mask == k)) for k in ids)]
            )
