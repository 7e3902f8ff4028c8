"""Find a data set's two folders and pair their files by stem."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from kerasseg.data.images import list_images
from kerasseg.errors import DataError
from kerasseg.files import PathLike

_FOLDER_NAMES = {
    "images": {"images", "image", "imgs", "img"},
    "masks": {"masks", "mask", "labels", "label", "annotations", "gt"},
}


@dataclass(frozen=True)
class Pair:
    name: str
    image: Path
    mask: Path


def find_pairs(
    root: Path, images: PathLike | None, masks: PathLike | None
) -> tuple[list[Pair], list[str]]:
    """Return the pairs in order of name, and notes on the files that have no partner."""
    if not root.is_dir():
        raise DataError(f"{root}: no such folder.")
    image_folder, mask_folder = _folder(root, "images", images), _folder(root, "masks", masks)
    if image_folder.samefile(mask_folder):
        raise DataError(f"{image_folder} is named for both images and masks. Use two folders.")
    image_files, mask_files = _by_stem(image_folder), _by_stem(mask_folder)
    pairs = [
        Pair(stem, image_files[stem], mask_files[stem])
        for stem in sorted(image_files.keys() & mask_files.keys())
    ]
    if not pairs:
        raise DataError(
            f"No pairs: {image_folder} has {_some(list(image_files.values()))} and {mask_folder} "
            f"has {_some(list(mask_files.values()))}. Give each mask its image's name."
        )
    notes = [
        f"Skipped {_some(alone)} in {alone[0].parent}: no {partner} has the same name."
        for files, others, partner in (
            (image_files, mask_files, "mask"),
            (mask_files, image_files, "image"),
        )
        if (alone := [path for stem, path in files.items() if stem not in others])
    ]
    return pairs, notes


def _folder(root: Path, role: str, named: PathLike | None) -> Path:
    if named is not None:
        if (root / named).is_dir():
            return root / named
        raise DataError(f"{root / named}: no such folder of {role}.")
    folders = sorted(path for path in root.iterdir() if path.is_dir())
    found = [path for path in folders if path.name.lower() in _FOLDER_NAMES[role]]
    if len(found) != 1:
        held = ", ".join(path.name for path in (found or folders)[:10]) or "no folders"
        raise DataError(
            f"Cannot tell which folder in {root} holds the {role} (it has {held}). "
            f"Name it with --{role}."
        )
    return found[0]


def _by_stem(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in list_images(folder):
        twin = files.setdefault(unicodedata.normalize("NFC", path.stem), path)
        if twin != path:
            raise DataError(f"{twin} and {path} have the same stem. Rename or remove one.")
    return files


def _some(paths: list[Path]) -> str:
    if not paths:
        return "no image files"
    shown = ", ".join(path.name for path in paths[:3]) + (", ..." if len(paths) > 3 else "")
    return f"{len(paths)} file{'s' * (len(paths) > 1)} ({shown})"
