"""Find the labelled images under a root, whatever its layout, and say what was left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PureWindowsPath

from kerasseg.data.annotations import per_image
from kerasseg.data.annotations.coco import Coco, read_coco
from kerasseg.data.layout import Folder, Named, survey_folders
from kerasseg.data.names import IMAGES, MASKS, composed, some, split_of
from kerasseg.data.pairing import Pair, Pairing
from kerasseg.errors import DataError
from kerasseg.files import PathLike

_MOST_NOTES = 8


@dataclass(frozen=True)
class Found:
    """Pairs in order of name, the labels that annotations declare, and files named for a split."""

    pairs: dict[str, Pair]
    declared: dict[int, str]
    lists: list[Path]
    notes: list[str]


def discover(root: Path, images: PathLike | None, masks: PathLike | None) -> Found:
    given = {IMAGES: Named.of(root, images), MASKS: Named.of(root, masks)}
    named = {role: name for role, name in given.items() if name}
    folders = survey_folders(root, named)
    texts = [path for folder in folders for path in folder.texts]
    pairing, declared, notes = Pairing(folders, named), dict[int, str](), list[str]()
    pairs = pairing.pairs(texts=False)
    # A stray mask must not hide the annotations of all the other images.
    if 4 * len(pairs) < sum(len(folder.pictures) for folder in folders):
        drawn = pairing.pairs(texts=True)
        paired = {path for pair in drawn for path in pair.files} if len(drawn) > 1 else set()
        lone = [path for path in texts if path.suffix.lower() == ".json" and path not in paired]
        if cocos := list(_coco_files(lone, named.get(MASKS), strict=not (pairs or drawn))):
            drawn = list(_coco_pairs(cocos, folders, named.get(IMAGES), notes))
            declared = dict(enumerate(dict.fromkeys(x for coco in cocos for x in coco.labels)))
        elif drawn and drawn[0].files[0].suffix.lower() == ".txt":
            declared = per_image.read_yolo_names(texts)
        pairs = max(pairs, drawn, key=len)
    if not pairs:
        raise DataError(" ".join([*notes, _why_none(root, folders)]))
    for x in pairs:
        if not x.drawing and composed(x.image.stem) != composed(x.files[0].stem):
            notes.append(f"Names pair as {x.image.name} does with {x.files[0].name}.")
            break
    unsplit = list(dict.fromkeys(_inside(root, pair.folder) for pair in pairs if not pair.split))
    if unsplit and any(pair.split for pair in pairs):
        notes.append(f"Took {some(unsplit, 'folder')}, whose name gives no split, for training.")
    used = {path for pair in pairs for path in pair.files}
    lists = [path for path in texts if path not in used and split_of(path.stem)]
    return Found(_by_name(pairs), declared, lists, notes + _left_out(root, folders, pairs))


def _coco_files(paths: Sequence[Path], named: Named | None, strict: bool) -> Iterator[Coco]:
    for path in paths:
        inside = not named or (named.pattern and not named.path) or named.position(path.parent)
        if inside and (not named or named.admits(path)):
            try:
                if coco := read_coco(path):
                    yield coco
            except DataError:
                # Beside other labels, a stray JSON file is no fault.
                if strict:
                    raise


def _coco_pairs(
    cocos: Sequence[Coco], folders: Sequence[Folder], named: Named | None, notes: list[str]
) -> Iterator[Pair]:
    # By their stem, and by that under each of their last few folders.
    by_end: dict[tuple[str, ...], list[tuple[Path, Folder]]] = {}
    for folder in folders:
        if not named or named.pattern or folder.role == IMAGES:
            for path in folder.pictures:
                for end in _ends(path):
                    by_end.setdefault(end, []).append((path, folder))
    splits, owners = {folder.path: folder.split for folder in folders}, dict[Path, Path]()
    in_one_split = len({folder.split for folder in folders if folder.pictures}) == 1
    for coco in cocos:
        split, missing = split_of(coco.path.stem) or splits[coco.path.parent], []
        # This reads both kinds of slash.
        wanted = {name: PureWindowsPath(name) for name in coco.drawings}
        has_folders = any(end in by_end for x in wanted.values() for end in _ends(x)[:-1])
        for name, drawing in coco.drawings.items():
            ends = _ends(wanted[name])
            ends = ends[:-1] if has_folders and len(ends) > 1 else ends
            fits = {
                (path, folder): (
                    folder.split == split,
                    path.suffix.lower() == wanted[name].suffix.lower(),
                    _shared(path.parts, coco.path.parts),
                    folder.role == IMAGES,
                )
                for path, folder in next((by_end[end] for end in ends if end in by_end), ())
                if None in (split, folder.split) or folder.split == split or in_one_split
            }
            top = max(fits.values(), default=None)
            best = [found for found, fit in fits.items() if fit == top]
            if len(best) > 1:
                raise DataError(
                    f"{name} in {coco.path} could be {best[0][0]} or {best[1][0]}. Name their "
                    "folder with --images."
                )
            for path, folder in best:
                if (other := owners.setdefault(path, coco.path)) != coco.path:
                    raise DataError(f"Both {other} and {coco.path} label {path}. Pass --masks.")
                yield Pair(path, folder, split or folder.split, (coco.path,), drawing=drawing)
            missing += [] if best else [name]
        if missing:
            notes.append(f"Skipped {some(missing, 'image')} that {coco.path} lists, not found.")


def _ends(path: PurePath) -> list[tuple[str, ...]]:
    """List the path's last parts without the suffix, from the longest to the stem alone."""
    parts = tuple(composed(x).casefold() for x in (*path.parts[-4:-1], path.stem))
    return [parts[start:] for start in range(len(parts))]


