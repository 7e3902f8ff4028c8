"""Decide, once for a whole data set, what the values in its masks mean."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kerasseg.data.limits import MOST_CLASSES
from kerasseg.data.masks import COLOUR, IGNORE, NOISE, MaskEncoding, colours, describe_value
from kerasseg.data.survey import MaskSurvey
from kerasseg.errors import DataError

Surveys = Sequence[MaskSurvey]

# More distinct values than this are object numbers or blur far more often than classes.
_MOST_UNNAMED_CLASSES = 32
# Fewer values than these that fill no patch are thin classes, not soft edges.
_FEWEST_BLENDS = 8
# A level with less than this share of the objects' solid area is an artefact of compression.
_LEAST_SHARE = 0.002
_MOST_TIPS_OF_AN_OBJECT, _MOSTLY = 6, 0.7
_HALF, _DEEP_WHITE = 127, 65535


def infer_encoding(surveys: Surveys, class_count: int | None, ignore: int | None) -> MaskEncoding:
    """Choose an encoding, or raise DataError where the masks can be read in several ways."""
    _check_palettes(surveys)
    return _with_background_first(surveys, _rising_encoding(surveys, class_count, ignore))


def stated_encoding(surveys: Surveys, values: Sequence[int], ignore: int | None) -> MaskEncoding:
    """Use the values that the user gave for the classes."""
    strangers = _all_values(surveys) - {*values, ignore}
    levels = _blended_levels(surveys, sorted(strangers), ignore) or strangers
    if far := sorted(x for x in levels if x <= NOISE >= max(values) or _gap(x, values) > NOISE):
        path = next((x.path for x in surveys if far[0] in x.values), surveys[0].path)
        raise DataError(f"{path} holds {_listed(far)}, which neither --classes nor --ignore gives.")
    return MaskEncoding(tuple(values), ignore=ignore, nearest=bool(strangers))


def _with_background_first(surveys: Surveys, encoding: MaskEncoding) -> MaskEncoding:
    """The lowest value is the background, unless another surrounds the objects. Ids keep theirs."""
    values, is_indexed = encoding.values, any(survey.palette for survey in surveys)
    if values[-1] == len(values) - 1 and not is_indexed:
        return encoding
    edges: Counter[int] = Counter()
    for survey in surveys:
        edges.update(survey.border)
    ids = encoding.class_ids(np.array([[*edges]]))[0]
    shares = np.bincount(ids, [*edges.values()], IGNORE + 1)[: len(values)] / edges.total()
    top = int(shares.argmax())
    is_black = all(not any(x.palette.get(values[top], ())) for x in surveys)
    needed = 0.5 if values[0] >= COLOUR else 0.9
    if top == 0 or shares[top] < needed or shares[0] > 1 - needed or (is_indexed and not is_black):
        return encoding
    others = [value for value in values if value != values[top]]
    return replace(
        encoding, values=(values[top], *(others[::-1] if values[top] == 255 else others))
    )


def _rising_encoding(surveys: Surveys, class_count: int | None, ignore: int | None) -> MaskEncoding:
    folder = surveys[0].path.parent
    values = sorted(_all_values(surveys) - {ignore})
    if len(values) < 2:
        raise DataError(f"Every mask in {folder} holds one value only, so no object is marked.")
    if class_count in (None, 2):
        if _numbers_objects(surveys, values, told=class_count == 2):
            return MaskEncoding((0, 1), threshold=0, ignore=ignore)
        if _is_black_and_white(surveys, values):
            _check_no_faint_masks(surveys)
            return MaskEncoding((0, 255), threshold=_HALF, ignore=ignore)
        marks = [value for value in values if value > NOISE]
        one_each = len(marks) == len(values) - 1 > 1 and all(len(x.values) < 3 for x in surveys)
        if one_each and (class_count or 255 - NOISE <= marks[0] < marks[-1] <= 255):
            return MaskEncoding((0, marks[-1]), threshold=NOISE, ignore=ignore)
    levels = _blended_levels(surveys, values, ignore, class_count)
    if class_count != len(values) and levels:
        if class_count in (None, len(levels)):
            return MaskEncoding(tuple(levels), ignore=ignore, nearest=True)
        values = levels
    elif lossy := next((survey.path for survey in surveys if survey.lossy), None):
        raise DataError(f"{lossy} is a JPEG, which has blurred its labels. Save the masks as PNG.")
    if ignore is None and class_count != len(values) and _ends_in_ignore(values):
        _check_no_faint_masks(surveys)
        _check_no_specks(surveys)
        ignore = values.pop()
    if class_count != len(values):
        _check_one_scale(surveys, ignore)
    if class_count is not None and len(values) != class_count:
        if values[-1] >= class_count:
            raise DataError(
                f"{class_count} classes were named, background included, but the masks in "
                f"{folder} hold {_listed(values)}. Name one class for each value, or pass --ignore."
            )
        values = list(range(class_count))
    if not class_count and len(values) > _MOST_UNNAMED_CLASSES:
        raise DataError(
            f"The masks in {folder} hold {_listed(values)}. If these are classes (at most "
            f"{MOST_CLASSES}), name them with --classes. If they number objects, name two classes."
        )
    return MaskEncoding(tuple(values), ignore=ignore)


def adopt_encoding(surveys: Surveys, encoding: MaskEncoding, ignore: int | None) -> MaskEncoding:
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
        # Only a model that was trained on merged values may merge them here.
        own = infer_encoding(surveys, 2 if encoding.threshold in (0, NOISE) else None, ignore)
        if len(own.values) > 2:
            raise DataError(
                f"The masks in {surveys[0].path.parent} hold {_listed(own.values)}, but the model "
                "has two classes. Pass --classes or --ignore."
            )
        return own
    if stranger is None:
        return encoding
    levels = _blended_levels(surveys, sorted(_all_values(surveys)), encoding.ignore)
    apart = min(_gap(value, set(encoding.values) - {value}) for value in encoding.values) > NOISE
    if levels and apart and all(_gap(level, encoding.values) <= NOISE for level in levels):
        return replace(encoding, nearest=True)
    raise DataError(
        f"{stranger.path} holds {_listed(sorted(stranger.values - known))}, but the model's "
        f"classes were stored as {_listed(encoding.values)}. Save the masks alike, or pass "
        "--classes or --ignore."
    )


def _all_values(surveys: Surveys) -> set[int]:
    return set().union(*(survey.values for survey in surveys))


def _numbers_objects(surveys: Surveys, values: list[int], told: bool) -> bool:
    """Tell whether each value is one object, and the values count them rather than name kinds."""
    counts = [len(survey.values - {0}) for survey in surveys]
    solid = sum(len(survey.solid.keys() - {0}) for survey in surveys)
    if values[0] or any(survey.lossy for survey in surveys) or 2 * solid < sum(counts):
        return False
    if len(values) < 3 or _ends_in_ignore(values):
        return False
    if sum(survey.tips for survey in surveys) > _MOST_TIPS_OF_AN_OBJECT * sum(counts):
        return False
    gapless = [max(s.values) == count for s, count in zip(surveys, counts, strict=True) if count]
    counted = sum(gapless) >= _MOSTLY * len(gapless)
    if told:
        return counted or len(values) > _FEWEST_BLENDS
    never_repeated = len(values) > max(_MOST_UNNAMED_CLASSES, sum(counts) / 1.5)
    varying = counted and max(counts) >= 5 and len(set(counts) - {0}) >= 3
    if varying and max(counts) <= _FEWEST_BLENDS:
        raise DataError(
            f"The values 1 to {values[-1]} in {surveys[0].path.parent} may number objects or name "
            "classes. With --classes, name two classes for objects, or else one for each value."
        )
    return max(counts) > _MOST_UNNAMED_CLASSES or never_repeated or varying


def _is_black_and_white(surveys: Surveys, values: list[int]) -> bool:
    """Allow for noise and soft edges: in-between values, but no region of them."""
    if values == [0, 255, _DEEP_WHITE]:
        return all(len(survey.values) <= 2 for survey in surveys)
    greys = (value for survey in surveys for value in survey.solid if NOISE < value < 255 - NOISE)
    if any(greys) or any(s.palette for s in surveys) or not 255 - NOISE <= values[-1] <= 255:
        return False
    # One or two in-between values are thin classes. Smoothing leaves more.
    return any(s.lossy for s in surveys) or sum(value > NOISE for value in values[:-1]) > 2


def _blended_levels(
    surveys: Surveys, values: list[int], ignore: int | None, wanted: int | None = None
) -> list[int]:
    """List the greys or colours that were painted, if edges or compression have blended them."""
    areas: Counter[int] = Counter()
    for survey in surveys:
        areas.update(survey.solid)
    del areas[ignore or -1]
    blends = sum(value > NOISE and value not in areas for value in values)
    if any(s.palette for s in surveys) or blends < _FEWEST_BLENDS or not areas:
        return []
    levels: list[int] = []
    least = 0.0
    for value, area in areas.most_common():
        is_large = area >= least or len(levels) < (wanted or 0)
        if is_large and (not levels or _gap(value, levels) > NOISE):
            levels.append(value)
            least = _LEAST_SHARE * area if len(levels) == 2 else least
        if len(levels) > _MOST_UNNAMED_CLASSES:
            return []
    # Compression may have tinted black or white, which must still sort as a grey.
    levels = [as_grey(level) for level in levels]
    return sorted(levels) if len(levels) > 1 else []


def as_grey(value: int) -> int:
    rgb = colours(value)
    return int(rgb.mean().round()) if value >= COLOUR and np.ptp(rgb) <= NOISE // 4 else value


def _gap(value: int, others: Sequence[int] | set[int]) -> int:
    return int(np.abs(colours(list(others)) - colours(value)).max(axis=-1).min())


def _ends_in_ignore(values: list[int]) -> bool:
    # Class ids are small, or at least run on from zero.
    ids = values[-2] <= NOISE or values[-2] == len(values) - 2 < IGNORE - 1
    return len(values) > 2 and values[-1] in (IGNORE, _DEEP_WHITE) and ids


def _check_no_faint_masks(surveys: Surveys) -> None:
    """Refuse 0/1 masks among 0/255 ones: either reading would silently drop objects."""
    faint = [s.path for s in surveys if s.values == {0, 1} and not s.lossy]
    bright = [s for s in surveys if max(s.values) > _HALF]
    if faint and bright and all(s.lossy or 1 not in s.values for s in bright):
        white = max(bright[0].values)
        raise DataError(
            f"{faint[0]} marks objects with 1 but {bright[0].path} with {white}. Save all masks "
            f"alike, or pass --ignore {white} if those pixels are unlabelled."
        )


def _check_one_scale(surveys: Surveys, ignore: int | None) -> None:
    """Refuse class ids in some files and grey levels or colours in others."""
    marks = {s.path: s.values - {0, ignore} for s in surveys if s.values - {0, ignore}}
    low = [path for path, own in marks.items() if max(own) <= _FEWEST_BLENDS]
    high = [path for path, own in marks.items() if min(own) > 2 * NOISE]
    if low and high and len(low) + len(high) == len(marks):
        raise DataError(
            f"{low[0]} holds class ids but {high[0]} holds greys or colours. Save all masks alike, "
            "or name a class for each value with --classes."
        )


def _check_no_specks(surveys: Surveys) -> None:
    """Refuse to ignore 255 for the sake of low values that may be stray pixels."""
    if not any(survey.solid.keys() - {0, IGNORE} for survey in surveys):
        speck = next(survey for survey in surveys if survey.values - {0, IGNORE})
        raise DataError(
            f"{speck.path} has specks of {_listed(sorted(speck.values - {0, IGNORE}))} beside "
            "255. Clean it, or pass --ignore 255 if 255 marks unlabelled pixels."
        )


def _check_palettes(surveys: Surveys) -> None:
    indexed = [survey.path for survey in surveys if survey.palette]
    others = [s.path for s in surveys if not s.palette and max(s.values) > NOISE]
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
