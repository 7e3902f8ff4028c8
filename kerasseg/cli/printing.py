"""Results on stdout."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerasseg.reports.tables import Table


def print_json(content: dict[str, Any]) -> None:
    from kerasseg.metadata import FORMAT_VERSION

    print(json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_titled(table: "Table") -> None:
    print(table.title)
    print_table(table.header, table.text)


def print_report(page: Path) -> None:
    """Print a report's first table and verdict. Its path comes last."""
    from kerasseg.files import read_json

    content = read_json(page.with_suffix(".json"))
    header, *rows = content["tables"][0]["text"]
    print_table(header, rows)
    print(*content["verdict"], page, sep="\n")
