"""A benchmark's JSON as tables of text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from kerasseg.reports.comparison import LABELS, describe_runtime

Row = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    device: str
    header: Row
    rows: list[Row]
    notes: list[str]


def timing_table(benchmark: Mapping[str, Any], labels: Mapping[str, str]) -> Table:
    """Tabulate the timings of the models that `labels` names by hash."""
    timings = [timing for timing in benchmark["timings"] if timing["sha256"] in labels]
    frame = "{1}x{0} to mask".format(*benchmark["frame"]) if benchmark["frame"] else "To mask"
    rows: list[Row] = [
        (
            labels[timing["sha256"]],
            *(_figure(timing[key], ".2f", "ms") for key in ("median_ms", "p90_ms", "p99_ms")),
            f"{timing['fps']:.1f}",
            _figure(timing["frame_ms"], ".2f", "ms"),
            _figure(timing["load_ms"], ".0f", "ms"),
            _figure(timing["peak_mb"], ".0f", "MB"),
            timing["arithmetic"],
            describe_runtime(timing["runtime"], timing["threads"]),
        )
        for timing in timings
    ]
    notes = [
        f"{when.capitalize()}: {', '.join(state)}."
        for when in ("before", "after")
        if (state := [cell for cell in _health(benchmark[when]) if cell != "-"])
    ] or ["This machine reports no governor, temperature or throttling."]
    notes += [
        f"Run on end, {labels[timing['sha256']]} on "
        f"{describe_runtime(timing['runtime'], timing['threads'])} went from "
        f"{windows[0]['fps']:.1f} FPS to "
        f"{windows[-1]['fps']:.1f} in {windows[-1]['seconds']:.0f} s."
        for timing in timings
        if (windows := timing["sustained"])
    ]
    header = ("Model", "p50", "p90", "p99", "FPS", frame, "Load", "Memory", "Arithmetic", "Runtime")
    return Table(benchmark["device"], header, rows, notes)


def device_table(benchmark: Mapping[str, Any], hashes: Mapping[str, str]) -> Table | None:
    """Tabulate a run's models, with each one's speed against FP32. None if it has none of them."""
    table = timing_table(benchmark, {digest: LABELS[name] for name, digest in hashes.items()})
    timings = [timing for timing in benchmark["timings"] if timing["sha256"] in hashes.values()]
    fp32 = {
        (timing["runtime"], timing["threads"]): timing["median_ms"]
        for timing in timings
        if timing["sha256"] == hashes.get("fp32")
    }
    rows = []
    for row, timing in zip(table.rows, timings, strict=True):
        base = fp32.get((timing["runtime"], timing["threads"]))
        rows.append((row[0], f"{base / timing['median_ms']:.2f}x" if base else "-", *row[1:]))
    advice = sorted({timing["advice"] for timing in timings if timing["advice"]})
    header = (table.header[0], "Speed", *table.header[1:])
    notes = ["Speed is against FP32 on the same runtime and threads.", *table.notes, *advice]
    return replace(table, header=header, rows=rows, notes=notes) if rows else None


def sustained_table(timing: Mapping[str, Any]) -> tuple[Row, list[Row]]:
    rows = [
        (f"{window['seconds']:.0f} s", f"{window['fps']:.1f}", *_health(window["health"])[1:])
        for window in timing["sustained"]
    ]
    return ("After", "FPS", "Clock", "Temperature", "Throttling"), rows


def _health(health: Mapping[str, Any]) -> Row:
    flags = health["throttle_flags"]
    return (
        f"{health['governor']} governor" if health["governor"] else "-",
        _figure(health["megahertz"], ".0f", "MHz"),
        _figure(health["celsius"], ".1f", "C"),
        "-" if flags is None else ", ".join(flags) or "not throttled",
    )


def _figure(value: float | None, form: str, unit: str) -> str:
    return "-" if value is None else f"{value:{form}} {unit}"
