"""The `kerasseg` command."""

import os
import signal
import sys
import warnings
from typing import Annotated

import typer
from typer import Option

import kerasseg
from kerasseg.cli.data import check
from kerasseg.cli.device import benchmark, evaluate, inspect, predict
from kerasseg.cli.training import export, fit, report
from kerasseg.errors import KerassegError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (check, fit, export, evaluate, predict, benchmark, inspect, report):
    app.command()(command)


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


def main() -> None:
    # FFmpeg's own words on a damaged video would bury the message that names it.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Pillow warns of any image above half its limit, which whole slides are.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    # A scheduler's stop, or a lost SSH session, then unwinds as Ctrl-C does.
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        app()
    except (KerassegError, OSError) as error:
        sys.exit(f"Error: {error}")
