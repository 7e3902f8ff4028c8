"""A folder to a data set, with every file checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from kerasseg.cores import in_parallel
from kerasseg.data.annotations import per_image
from kerasseg.data.annotations.labels import label_encoding
from kerasseg.data.annotations.shapes import Drawing
from kerasseg.data.dataset import Dataset, Sample
from kerasseg.data.discovery import Found, discover
from kerasseg.data.duplicates import Likeness, originals
from kerasseg.data.encodings import adopt_encoding, as_grey, infer_encoding, stated_encoding
from kerasseg.data.images import read_image
from kerasseg.data.limits import MOST_CLASSES
from kerasseg.data.listings import with_listed_patients, with_listed_splits
from kerasseg.data.masks import (
    COLOUR,
    NOISE,
    MaskEncoding,
    MaskFiles,
    describe_value,
    read_stored_mask,
)
from kerasseg.data.names import some, words
from kerasseg.data.pairing import Pair
from kerasseg.data.splits import leaks
from kerasseg.data.survey import MaskSurvey, survey_mask
from kerasseg.errors import DataError
from kerasseg.files import PathLike
from kerasseg.resizing import Size

_PAIRS_COMPARED = 24


def load_dataset(
    root: PathLike,
    *,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
    encoding: MaskEncoding | None = None,
) -> Dataset:
    """Pair the images under `root` with their masks or annotations, and check every file.

    Args:
        root: The data folder.
        images, masks: A folder's name or path, a pattern such as `*_seg.png`, or a COCO file.
        classes: One name for each mask value in rising order, the background first. Or each name
            with its value, as in `background=255` or `polyp=#ff0000`.
        ignore: The stored value of pixels that count in no loss and no score.
        patients: A regular expression for the patient in a sample's name, or a CSV file.
        splits: A folder of lists named train, val and test, or one such list, or a CSV file; or
            `folders`, to keep the folders' own splits although copies or patients straddle them.
        encoding: A trained model's encoding, to read the masks as its training masks were read.

    Raises:
        DataError: With every fault, each naming its file.
    """
    classes, stated = _read_classes(classes)
    folder = Path(root).expanduser()
    found = discover(folder, images, masks)
    sound, faults = _inspect_all(found, classes)
    facts = list(sound.values())
    try:
        if stated and (surveys := [x.survey for x in facts if x.survey]):
            encoding = stated_encoding(surveys, stated, ignore)
        else:
            encoding = _encoding(facts, list(found.declared.values()), classes, ignore, encoding)
    except DataError as error:
        faults += error.faults
        encoding = MaskEncoding((0, 1))
    names = tuple(classes or _default_names(encoding))
    data = Dataset(_samples(found.pairs, sound, encoding), names, encoding, tuple(found.notes))
    if not faults:
        data = with_listed_patients(
            with_listed_splits(data, folder, splits, found.lists), folder, patients
        )
    crossings = list(leaks(data))
    if splits is None:
        faults += [f"{x} Remove one, or keep the leak with --splits folders." for x in crossings]
    if faults:
        raise DataError(*faults)
    return data.noting(*_notes(data, len(crossings)))


@dataclass(frozen=True)
class _Facts:
    size: Size
    likeness: Likeness
    label: MaskFiles | Drawing
    survey: MaskSurvey | None


def _inspect_all(
    found: Found, classes: Sequence[str] | None
) -> tuple[dict[str, _Facts], list[str]]:
    """Read every pair. Return the facts of the sound ones, by name, and the others' faults."""
    class_ids = _classes_of_kinds(list(found.pairs.values()), classes)
    # With no file of names, YOLO's numbers are those of the named classes.
    numbered = [name for name in (classes or ())[1:] if not re.fullmatch(r"class \d+", name)]
    inspect = partial(_inspect, found.declared or dict(enumerate(numbered)), class_ids)
    results = in_parallel(inspect, found.pairs.values())
    faults = [fault for result in results if isinstance(result, list) for fault in result]
    sound = {name: x for name, x in zip(found.pairs, results, strict=True) if isinstance(x, _Facts)}
    if not sound:
        raise DataError(*faults)
    return sound, faults


