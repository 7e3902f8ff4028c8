"""Options that several commands share."""

from typing import Annotated

import typer

from kerasseg.errors import SettingError

Images = Annotated[str | None, typer.Option(metavar="DIR", help="The folder of images.")]
Masks = Annotated[str | None, typer.Option(metavar="DIR", help="The folder of masks.")]
Classes = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="A name for each mask value in rising order, such as background,polyp.",
    ),
]
Ignore = Annotated[int | None, typer.Option(help="The mask value of unlabelled pixels.")]
Threads = Annotated[int | None, typer.Option(help="LiteRT's threads. The default is all cores.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]


def class_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def settings(assignments: list[str] | None) -> dict[str, str]:
    """Read `KEY=VALUE` arguments."""
    parsed = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingError(f"--set takes KEY=VALUE, such as epochs=5. Received: {assignment}")
        parsed[key.strip().replace("-", "_")] = value.strip()
    return parsed