def _shared(ours: Sequence[str], theirs: Sequence[str]) -> int:
    alike = [composed(a) == composed(b) for a, b in zip(ours, theirs, strict=False)]
    return [*alike, False].index(False)


def _by_name(pairs: Sequence[Pair]) -> dict[str, Pair]:
    """Name each by its stem, after as much of its path as tells the folders and images apart."""
    if any(pair.split for pair in pairs):
        pairs = [replace(pair, split=pair.split or "train") for pair in pairs]
    places = {pair.folder.place for pair in pairs}
    common = _shared(min(places), max(places))
    several = len({(pair.split, pair.folder.place) for pair in pairs}) > len(
        {pair.split for pair in pairs}
    )
    names = [
        "/".join([*(x.folder.place[common:] if several else ()), composed(x.image.stem)])
        for x in pairs
    ]
    if len(set(names)) < len(names):
        names = [
            f"{x.split}/{name}" if x.split else name for name, x in zip(names, pairs, strict=True)
        ]
    if len(set(names)) < len(names):
        names = [f"{x.folder.path.name}/{name}" for name, x in zip(names, pairs, strict=True)]
    for name, count in Counter(names).items():
        if count > 1:
            first, second, *_ = (x.image for n, x in zip(names, pairs, strict=True) if n == name)
            raise DataError(f"{first} and {second} would both be called {name}. Rename one.")
    return dict(sorted(zip(names, pairs, strict=True), key=lambda item: item[0]))


def _left_out(root: Path, folders: Sequence[Folder], pairs: Sequence[Pair]) -> list[str]:
    used = {path for pair in pairs for path in (pair.image, *pair.files)}
    suffixes = {path.suffix.lower() for pair in pairs if not pair.drawing for path in pair.files}
    notes, unread = [], []
    for folder in folders:
        files = [*folder.pictures, *(x for x in folder.texts if x.suffix.lower() in suffixes)]
        alone = [path.name for path in files if path not in used]
        if alone and len(alone) < len(files):
            notes.append(f"Skipped {some(alone)} in {folder.path}, with no partner.")
        elif alone and folder.pictures:
            unread.append(_inside(root, folder))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Skipped more in {len(notes) - _MOST_NOTES} other folders."]
    return notes + [f"Passed over the pictures in {some(unread, 'folder')}."] * bool(unread)


def _inside(root: Path, folder: Folder) -> str:
    top = root.absolute()
    return str(folder.path.relative_to(top) if folder.path.is_relative_to(top) else folder.path)


def _why_none(root: Path, folders: Sequence[Folder]) -> str:
    if not any(folder.pictures for folder in folders):
        return f"{root} holds no PNG, JPEG, TIFF, DICOM (.dcm) or other image files."
    held = [
        f"{_inside(root, x)}/ has {some([path.name for path in x.pictures or x.texts])}"
        for x in folders[:4]
    ]
    return (
        f"No pairs in {root}: {'; '.join(held)}. Name the folder that holds both the images and "
        "their masks. Give each mask its image's name, and say which is which with --images and "
        "--masks."
    )
