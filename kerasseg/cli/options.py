"""Options that several commands share."""

import re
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


def listed(texts: list[str] | None) -> list[str]:
    """Read an option that is repeated, or has commas, or both."""
    return [word.strip() for text in texts or [] for word in text.split(",") if word.strip()]


def class_names(text: str | None) -> list[str] | None:
    return None if text is None else listed([text])


def thread_counts(texts: list[str] | None) -> list[int]:
    if not all(word.isdecimal() for word in listed(texts)):
        raise SettingError(f"--threads takes whole numbers, such as 1,2,4. Received: {texts}")
    return [int(word) for word in listed(texts)]


def frame_size(text: str) -> tuple[int, int]:
    """Read `WIDTHxHEIGHT` as (height, width)."""
    if not (found := re.fullmatch(r"\s*(\d+)\s*[xX]\s*(\d+)\s*", text)):
        raise SettingError(f"--frame takes WIDTHxHEIGHT, such as 640x480. Received: {text}")
    return int(found[2]), int(found[1])


def settings(assignments: list[str] | None) -> dict[str, str]:
    """Read `KEY=VALUE` arguments."""
    parsed = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingError(f"--set takes KEY=VALUE, such as epochs=5. Received: {assignment}")
        parsed[key.strip().replace("-", "_")] = value.strip()
    return parsed
