"""Survey the folders under a root: what each holds, and what its path says of it."""

import os
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from kerasseg.data import decoding
from kerasseg.data.annotations import per_image
from kerasseg.data.images import list_files, walk_folders
from kerasseg.data.names import IMAGES, MASKS, composed, other_words, role_of, split_of
from kerasseg.errors import DataError
from kerasseg.files import PathLike

_TEXTS = per_image.SUFFIXES | {".csv", ".names", ".yaml", ".yml"}


@dataclass(frozen=True, eq=False)
class Folder:
    """`place` is the names in its path that say neither role nor split, such as a patient's.

    The folders of one set of images and of its labels have the same `split` and `place`.
    """

    path: Path
    role: str | None
    split: str | None
    place: tuple[str, ...]
    pictures: list[Path]
    texts: list[Path]

    @property
    def key(self) -> tuple[object, ...]:
        return (self.split, *map(other_words, self.place))


@dataclass(frozen=True)
class Named:
    """What `--images` or `--masks` names: a folder, a file, or a pattern of file names."""

    text: str
    path: Path | None
    pattern: str | None

    @classmethod
    def of(cls, root: Path, given: PathLike | None) -> "Named | None":
        if given is None:
            return None
        path = Path(os.path.abspath(root / Path(given).expanduser()))
        if path.is_dir():
            return cls(str(given), path, None)
        if path.is_file() or "*" in path.name or path.suffix.lower() in decoding.SUFFIXES:
            return cls(str(given), None if Path(given).name == given else path.parent, path.name)
        return cls(str(given), None, None)

    def admits(self, file: Path) -> bool:
        return self.pattern in (None, file.name) or fnmatch(file.name.lower(), self.pattern.lower())

    def position(self, folder: Path) -> int | None:
        """Give the index of the named folder among a path's parts, if it is there."""
        if self.path is not None:
            return len(self.path.parts) - 1 if folder.is_relative_to(self.path) else None
        parts = [composed(part).casefold() for part in folder.parts]
        wanted = [composed(part).casefold() for part in Path(self.text).parts]
        ends = (i for i in range(len(parts), 0, -1) if parts[:i][-len(wanted) :] == wanted)
        return next((end - 1 for end in ends), None)


def survey_folders(root: Path, named: dict[str, Named]) -> list[Folder]:
    """List the folders that hold pictures or text. A named folder alone has its role."""
    if not root.is_dir():
        advice = "Unpack it, and name the folder." if root.is_file() else "no such folder."
        raise DataError(f"{root}{' is a file.' if root.is_file() else ':'} {advice}")
    root = Path(os.path.abspath(root))
    by_folder = {role: x for role, x in named.items() if x.path or not x.pattern}
    tops = [x.path for x in by_folder.values() if x.path]
    starts = {path: top for top in (*tops, root) for path in walk_folders(top)}
    pictures = {path: list_files(path) for path in starts}
    wrapper = Path(os.path.commonpath([path for path in starts if pictures[path]] or [root]))
    folders = []
    for path, top in starts.items():
        if (texts := list_files(path, _TEXTS)) or pictures[path]:
            facts = _read_path(path, len(top.parts) - (top != root), by_folder, wrapper)
            folders.append(Folder(path, *facts, pictures[path], texts))
    for role, name in by_folder.items():
        if all(name.position(folder.path) is None for folder in folders):
            raise DataError(f"{root / name.text}: no such folder of {role}, or it is empty.")
    return sorted(folders, key=lambda folder: folder.path)


def _read_path(
    path: Path, start: int, named: dict[str, Named], wrapper: Path
) -> tuple[str | None, str | None, tuple[str, ...]]:
    """Return the role, the split and the place. Of several names, the deepest counts."""
    parts = dict(list(enumerate(path.parts))[start:])
    roles = {i: role for i, part in parts.items() if (role := role_of(part)) and role not in named}
    if path.is_relative_to(wrapper):
        # A folder around all the pictures, such as `lung-segmentation`, does not hold only masks.
        roles = {i: role for i, role in roles.items() if i >= len(wrapper.parts) or role != MASKS}
    split = next(filter(None, map(split_of, reversed(parts.values()))), None)
    # Images come last, so that a folder named for both is read as one that they share.
    positions = {role: named[role].position(path) for role in (MASKS, IMAGES) if role in named}
    given = {i: role for role, i in positions.items() if i is not None and i >= start - 1}
    first = max(given) if given and sum(bool(x.path) for x in named.values()) == 2 else 0
    place = tuple(
        part
        for i, part in parts.items()
        if i >= first and i not in given and other_words(part)
        if not role_of(part) or given.get(i - 1) == MASKS
    )
    deepest = given or roles
    return deepest[max(deepest)] if deepest else None, split, place
