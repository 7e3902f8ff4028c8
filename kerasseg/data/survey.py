"""Decide, once for a whole data set, what the values in its masks mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from kerasseg.data.masks import IGNORE, MaskEncoding, describe_value, read_stored_mask
from kerasseg.errors import DataError

# More distinct values than this are object numbers or blur far more often than classes.
_MOST_UNNAMED_CLASSES = 32
# How far compression moves black and white.
_NOISE = 31
_HALF = 127


@dataclass(frozen=True)
class MaskSurvey:
    """One mask's values. `solid` are the greys among them that fill a 3x3 patch somewhere."""

    path: Path
    size: tuple[int, ...]
    values: frozenset[int]
    solid: frozenset[int]
    lossy: bool
    palette: dict[int, tuple[int, ...]]


def survey_mask(path: Path) -> MaskSurvey:
    stored = read_stored_mask(path)
    pixels = np.ascontiguousarray(stored.values)
    solid: list[int] = []
    if pixels.dtype == np.uint8:
        values = np.flatnonzero(cv2.calcHist([pixels], [0], None, [256], [0, 256])).tolist()
        darkest = _NOISE + 1 if stored.lossy else 1
        if greys := [value for value in values if darkest <= value < 255 - _NOISE]:
            flat = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
            solid = np.intersect1d(pixels[flat], greys).tolist()
    else:
        values = np.unique(pixels).tolist()
    return MaskSurvey(
        path, pixels.shape, frozenset(values), frozenset(solid), stored.lossy, stored.palette
    )


def infer_encoding(
    surveys: Sequence[MaskSurvey], class_count: int | None, ignore: int | None
) -> MaskEncoding:
    """Choose an encoding, or raise DataError where the masks can be read in several ways."""
    _check_palettes(surveys)
    folder = surveys[0].path.parent
    values = sorted(_all_values(surveys) - {ignore})
    if len(values) < 2:
        raise DataError(f"Every mask in {folder} holds one value only, so no object is marked.")
    if class_count in (None, 2) and _is_smeared_binary(surveys, values):
        _check_no_faint_masks(surveys)
        return MaskEncoding((0, 255), threshold=_HALF, ignore=ignore)
    if lossy := next((survey.path for survey in surveys if survey.lossy), None):
        raise DataError(
            f"{lossy} is a JPEG, which keeps only black and white labels apart. "
            "Save the masks as PNG."
        )
    if ignore is None and class_count != len(values) and _ends_in_ignore(values):
        _check_no_faint_masks(surveys)
        _check_no_specks(surveys)
        ignore = values.pop()
    if class_count is not None and len(values) != class_count:
        if values[-1] >= class_count:
            raise DataError(
                f"{class_count} classes were named, background included, but the masks in "
                f"{folder} hold {_listed(values)}. Name one class for each value, or pass --ignore."
            )
        values = list(range(class_count))
    if len(values) > (IGNORE if class_count else _MOST_UNNAMED_CLASSES):
        raise DataError(
            f"The masks in {folder} hold {_listed(values)}. If these are classes (at most "
            f"{IGNORE}), name them with --classes. Otherwise save one value for each class."
        )
    return MaskEncoding(tuple(values), ignore=ignore)


def adopt_encoding(
    surveys: Sequence[MaskSurvey], encoding: MaskEncoding, ignore: int | None
) -> MaskEncoding:
    """Read new masks with a model's encoding, even where they lack one of its classes."""
    if ignore is not None:
        encoding = replace(encoding, ignore=ignore)
    known = {encoding.ignore, *encoding.values}
    stranger = next((survey for survey in surveys if not survey.values <= known), None)
    if len(encoding.values) == 2:
        # Two classes mean the same whether they are saved as 0/1, 0/255 or JPEG.
        values = _all_values(surveys)
        marked_with_255 = encoding.ignore == IGNORE and values == {0, IGNORE} and ignore is None
        if stranger is None and not marked_with_255:
            return encoding
        return infer_encoding(surveys, 2, ignore)
    if stranger is not None:
        raise DataError(
            f"{stranger.path} holds {_listed(sorted(stranger.values - known))}, but the model's "
            f"classes were stored as {_listed(encoding.values)}. Save the masks alike, or pass "
            "--classes or --ignore."
        )
    return encoding


def _all_values(surveys: Sequence[MaskSurvey]) -> set[int]:
    return set().union(*(survey.values for survey in surveys))


def _is_smeared_binary(surveys: Sequence[MaskSurvey], values: list[int]) -> bool:
    """Black and white with noise or soft edges: in-between values, but no region of them."""
    regions = any(s.palette or max(s.solid, default=0) > _NOISE for s in surveys)
    if regions or not 255 - _NOISE <= values[-1] <= 255:
        return False
    # One or two in-between values are thin classes. Smoothing leaves more.
    return any(s.lossy for s in surveys) or sum(value > _NOISE for value in values[:-1]) > 2


def _ends_in_ignore(values: list[int]) -> bool:
    return len(values) > 2 and values[-1] == IGNORE and values[-2] <= _NOISE


def _check_no_faint_masks(surveys: Sequence[MaskSurvey]) -> None:
    """Refuse 0/1 masks among 0/255 ones: either reading would silently drop objects."""
    faint = [s.path for s in surveys if s.values == {0, 1} and not s.lossy]
    bright = [s for s in surveys if max(s.values) > _HALF]
    if faint and bright and all(s.lossy or 1 not in s.values for s in bright):
        raise DataError(
            f"{faint[0]} marks objects with 1 but {bright[0].path} with 255. Save all masks "
            "alike, or pass --ignore 255 if those pixels are unlabelled."
        )


def _check_no_specks(surveys: Sequence[MaskSurvey]) -> None:
    """Refuse to ignore 255 for the sake of low values that may be stray pixels."""
    if not any(survey.solid for survey in surveys):
        speck = next(survey for survey in surveys if survey.values - {0, IGNORE})
        raise DataError(
            f"{speck.path} has specks of {_listed(sorted(speck.values - {0, IGNORE}))} beside "
            "255. Clean it, or pass --ignore 255 if 255 marks unlabelled pixels."
        )


def _check_palettes(surveys: Sequence[MaskSurvey]) -> None:
    indexed = [survey.path for survey in surveys if survey.palette]
    others = [s.path for s in surveys if not s.palette and max(s.values) > _NOISE]
    if indexed and others:
        raise DataError(
            f"{indexed[0]} holds palette indices but {others[0]} holds greys or colours. "
            "Save the masks with one palette, or as RGB."
        )
    first: dict[int, tuple[tuple[int, ...], Path]] = {}
    for survey in surveys:
        for index, colour in survey.palette.items():
            known, path = first.setdefault(index, (colour, survey.path))
            if known != colour:
                raise DataError(
                    f"Palette entry {index} is {known} in {path} but {colour} in {survey.path}. "
                    "Save the masks with one palette, or as RGB."
                )


def _listed(values: Sequence[int]) -> str:
    shown = ", ".join(map(describe_value, values[:8])) + (", ..." if len(values) > 8 else "")
    return f"{len(values)} values ({shown})" if len(values) > 1 else f"the value {shown}"
