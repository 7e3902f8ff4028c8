"""Give each image its label files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kerasseg.data.annotations import per_image
from kerasseg.data.annotations.shapes import Drawing
from kerasseg.data.layout import Folder, Named
from kerasseg.data.masks import NOISE, read_stored_mask
from kerasseg.data.matching import match_names
from kerasseg.data.names import IMAGES, MASKS, composed, role_of, words
from kerasseg.errors import DataError

# A label file, under the name that it is matched by.
Labels = list[tuple[str, Path]]

_OUTPUTS = re.compile(r"pred\w*|out(puts?)?|results?|overlays?|runs?")
_LEAST_FLAT = 0.75
_NUMBERED = {"annotator", "class", "cls", "expert", "grader", "observer", "rater", "reader"}
_ORDINALS = {"st", "nd", "rd"}


@dataclass(frozen=True)
class Pair:
    """`kinds` are each label file's own words, such as `mask` or `liver`."""

    image: Path
    folder: Folder
    split: str | None
    files: tuple[Path, ...]
    kinds: tuple[str, ...] = ()
    drawing: Drawing | None = None


@dataclass
class Pairing:
    """Pairs the folders' pictures with masks, or with annotation files."""

    folders: Sequence[Folder]
    named: dict[str, Named]

    def __post_init__(self) -> None:
        self._by_key: dict[tuple[object, ...], list[Folder]] = {}
        self._below: dict[tuple[object, ...], list[Folder]] = {}
        for folder in self.folders:
            self._by_key.setdefault(folder.key, []).append(folder)
            for key in {folder.key[:i] + folder.key[i + 1 :] for i in range(1, len(folder.key))}:
                self._below.setdefault(key, []).append(folder)
        self._stems = Counter(x.stem for own in self.folders for x in (*own.pictures, *own.texts))
        self._stated = {folder.role for folder in self.folders if folder.pictures}

    def pairs(self, texts: bool) -> list[Pair]:
        sources = [x for x in self.folders if x.pictures and x.role != MASKS]
        pairs = [pair for folder in sources for pair in self._pair(folder, texts)]
        _refuse_shared_labels(pairs)
        return pairs

    def _pair(self, folder: Folder, texts: bool) -> list[Pair]:
        images = [x for x in folder.pictures if self._admits(IMAGES, x)]
        if IMAGES in self.named and folder.role != IMAGES and not self.named[IMAGES].pattern:
            return []
        options = {x: self._labels(x, texts) for x in self._partners(folder)}
        if below := self._labels_below(folder, images, texts):
            options[self._below[folder.key][0]] = below
        if not any(options.values()) and (own := self._own_labels(folder, images, texts)):
            options, taken = {folder: own}, {path for _, path in own}
            images = [x for x in folder.pictures if x not in taken and self._admits(IMAGES, x)]
            images = [x for x in images if role_of(x.stem) != MASKS] or images
        if len(images) == 1 and folder.place and IMAGES in (folder.role, role_of(images[0].stem)):
            # A case has a folder of its own, and every label there is its image's.
            options = {x: self._as_parts(images[0].stem, own) for x, own in options.items()}
        found = {x: _match(folder, images, labels) for x, labels in options.items() if labels}
        found = {x: pairs for x, pairs in found.items() if pairs}
        if MASKS not in self.named and folder.role == IMAGES and not texts:
            found |= self._unnamed_partners(folder, images)
        if len(found) > 1:
            first, second, *_ = (str(x.path) for x in found)
            raise DataError(
                f"Both {first} and {second} pair with the images. Name the one that holds the "
                "labels with --masks."
            )
        return next(iter(found.values()), [])

    def _admits(self, role: str, file: Path) -> bool:
        return role not in self.named or self.named[role].admits(file)

    def _labels(self, folder: Folder, texts: bool) -> Labels:
        files = [x for x in folder.texts if x.suffix.lower() in per_image.SUFFIXES]
        chosen = (x for x in (files if texts else folder.pictures) if self._admits(MASKS, x))
        return [(composed(path.stem), path) for path in chosen]

    def _partners(self, folder: Folder) -> list[Folder]:
        """List the folders of labels in the same place or, if no name says `images`, beside it."""
        keys = [folder.key]
        if folder.role is None and IMAGES not in self._stated:
            keys += [folder.key[:i] + folder.key[i + 1 :] for i in range(1, len(folder.key))]
        elif folder.role is None and any(x.role == IMAGES for x in self._by_key[folder.key]):
            return []
        found = [x for key in keys for x in self._by_key.get(key, ()) if x.role == MASKS]
        if alike := [x for x in found if _own_words(x) == _own_words(folder) != set()]:
            return alike
        if not found and folder.role == IMAGES and folder.split:
            # One folder of labels may serve every split.
            found = [x for x in self._by_key.get((None, *folder.key[1:]), ()) if x.role == MASKS]
        if not found and len(self.named) == 1 and folder.role == IMAGES and len(self._stated) > 1:
            lone = [[x for x in self.folders if x.role == role] for role in (IMAGES, MASKS)]
            found = lone[1] if len(lone[0]) == len(lone[1]) == 1 else []
        return found

    def _labels_below(self, folder: Folder, images: list[Path], texts: bool) -> Labels:
        """Read `masks/liver/x.png` as `x liver`, and `masks/x/anything.png` as a part of `x`."""
        stems = {words(image.stem): image.stem for image in images}
        found: Labels = []
        for other in self._below.get(folder.key, ()) if folder.role == IMAGES else ():
            if other.role == MASKS and all(x.role != IMAGES for x in self._by_key[other.key]):
                owner = stems.get(words(other.path.name))
                own, kind = self._labels(other, texts), other.place[-1]
                found += (
                    self._as_parts(owner, own) if owner else [(f"{x} /{kind}", y) for x, y in own]
                )
        return found

    def _as_parts(self, owner: str, labels: Labels) -> Labels:
        """A name that other images' labels have too, such as `liver`, says what the file marks."""
        return [
            (f"{composed(owner)} {name if self._stems[path.stem] > 1 else ''} {index}", path)
            for index, (name, path) in enumerate(labels)
        ]

    def _own_labels(self, folder: Folder, images: list[Path], texts: bool) -> Labels:
        """Find the labels that lie among the images."""
        labels, named = self._labels(folder, texts), self.named.get(MASKS)
        if named and not named.pattern and named.position(folder.path) is None:
            return []
        if texts or (named and named.pattern):
            return labels
        if 0 < len(worded := [x for x in labels if role_of(x[0]) == MASKS]) < len(labels):
            return worded
        # With no word to go by, a mask repeats or extends an image's name, and looks like a mask.
        keys = Counter(words(name) for name, _ in labels)
        suspects = [
            (name, path)
            for name, path in labels
            if keys[key := words(name)] > 1 or any(key[:n] in keys for n in range(1, len(key)))
        ]
        if 3 * len(suspects) < len(labels):
            return []
        return [(name, path) for name, path in suspects if _looks_like_mask(path)]

    def _unnamed_partners(self, folder: Folder, images: list[Path]) -> dict[Folder, list[Pair]]:
        """Look beside the images: a folder called `mask` may hold only their fields of view."""
        others = {
            x: _match(folder, images, self._labels(x, False))
            for x in self._below.get(folder.key, ())
            if x.role is None and not any(map(_OUTPUTS.fullmatch, words(" ".join(x.place))))
        }
        full = {x: pairs for x, pairs in others.items() if len(pairs) >= len(images) / 2}
        return {x: pairs for x, pairs in full.items() if _looks_like_mask(pairs[0].files[0])}


