import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps
from support import pixels

from kerasseg import DataError, load_dataset
from kerasseg.data.images import read_image
from kerasseg.runtime.segmenter import as_rgb

RGB = pixels(12, 20).astype(np.uint8)
RGB[0, :2] = [[0] * 3, [255] * 3]
GREY = RGB[..., 1]
DEEP = RGB.astype(np.uint16) * 16 + 9


def dicom(path, values, photometric="MONOCHROME2", **tags):
    file = pydicom.Dataset()
    file.SOPClassUID, file.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
    file.set_pixel_data(values, photometric, 8 * values.itemsize)
    file.update(tags)
    file.save_as(path, enforce_file_format=True)


def pillow(array, mode=None, **options):
    return lambda path: Image.fromarray(array).convert(mode).save(path, **options)


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


CT = (GREY.astype(np.int16) + 1000, "MONOCHROME2")
WINDOW = {"RescaleSlope": 2, "RescaleIntercept": -2000, "WindowCenter": 128, "WindowWidth": 256}
FILES = {
    "grey.png": (pillow(GREY), GREY),
    "rgba.png": (pillow(RGB, "RGBA"), RGB),
    "palette.png": (pillow(GREY, "P"), GREY),
    "palette.tif": (pillow(GREY, "P"), GREY),
    "cmyk.tif": (pillow(RGB, "CMYK"), RGB),
    "lzw.TIFF": (pillow(RGB, compression="tiff_lzw"), RGB),
    "deep.png": (lambda path: cv2.imwrite(path, DEEP[..., ::-1]), RGB),
    "deep.tif": (tiff(DEEP), RGB),
    "float.tif": (tiff(GREY / 255 - 3), GREY),
    "tagged_grey.tif": (tiff(RGB, photometric="minisblack", planarconfig="contig"), RGB),
    "planar.tif": (tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"), RGB),
    "white_is_zero.tif": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "colour.dcm": (lambda path: dicom(path, RGB, "RGB"), RGB),
    "inverted.dcm": (lambda path: dicom(path, 5000 - DEEP[..., 1], "MONOCHROME1"), GREY),
    "window.dcm": (lambda path: dicom(path, *CT, **WINDOW), np.minimum(GREY * 2.0, 255)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_picture(name, tmp_path):
    write, expected = FILES[name]
    write(tmp_path / name)
    expected = expected if expected.ndim == 3 else np.dstack([expected] * 3)
    np.testing.assert_array_equal(read_image(tmp_path / name), expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_pillow_turns_a_png(orientation, tmp_path):
    picture = Image.fromarray(RGB)
    picture.getexif()[0x0112] = orientation
    tifffile.imwrite(tmp_path / "a.tif", RGB, extratags=[(0x0112, "H", 1, orientation)])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), ImageOps.exif_transpose(picture))


def test_a_16_bit_frame_on_the_device_is_mapped_as_its_file_is():
    np.testing.assert_array_equal(as_rgb(DEEP), RGB)


def test_stacks_and_huge_images_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.zeros((7, 8, 9), np.uint8))
    tifffile.imwrite(tmp_path / "huge.tif", shape=(20_000, 20_000), dtype=np.uint8)
    Image.new("1", (20_000, 20_000)).save(tmp_path / "huge.png")
    dicom(tmp_path / "huge.dcm", GREY, Rows=20_000, Columns=20_000)
    dicom(tmp_path / "stack.dcm", np.zeros((7, 8, 9), np.uint8))
    for path in tmp_path.iterdir():
        with pytest.raises(DataError, match="limit" if path.stem == "huge" else "its own image"):
            read_image(path)


def test_cvc_clinicdb_is_in_colour(real_data):
    for sample in load_dataset(real_data / "samples/cvc-clinicdb"):
        red, _, blue = sample.image[sample.mask == 1].mean(axis=0)
        assert red > blue + 30
