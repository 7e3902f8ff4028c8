"""Results on stdout."""

import json
from collections.abc import Sequence
from typing import Any


def print_json(content: dict[str, Any]) -> None:
    from kerasseg.metadata import FORMAT_VERSION

    print(json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
