"""A benchmark's JSON as tables."""

from collections.abc import Collection, Iterator, Mapping

from kerasseg.reports.tables import Cell, Column, Json, Table

_PERCENTILES = ("median", "p90", "p99")


def describe_runtime(timing: Json) -> str:
    threads = timing["threads"]
    return str(timing["runtime"]) + (f", {threads} thread{'s' * (threads > 1)}" if threads else "")


def times_any(benchmark: Json, hashes: Collection[str]) -> bool:
    return bool(timing_table(benchmark, dict.fromkeys(hashes, "")).rows)


def benchmarks(results: Mapping[str, Json]) -> dict[str, Json]:
    """Return a folder's benchmarks by device: its own, and then those that it was given."""
    own = results["benchmark"]
    return {own["device"]: own, **results.get("devices", {}).get("benchmarks", {})}


def speed_ups(benchmark: Json, base: str, other: str) -> Iterator[tuple[Json, float]]:
    """Yield each timing of `other`, with its speed against `base` on that runtime and threads."""
    times = {(x["sha256"], describe_runtime(x)): x["median_ms"] for x in benchmark["timings"]}
    for timing in benchmark["timings"]:
        if timing["sha256"] == other and (key := (base, describe_runtime(timing))) in times:
            yield timing, times[key] / timing["median_ms"]


def timing_table(
    benchmark: Json, labels: Mapping[str, str], base: str | None = None, device: str = ""
) -> Table:
    """Tabulate the models that `labels` names by hash, with their speed against the hash `base`."""
    timings = [timing for timing in benchmark["timings"] if timing["sha256"] in labels]
    columns = {
        "label": Column("Model"),
        "speed": Column("Speed-up", ".2f"),
        **{f"{x}_ms": Column(f"{x.replace('median', 'p50')} (ms)", ".2f") for x in _PERCENTILES},
        "fps": Column("FPS", ".1f"),
        "frame_ms": Column("{1}x{0} to mask (ms)".format(*benchmark["frame"] or "??"), ".2f"),
        "load_ms": Column("Load (ms)", ".0f"),
        "peak_mb": Column("Memory (MB)", ".0f"),
        "gpu_mb": Column("GPU memory (MB)", ".0f"),
        "arithmetic": Column("Arithmetic"),
        "engine": Column("Runtime"),
    }
    if not any(timing["gpu_mb"] for timing in timings):
        del columns["gpu_mb"]
    if not base:
        del columns["speed"]
    if not benchmark["frame"]:
        del columns["frame_ms"]
    speeds = {id(x): speed for key in labels for x, speed in speed_ups(benchmark, base or "", key)}
    rows: list[list[Cell]] = []
    for timing in timings:
        own = {"label": labels[timing["sha256"]], "engine": describe_runtime(timing)}
        rows.append([{**timing, **own, "speed": speeds.get(id(timing))}[key] for key in columns])
    notes = [
        "Latency is for one image, without resizing. Memory is the peak of a whole process.",
        *([f"Speed-up is against {labels[base]} on the same runtime and threads."] if base else []),
        *_health_notes(benchmark),
        *(
            f"Run on end, {labels[timing['sha256']]} on {describe_runtime(timing)} went from "
            f"{windows[0]['fps']:.1f} FPS to {windows[-1]['fps']:.1f} in "
            f"{windows[-1]['seconds']:.0f} s."
            for timing in timings
            if (windows := timing["sustained"])
        ),
        *sorted({timing["advice"] for timing in timings if timing["advice"] and base}),
    ]
    return Table(f"On {device or benchmark['device']}", list(columns.values()), rows, notes)


def sustained_table(timing: Json) -> Table:
    rows: list[list[Cell]] = [
        [f"{window['seconds']:.0f} s", window["fps"], *_health(window["health"])[1:]]
        for window in timing["sustained"]
    ]
    health = map(Column, ("Clock", "Temperature", "Throttling"))
    title = f"{timing['model']} on {describe_runtime(timing)}"
    return Table(title, [Column("After"), Column("FPS", ".1f"), *health], rows)


def _health_notes(benchmark: Json) -> list[str]:
    return [
        f"{when.capitalize()}: {', '.join(state)}."
        for when in ("before", "after")
        if (state := [cell for cell in _health(benchmark[when]) if cell])
    ] or ["This machine reports no governor, temperature or throttling."]


def _health(health: Json) -> list[str | None]:
    flags, clock, heat = health["throttle_flags"], health["megahertz"], health["celsius"]
    return [
        health["governor"] and f"{health['governor']} governor",
        None if clock is None else f"{clock:.0f} MHz",
        None if heat is None else f"{heat:.1f} C",
        None if flags is None else ", ".join(flags) or "not throttled",
    ]
