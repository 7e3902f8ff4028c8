"""CSV files in which text stays text."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kerasseg.files import written_whole

Row = Iterable[str | float]


@contextmanager
def csv_rows(path: Path, header: Row) -> Iterator[Callable[[Row], None]]:
    """Yield a function that adds a row. The file appears, whole, if the block succeeds."""
    with (
        written_whole(path) as draft,
        # Excel reads UTF-8 only after a byte-order mark.
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)

        def add(row: Row) -> None:
            writer.writerow(map(_inert, row))

        add(header)
        yield add


def _inert(cell: str | float) -> str | float:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
