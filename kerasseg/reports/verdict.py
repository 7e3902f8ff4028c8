"""What a comparison comes to, in plain words."""

from collections.abc import Iterator, Mapping

from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL, PROTOCOLS
from kerasseg.quantization import DEFAULT_BUDGET
from kerasseg.reports.devices import benchmarks, describe_runtime, speed_ups
from kerasseg.reports.tables import Estimate, Json

POOR_DICE = 0.5
_FEW = 10


def judge(
    results: Mapping[str, Json], base: str, subject: str, change: Estimate
) -> tuple[str, str]:
    """Return the status and the headline. `base` and `subject` are the two models' names."""
    budget = results.get("export", {}).get("budget", {})
    allowed, scores = budget.get("max_dice_drop", DEFAULT_BUDGET), results["scores"]
    if not budget.get("met", True):
        return "bad", f"Do not use the {subject} file: it misses its accuracy budget."
    if seen := results.get("split", {}).get("seen_before"):
        return "bad", f"These scores are too high: the starting model had seen {seen} test images."
    model = scores["models"][scores["pair"][0]]
    if model["lesions"] == model["lesions_missed"] > 0:
        return "bad", f"The model has failed: even {base} finds none of the objects."
    if (dice := model["dice"]) < POOR_DICE:
        return "bad", f"The model itself is poor: even {base} scores only Dice {dice:.2f}."
    if change.value < -min(allowed, DEFAULT_BUDGET):
        status = "bad" if change.high < -allowed else "caution"
        return status, f"{subject} loses {-change.value:.4f} Dice on the test images."
    repaired = len(budget.get("attempts", ())) > 1
    return "good", f"{subject} keeps the accuracy of {base}{', after a repair' * repaired}."


def explain(
    results: Mapping[str, Json], base: str, subject: str, change: Estimate
) -> Iterator[str]:
    scores = results["scores"]
    before, after = (scores["models"][key] for key in scores["pair"])
    yield (
        f"It scores Dice {after['dice']:.4f} on {len(after['images'])} test images, a change of "
        f"{change.value:+z.4f} from {base} (95% interval {change.low:+z.4f} to "
        f"{change.high:+z.4f}), and misses {after['lesions_missed']} of {after['lesions']} lesions "
        f"where {base} misses {before['lesions_missed']}."
    )
    if len({image["patient"] or image["name"] for image in after["images"]}) < _FEW:
        yield "With so few test cases, the intervals are not to be trusted."
    if leaks := results.get("split", {}).get("leaks"):
        yield (
            f"The split leaks: {leaks} validation or test images have a copy, or their patient, "
            "in another part."
        )
    if after["protocol"] != DEFAULT_PROTOCOL:
        yield f"Images are scored {PROTOCOLS[after['protocol']].description}."
    if "export" in results:
        yield from _budget(results["export"])
    old, new = (scores["files"][key]["bytes"] for key in scores["pair"])
    yield f"The file is {new / 1e6:.2f} MB, {new / old:.0%} of the size of {base}."
    for device, benchmark in benchmarks(results).items():
        for timing, speed in speed_ups(benchmark, *map(scores["sha256"].get, scores["pair"])):
            pace = f"{speed:.1f} times as fast"
            if speed < 1:
                pace = f"slower, taking {1 / speed:.1f} times as long"
            yield f"On {device} ({describe_runtime(timing)}) it is {pace}."
            if speed < 1:
                yield timing["advice"] or _why_slower(results.get("export"))


def _budget(export: Json) -> Iterator[str]:
    budget = export["budget"]
    plain, chosen, fp32 = budget["attempts"][0], budget["chosen"], budget["fp32_dice"]
    if len(budget["attempts"]) > 1:
        yield (
            f"Plain quantization lost {fp32 - plain['dice']:.4f} validation Dice, and the layer "
            f"most to blame is {export['diagnosis'][0]['layer']}."
        )
    if chosen["ranges"] != plain["ranges"]:
        yield f"The ranges were calibrated again, by {chosen['ranges']}."
    if count := len(chosen["in_float"]):
        yield (
            f"{count} {'layers stay' if count > 1 else 'layer stays'} in float32, which is "
            f"{chosen['float_share']:.1%} of the arithmetic."
        )
    yield (
        f"On {budget['images']} validation images the change is {chosen['dice'] - fp32:+z.4f}, "
        f"{'within' if budget['met'] else 'past'} the budget of {budget['max_dice_drop']:g}."
    )


def _why_slower(export: Json | None) -> str:
    partitions = export["int8"]["check"]["xnnpack_partitions"] if export else 1
    if partitions > 1:
        return f"Operators that XNNPACK cannot run in int8 cut it into {partitions} parts."
    return "int8 gains only on a CPU with int8 dot products, such as the Pi 5's."