def _inspect(
    yolo_names: dict[int, str], class_ids: dict[str, int], pair: Pair
) -> _Facts | list[str]:
    faults: list[str] = []
    try:
        image = read_image(pair.image)
    except DataError as error:
        faults += error.faults
    try:
        label: MaskFiles | Drawing
        if pair.files[0].suffix.lower() in per_image.SUFFIXES:
            label = pair.drawing or per_image.read_drawing(pair.files, yolo_names)
            survey, stated = None, label.size
        else:
            label = MaskFiles(pair.files, tuple(class_ids[x] for x in pair.kinds if class_ids))
            stored = label.stored()
            survey, stated = survey_mask(pair.files[0], stored), stored.values.shape[:2]
    except DataError as error:
        faults += error.faults
    if faults:
        return faults
    height, width = image.shape[:2]
    if stated and stated != (height, width):
        return [
            f"{pair.files[0]} is {stated[1]}x{stated[0]} but {pair.image} is {width}x{height}. "
            "Export the mask at the image's size."
        ]
    return _Facts((height, width), Likeness.of(image), label, survey)


def _samples(
    pairs: dict[str, Pair], sound: dict[str, _Facts], encoding: MaskEncoding
) -> tuple[Sample, ...]:
    """Make the samples, giving each picture that has copies the name of the first."""
    names = list(sound)
    firsts = originals([x.likeness for x in sound.values()], [_source(pairs[x]) for x in names])
    copied = {first: names[first] for index, first in enumerate(firsts) if first != index}
    samples = []
    for name, first in zip(names, firsts, strict=True):
        pair, facts = pairs[name], sound[name]
        sample = Sample(name, pair.image, facts.label, encoding, facts.size, pair.split)
        samples.append(replace(sample, original=copied.get(first)))
    return tuple(samples)


def _source(pair: Pair) -> tuple[str | None, str] | None:
    """Roboflow names the augmented copies of a picture NAME.rf.HASH."""
    name, mark, _ = pair.image.name.partition(".rf.")
    return (pair.split, name) if mark else None


def _read_classes(classes: Sequence[str] | None) -> tuple[Sequence[str] | None, list[int]]:
    """Return the names, and their values if every name has one."""
    stated = [re.fullmatch(r"(.+?) *= *(?:#([0-9a-fA-F]{6})|(\d{1,9}))", x) for x in classes or ()]
    values = []
    if found := [x for x in stated if x and all(stated)]:
        classes = [x[1] for x in found]
        values = [int(x[3]) if x[3] else as_grey(COLOUR + int(x[2], 16)) for x in found]
    if len(set(values)) < len(values):
        raise DataError("--classes gives two classes the same value.")
    if classes is not None:
        _check_names(classes)
    return classes, values


def _check_names(classes: Sequence[str]) -> None:
    if isinstance(classes, str) or len(set(classes)) != len(classes):
        raise DataError(f"classes must be a list of different names. Received: {classes!r}")
    if len(classes) < 2:
        raise DataError(f"Name the background first, as in background,{''.join(classes)}.")
    if len(classes) > MOST_CLASSES:
        raise DataError(f"{len(classes)} classes are past the limit of {MOST_CLASSES}.")


