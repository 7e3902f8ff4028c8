"""A Keras model to checked FP32, fp16 and int8 TFLite files, and their report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.errors import BudgetError, DataError, ModelError, SettingError
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL
from kerasseg.extras import require
from kerasseg.files import PathLike, sha256
from kerasseg.metadata import Metadata, extended_split, read_metadata
from kerasseg.progress import say
from kerasseg.quantization import DEFAULT_BUDGET, TUNING_STEPS, Budget, LayerLoss
from kerasseg.resizing import Size
from kerasseg.workflows.child import Child
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.export_job import ExportedFile, Job
from kerasseg.workflows.export_onnx import OnnxFile, export_onnx
from kerasseg.workflows.measure import measure
from kerasseg.workflows.model_data import load_for, parts_for
from kerasseg.workflows.model_files import UNTOLD, Foreign, is_keras
from kerasseg.workflows.report import report_run, write_report
from kerasseg.workflows.results import Results
from kerasseg.workflows.run_folder import RunFolder, tflite_paths


@dataclass(frozen=True)
class Quantization:
    """See `export`."""

    max_dice_drop: float = DEFAULT_BUDGET
    qat: bool = False
    prune: float | None = None
    tuning_steps: int = TUNING_STEPS

    def __post_init__(self) -> None:
        if not 0 <= self.max_dice_drop <= 1:
            raise SettingError(f"--max-dice-drop must be from 0 to 1, not {self.max_dice_drop}.")
        if self.prune is not None and not 0 < self.prune < 1:
            raise SettingError(f"--prune takes a share between 0 and 1, not {self.prune}.")
        if self.tuning_steps < 2:
            raise SettingError(f"--tuning-steps must be at least 2, not {self.tuning_steps}.")
        if self.qat or self.prune:
            require("train,optimize", "tensorflow_model_optimization", "tf_keras")


@dataclass(frozen=True, kw_only=True)
class Export:
    """The files, how int8 was held to its budget, and its layers from the most harmful down."""

    fp32: ExportedFile
    fp16: ExportedFile
    int8: ExportedFile
    int8_qat: ExportedFile | None = None
    int8_pruned: ExportedFile | None = None
    quantization: Quantization
    budget: Budget
    diagnosis: tuple[LayerLoss, ...]
    diagnosis_images: int
    calibration_images: int
    check_images: int
    input_size: Size
    macs: int
    parameters: int
    model_sha256: str
    report: str | None = None

    def files(self) -> dict[str, ExportedFile]:
        return {name: x for name, x in vars(self).items() if isinstance(x, ExportedFile)}


def export(
    model: PathLike,
    data: PathLike | None = None,
    *,
    out: PathLike | None = None,
    format: str = "tflite",
    overwrite: bool = False,
    report: bool = True,
    max_dice_drop: float = DEFAULT_BUDGET,
    qat: bool = False,
    prune: float | None = None,
    tuning_steps: int = TUNING_STEPS,
    input_range: str | None = None,
    size: Size | None = None,
    output: int | None = None,
    layers: PathLike | None = None,
    trust_code: bool = False,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
) -> Export | OnnxFile:
    """Write `NAME_fp32.tflite`, `_fp16` and `_int8`, each checked, and a report on them.

    Args:
        model: A run folder, or a `.keras` file of any segmentation model.
        data: Its training split calibrates int8, its validation split holds the budget, and its
            test split is reported on. The default is the run's data.
        out: The folder to write to. The default is the model's.
        format: tflite, or onnx for a checked `NAME.onnx` in FP32 alone, which needs no data.
        overwrite: Replace files of those names. A run's own are always replaced.
        report: Score the test images and write the report.
        max_dice_drop: The most validation Dice that int8 may lose. Past it, int8 is repaired.
        qat: Also write an int8 file from quantization-aware fine-tuning.
        prune: Also write an int8 file with this share of its weights zeroed.
        tuning_steps: The length of each of those fine-tunings, in batches of 8.
        input_range, size, output: For a model from elsewhere. See `adapt`.
        layers: A Python file that defines the model's own layers.
        trust_code: Run the Python code that the model's Lambda layers hold.
        images, masks, classes, ignore, patients, splits: See `load_dataset`.

    Raises:
        BudgetError: If the int8 file still misses the budget, once everything is written.
    """
    require("train", "keras", "tensorflow")
    quantization = Quantization(max_dice_drop, qat, prune, tuning_steps)
    path = RunFolder.open(Path(model)).model if Path(model).is_dir() else Path(model)
    if not is_keras(path):
        raise ModelError(f"{path} is already exported. Name a run folder or a .keras file.")
    folder, run = path.parent if out is None else Path(out), RunFolder.around(path)
    given = DataSource.given(data, images, masks, classes, ignore, patients, splits)
    told = Foreign(input_range, size, output, layers, trust_code)
    if format == "onnx" and not (qat or prune):
        _check_free([target := folder / f"{path.stem}.onnx"], overwrite or _is_home(run, folder))
        checking = None if data is None else load_for(path, DataSource(**given))
        return export_onnx(path, target, checking, told)
    if format != "tflite":
        raise SettingError(f"--format must be tflite or, without --qat and --prune, onnx: {format}")
    results = _results_folder(path, folder, overwrite)
    if data is None and run is None:
        raise SettingError("int8 is calibrated on training images. Name their folder with --data.")
    source = replace(run.settings().data, **given) if run and data is None else DataSource(**given)
    parts = parts_for(path, dataset := load_for(path, source))
    if missing := {"train", "val"} - parts.keys():
        raise DataError(f"{source.root} has none of the {min(missing)} images of {path}.")
    if isinstance(results, RunFolder):
        # Other data may calibrate, but a run is reported on its own test images.
        is_own = dataset.sha256() == results.settings().data_sha256
        test = results.split(dataset if is_own else None).test if report else None
        with results.locked():
            result = export_files(path, parts, folder, quantization, told)
            results.write_export(asdict(result))
            result = replace(result, report=str(report_run(results, test))) if report else result
    else:
        result = export_files(path, parts, folder, quantization, told)
        for stale in results.files():
            stale.unlink()
        results.write("export", asdict(result))
        if report and "test" in parts:
            files = {name: Path(file.path) for name, file in result.files().items()}
            protocol = run.settings().protocol if run else DEFAULT_PROTOCOL
            measure(results, {"keras": path, **files}, parts["test"], protocol, told)
            result = replace(result, report=str(write_report(results)))
    check_budget(results, result)
    return result


def _is_home(run: RunFolder | None, folder: Path) -> bool:
    return run is not None and folder.resolve() == run.path.resolve()


def _check_free(targets: Sequence[Path], overwrite: bool) -> None:
    for target in targets:
        if target.exists() and not overwrite:
            raise SettingError(f"{target} already exists. Pass --overwrite or another --out.")


def _results_folder(model: Path, folder: Path, overwrite: bool) -> Results:
    run = RunFolder.around(model)
    if run and _is_home(run, folder):
        return run
    if RunFolder(folder).has("run") and not folder.samefile(model.parent):
        raise SettingError(f"{folder} holds another run. Name another folder with --out.")
    results = Results(folder / f"{model.stem}_report")
    _check_free([*tflite_paths(folder, model.stem), *results.files()], overwrite)
    return results


def export_files(
    model: Path,
    parts: Mapping[str, Dataset],
    folder: Path,
    quantization: Quantization,
    told: Foreign = UNTOLD,
) -> Export:
    train, val = parts["train"], parts["val"]
    metadata = read_metadata(model) or Metadata(train.classes, train.encoding)
    # The files have seen the images that calibrate and choose them, whatever the model has.
    metadata = replace(metadata, split=extended_split(metadata.split, parts))
    job = Job(model, told, metadata, train, val, quantization.max_dice_drop)
    say("Exporting, with int8 calibrated on training images.")
    failure = f"The TFLite converter failed on {model}"
    with Child(job, failure, KERAS_BACKEND="tensorflow", CUDA_VISIBLE_DEVICES="") as child:
        fp32, plain, passes = child.call("convert", bool(quantization.qat or quantization.prune))
        say(f"Validation Dice is {fp32:.4f} in FP32 and {plain:.4f} in int8.")
        if not passes:
            say(f"That loses more than {quantization.max_dice_drop:g}. Repairing it.")
            child.call("repair")
        findings = child.call("findings")
        if quantization.qat:
            say(f"Fine-tuning for int8, for {quantization.tuning_steps} steps.")
            child.call("train_aware", quantization.tuning_steps)
        if quantization.prune:
            say(f"Pruning to {quantization.prune:.0%}, over {quantization.tuning_steps} steps.")
            child.call("prune", quantization.prune, quantization.tuning_steps)
        files = child.call("write", folder)
    # An earlier file that passed must not outlive a failure, nor stand for another model.
    for stale in set(tflite_paths(folder, model.stem)) - {Path(x.path) for x in files.values()}:
        stale.unlink(missing_ok=True)
    return Export(**files, **findings, quantization=quantization, model_sha256=sha256(model))


def check_budget(results: Results, result: object) -> None:
    """Raise BudgetError, which carries `result`, unless the exported int8 file met its budget."""
    exported = results.read("export")
    budget = exported["budget"]
    if not budget["met"]:
        raise BudgetError(
            f"int8 loses {budget['fp32_dice'] - budget['chosen']['dice']:.4f} validation Dice even "
            f"after repair, and {budget['max_dice_drop']:g} is allowed. The file is "
            f"{exported['int8']['path']}. Use the fp16 file, try --qat, or raise --max-dice-drop.",
            result,
        )
