"""The commands that need the `train` extra."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kerasseg
from kerasseg.cli import options
from kerasseg.cli.options import Classes, Ignore, Images, Json, Masks, Patients, Splits
from kerasseg.cli.printing import print_json, print_report, print_table
from kerasseg.errors import BudgetError
from kerasseg.quantization import DEFAULT_BUDGET, TUNING_STEPS

if TYPE_CHECKING:
    from kerasseg.workflows.export import Export
    from kerasseg.workflows.export_onnx import OnnxFile
    from kerasseg.workflows.results import Results


def fit(
    recipe: Annotated[
        Path, Argument(metavar="DATA|RECIPE.py", help="A data folder, or a recipe file.")
    ],
    data: Annotated[Path | None, Option(help="The data folder for a recipe file.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. The default is runs/NAME.")] = None,
    minutes: Annotated[float | None, Option(help="End training after this long.")] = None,
    folds: Annotated[int | None, Option(help="Cross-validate over this many runs.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe argument.")
    ] = None,
    backend: Annotated[str | None, Option(help="tensorflow, jax or torch.")] = None,
    precision: Annotated[str | None, Option(help="Train in float32, bfloat16 or float16.")] = None,
    seed: Annotated[int | None, Option(help="Fixes weights, order and augmentation.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    stop_after: Annotated[str, Option(help="train, export or report.")] = "report",
    max_dice_drop: options.MaxDiceDrop = None,
    devices: Annotated[int, Option(help="How many of this machine's GPUs to train on.")] = 1,
    workers: Annotated[int, Option(help="How many machines train together.")] = 1,
    worker: Annotated[int, Option(help="This machine's number, from 0.")] = 0,
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Worker 0's address.")
    ] = None,
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    patients: Patients = None,
    splits: Splits = None,
    json: Json = False,
) -> None:
    """Train a model, export it, measure it and write a report."""
    try:
        run = kerasseg.fit(
            recipe,
            data,
            out=out,
            settings=options.settings(assignments),
            minutes=minutes,
            folds=folds,
            backend=backend,
            precision=precision,
            seed=seed,
            resume=resume,
            overwrite=overwrite,
            stop_after=stop_after,
            max_dice_drop=max_dice_drop,
            devices=devices,
            workers=workers,
            worker=worker,
            coordinator=coordinator,
            images=images,
            masks=masks,
            classes=options.class_names(classes),
            ignore=ignore,
            patients=patients,
            splits=splits,
        )
    except BudgetError as error:
        _print_run(error.result, stop_after, json)
        raise
    if worker == 0:
        _print_run(run, stop_after, json)


def _print_run(run: "Results", stop_after: str, json: bool) -> None:
    if json:
        names = [name for name in ("export", "scores", "benchmark", "report") if run.has(name)]
        print_json({"run": str(run.path), **{name: run.read(name) for name in names}})
    elif stop_after == "report":
        print_report(run.report)
    else:
        print(run.path)


def export(
    model: Annotated[Path, Argument(help="A run folder or a .keras file.")],
    data: Annotated[Path | None, Option(help="Annotated images. The default is the run's.")] = None,
    out: Annotated[Path | None, Option(help="A folder. The default is the model's.")] = None,
    format: Annotated[str, Option(help="tflite or onnx.")] = "tflite",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier files.")] = False,
    report: Annotated[bool, Option(help="Score the test images and write a report.")] = True,
    max_dice_drop: options.MaxDiceDrop = None,
    qat: Annotated[bool, Option("--qat", help="Add a quantization-aware int8 file.")] = False,
    prune: Annotated[
        float | None, Option(metavar="SHARE", help="Add an int8 file pruned by this share.")
    ] = None,
    tuning_steps: Annotated[int, Option(help="Steps for --qat and for --prune.")] = TUNING_STEPS,
    input_range: options.InputRange = None,
    size: options.Size = None,
    output: options.Output = None,
    layers: options.Layers = None,
    trust_code: options.TrustCode = False,
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    patients: Patients = None,
    splits: Splits = None,
    json: Json = False,
) -> None:
    """Write checked FP32, fp16 and int8 TFLite files, and their report."""
    try:
        result = kerasseg.export(
            model,
            data,
            out=out,
            format=format,
            overwrite=overwrite,
            report=report,
            max_dice_drop=DEFAULT_BUDGET if max_dice_drop is None else max_dice_drop,
            qat=qat,
            prune=prune,
            tuning_steps=tuning_steps,
            input_range=input_range,
            size=options.model_size(size),
            output=output,
            layers=layers,
            trust_code=trust_code,
            images=images,
            masks=masks,
            classes=options.class_names(classes),
            ignore=ignore,
            patients=patients,
            splits=splits,
        )
    except BudgetError as error:
        _print_export(error.result, json)
        raise
    _print_export(result, json)


def _print_export(result: "Export | OnnxFile", json: bool) -> None:
    from kerasseg.workflows.export_onnx import OnnxFile

    if json:
        return print_json(asdict(result))
    if isinstance(result, OnnxFile):
        row = result.path, f"{result.bytes / 1e6:.2f} MB", f"{result.largest_error:.2g}"
        return print_table(("File", "Size", "Largest logit error"), [row])
    rows = [
        (
            file.path,
            f"{file.bytes / 1e6:.2f} MB",
            "-" if file.val_dice is None else f"{file.val_dice:.4f}",
            f"{file.check.pixel_agreement:.2%}",
        )
        for file in result.files().values()
    ]
    print_table(("File", "Size", "Validation Dice", "Pixels as in Keras"), rows)
    if result.report:
        print()
        print_report(Path(result.report))


def report(
    sources: Annotated[
        list[Path], Argument(metavar="RUN|MODEL", help="Run folders, or model files.")
    ],
    data: Annotated[Path | None, Option(help="The folder to score model files on.")] = None,
    out: Annotated[Path | None, Option(help="A comparison's folder. Default: comparison.")] = None,
    benchmark: Annotated[
        list[Path] | None,
        Option(metavar="JSON", help="The output of `benchmark --json` on another device."),
    ] = None,
    input_range: options.InputRange = None,
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    patients: Patients = None,
    splits: Splits = None,
    json: Json = False,
) -> None:
    """Write a run's report again, or compare several runs or model files."""
    page = kerasseg.report(
        sources,
        data=data,
        out=out,
        benchmark=benchmark or (),
        input_range=input_range,
        images=images,
        masks=masks,
        classes=options.class_names(classes),
        ignore=ignore,
        patients=patients,
        splits=splits,
    )
    if json:
        return print(page.with_suffix(".json").read_text(encoding="utf-8"), end="")
    print_report(page)
