"""A Keras model to checked FP32, fp16 and int8 TFLite files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from kerasseg.conversion.verify import Check
from kerasseg.data.dataset import Dataset
from kerasseg.errors import DataError, ModelError, SettingError
from kerasseg.files import PathLike, sha256
from kerasseg.metadata import Metadata, read_metadata
from kerasseg.progress import say
from kerasseg.workflows import export_job
from kerasseg.workflows.backend import require
from kerasseg.workflows.child import Child
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.model_data import load_for, parts_for
from kerasseg.workflows.model_files import is_keras
from kerasseg.workflows.run_folder import PRECISIONS, RunFolder, tflite_path


@dataclass(frozen=True)
class ExportedFile:
    path: str
    bytes: int
    check: Check


@dataclass(frozen=True)
class Export:
    fp32: ExportedFile
    fp16: ExportedFile
    int8: ExportedFile
    calibration_images: int
    check_images: int
    model_sha256: str


def export(
    model: PathLike,
    data: PathLike | None = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
) -> Export:
    """Write `NAME_fp32.tflite`, `_fp16` and `_int8`, each checked against the Keras model.

    Args:
        model: A run folder, or a `.keras` file of a model from RGB in 0..255 to logits.
        data: Its training split calibrates int8, and its validation split checks the files.
            The default is the run's data.
        out: The folder to write to. The default is the model's.
        overwrite: Replace files of those names. A run's own are always replaced.
        images, masks, classes, ignore: See `load_dataset`.
    """
    require("train", "keras", "tensorflow")
    path = RunFolder.open(Path(model)).model if Path(model).is_dir() else Path(model)
    if not is_keras(path):
        raise ModelError(f"{path} is already exported. Name a run folder or a .keras file.")
    folder = path.parent if out is None else Path(out)
    if RunFolder(folder).has("run") and not folder.samefile(path.parent):
        raise SettingError(f"{folder} holds another run. Name another folder with --out.")
    given = DataSource.given(data, images, masks, classes, ignore)
    run = RunFolder.around(path)
    in_run = run is not None and folder.resolve() == run.path.resolve()
    for target in _targets(path, folder).values():
        if target.exists() and not (overwrite or in_run):
            raise SettingError(f"{target} already exists. Pass --overwrite or another --out.")
    if data is not None:
        source = DataSource(**given)
    elif run is not None:
        source = replace(run.settings().data, **given)
    else:
        raise SettingError("int8 is calibrated on training images. Name their folder with --data.")
    parts = parts_for(path, load_for(path, source))
    if "train" not in parts:
        raise DataError(f"{source.root} has none of the training images of {path} to calibrate on.")
    result = export_files(path, parts["train"], parts.get("val", parts["train"]), folder)
    if in_run and RunFolder(folder).report.exists():
        say(f"To bring the report up to date, run: kerasseg report {folder}")
    return result


def export_files(model: Path, train: Dataset, val: Dataset, folder: Path) -> Export:
    metadata = read_metadata(model)
    if metadata is None:
        say(f"{model} has no kerasseg metadata. It is taken to expect RGB in 0..255.")
        metadata = Metadata(train.classes, train.encoding)
    job = export_job.Job(
        model,
        _targets(model, folder),
        metadata,
        _spread(train, export_job.CALIBRATION_IMAGES),
        _spread(val, export_job.CHECK_IMAGES),
    )
    say(f"Exporting, with int8 calibrated on {len(job.calibration)} training images.")
    failure = f"The TFLite converter failed on {model}"
    with Child(job, failure, KERAS_BACKEND="tensorflow", CUDA_VISIBLE_DEVICES="") as child:
        checks: dict[str, Check] = child.call("run")
    files = {
        precision: ExportedFile(str(path), path.stat().st_size, checks[precision])
        for precision, path in job.targets.items()
    }
    result = Export(
        **files,
        calibration_images=len(job.calibration),
        check_images=len(job.checking),
        model_sha256=sha256(model),
    )
    if (run := RunFolder.around(model)) is not None and folder.samefile(run.path):
        run.write("export", asdict(result))
    return result


def _targets(model: Path, folder: Path) -> dict[str, Path]:
    return {precision: tflite_path(folder, model.stem, precision) for precision in PRECISIONS}


def _spread(data: Dataset, most: int) -> Dataset:
    """Take samples evenly from first to last, since neighbours by name are often alike."""
    chosen = np.linspace(0, len(data) - 1, min(most, len(data))).round().astype(int)
    return data.select(data[index].name for index in chosen)
