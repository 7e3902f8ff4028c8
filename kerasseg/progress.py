"""Progress lines. They go to stderr, so that stdout holds results alone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Format as `42 s`, `7 min` or `1 h 05 min`."""
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02d} min"


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """TensorFlow and LiteRT write start-up notices straight to the file descriptor."""
    with open(os.devnull, "w") as sink, diverted(2, sink.fileno()):
        yield


@contextmanager
def diverted(descriptor: int, target: int) -> Iterator[None]:
    """Inside the block, what is written to one file descriptor goes to another."""

    def point_at(other: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(other, descriptor)

    original = os.dup(descriptor)
    point_at(target)
    try:
        yield
    finally:
        point_at(original)
        os.close(original)
