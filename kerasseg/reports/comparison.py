"""A run's Keras and TFLite results side by side, in figures and in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kerasseg.evaluation.intervals import mean_interval
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL, PROTOCOLS

LABELS = {"keras": "Keras", "fp32": "TFLite FP32", "fp16": "TFLite fp16", "int8": "TFLite int8"}
HEADER = ("Model", "Dice", "95% interval", "IoU", "Size", "Latency", "Arithmetic", "Runtime")
DICE_BUDGET = 0.005


@dataclass(frozen=True)
class Comparison:
    """Rows of text under `HEADER`, and what they come to."""

    rows: list[tuple[str, ...]]
    verdict: list[str]
    within_budget: bool


def describe_runtime(runtime: str, threads: int | None) -> str:
    return f"{runtime}, {threads} thread{'s' * (threads > 1)}" if threads else runtime


def compare(scores: Mapping[str, Any], benchmark: Mapping[str, Any]) -> Comparison:
    """Compare the contents of a run's `scores.json` and `benchmark.json`."""
    models = scores["models"]
    by_hash = {timing["sha256"]: timing for timing in benchmark["timings"]}
    timings = {name: by_hash[scores["sha256"][name]] for name in LABELS}
    rows: list[tuple[str, ...]] = [
        (
            label,
            f"{models[name]['dice']:.4f}",
            "{:.3f} to {:.3f}".format(*models[name]["dice_interval"]),
            f"{models[name]['iou']:.4f}",
            f"{timings[name]['bytes'] / 1e6:.2f} MB",
            f"{timings[name]['median_ms']:.2f} ms",
            models[name]["arithmetic"],
            describe_runtime(timings[name]["runtime"], timings[name]["threads"]),
        )
        for name, label in LABELS.items()
    ]
    pairs = zip(models["fp32"]["images"], models["int8"]["images"], strict=True)
    low, high = mean_interval([int8["dice"] - fp32["dice"] for fp32, int8 in pairs])
    change = models["int8"]["dice"] - models["fp32"]["dice"]
    speed = timings["fp32"]["median_ms"] / timings["int8"]["median_ms"]
    pace = (
        f"{speed:.1f} times as fast"
        if speed >= 1
        else f"slower, taking {1 / speed:.1f} times as long"
    )
    verdict = [
        f"int8 scores Dice {models['int8']['dice']:.4f} on {len(models['int8']['images'])} test "
        f"images, a change of {change:+.4f} from FP32 (95% interval {low:+.4f} to {high:+.4f}).",
        f"Its file is {timings['int8']['bytes'] / timings['fp32']['bytes']:.0%} of FP32's size, "
        f"and on {benchmark['device']} it is {pace}.",
    ]
    if (protocol := models["int8"]["protocol"]) != DEFAULT_PROTOCOL:
        verdict.append(f"Images are scored {PROTOCOLS[protocol].description}.")
    if change < -DICE_BUDGET:
        verdict.append(f"That loses more than {DICE_BUDGET} Dice: check it before you use int8.")
    return Comparison(rows, verdict, change >= -DICE_BUDGET)
