"""Several runs side by side, in the form of the papers' tables."""

from collections.abc import Iterator, Mapping
from statistics import fmean, stdev

from kerasseg.errors import SettingError
from kerasseg.evaluation.intervals import mean_intervals
from kerasseg.reports import accuracy
from kerasseg.reports.accuracy import FIGURES
from kerasseg.reports.devices import benchmarks, describe_runtime, speed_ups
from kerasseg.reports.plots import Axis, Plot, Point, Series
from kerasseg.reports.tables import Cell, Column, Estimate, Json, Report, Section, Table
from kerasseg.reports.verdict import POOR_DICE

Runs = Mapping[str, Mapping[str, Json]]

_RUN = Column("Run")


def compare_runs(runs: Runs) -> Report:
    """`runs` maps each run's name to its JSON files, by stem."""
    for name, results in runs.items():
        if "export" not in results:
            raise SettingError(f"{name} is a comparison of files, not a run.")
    tables = [_paper_table(runs), *_device_tables(runs)]
    status, sections = "good", [Section("Dice against cost", plots=[*_plots(runs)])]
    if _are_folds(runs):
        (headline, *verdict), sections = _describe_folds(runs), []
        tables.insert(0, _fold_table(runs))
    elif len({(x["scores"]["test_sha256"], _int8(x)["protocol"]) for x in runs.values()}) > 1:
        status, headline = "caution", "These runs' scores do not compare."
        verdict = ["They were taken on different test images, or by different protocols."]
    else:
        (headline, *verdict), changes = _rank(runs)
        tables.insert(1, changes)
    if faults := list(_faults(runs)):
        status = "bad" if any(level == "bad" for level, _ in faults) else "caution"
        verdict += [sentence for _, sentence in faults]
    return Report(f"{len(runs)} runs", status, headline, verdict, tables, sections)


def _rank(runs: Runs) -> tuple[list[str], Table]:
    """Say which run leads, and tabulate the others' change from it."""
    best = max(runs, key=lambda name: _int8(runs[name])["dice"])
    cheapest = min(runs, key=lambda name: runs[name]["export"]["macs"])
    leader = _int8(runs[best])
    changes = {
        name: accuracy.paired_change(leader, _int8(results))
        for name, results in runs.items()
        if name != best
    }
    sentences = [
        f"{best} has the highest int8 Dice, {leader['dice']:.4f}.",
        f"{cheapest} takes the least arithmetic.",
    ]
    if close := [name for name, change in changes.items() if change["dice"].high >= 0]:
        sentences.append(f"The lead over {', '.join(close)} is within the noise of the test set.")
    note = accuracy.interval_note(leader["images"])
    return sentences, accuracy.change_table(changes, f"{best}, in int8", note)


def _faults(runs: Runs) -> Iterator[tuple[str, str]]:
    """Yield a status and a sentence for each reason not to trust or use a run."""
    if poor := [name for name, results in runs.items() if _int8(results)["dice"] < POOR_DICE]:
        status = "bad" if len(poor) == len(runs) else "caution"
        yield status, f"The Dice of {', '.join(poor)} is below {POOR_DICE}."
    if seen := [name for name, x in runs.items() if x.get("split", {}).get("seen_before")]:
        yield "bad", f"The starting model of {', '.join(seen)} had seen some test images."
    if failed := [name for name, x in runs.items() if not x["export"]["budget"]["met"]]:
        yield "bad", f"The int8 file of {', '.join(failed)} misses its accuracy budget."


def _int8(results: Mapping[str, Json]) -> Json:
    model: Json = results["scores"]["models"]["int8"]
    return model


def _paper_table(runs: Runs) -> Table:
    columns = [
        *(_RUN, Column("Input"), Column("Params (M)", ".2f"), Column("MACs (G)", ".3f")),
        *(Column("FP32 Dice", ".4f"), Column("FP32 IoU", ".4f"), Column("int8 Dice", ".4f")),
        *(Column("int8 IoU", ".4f"), Column("int8 HD95 (px)", ".1f"), Column("int8 MB", ".2f")),
    ]
    rows: list[list[Cell]] = []
    for name, results in runs.items():
        export, fp32, int8 = results["export"], results["scores"]["models"]["fp32"], _int8(results)
        rows.append(
            [
                name if export["budget"]["met"] else f"{name} (over budget)",
                "{1}x{0}".format(*export["input_size"]),
                *(export["parameters"] / 1e6, export["macs"] / 1e9, fp32["dice"], fp32["iou"]),
                Estimate(int8["dice"], *int8["dice_interval"]),
                *(int8["iou"], int8["hd95"], export["int8"]["bytes"] / 1e6),
            ]
        )
    models = list(map(_int8, runs.values()))
    notes = [
        *map(accuracy.scoring_note, models),
        *(accuracy.interval_note(model["images"]) for model in models),
        "MACs are those of the TFLite file, for one input or tile.",
    ]
    return Table("Accuracy and cost", columns, rows, list(dict.fromkeys(notes)))


