"""Decide which class each label of a data set's annotations is."""

from collections.abc import Sequence

from kerasseg.data.annotations.shapes import BACKGROUND, IGNORED, Drawing, label_key
from kerasseg.data.limits import MOST_CLASSES
from kerasseg.data.masks import MaskEncoding
from kerasseg.data.names import words
from kerasseg.errors import DataError


def label_encoding(
    drawings: Sequence[Drawing],
    declared: Sequence[str],
    classes: Sequence[str] | None,
    model: MaskEncoding | None,
) -> MaskEncoding:
    """Number the labels in use: as `model` or `classes` does, else as `declared`, else by name."""
    used = {label_key(x.label): (x.label.strip(), d.paths[0]) for d in drawings for x in d.shapes}
    used = {key: found for key, found in used.items() if key not in (BACKGROUND, IGNORED)}
    place = {label_key(label): index for index, label in enumerate(declared)}
    keys = sorted(used, key=lambda key: (place.get(key, len(place)), _natural(key)))
    labels: Sequence[str] = [BACKGROUND, *(used[key][0] for key in keys)]
    lists = [names for names in (model and model.labels, classes) if names]
    if fitting := [names for names in lists if used.keys() <= set(map(label_key, names[1:]))]:
        labels = fitting[0]
    elif lists:
        # Names may replace labels in order, but not a model's, whose order may be another.
        shared = used.keys() & set(map(label_key, lists[0]))
        if len(lists[0]) != len(labels) or (len(labels) > 2 and (model or shared)):
            stranger, path = used[next(x for x in keys if x not in shared)]
            raise DataError(
                f"{path} has the label {stranger!r}, which is not among {', '.join(lists[0])}. "
                f"Name each class with --classes, as in {','.join(labels[:9])}."
            )
    if len(labels) < 2:
        raise DataError(f"No object is marked in {drawings[0].paths[0]} or the files beside it.")
    if len(labels) > MOST_CLASSES:
        raise DataError(
            f"The annotations, such as {drawings[0].paths[0]}, have {len(labels) - 1} labels, past "
            f"the limit of {MOST_CLASSES} classes with the background."
        )
    return MaskEncoding(tuple(range(len(labels))), labels=tuple(labels))


def _natural(key: str) -> list[str]:
    return [word.zfill(12) if word.isdecimal() else word for word in words(key)]
