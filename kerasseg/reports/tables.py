"""Tables of figures, before they take the form of any one file type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kerasseg.reports.plots import Plot


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    value: float
    low: float
    high: float


Json = Mapping[str, Any]
Cell = str | float | Estimate | None


@dataclass(frozen=True)
class Column:
    """`form` is the format of its numbers. A column with none holds text."""

    name: str
    form: str = ""

    def show(self, cell: Cell) -> str:
        if isinstance(cell, Estimate):
            return "{} ({} to {})".format(*map(self.show, cell))
        return "-" if cell is None else format(cell, self.form)


@dataclass(frozen=True)
class Table:
    """`notes` state its conventions."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def text(self) -> list[list[str]]:
        return [list(map(Column.show, self.columns, row)) for row in self.rows]

    def records(self) -> list[dict[str, Any]]:
        """Return the rows with unrounded numbers, and each interval's ends under their own keys."""
        records: list[dict[str, Any]] = [{} for _ in self.rows]
        for record, row in zip(records, self.rows, strict=True):
            for name, cell in zip(self.header, row, strict=True):
                if isinstance(cell, Estimate):
                    record.update(zip((name, f"{name}, low", f"{name}, high"), cell, strict=True))
                else:
                    record[name] = cell
        return records


@dataclass(frozen=True)
class Picture:
    caption: str
    jpeg_base64: str


@dataclass(frozen=True)
class Section:
    """`gallery` holds rows of pictures, by heading. `folded` tables open on a click."""

    title: str
    text: str = ""
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    folded: Sequence[Table] = ()
    gallery: dict[str, list[Picture]] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    """`status` is good, caution or bad. Only the HTML page has the `sections`."""

    title: str
    status: str
    headline: str
    verdict: Sequence[str]
    tables: Sequence[Table]
    sections: Sequence[Section]
