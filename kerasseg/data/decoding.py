"""Picture files to their stored values, upright, with one reader for each file type."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from kerasseg.data.limits import check_pixels
from kerasseg.errors import DataError, KerassegError
from kerasseg.extras import require


@dataclass(frozen=True)
class Decoded:
    """`values` is (H, W), or (H, W, C) with alpha last if C is 2 or 4, of any depth.

    With a (N, 3) uint8 `palette`, the values index it. `span` is the values that stand for black
    and for white, if the file says.
    """

    values: np.ndarray
    palette: np.ndarray | None = None
    lossy: bool = False
    span: tuple[float, float] | None = None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for any failure: on damaged bytes, parsers raise errors of every class."""
    try:
        yield
    except KerassegError:
        raise
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(f"{path} cannot be read: {cause}. Replace or remove it.") from error


def decode(path: Path) -> Decoded:
    with reading(path):
        return _READERS.get(path.suffix.lower(), _pillow)(path)


def _pillow(path: Path) -> Decoded:
    with Image.open(path) as image:
        if image.format == "PNG" and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile):
            # Pillow keeps only the high byte of 16-bit colour, which blacks out 12-bit data.
            deep: Any = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            return Decoded(deep[..., [2, 1, 0, 3][: deep.shape[2]]])
        lossy = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "P":
            return Decoded(np.asarray(image), _filled(image.getpalette() or []))
        if image.mode in ("L", "LA", "RGB", "RGBA") or image.mode.startswith(("I", "F")):
            return Decoded(np.asarray(image), lossy=lossy)
        return Decoded(np.asarray(image.convert("L" if image.mode == "1" else "RGB")), lossy=lossy)


def _filled(colours: Any) -> np.ndarray:
    listed = np.reshape(colours, (-1, 3)).astype(np.uint8)
    return np.pad(listed, ((0, max(0, 256 - len(listed))), (0, 0)))


def _tiff(path: Path) -> Decoded:
    require("formats", "tifffile", "imagecodecs")
    import tifffile

    kinds = tifffile.PHOTOMETRIC
    with tifffile.TiffFile(path) as file:
        page, series = file.pages.first, file.series[0]
        check_pixels(path, page.imagelength, page.imagewidth)
        planes = series.size // (page.imagelength * page.imagewidth)
        by_channel = series.axes in ("YXS", "SYX", "CYX") and planes <= 4
        if planes > 1 and not by_channel:
            raise DataError(f"{path} is a stack of {planes} planes. Save each as its own image.")
        values = series.asarray()
        values = np.moveaxis(values, 0, -1) if series.axes in ("SYX", "CYX") else values
        if series.axes == "CYX" and planes != 3:
            raise DataError(f"{path} has {planes} channels. Save it as grey or RGB.")
        values = _upright(values, page.tags.valueof("Orientation", 1))
        if page.photometric == kinds.PALETTE and page.colormap is not None:
            colours = page.colormap.T
            palette = _filled(colours >> 8 if colours.max() > 255 else colours)
            return Decoded(values.astype(np.uint8) if values.dtype == bool else values, palette)
    values = values.astype(np.uint8) * 255 if values.dtype == bool else values
    if page.photometric == kinds.SEPARATED:
        inks = Image.frombytes("CMYK", values.shape[1::-1], values.tobytes())
        values = np.asarray(inks.convert("RGB"))
    elif page.photometric == kinds.MINISWHITE:
        values = ~values
    elif page.photometric == kinds.YCBCR and page.compression != tifffile.COMPRESSION.JPEG:
        values = cv2.cvtColor(values[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return Decoded(values, lossy=page.compression == tifffile.COMPRESSION.JPEG)


def _upright(values: np.ndarray, orientation: int) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation > 4 else values
    rows, columns = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return values[:: -1 if rows else 1, :: -1 if columns else 1]


def _dicom(path: Path) -> Decoded:
    require("formats", "pydicom")
    import pydicom
    from pydicom.pixels import processing

    file = pydicom.dcmread(path, defer_size=1 << 20)
    check_pixels(path, file.Rows, file.Columns)
    if (frames := int(file.get("NumberOfFrames") or 1)) > 1:
        raise DataError(f"{path} holds {frames} frames. Save each as its own image.")
    values = file.pixel_array
    if file.PhotometricInterpretation == "PALETTE COLOR":
        return Decoded(processing.apply_color_lut(values, file))
    if values.ndim == 3:
        return Decoded(values)
    values = processing.apply_modality_lut(values, file)
    span = (0.0, 255.0) if values.dtype == np.uint8 else (float(values.min()), float(values.max()))
    if file.get("WindowWidth") and file.get("WindowCenter") is not None:
        centre, width = (float(np.ravel(x)[0]) for x in (file.WindowCenter, file.WindowWidth))
        span = (centre - width / 2, centre + width / 2 - 1)
    inverted = file.PhotometricInterpretation == "MONOCHROME1"
    return Decoded(values, span=(span[1], span[0]) if inverted else span)


_READERS = {".tif": _tiff, ".tiff": _tiff, ".dcm": _dicom, ".dicom": _dicom, ".ima": _dicom}
SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp", *_READERS})
