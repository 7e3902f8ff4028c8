"""The commands that need the `train` extra."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kerasseg
from kerasseg.cli import options
from kerasseg.cli.options import Classes, Ignore, Images, Json, Masks
from kerasseg.cli.printing import print_json, print_table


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
    """Write FP32, fp16 and int8 TFLite files, checked against the Keras model."""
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
        for file in (result.fp32, result.fp16, result.int8)
    ]
    print_table(("File", "Size", "Largest logit error", "Pixels as in Keras"), rows)


def report(
    run: Annotated[Path, Argument(help="A run folder.")],
    benchmark: Annotated[
        list[Path] | None, Option(help="The output of `benchmark --json` on another device.")
    ] = None,
) -> None:
    """Write a run's report.html again, measuring its models if they have changed."""
    print(kerasseg.report(run, benchmark=benchmark or ()))
