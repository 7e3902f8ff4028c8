"""Annotation files that each describe one image: LabelMe, Aperio and YOLO."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from kerasseg.data.annotations.shapes import BACKGROUND, Drawing, Polygon, Runs, Shape
from kerasseg.data.decoding import reading
from kerasseg.data.limits import read_bounded
from kerasseg.errors import DataError
from kerasseg.extras import require

SUFFIXES = frozenset({".json", ".txt", ".xml"})
_APERIO_ELLIPSE, _APERIO_LINES = "2", ("3", "4")
# Tools let a corner stray a little past the edge. Pixels stray far.
_FARTHEST_SHARE = 2


def read_drawing(paths: Sequence[Path], yolo_names: Mapping[int, str]) -> Drawing:
    found: list[Shape | None] = []
    size = None
    for path in paths:
        with reading(path):
            content = read_bounded(path)
            if path.suffix.lower() == ".txt":
                found += _yolo(path, content.decode("utf-8-sig"), yolo_names)
            elif path.suffix.lower() == ".xml":
                found += _aperio(path, ElementTree.fromstring(content))
            else:
                drawn = json.loads(content)
                found += [_labelme(path, shape) for shape in drawn["shapes"]]
                if drawn.get("imageHeight") and drawn.get("imageWidth"):
                    size = int(drawn["imageHeight"]), int(drawn["imageWidth"])
    return Drawing.of(paths, found, size)


def _labelme(path: Path, shape: dict[str, Any]) -> Shape | None:
    label, kind = str(shape["label"]), shape.get("shape_type") or "polygon"
    points = np.asarray(shape["points"], float).reshape(-1, 2)
    if kind == "circle":
        return Polygon.ellipse(path, label, points[0], np.hypot(*(points[1] - points[0])))
    if kind == "rectangle" and len(points) == 2:
        (x0, y0), (x1, y1) = points
        return Polygon.checked(path, label, [x0, y0, x1, y0, x1, y1, x0, y1])
    if kind == "mask":
        left, top = points.min(axis=0).astype(int).tolist()
        box = np.asarray(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L")) > 0
        box = box[max(0, -top) :, max(0, -left) :]
        changes = np.flatnonzero(np.diff(box.T.ravel(), prepend=False, append=False))
        return Runs(label, np.diff(changes, prepend=0), len(box), max(0, top), max(0, left))
    has_area = kind not in ("line", "linestrip", "point", "points")
    return Polygon.checked(path, label, points) if has_area else None


def _aperio(path: Path, root: ElementTree.Element) -> list[Shape | None]:
    if root.tag != "Annotations":
        raise DataError(f"{path} is not Aperio XML. Name the folder of labels with --masks.")
    shapes: list[Shape | None] = []
    # Layers with holes go first, so that another may fill a hole.
    layers = sorted(root.iter("Annotation"), key=lambda x: x.find(".//*[@NegativeROA='1']") is None)
    for layer in layers:
        attributes = layer.findall("Attributes/Attribute")
        names = [x.get("Name", "") for x in (layer, *attributes)]
        names += [x.get("Value", "") for x in attributes]
        label = next((x for x in names if x.strip() and x != "Description"), "foreground")
        # Holes go last, to be cut out of the layer's other regions.
        for region in sorted(layer.iter("Region"), key=lambda x: x.get("NegativeROA") == "1"):
            own = BACKGROUND if region.get("NegativeROA") == "1" else label
            corners = [[x.attrib[axis] for axis in "XY"] for x in region.iter("Vertex")]
            polygon = Polygon.checked(path, own, corners)
            if region.get("Type") == _APERIO_ELLIPSE and len(corners) == 2:
                centre, radii = polygon.points.mean(axis=0), np.ptp(polygon.points, axis=0) / 2
                polygon = Polygon.ellipse(path, own, centre, radii)
            shapes.append(None if region.get("Type") in _APERIO_LINES else polygon)
    return shapes


def _yolo(path: Path, text: str, names: Mapping[int, str]) -> list[Shape]:
    shapes: list[Shape] = []
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        values, place = np.array(line.split(), float), f"{path}, line {number},"
        if len(values) in (5, 6):
            raise DataError(f"{place} is a box, not an outline. Export YOLO segmentation labels.")
        if len(values) % 2 == 0 or np.abs(values[1:]).max(initial=0) > _FARTHEST_SHARE:
            raise DataError(f"{place} is not a class and then pairs of x and y from 0 to 1.")
        if values[0] < 0 or values[0] % 1 or (names and values[0] not in names):
            raise DataError(f"{place} has class {values[0]:g}, which is not in the list of names.")
        label = names.get(int(values[0]), f"class {values[0]:.0f}")
        shapes.append(Polygon.checked(path, label, values[1:], in_shares=True))
    return shapes


def read_yolo_names(files: Sequence[Path]) -> dict[int, str]:
    """Find the class names in a YAML file, or in a list of them, among a folder's files."""
    for path in sorted(files, key=lambda path: len(path.parts)):
        with reading(path):
            names: Any = None
            if path.suffix.lower() in (".yaml", ".yml"):
                require("formats", "yaml")
                import yaml

                # The base loader keeps names such as `no` and `1.0` as text.
                content = yaml.load(read_bounded(path), yaml.BaseLoader)
                names = content.get("names") if isinstance(content, dict) else None
            elif path.name.lower() in ("classes.txt", "obj.names"):
                names = read_bounded(path).decode("utf-8-sig").strip().splitlines()
            if names:
                listed = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): name.strip() for index, name in listed}
    return {}
