"""Where a verb's data is, and how to read it."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kerasseg.data.dataset import Dataset
from kerasseg.data.loading import load_dataset
from kerasseg.files import PathLike
from kerasseg.metadata import Metadata
from kerasseg.progress import say


@dataclass(frozen=True)
class DataSource:
    """The arguments of `load_dataset`."""

    root: str
    images: str | None = None
    masks: str | None = None
    classes: Sequence[str] | None = None
    ignore: int | None = None
    patients: str | None = None
    splits: str | None = None

    @staticmethod
    def given(
        root: PathLike | None,
        images: PathLike | None,
        masks: PathLike | None,
        classes: Sequence[str] | None,
        ignore: int | None,
        patients: PathLike | None = None,
        splits: PathLike | None = None,
    ) -> dict[str, Any]:
        """Return the fields that are not None, in a form that holds from any working folder."""
        folder = None if root is None else Path(root).expanduser().resolve()

        def anchored(named: PathLike | None) -> str | None:
            # Shell completion writes a path from the working folder, not from the data's.
            inside = named is not None and folder and os.path.exists(folder / named)
            if named is None or inside or not os.path.exists(named):
                return named if named is None else str(named)
            return str(Path(named).resolve())

        values = {
            "root": folder and str(folder),
            "images": anchored(images),
            "masks": anchored(masks),
            "classes": classes if classes is None or isinstance(classes, str) else list(classes),
            "ignore": ignore,
            "patients": anchored(patients),
            "splits": anchored(splits),
        }
        return {name: value for name, value in values.items() if value is not None}

    def load(self, model: Metadata | None = None) -> Dataset:
        """Load the data, with a model's classes and encoding if given, and print its notes."""
        own = {"classes": model.classes, "encoding": model.mask_encoding} if model else {}
        data = load_dataset(**{**asdict(self), **own})
        say(f"{len(data)} images in {self.root}. " + " ".join(data.notes))
        return data
