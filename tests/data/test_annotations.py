import base64
import io
import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from support import pixels

from kerasseg import DataError, load_dataset
from kerasseg.data.annotations.shapes import Drawing, Polygon
from kerasseg.data.masks import MaskEncoding

SIZE = (30, 40)
# In order of the classes' numbers, which is that of their names too.
BOXES = {"lesion": (4, 6, 20, 18), "tool": (24, 3, 36, 27)}
EXPECTED = np.zeros(SIZE, np.uint8)
for class_id, (left, top, right, bottom) in enumerate(BOXES.values(), start=1):
    EXPECTED[top:bottom, left:right] = class_id


def corners(name):
    left, top, right, bottom = BOXES[name]
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def put(root, files):
    """Write text files, and a picture for each name that has None."""
    for index, (name, content) in enumerate(files.items()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.fromarray(pixels(*SIZE, seed=index).astype(np.uint8)).save(root / name)
        else:
            (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def coco(outline, file_name="a.png"):
    names = {9: "tool", 0: "unused", 3: "lesion"}
    return {
        "images": [{"id": 7, "file_name": file_name, "height": 30, "width": 40}],
        "categories": [{"id": number, "name": name} for number, name in names.items()],
        "annotations": [
            {"image_id": 7, "category_id": number, "segmentation": outline(name)}
            for number, name in ((9, "tool"), (3, "lesion"))
        ],
    }


def polygon(name):
    return [np.ravel(corners(name)).tolist()]


def packed(name, mask=None):
    mask = [*BOXES].index(name) + 1 == EXPECTED if mask is None else mask
    runs = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {**runs, "counts": runs["counts"].decode()}


def labelme(*shapes):
    return {
        "shapes": [
            dict(zip(("label", "shape_type", "points", "mask"), x, strict=False)) for x in shapes
        ]
    }


def brushed(name):
    left, top, right, bottom = BOXES[name]
    Image.new("1", (right - left, bottom - top), 1).save(file := io.BytesIO(), "PNG")
    return name, "mask", corners(name)[::2], base64.b64encode(file.getvalue()).decode()


def yolo(number, name):
    return " ".join(map(str, [number, *(np.divide(corners(name), SIZE[::-1])).ravel()]))


def region(points, attributes=""):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    return f"<Region {attributes}><Vertices>{vertices}</Vertices></Region>"


def aperio(**layers):
    inner = (
        f'<Annotation Name="{x}"><Regions>{y}</Regions></Annotation>' for x, y in layers.items()
    )
    return f"<Annotations>{''.join(inner)}</Annotations>"


DRAWN = labelme(("tool", "rectangle", corners("tool")[::-2]), ("lesion", None, corners("lesion")))
YOLO = f"\ufeff{yolo(1, 'tool')}\r\n\r\n{yolo(0, 'lesion')} \r\n"
FOLDERS = {
    "COCO polygons": {"images/a.png": None, "annotations/instances.json": coco(polygon)},
    "COCO runs": {"x/a.png": None, "_annotations.coco.json": coco(packed, r"C:\old\x\a.png")},
    "LabelMe": {"a.png": None, "a.json": DRAWN, "notes.json": "{"},
    "LabelMe brush": {"img/a.png": None, "ann/a.json": labelme(*map(brushed, BOXES))},
    "YOLO": {"images/a.png": None, "labels/a.txt": YOLO, "d.yml": "names: [lesion, tool]"},
    "YOLO beside": {"a.png": None, "a.txt": YOLO, "classes.txt": "lesion\ntool\n"},
    "Aperio": {"a.tif": None, "a.XML": aperio(**{x: region(corners(x)) for x in BOXES})},
}


@pytest.mark.parametrize("kind", FOLDERS)
def test_every_kind_of_annotation_gives_the_same_mask(kind, tmp_path):
    data = load_dataset(put(tmp_path, FOLDERS[kind]))
    assert data.classes == ("background", "lesion", "tool")
    np.testing.assert_array_equal(data[0].mask, EXPECTED)


def test_each_split_has_its_own_coco_file(tmp_path):
    files = {"train2017/a.png": None, "val2017/a.png": None, "notes/captions.json": {"a": 1}}
    files |= {"ann/instances_train2017.json": coco(polygon)}
    files |= {"ann/instances_val2017.json": {**coco(polygon), "annotations": []}}
    data = load_dataset(put(tmp_path, files))
    assert [(x.split, x.image_path.parent.name, x.mask.any()) for x in data] == [
        ("train", "train2017", True),
        ("val", "val2017", False),
    ]
    (tmp_path / "train2017/a.png").rename(tmp_path / "train2017/b.png")
    data = load_dataset(tmp_path, classes=data.classes)
    assert [(x.split, x.mask.any()) for x in data] == [("val", False)]


def test_named_classes_are_yolos_numbers_and_a_stray_mask_hides_nothing(tmp_path):
    files = {
        f"{name}{suffix}": text
        for name in "abcde"
        for suffix, text in ((".png", None), (".txt", yolo(1, "tool")))
    }
    data = load_dataset(put(tmp_path, {**files, "a_mask.png": None}), classes=["bg", "x", "y"])
    np.testing.assert_array_equal([x.mask for x in data], [EXPECTED * (EXPECTED == 2)] * 5)


@given(st.integers(0, 999))
def test_packed_runs_match_pycocotools(tmp_path_factory, seed):
    mask = cv2.resize(np.random.default_rng(seed).random((5, 7)), SIZE[::-1]) > 0.5
    content = coco(lambda name: packed(name, mask))
    content["annotations"].pop()
    root = put(tmp_path_factory.mktemp("runs"), {"a.png": None, "coco.json": content})
    np.testing.assert_array_equal(load_dataset(root)[0].mask, mask)


@given(st.integers(0, 999))
def test_a_polygon_covers_the_centres_that_opencv_finds_inside_it(seed):
    points = np.random.default_rng(seed).uniform(-10, 50, (seed % 9 + 3, 2)).astype(np.float32)
    drawing = Drawing((), (Polygon("x", points.astype(float)),))
    mask = drawing.read(MaskEncoding((0, 1), labels=("background", "x")), SIZE)
    for (y, x), inside in np.ndenumerate(mask):
        assert inside == (cv2.pointPolygonTest(points, (x + 0.5, y + 0.5), False) > 0)


def test_circles_holes_lines_and_hidden_shapes(tmp_path):
    shapes = ("Cup ", "circle", [[20, 15], [25, 15]]), ("disc", "circle", [[20, 15], [20, 27]])
    shapes += ("cup", "line", [[0, 0], [9, 9]]), ("__ignore__", "rectangle", [[0, 0], [2, 2]])
    data = load_dataset(put(tmp_path / "1", {"a.png": None, "a.json": labelme(*shapes)}))
    areas = [np.sum(data[0].mask == k) for k in (1, 2, 255)]
    assert areas == pytest.approx([25 * np.pi, 119 * np.pi, 4], rel=0.04)
    assert "Skipped 1 of the shapes" in data.notes[0]
    ring = region([[6, 8], [12, 16]], 'Type="2" NegativeROA="1"') + region(corners("lesion"))
    data = load_dataset(put(tmp_path / "2", {"a.png": None, "a.xml": aperio(ring=ring)}))
    assert data[0].mask.sum() == pytest.approx(16 * 12 - 12 * np.pi, abs=3)


def test_a_models_labels_hold_in_a_folder_that_lacks_one(tmp_path):
    old = load_dataset(put(tmp_path / "old", FOLDERS["LabelMe"]), classes=["bg", "tool", "lesion"])
    new = put(tmp_path / "new", {"a.png": None, "a.json": labelme(brushed("lesion"))})
    model = {"classes": old.classes, "encoding": old.encoding}
    np.testing.assert_array_equal(load_dataset(new, **model)[0].mask, 2 * (EXPECTED == 1))
    put(new, {"a.json": labelme(("clip", None, corners("tool")))})
    with pytest.raises(DataError, match=r"a\.json has the label 'clip'"):
        load_dataset(new, **model)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "0 .5 .5 .2 .2", "line 1, is a box"),
        ("a.txt", "0 4 6 20 6 20 18", "from 0 to 1"),
        ("a.json", {**DRAWN, "imageHeight": 40, "imageWidth": 30}, "is 30x40 but"),
        ("a.json", '{"shapes": [', "cannot be read"),
        ("a.json", labelme(("x", None, [[0, 0]] * 100_001)), "limit of 100,000"),
        ("a.json", labelme(("x", None, [[0, 0], [1, 5], [1e300, 2]])), "not a place"),
        ("a.json", labelme(*((f"{i}", None, corners("tool")) for i in range(255))), "limit of 255"),
        ("a.xml", "<annotation/>", "not Aperio"),
        ("all.json", coco(lambda name: []), "only a box"),
        ("all.json", coco(lambda name: {"size": [30, 40], "counts": [9, 10**15]}), "do not fill"),
        ("all.json", coco(lambda name: {"size": [10**6] * 2, "counts": [10**12]}), "limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_faulty_annotation_is_named(name, content, cause, tmp_path):
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        load_dataset(put(tmp_path, {"a.png": None, name: content}))


def test_monusegs_own_polygons_give_its_published_mask(real_data, tmp_path):
    (outlines,) = (real_data / "samples/monuseg-xml").iterdir()
    published = next(x for x in load_dataset(real_data / "monuseg") if x.name == outlines.stem)
    for path in (outlines, published.image_path):
        shutil.copy(path, tmp_path)
    ours, theirs = load_dataset(tmp_path)[0].mask, published.mask
    assert 2 * np.sum(ours & theirs) / (ours.sum() + theirs.sum()) > 0.98
