"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from kerasseg.errors import SettingError

Images = Annotated[str | None, typer.Option(help="The images: a folder, or a pattern of names.")]
Masks = Annotated[str | None, typer.Option(help="The labels: a folder, a pattern or a COCO file.")]
Classes = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="A name for each mask value in rising order, such as background,polyp.",
    ),
]
Ignore = Annotated[int | None, typer.Option(help="The mask value of unlabelled pixels.")]
Patients = Annotated[
    str | None,
    typer.Option(
        metavar="PATTERN|CSV", help="Each image's patient: a pattern in names, or a file."
    ),
]
Splits = Annotated[
    str | None,
    typer.Option(metavar="DIR|CSV", help="Lists named train, val and test, or one CSV file."),
]
InputRange = Annotated[
    str | None,
    typer.Option(help="What a model from elsewhere expects: 0..255, 0..1, -1..1 or imagenet."),
]
Size = Annotated[
    str | None, typer.Option(metavar="WxH", help="The input, for a model that takes any size.")
]
Output = Annotated[int | None, typer.Option(help="Which of several outputs is the mask, from 0.")]
Layers = Annotated[Path | None, typer.Option(help="A Python file with the model's own layers.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run the model's Lambda layers.")]
MaxDiceDrop = Annotated[
    float | None, typer.Option(help="The most validation Dice that int8 may lose. Default: 0.005.")
]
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


def frame_size(text: str, option: str = "--frame") -> tuple[int, int]:
    """Read `WIDTHxHEIGHT` as (height, width)."""
    if not (found := re.fullmatch(r"\s*(\d+)\s*[xX]\s*(\d+)\s*", text)):
        raise SettingError(f"{option} takes WIDTHxHEIGHT, such as 640x480. Received: {text}")
    return int(found[2]), int(found[1])


def model_size(text: str | None) -> tuple[int, int] | None:
    return None if text is None else frame_size(text, "--size")


def settings(assignments: list[str] | None) -> dict[str, str]:
    """Read `KEY=VALUE` arguments."""
    parsed = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingError(f"--set takes KEY=VALUE, such as epochs=5. Received: {assignment}")
        parsed[key.strip().replace("-", "_")] = value.strip()
    return parsed
