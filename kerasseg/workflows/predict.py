"""Write masks for an image or a folder of images."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kerasseg.cores import in_parallel
from kerasseg.data.images import SUFFIXES, list_images, opened, read_image
from kerasseg.errors import DataError, SettingError
from kerasseg.files import PathLike, written_whole
from kerasseg.runtime import drawing
from kerasseg.workflows.model_files import open_segmenter

_SIGNATURE = ("Software", "kerasseg")


@dataclass(frozen=True)
class Predictions:
    """The files written, and a message for each image that could not be read."""

    written: tuple[str, ...]
    failures: tuple[str, ...]


def predict(
    model: PathLike,
    source: PathLike,
    *,
    out: PathLike,
    overlay: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
) -> Predictions:
    """Write one PNG for each image, at the image's size. Its pixel values are class ids.

    Args:
        model: A `.tflite` or `.keras` file.
        source: An image, or a folder that is searched with its subfolders.
        out: A folder or, for one image, a `.png` file.
        overlay: Write the image with its objects tinted and outlined, in place of the mask.
        overwrite: Replace files that are already in `out`. Inputs are never replaced.
        threads: For a `.tflite` file. The default is all cores.
    """
    targets = _targets(Path(source), Path(out))
    inputs = {path.resolve() for path in targets}
    for target in targets.values():
        if target.resolve() in inputs or _is_original(target, Path(source)):
            raise SettingError(f"{target} is an input image. Name another place with --out.")
        if target.exists() and not overwrite:
            raise SettingError(f"{target} already exists. Pass --overwrite or another --out.")
    segmenter = open_segmenter(Path(model), threads)

    signature = PngInfo()
    signature.add_text(*_SIGNATURE)

    def write(path: Path) -> DataError | None:
        try:
            image = read_image(path)
        except DataError as error:
            return error
        mask = segmenter(image)
        picture = (
            Image.fromarray(drawing.overlay(image, mask)) if overlay else drawing.mask_picture(mask)
        )
        with written_whole(targets[path]) as draft:
            picture.save(draft, compress_level=1, pnginfo=signature)
        return None

    errors = in_parallel(write, targets)
    written = (str(path) for path, error in zip(targets.values(), errors, strict=True) if not error)
    return Predictions(tuple(written), tuple(str(error) for error in errors if error))


def _is_original(target: Path, source: Path) -> bool:
    """Tell a picture under the source folder from an earlier output there."""
    if not (target.exists() and target.resolve().is_relative_to(source.resolve())):
        return False
    with opened(target) as picture:
        return _SIGNATURE not in picture.info.items()


def _targets(source: Path, out: Path) -> dict[Path, Path]:
    if not source.exists():
        raise DataError(f"{source}: no such image or folder.")
    names_a_file = out.suffix.lower() in SUFFIXES and not out.is_dir()
    if names_a_file and (source.is_dir() or out.suffix.lower() != ".png"):
        raise SettingError(f"--out must be a folder or, for one image, a .png file, not {out}.")
    if source.is_file():
        return {source: out if names_a_file else out / f"{source.stem}.png"}
    # An output folder inside the source holds earlier masks, not images.
    folders = [source, *sorted(source.glob("*/**/"))]
    skipped = out.resolve() if source.resolve() in out.resolve().parents else None
    paths = [
        path.relative_to(source)
        for folder in folders
        if not any(part.startswith(".") for part in folder.relative_to(source).parts)
        and not (skipped and folder.resolve().is_relative_to(skipped))
        for path in list_images(folder)
    ]
    if not paths:
        raise DataError(f"{source} holds no image files.")
    names = {path: path.with_suffix(".png") for path in paths}
    # a.jpg and a.png would share a.png, so they become a.jpg.png and a.png.png.
    if max(Counter(str(name).casefold() for name in names.values()).values()) > 1:
        names = {path: path.with_name(f"{path.name}.png") for path in paths}
    return {source / path: out / name for path, name in names.items()}
