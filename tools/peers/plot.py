"""Draw Dice against cost from the committed results: plot.py RESULTS_FOLDER PICTURE"""

import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from kerasseg.files import read_json

OURS, PEER = "#0969da", "#57606a"
SHIPPED = {
    "edge_unet_small_kvasir": "EdgeUNet small",
    "edge_unet_large_kvasir": "EdgeUNet large",
    "bise_unet_kvasir": "BiSe-UNet",
}
UNTRAINED = {"yolo26n_sem": "YOLO26n-sem", "smp_linknet_mobilenetv4": "smp LinkNet/MobileNetV4"}
PAPERS_DICE = 0.7809


def main(results: Path, picture: Path) -> None:
    files = read_json(results / "peers.json")["files"]
    figure, axes = plt.subplots(figsize=(7.5, 4), layout="constrained")

    def cheapest(name: str) -> float:
        return min(row["a76_millions"] for file, row in files.items() if file.startswith(name))

    def point(label: str, cost: float, scores: dict[str, Any], colour: str, side: int) -> None:
        dice = scores["dice"]
        axes.vlines(cost, *scores.get("dice_interval", (dice, dice)), colour, linewidth=1)
        axes.plot(cost, dice, "o", color=colour)
        axes.annotate(
            f"{label}\n{dice:.3f}",
            (cost, dice),
            (7 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            color=colour,
            bbox={"color": "white", "pad": 0},
        )

    for name, label in SHIPPED.items():
        scores = read_json(results / name / "scores.json")["models"]["int8"]
        point(label, cheapest(name), scores, OURS, -1 if "small" in name else 1)
    smp = "smp_unet_mobilenetv2"
    point("smp U-Net/\nMobileNetV2", cheapest(smp), read_json(results / f"{smp}.json"), PEER, 1)
    deployed = files["paper_fp32.onnx"]["a76_millions"]
    point("The paper's BiSe-UNet,\nas published", deployed, {"dice": PAPERS_DICE}, PEER, -1)
    for name, label in UNTRAINED.items():
        axes.axvline(cheapest(name), color=PEER, linestyle=":", linewidth=1, zorder=0)
        axes.text(cheapest(name), 0.763, label, rotation=90, ha="right", color=PEER, size=8)
    axes.set(xscale="log", xlim=(12, 900), ylim=(0.76, 0.94), ylabel="Test Dice on Kvasir-SEG")
    axes.set_xticks([20, 50, 100, 200, 500], ["20", "50", "100", "200", "500"])
    axes.minorticks_off()
    axes.set_xlabel("Millions of Cortex-A76 instructions a frame (dotted: not trained)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=130)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
