"""Pair images with masks by name."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from kerasseg.data.images import list_images, walk_folders
from kerasseg.data.layout import Folders, find_folders
from kerasseg.errors import DataError
from kerasseg.files import PathLike


@dataclass(frozen=True)
class Pair:
    name: str
    image: Path
    mask: Path
    split: str | None


def find_pairs(
    root: Path, images: PathLike | None, masks: PathLike | None
) -> tuple[list[Pair], list[str]]:
    """Return the pairs in order of name, and notes on what was assumed or skipped."""
    pairs: list[Pair] = []
    notes: list[str] = []
    chosen = find_folders(root, images, masks)
    used = {path.resolve() for folders in chosen for path in (folders.images, folders.masks)}
    unread = [x for x in walk_folders(root) if x.resolve() not in used and list_images(x)]
    for folders in chosen:
        found = _pair(folders, notes)
        if masks is None and found[0].name != _stem(found[0].mask):
            _refuse_rivals(folders, len(found), unread)
        pairs += found
    if unread:
        names = ", ".join(str(folder.relative_to(root)) for folder in unread[:5])
        notes.append(f"Passed over the pictures in {names}{', ...' * (len(unread) > 5)}.")
    if len({pair.name for pair in pairs}) < len(pairs):
        pairs = [replace(pair, name=f"{pair.split}/{pair.name}") for pair in pairs]
    return sorted(pairs, key=lambda pair: pair.name), notes


def _refuse_rivals(folders: Folders, pairs: int, others: list[Path]) -> None:
    """A folder called `mask` may hold fields of view, with the labels in the one beside it."""
    for other in others:
        if other.parent == folders.masks.parent:
            images, masks = _matched(folders.images, other)
            if len(images.keys() & masks.keys()) >= pairs:
                raise DataError(
                    f"Both {folders.masks} and {other} pair with the images. Name the one that "
                    "holds the labels with --masks."
                )


def _matched(images: Path, masks: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Key the files of two folders in the way that makes the most pairs."""
    return max(
        product(_shortened(_by_stem(images)), _shortened(_by_stem(masks))),
        key=lambda both: len(both[0].keys() & both[1].keys()),
    )


def _pair(folders: Folders, notes: list[str]) -> list[Pair]:
    images, masks = _matched(folders.images, folders.masks)
    pairs = [
        Pair(_stem(path), path, masks[key], folders.split)
        for key, path in images.items()
        if key in masks
    ]
    if not pairs:
        raise DataError(
            f"No pairs: {folders.images} has {_some(list(images.values()))} and {folders.masks} "
            f"has {_some(list(masks.values()))}. Give each mask its image's name."
        )
    if pairs[0].name != _stem(pairs[0].mask):
        notes.append(f"Names pair as {pairs[0].image.name} does with {pairs[0].mask.name}.")
    notes += [
        f"Skipped {_some(alone)} in {alone[0].parent}: no {partner} has the same name."
        for files, others, partner in ((images, masks, "mask"), (masks, images, "image"))
        if (alone := [path for key, path in files.items() if key not in others])
    ]
    return pairs


def _stem(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem)


def _by_stem(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in list_images(folder):
        twin = files.setdefault(_stem(path), path)
        if twin != path:
            raise DataError(f"{twin} and {path} have the same stem. Rename or remove one.")
    return files


def _shortened(files: dict[str, Path]) -> Iterator[dict[str, Path]]:
    """Yield the files by whole stem, and then without words that all of them start or end with."""
    starts, ends = _shared_words(list(files)), _shared_words([stem[::-1] for stem in files])
    for start, end in product(starts, ends):
        short = {stem[start : len(stem) - end]: path for stem, path in files.items()}
        if "" not in short:
            yield short


def _shared_words(stems: list[str]) -> list[int]:
    """Return 0, and the length of each run of whole words that all the stems start with."""
    ends = (found.end() for stem in stems[:1] for found in re.finditer(r"[\W_]+", stem))
    return [0, *(end for end in ends if len({stem[:end] for stem in stems}) == 1)]


def _some(paths: list[Path]) -> str:
    if not paths:
        return "no image files"
    shown = ", ".join(path.name for path in paths[:3]) + (", ..." if len(paths) > 3 else "")
    return f"{len(paths)} file{'s' * (len(paths) > 1)} ({shown})"
