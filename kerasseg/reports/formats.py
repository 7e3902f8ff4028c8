"""A report as HTML, JSON, Markdown, CSV and LaTeX. In each of them, text stays text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from kerasseg.files import write_json, write_text
from kerasseg.metadata import FORMAT_VERSION
from kerasseg.reports import plots
from kerasseg.reports.spreadsheet import csv_rows
from kerasseg.reports.tables import Report, Table

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def write_formats(page: Path, report: Report) -> None:
    """Write the page, and the other forms beside it under its stem."""
    write_json(page.with_suffix(".json"), _json(report))
    write_text(page.with_suffix(".md"), "\n".join(_markdown(report)))
    write_text(page.with_suffix(".tex"), "\n".join(_latex(report)))
    _write_csv(page.with_suffix(".csv"), report.tables)
    write_text(page, _html(report))


def _html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kerasseg.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(report=report, frame=plots).lstrip()


def _json(report: Report) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "title": report.title,
        "status": report.status,
        "verdict": [report.headline, *report.verdict],
        "tables": [
            {
                "title": table.title,
                "rows": table.records(),
                "text": [table.header, *table.text],
                "conventions": table.notes,
            }
            for table in report.tables
        ],
    }


def _write_csv(path: Path, tables: Sequence[Table]) -> None:
    """A spreadsheet wants one header, so the tables share theirs and each row names its table."""
    records = [(table, record) for table in tables for record in table.records()]
    names = list(dict.fromkeys(name for _, record in records for name in record))
    with csv_rows(path, ["Table", *names, "Conventions"]) as add:
        for table, record in records:
            cells = ("" if record.get(name) is None else record[name] for name in names)
            add([table.title, *cells, " ".join(table.notes)])


def _markdown(report: Report) -> Iterator[str]:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))

    yield f"# {plain(report.title)}\n"
    yield f"**{plain(report.headline)}** {plain(' '.join(report.verdict))}\n"
    for table in report.tables:
        yield f"## {plain(table.title)}\n"
        rules = ["---:" if column.form else "---" for column in table.columns]
        for row in (table.header, rules, *table.text):
            yield f"| {' | '.join(map(plain, row))} |"
        yield f"\n{plain(' '.join(table.notes))}\n"


def _latex(report: Report) -> Iterator[str]:
    def plain(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX).replace("--", "-{}-")

    yield r"% Needs \usepackage{adjustbox,booktabs}."
    for table in report.tables:
        alignment = "".join("r" if column.form else "l" for column in table.columns)
        header, *rows = (
            " & ".join(map(plain, row)) + r" \\" for row in (table.header, *table.text)
        )
        yield from (
            "\\begin{table}\n\\centering",
            f"\\caption{{{plain(table.title)}. {plain(' '.join(table.notes))}}}",
            f"\\begin{{adjustbox}}{{max width=\\linewidth}}\n\\begin{{tabular}}{{{alignment}}}",
            *("\\toprule", header, "\\midrule", *rows, "\\bottomrule"),
            "\\end{tabular}\n\\end{adjustbox}\n\\end{table}\n",
        )
