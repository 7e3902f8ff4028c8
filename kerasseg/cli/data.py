"""The command that looks at a data folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import kerasseg
from kerasseg.cli import options
from kerasseg.cli.printing import print_json, print_table
from kerasseg.errors import DataError
from kerasseg.progress import say


def check(
    data: Annotated[Path, Argument(help="The folder of images and their labels.")],
    out: Annotated[Path | None, Option(help="The preview. Default: NAME_preview.png.")] = None,
    images: options.Images = None,
    masks: options.Masks = None,
    classes: options.Classes = None,
    ignore: options.Ignore = None,
    patients: options.Patients = None,
    splits: options.Splits = None,
    json: options.Json = False,
) -> None:
    """Show what a data folder holds and all that is wrong with it, and draw a preview sheet."""
    try:
        found = kerasseg.check(
            data,
            out=out,
            images=images,
            masks=masks,
            classes=options.class_names(classes),
            ignore=ignore,
            patients=patients,
            splits=splits,
        )
    except DataError as error:
        if json:
            print_json({"faults": error.faults})
        say("\n".join(f"Error: {fault}" for fault in error.faults))
        raise typer.Exit(1) from error
    if json:
        return print_json({**asdict(found), "faults": []})
    splits = ", ".join(f"{count} {part}" for part, count in found.splits.items())
    facts = [
        ("Sizes", "{1}x{0} to {5}x{4}, median {3}x{2}".format(*sum(found.sizes, ()))),
        ("Splits", splits or "none given"),
        ("Patients", str(found.patients or "unknown: if one has several images, pass --patients")),
    ]
    print_table(("Images", f"{found.images}, of which {found.empty_images} have no object"), facts)
    rows = [(x.name, f"{x.share:.2%}", str(x.images)) for x in found.classes]
    rows += [("(ignored)", f"{found.ignored_share:.2%}", "")] * bool(found.ignored_share)
    print()
    print_table(("Class", "Pixels", "Images"), rows)
    print("", *found.notes, f"Look at the labels in {found.preview}", sep="\n")