def _own_words(folder: Folder) -> set[str]:
    return {word for word in words(folder.path.name) if not role_of(word)}


def _kind(name: str, image: str) -> str:
    """Give a label's own words. A number counts parts, unless it names a class or a rater."""
    own, _, folder = name.partition(" /")
    known, found = set(words(image)), ("", *words(own), "")
    kept = [
        word
        for before, word, after in zip(found, found[1:], found[2:], strict=False)
        if (before in _NUMBERED or after in _ORDINALS if word.isdecimal() else word not in known)
    ]
    return " ".join([*kept, *words(folder)])


def _match(folder: Folder, images: list[Path], labels: Labels) -> list[Pair]:
    stems = [composed(image.stem) for image in images]
    for named in (list(zip(stems, images, strict=True)), labels):
        first: dict[str, Path] = {}
        for name, path in named:
            if (twin := first.setdefault(name, path)) != path:
                raise DataError(
                    f"{twin} and {path} have the same stem. Remove one, or choose a type with a "
                    f"pattern such as --{MASKS if named is labels else IMAGES} '*{path.suffix}'."
                )
    owners = match_names(stems, [name for name, _ in labels])
    owned: dict[int, Labels] = {}
    for label, image in owners.items():
        owned.setdefault(image, []).append(labels[label])
    pairs = []
    for image, own in sorted(owned.items()):
        names, files = zip(*own, strict=True)
        kinds = tuple(_kind(name, stems[image]) for name in names)
        pairs.append(Pair(images[image], folder, folder.split, files, kinds))
    return pairs


def _refuse_shared_labels(pairs: list[Pair]) -> None:
    owners: dict[Path, Path] = {}
    for pair in pairs:
        if (other := owners.setdefault(pair.files[0], pair.image)) != pair.image:
            raise DataError(
                f"Both {other} and {pair.image} pair with {pair.files[0]}. Name the folder of "
                "images with --images."
            )


def _looks_like_mask(path: Path) -> bool:
    """Most of a mask is flat, and at few levels."""
    stored = read_stored_mask(path)
    values = stored.values // (NOISE + 1) if stored.lossy else stored.values
    flat = values[:, 1:] == values[:, :-1]
    levels = np.unique(values[:, 1:][flat], return_counts=True)[1]
    few = not stored.lossy or np.sort(levels)[-3:].sum() > 0.95 * values.size
    return bool(flat.mean() > _LEAST_FLAT and few)