def _classes_of_kinds(pairs: list[Pair], classes: Sequence[str] | None) -> dict[str, int]:
    """Give each kind of mask file its class, or nothing if an image's files are parts of one."""
    kinds = sorted({kind for pair in pairs for kind in pair.kinds})
    named = {
        kind: index
        for index, name in enumerate(classes or ())
        for kind in kinds
        if index and set() < set(words(name)) <= set(kind.split())
    }
    if len(kinds) > 1 and len(set(named.values())) == len(kinds):
        return named
    several = [pair for pair in pairs if len(pair.files) > 1]
    for pair in several:
        if len(set(pair.kinds)) > 1 and len(classes or ()) != 2:
            own = ",".join("_".join(kind.split()) or "NAME" for kind in kinds[:8])
            raise DataError(
                f"{pair.image} has labels of several kinds: {pair.files[0]} and {pair.files[-1]}. "
                f"If each is a class, pass --classes background,{own}. Otherwise choose one kind "
                f"with --masks, by its folder or a pattern such as '*{pair.files[0].name[-9:]}'."
            )
    compared = several[:_PAIRS_COMPARED] if len(several) > len(pairs) / 2 else []
    if sum(map(_repeats_itself, compared)) > 0:
        first, second, *_ = several[0].files
        raise DataError(
            f"{first} and {second} mark the same objects, as two annotators would. Choose one "
            f"with a pattern such as --masks '*{first.name[-7:]}'."
        )
    return {}


def _repeats_itself(pair: Pair) -> int:
    """Vote 1 if an image's first two masks mostly coincide, -1 if not, and 0 if both are empty."""
    if pair.files[0].suffix.lower() in per_image.SUFFIXES:
        return 0
    stored = map(read_stored_mask, pair.files[:2])
    ours, theirs = (x.values > NOISE * x.lossy for x in stored)
    same_size = ours.shape == theirs.shape
    return int(np.sign(2 * np.sum(ours & theirs) - np.sum(ours | theirs))) if same_size else 0


def _encoding(
    facts: list[_Facts],
    declared: list[str],
    classes: Sequence[str] | None,
    ignore: int | None,
    model: MaskEncoding | None,
) -> MaskEncoding:
    if drawings := [x.label for x in facts if isinstance(x.label, Drawing)]:
        return label_encoding(drawings, declared, classes, model)
    if classes and any(isinstance(x.label, MaskFiles) and x.label.ids for x in facts):
        return MaskEncoding(tuple(range(len(classes))))
    surveys = [x.survey for x in facts if x.survey]
    if model is None:
        return infer_encoding(surveys, len(classes) if classes else None, ignore)
    return adopt_encoding(surveys, model, ignore)


def _default_names(encoding: MaskEncoding) -> Sequence[str]:
    if encoding.labels or len(encoding.values) == 2:
        return encoding.labels or ["background", "foreground"]
    return ["background", *(f"class {describe_value(value)}" for value in encoding.values[1:])]


def _notes(data: Dataset, crossings: int) -> list[str]:
    drawn = [sample.label for sample in data if isinstance(sample.label, Drawing)]
    merged = [x.name for x in data if len(x.label.paths) > 1]
    copies = [f"{x.name} of {x.original}" for x in data if x.original not in (None, x.name)]
    skipped = sum(drawing.skipped for drawing in drawn)
    notes = {
        f"Merged the several label files of {some(merged, 'image')}.": merged,
        f"Skipped {skipped} of the shapes, which have no area.": skipped,
        f"Found {some(copies, 'duplicate')}.": copies,
        f"The splits leak: {crossings} images have a copy or a patient in another.": crossings,
    }
    return [*(note for note, applies in notes.items() if applies), _describe(data, bool(drawn))]


def _describe(data: Dataset, drawn: bool) -> str:
    encoding = data.encoding
    stored = encoding.labels if drawn else list(map(describe_value, encoding.values))
    meanings = [f"{value} is {name}" for value, name in zip(stored, data.classes, strict=True)]
    if drawn:
        own = meanings[1:] if data.classes[1:] != encoding.labels[1:] else encoding.labels[1:]
        return f"The labels are: {', '.join(own)}."
    if encoding.threshold == 0:
        meanings = [f"each value above 0 numbers one object of {data.classes[1]}"]
    elif encoding.threshold is not None:
        above = data.classes[encoding.values[0] <= encoding.threshold]
        meanings = [f"above {encoding.threshold} is {above}"]
    meanings += ["other values take the nearest of these"] * encoding.nearest
    meanings += [f"{encoding.ignore} is ignored"] * (encoding.ignore is not None)
    return f"In the masks, {', '.join(meanings)}."
