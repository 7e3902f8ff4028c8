"""A sheet of images with their labels drawn on."""

import numpy as np
from PIL import Image, ImageDraw

from kerasseg.cores import in_parallel
from kerasseg.data.dataset import Dataset
from kerasseg.runtime.drawing import PALETTE, thumbnail

_COLUMNS, _MOST, _SIDE, _LINE = 6, 24, 256, 20
_LETTERS = 34


def preview_sheet(data: Dataset, held: np.ndarray) -> Image.Image:
    """`held` is (images, classes), true where an image has a class. Rare classes are shown too."""
    firsts = held.argmax(axis=0)[np.argsort(held.sum(axis=0))].tolist()
    evenly = np.linspace(0, len(data) - 1, _MOST).round().astype(int).tolist()
    samples = [data[index] for index in sorted([*dict.fromkeys(firsts + evenly)][:_MOST])]
    columns = min(_COLUMNS, len(samples))
    top = _LINE * -(-(len(data.classes) - 1) // columns) + _LINE // 2
    size = columns * _SIDE, top + -(-len(samples) // columns) * (_SIDE + _LINE)
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for index, name in enumerate(data.classes[1:]):
        x, y = index % columns * _SIDE + 4, index // columns * _LINE + 4
        draw.rectangle((x, y, x + 14, y + 14), tuple(PALETTE[index + 1].tolist()))
        draw.text((x + 20, y), _caption(name), "black", font_size=13)
    pictures = in_parallel(lambda x: thumbnail(x.image, x.mask, _SIDE - 4), samples)
    for index, picture in enumerate(pictures):
        x, y = index % columns * _SIDE + 2, top + index // columns * (_SIDE + _LINE)
        draw.text((x, y + 3), _caption(samples[index].name), "black", font_size=13)
        sheet.paste(picture, (x, y + _LINE))
    return sheet


def _caption(name: str) -> str:
    return " ".join(name.encode(errors="replace").decode().split())[-_LETTERS:]
