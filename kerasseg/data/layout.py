"""Find the folders of images and masks, for each ready-made split if there are any."""

import re
from dataclasses import dataclass
from pathlib import Path

from kerasseg.data.images import list_images
from kerasseg.errors import DataError
from kerasseg.files import PathLike

_ROLE_WORDS = {
    "images": {"images", "image", "imgs", "img"},
    "masks": {
        "masks",
        "mask",
        "labels",
        "label",
        "labelcol",
        "annotations",
        "gt",
        "truths",
        "truth",
    },
}
_SPLIT_WORDS = {
    "train": {"train", "training", "trainval"},
    "val": {"val", "valid", "validation"},
    "test": {"test", "testing"},
}


@dataclass(frozen=True)
class Folders:
    images: Path
    masks: Path
    split: str | None = None


def find_folders(root: Path, images: PathLike | None, masks: PathLike | None) -> list[Folders]:
    """Read the layouts `images/`, `train/images/` and `images/train/`, with masks likewise."""
    if not root.is_dir():
        raise DataError(f"{root}: no such folder.")
    named = [root / name for name in (images, masks) if name is not None]
    if not any(path.is_dir() for path in named) and not _with_words(root, _ROLE_WORDS["images"]):
        if splits := _splits(root):
            return [_roles(folder, images, masks, split) for split, folder in splits.items()]
        # An archive often unpacks into one folder of its own name.
        if len(only := _subfolders(root)) == 1:
            return find_folders(only[0], images, masks)
    whole = _roles(root, images, masks, None)
    image_splits, mask_splits = _splits(whole.images), _splits(whole.masks)
    if image_splits and (loose := list_images(whole.images)):
        raise DataError(f"{loose[0]} lies beside folders of splits. Move it into one of them.")
    shared = [split for split in image_splits if split in mask_splits]
    return [Folders(image_splits[split], mask_splits[split], split) for split in shared] or [whole]


def _roles(
    root: Path, images: PathLike | None, masks: PathLike | None, split: str | None
) -> Folders:
    folders = Folders(_role(root, "images", images), _role(root, "masks", masks), split)
    if folders.images.samefile(folders.masks):
        raise DataError(f"{folders.images} is named for both images and masks. Use two folders.")
    return folders


def _role(root: Path, role: str, named: PathLike | None) -> Path:
    if named is not None:
        if (root / named).is_dir():
            return root / named
        raise DataError(f"{root / named}: no such folder of {role}.")
    found = _with_words(root, _ROLE_WORDS[role])
    if role == "images":
        found = [path for path in found if not _words(path) & _ROLE_WORDS["masks"]]
    if len(found) != 1:
        held = ", ".join(path.name for path in (found or _subfolders(root))[:10]) or "no folders"
        raise DataError(
            f"Cannot tell which folder in {root} holds the {role} (it has {held}). "
            f"Name it with --{role}."
        )
    return found[0]


def _splits(root: Path) -> dict[str, Path]:
    found = {split: _with_words(root, words) for split, words in _SPLIT_WORDS.items()}
    # A folder such as train_val is all that there is to train on. Validation is drawn from it.
    found["val"] = [folder for folder in found["val"] if folder not in found["train"]]
    for folder in set(found["test"]) & {*found["train"], *found["val"]}:
        raise DataError(f"{folder} is named for two splits. Rename it.")
    for split, folders in found.items():
        if len(folders) > 1:
            raise DataError(
                f"{folders[0]} and {folders[1]} both look like the {split} split. Move one away."
            )
    return {split: folders[0] for split, folders in found.items() if folders}


def _subfolders(root: Path) -> list[Path]:
    return sorted(
        path for path in root.iterdir() if path.is_dir() and not path.name.startswith((".", "__"))
    )


def _words(path: Path) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", path.name)}


def _with_words(root: Path, words: set[str]) -> list[Path]:
    return [path for path in _subfolders(root) if _words(path) & words]
