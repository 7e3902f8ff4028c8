"""The `kerasseg` command."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import kerasseg
from kerasseg.cli import options
from kerasseg.cli.options import Classes, Ignore, Images, Json, Masks, Threads
from kerasseg.cli.printing import print_json, print_table
from kerasseg.errors import KerassegError
from kerasseg.progress import say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Model = Annotated[Path, Argument(help="A .tflite or .keras file.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(kerasseg.__version__)
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From a folder of annotated medical images to a verified int8 segmentation model."""


@app.command()
def fit(
    recipe: Annotated[Path, Argument(help="A Python file with a function `recipe`.")],
    data: Annotated[Path | None, Option(help="The folder of images and masks.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. The default is runs/RECIPE.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe argument.")
    ] = None,
    backend: Annotated[str | None, Option(help="tensorflow, jax or torch.")] = None,
    precision: Annotated[
        str | None, Option(help="Train in float32 or bfloat16. The default is the faster here.")
    ] = None,
    seed: Annotated[int | None, Option(help="Fixes weights, order and augmentation.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    stop_after: Annotated[str, Option(help="train, export or report.")] = "report",
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    json: Json = False,
) -> None:
    """Train a recipe, export it, measure it and write a report."""
    from kerasseg.reports.comparison import HEADER, compare

    run = kerasseg.fit(
        recipe,
        data,
        out=out,
        settings=options.settings(assignments),
        backend=backend,
        precision=precision,
        seed=seed,
        resume=resume,
        overwrite=overwrite,
        stop_after=stop_after,
        images=images,
        masks=masks,
        classes=options.class_names(classes),
        ignore=ignore,
    )
    if json:
        results = {
            name: run.read(name) for name in ("export", "scores", "benchmark") if run.has(name)
        }
        print_json({"run": str(run.path), **results})
    elif stop_after == "report":
        comparison = compare(run.read("scores"), run.read("benchmark"))
        print_table(HEADER, comparison.rows)
        print(*comparison.verdict, run.report, sep="\n")
    else:
        print(run.path)


@app.command()
def export(
    model: Annotated[Path, Argument(help="A run folder or a .keras file.")],
    data: Annotated[Path | None, Option(help="Calibration data. The default is the run's.")] = None,
    out: Annotated[Path | None, Option(help="A folder. The default is the model's.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier files.")] = False,
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    json: Json = False,
) -> None:
    """Write FP32 and int8 TFLite files, checked against the Keras model."""
    names = options.class_names(classes)
    result = kerasseg.export(
        model,
        data,
        out=out,
        overwrite=overwrite,
        images=images,
        masks=masks,
        classes=names,
        ignore=ignore,
    )
    if json:
        return print_json(asdict(result))
    rows = [
        (
            file.path,
            f"{file.bytes / 1e6:.2f} MB",
            f"{file.check.largest_error:.2g}",
            f"{file.check.pixel_agreement:.2%}",
        )
        for file in (result.fp32, result.int8)
    ]
    print_table(("File", "Size", "Largest logit error", "Pixels as in Keras"), rows)


@app.command()
def evaluate(
    model: Model,
    data: Annotated[Path, Argument(help="The folder of images and masks.")],
    split: Annotated[
        str | None,
        Option(help="train, val, test or all. The default is all that the model has not seen."),
    ] = None,
    protocol: Annotated[
        str, Option(help="original, or a paper's way to score: biunet or bise_unet.")
    ] = "original",
    threads: Threads = None,
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    json: Json = False,
) -> None:
    """Score a model: mean Dice and IoU at each image's original size."""
    scores = kerasseg.evaluate(
        model,
        data,
        split=split,
        protocol=protocol,
        threads=threads,
        images=images,
        masks=masks,
        classes=options.class_names(classes),
        ignore=ignore,
    )
    if json:
        return print_json(asdict(scores))
    interval = "{:.3f} to {:.3f}".format(*scores.dice_interval)
    row = (str(len(scores.images)), f"{scores.dice:.4f}", interval, f"{scores.iou:.4f}")
    print_table(("Images", "Dice", "95% interval", "IoU"), [row])


@app.command()
def predict(
    model: Model,
    source: Annotated[Path, Argument(help="An image or a folder of images.")],
    out: Annotated[Path, Option(help="A folder or, for one image, a .png file.")],
    overlay: Annotated[bool, Option("--overlay", help="Draw on the images instead.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier outputs.")] = False,
    threads: Threads = None,
) -> None:
    """Write a PNG mask of class ids for each image."""
    result = kerasseg.predict(
        model, source, out=out, overlay=overlay, overwrite=overwrite, threads=threads
    )
    for failure in result.failures:
        say(f"Error: {failure}")
    print(f"Wrote {len(result.written)} of {len(result.written) + len(result.failures)} to {out}")
    if result.failures:
        raise typer.Exit(1)


@app.command()
def benchmark(
    models: Annotated[list[Path], Argument(help=".tflite or .keras files.")],
    threads: Threads = None,
    seconds: Annotated[float, Option(help="How long to run each model.")] = 2.0,
    json: Json = False,
) -> None:
    """Time models on this machine."""
    from kerasseg.reports.comparison import describe_runtime

    result = kerasseg.benchmark(models, threads=threads, seconds=seconds)
    if json:
        return print_json(asdict(result))
    rows = [
        (
            timing.model,
            f"{timing.median_ms:.2f} ms",
            f"{timing.p90_ms:.2f} ms",
            f"{timing.fps:.1f}",
            describe_runtime(timing.runtime, timing.threads),
        )
        for timing in result.timings
    ]
    print(result.device)
    print_table(("Model", "Median", "p90", "FPS", "Runtime"), rows)


@app.command()
def report(run: Annotated[Path, Argument(help="A run folder.")]) -> None:
    """Write a run's report.html again, measuring its models if they have changed."""
    print(kerasseg.report(run))


def main() -> None:
    try:
        app()
    except (KerassegError, OSError) as error:
        sys.exit(f"Error: {error}")
