"""`predict` on an image or a folder tree."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kerasseg.cores import as_finished
from kerasseg.data.decoding import SUFFIXES
from kerasseg.data.images import list_files, read_image, walk_folders
from kerasseg.errors import DataError, SettingError
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.runtime.sources import VIDEO_SUFFIXES
from kerasseg.workflows.predict_outputs import Outputs, Predictions, is_own_picture


def predict_images(load: Callable[[], Segmenter], source: Path, outputs: Outputs) -> Predictions:
    names = _find(source, outputs.out)
    root = source if source.is_dir() else source.parent
    target_of = None if outputs.out is None else _targets(source, names, outputs.out, outputs)
    segmenter = load()

    def work(name: str) -> np.ndarray | str:
        try:
            result = outputs.segment(segmenter, read_image(root / name), str(root / name))
        except DataError as error:
            return str(error)
        if target_of:
            outputs.save(result, target_of(name))
        return result.mask

    written, failures = [], []
    with outputs.area_table(segmenter, ["image"]) as add_areas:
        for name, mask in zip(names, as_finished(work, names), strict=True):
            if isinstance(mask, str):
                failures.append(mask)
                continue
            add_areas([name], mask)
            if target_of:
                written.append(str(target_of(name)))
    written += [str(outputs.areas)] if outputs.areas else []
    return Predictions(tuple(written), len(names) - len(failures), tuple(failures))


def _find(source: Path, out: Path | None) -> list[str]:
    """List the images by their paths from the source folder."""
    if not source.exists():
        raise DataError(f"{source}: no such image, folder, video or camera.")
    if source.is_file():
        return [source.name]
    holds_outputs = out is not None and out.resolve().is_relative_to(source.resolve())
    names = [
        path.relative_to(source).as_posix()
        for folder in walk_folders(source)
        for path in list_files(folder)
        if not (holds_outputs and path.suffix == ".png" and is_own_picture(path))
    ]
    if not names:
        raise DataError(f"{source} holds no image files. Name each video on its own.")
    return names


def _targets(source: Path, names: list[str], out: Path, outputs: Outputs) -> Callable[[str], Path]:
    """Return the map from an image's name to its output, having checked that none does harm."""
    suffix = outputs.suffix
    names_a_file = out.suffix.lower() in {*SUFFIXES, *VIDEO_SUFFIXES, ".npy"} and not out.is_dir()
    if names_a_file and (source.is_dir() or out.suffix.lower() != suffix):
        raise SettingError(f"--out must be a folder or, for one image, a {suffix} file, not {out}.")
    # a.jpg and a.png would share a.png, so they become a.jpg.png and a.png.png.
    stems = Counter(name.rpartition(".")[0].casefold() for name in names)
    clash = max(stems.values()) > 1

    def target_of(name: str) -> Path:
        if names_a_file:
            return out
        return out / f"{name}{suffix}" if clash else (out / name).with_suffix(suffix)

    root = source if source.is_dir() else source.parent
    if taken := [target for target in map(target_of, names) if target.exists()]:
        inputs = {(root / name).resolve() for name in names}
        for target in taken:
            if target.resolve() in inputs:
                raise SettingError(f"{target} is an input image. Name another place with --out.")
            outputs.check_free(target)
    return target_of