def _timings(runs: Runs) -> dict[str, dict[str, tuple[Json, float]]]:
    """Give each run's int8 timing and speed-up, by device, runtime and threads."""
    found: dict[str, dict[str, tuple[Json, float]]] = {}
    for name, results in runs.items():
        hashes = results["scores"]["sha256"]
        for device, benchmark in benchmarks(results).items():
            for timing, speed in speed_ups(benchmark, hashes["fp32"], hashes["int8"]):
                found.setdefault(f"{device} ({describe_runtime(timing)})", {})[name] = timing, speed
    return found


def _device_tables(runs: Runs) -> Iterator[Table]:
    columns = [
        *(_RUN, Column("FP32 FPS", ".1f"), Column("int8 FPS", ".1f"), Column("Speed-up", ".2f")),
        *(Column("int8 latency (ms)", ".2f"), Column("int8 memory (MB)", ".0f")),
    ]
    notes = [
        "The median for one input, without resizing. Runs were timed at different moments, unless "
        "one benchmark file holds them all."
    ]
    for device, timings in _timings(runs).items():
        rows: list[list[Cell]] = [
            [name, x["fps"] / speed, x["fps"], speed, x["median_ms"], x["peak_mb"]]
            for name, (x, speed) in timings.items()
        ]
        yield Table(f"On {device}", columns, rows, notes)


def _plots(runs: Runs) -> Iterator[Plot]:
    macs = {name: results["export"]["macs"] / 1e9 for name, results in runs.items()}
    costs = [("By arithmetic.", "GMAC", macs)]
    for device, timings in _timings(runs).items():
        times = {name: timing["median_ms"] for name, (timing, _) in timings.items()}
        costs.append((f"By latency on {device}.", "Milliseconds", times))
    for caption, unit, cost in costs:
        points = [Point(x, _int8(runs[name])["dice"], name) for name, x in cost.items()]
        across = Axis.around(unit, (0, *cost.values()))
        up = Axis.around("int8 Dice", (point.y + x for point in points for x in (-0.002, 0.002)))
        yield Plot(caption, across, up, [Series("", points, named=True)])


def _are_folds(runs: Runs) -> bool:
    """Tell whether these are all the folds of one cross-validation."""
    settings = [results.get("run", {}) for results in runs.values()]
    folds = sorted(tuple(run.get("fold") or ()) for run in settings)
    complete = folds == [(index + 1, len(runs)) for index in range(len(runs))]
    tested = [x["name"] for results in runs.values() for x in _int8(results)["images"]]
    apart = len(set(tested)) == len(tested)
    return complete and apart and len({run["data_sha256"] for run in settings}) == 1


def _pooled(runs: Runs, precision: str) -> list[Json]:
    return [
        x for results in runs.values() for x in results["scores"]["models"][precision]["images"]
    ]


def _describe_folds(runs: Runs) -> list[str]:
    images, dices = _pooled(runs, "int8"), [_int8(results)["dice"] for results in runs.values()]
    return [
        f"Over {len(runs)} folds, int8 scores Dice {fmean(x['dice'] for x in images):.4f}.",
        f"Each of the {len(images)} images was scored by the one model that never saw it.",
        f"The folds' own means are {fmean(dices):.4f} on average, with a standard deviation of "
        f"{stdev(dices):.4f}.",
    ]


def _fold_table(runs: Runs) -> Table:
    rows: list[list[Cell]] = []
    for precision, label in (("fp32", "FP32"), ("int8", "int8")):
        images = _pooled(runs, precision)
        dice, *others = (fmean(image[key] for image in images) for key in FIGURES)
        (interval,) = mean_intervals([[x["dice"]] for x in images], [x["patient"] for x in images])
        rows.append([label, Estimate(dice, *interval), *others])
    notes = ["Means over the test images of all folds.", accuracy.interval_note(images)]
    return Table("All folds", [accuracy.MODEL, *FIGURES.values()], rows, notes)
