"""The most that kerasseg reads. Each is checked before the memory for it is taken."""

from pathlib import Path

from kerasseg.errors import DataError

# Where Pillow, too, takes a file for a decompression bomb.
MOST_PIXELS = 178_956_970
# Class ids are uint8, and 255 means ignored.
MOST_CLASSES = 255
MOST_POLYGON_POINTS = 100_000
# For the annotations of one image, a table or a list; and for a COCO file.
MOST_TEXT_BYTES = 100_000_000
MOST_COCO_BYTES = 1_000_000_000


def check_pixels(path: Path, height: int, width: int) -> None:
    if height * width > MOST_PIXELS:
        raise DataError(
            f"{path} is {width}x{height}, past the limit of {MOST_PIXELS:,} pixels. "
            "Cut it into pieces."
        )


def read_bounded(path: Path, most: int = MOST_TEXT_BYTES) -> bytes:
    if path.stat().st_size > most:
        raise DataError(f"{path} is past the limit of {most // 10**6} MB for such a file.")
    return path.read_bytes()
