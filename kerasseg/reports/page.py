"""One offline HTML page from a run's JSON results."""

from collections.abc import Mapping
from typing import Any

import jinja2

from kerasseg.evaluation.protocols import PROTOCOLS
from kerasseg.reports.comparison import HEADER, LABELS, compare


def render(title: str, results: Mapping[str, Any]) -> str:
    """Render the page. `results` maps each JSON file's stem to its content."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kerasseg.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title,
        header=HEADER,
        labels=LABELS,
        protocol=PROTOCOLS[results["scores"]["models"]["int8"]["protocol"]].description,
        comparison=compare(results["scores"], results["benchmark"]),
        **results,
    )
