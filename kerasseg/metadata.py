"""What a model file says about itself.

A `.keras` file is a zip archive and a `.tflite` file may end in one, so both carry the same entry.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.data.masks import MaskEncoding
from kerasseg.errors import ModelError
from kerasseg.resizing import DEFAULT_RESIZE

FORMAT_VERSION = 1
_ENTRY = "kerasseg.json"


@dataclass(frozen=True)
class Metadata:
    """Class names with the background first, how masks stored them, and the resize method.

    With a `tile_overlap`, the model wants frames at their own resolution, in tiles of its input's
    size that overlap by that many pixels.

    `split` holds the fingerprints of the model's train, val and test images, so that a file that
    has left its run folder is still never scored on its training images by mistake.

    `over_budget` is the validation Dice that an int8 file loses, if that is more than was allowed.
    """

    classes: tuple[str, ...]
    mask_encoding: MaskEncoding
    resize: str = DEFAULT_RESIZE
    split: dict[str, list[str]] = field(default_factory=dict)
    tile_overlap: int | None = None
    over_budget: float | None = None


def extended_split(
    known: dict[str, list[str]], parts: Mapping[str, Dataset]
) -> dict[str, list[str]]:
    """Add these images' fingerprints to a `Metadata.split`."""
    merged = dict(known)
    for part, data in parts.items():
        merged[part] = [*dict.fromkeys([*known.get(part, ()), *(x.fingerprint() for x in data)])]
    return merged


def as_entry(metadata: Metadata) -> dict[str, str]:
    return {_ENTRY: json.dumps({"format_version": FORMAT_VERSION, **asdict(metadata)})}


def check_format(version: int, path: Path) -> None:
    """Refuse a file that a later release wrote."""
    if version > FORMAT_VERSION:
        raise ModelError(
            f"{path} has format version {version}, and this kerasseg reads up to "
            f"{FORMAT_VERSION}. Upgrade kerasseg."
        )


def attach_metadata(path: Path, metadata: Metadata, others: dict[str, str] | None = None) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        for name, text in {**as_entry(metadata), **(others or {})}.items():
            # A bare ZipInfo has a fixed date, so equal models give equal files. It is also
            # uncompressed, as MediaPipe demands of every entry.
            archive.writestr(zipfile.ZipInfo(name), text)


def read_metadata(path: Path) -> Metadata | None:
    """Read a model file's metadata, or None if kerasseg did not write the file."""
    if not path.is_file():
        raise ModelError(f"{path}: no such model file.")
    try:
        with zipfile.ZipFile(path) as archive:
            content = json.loads(archive.read(_ENTRY))
    except (zipfile.BadZipFile, KeyError):
        return None
    check_format(content.pop("format_version"), path)
    classes, encoding = content.pop("classes"), content.pop("mask_encoding")
    encoding = {key: tuple(x) if isinstance(x, list) else x for key, x in encoding.items()}
    return Metadata(tuple(classes), MaskEncoding(**encoding), **content)


def parts_by_fingerprint(path: Path) -> dict[str, str]:
    """Map each image that a model knows to its split. One that was in two counts as seen."""
    metadata = read_metadata(path)
    recorded = metadata.split if metadata else {}
    return {mark: part for part in ("test", "val", "train") for mark in recorded.get(part, ())}
