"""COCO files: polygons and run lengths for many images."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasseg.data.annotations.shapes import Drawing, Polygon, Runs, Shape
from kerasseg.data.decoding import reading
from kerasseg.data.limits import MOST_COCO_BYTES, check_pixels, read_bounded
from kerasseg.errors import DataError


@dataclass(frozen=True)
class Coco:
    """Drawings by their image's `file_name`, and the categories in order of id."""

    path: Path
    drawings: dict[str, Drawing]
    labels: list[str]


def read_coco(path: Path) -> Coco | None:
    """Return None for a JSON file of another kind, such as captions or settings."""
    with reading(path):
        content = json.loads(read_bounded(path, MOST_COCO_BYTES))
        if not (
            isinstance(content, dict) and {"images", "annotations", "categories"} <= {*content}
        ):
            return None
        categories = sorted(content["categories"], key=lambda category: int(category["id"]))
        labels = {str(category["id"]): str(category["name"]) for category in categories}
        marks: dict[str, list[Any]] = {str(image["id"]): [] for image in content["images"]}
        if len(marks) < len(content["images"]):
            raise DataError(f"{path} gives two images the same id. Export it again.")
        for mark in content["annotations"]:
            marks[str(mark["image_id"])].append(mark)
        drawings: dict[str, Drawing] = {}
        for image in content["images"]:
            name, own = image["file_name"], marks[str(image["id"])]
            found = [x for mark in own for x in _shapes(path, image, mark, labels)]
            size = (int(image["height"]), int(image["width"])) if image.get("height") else None
            if name in drawings:
                raise DataError(f"{path} lists {name} twice. Keep one.")
            drawings[name] = Drawing.of([path], found, size)
        return Coco(path, drawings, list(labels.values()))


def _shapes(path: Path, image: Any, mark: Any, labels: dict[str, str]) -> Iterator[Shape]:
    label, outline = labels[str(mark["category_id"])], mark.get("segmentation")
    if not outline:
        raise DataError(
            f"{path} has only a box for a {label} in {image['file_name']}. Export outlines, or "
            "name another file with --masks."
        )
    if isinstance(outline, dict):
        (height, width), counts = outline["size"], outline["counts"]
        check_pixels(path, height, width)
        lengths = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
        fits = (height, width) == (image.get("height", height), image.get("width", width))
        in_range = ((lengths >= 0) & (lengths <= height * width)).all()
        if not (fits and in_range and lengths.sum() == height * width):
            raise DataError(f"{path} has run lengths that do not fill {image['file_name']}.")
        yield Runs(label, lengths, height)
    else:
        for points in outline if isinstance(outline[0], list) else [outline]:
            yield Polygon.checked(path, label, points)


def _unpacked(text: str) -> list[int]:
    """Read signed numbers of 5 bits a character. pycocotools can hang or crash on damaged ones."""
    lengths: list[int] = []
    value = shift = 0
    for code in text.encode("ascii"):
        value |= ((code - 48) & 0x1F) << shift
        shift += 5
        if shift > 60:
            raise ValueError("a run length has no end")
        if not (code - 48) & 0x20:
            value -= (1 << shift) * ((code - 48) >> 4 & 1)
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = shift = 0
    return lengths
