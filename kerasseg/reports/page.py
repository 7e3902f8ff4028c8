"""One offline HTML page from a run's JSON results."""

from collections.abc import Mapping
from typing import Any

import jinja2

from kerasseg.evaluation.protocols import PROTOCOLS
from kerasseg.reports.comparison import HEADER, LABELS, compare
from kerasseg.reports.devices import device_table


def render(title: str, results: Mapping[str, Any]) -> str:
    """Render the page. `results` maps each JSON file's stem to its content."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kerasseg.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    kept = results.get("devices", {}).get("benchmarks", {})
    tables = {name: device_table(kept[name], results["scores"]["sha256"]) for name in kept}
    return environment.get_template("page.html").render(
        title=title,
        header=HEADER,
        labels=LABELS,
        protocol=PROTOCOLS[results["scores"]["models"]["int8"]["protocol"]].description,
        comparison=compare(results["scores"], results["benchmark"]),
        device_tables={name: table for name, table in tables.items() if table},
        **results,
    )
