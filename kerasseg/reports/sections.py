"""The parts of one model's page that follow its tables."""

from collections.abc import Mapping, Sequence

from kerasseg.reports.plots import Axis, Plot, Point, Series
from kerasseg.reports.tables import Cell, Column, Json, Picture, Section, Table

_LAYERS_SHOWN = 8
_MOST_DOTS = 3000


def training(epochs: Sequence[Json], best: int) -> Section:
    """`best` is the index of the epoch whose weights were kept."""

    def curves(key: str, label: str) -> Plot:
        series = [
            Series(name, [Point(i, x[field]) for i, x in enumerate(epochs, 1)], joined=True)
            for field, name in ((f"val_{key}", "validation"), (key, "training"))
            if field in epochs[0]
        ]
        up = Axis.around(label, (point.y for line in series for point in line.points))
        return Plot(f"{label} by epoch.", Axis.around("Epoch", (0, len(epochs)), 1), up, series)

    minutes = sum(epoch["seconds"] for epoch in epochs) / 60
    text = (
        f"The model is from epoch {best + 1}, with validation Dice "
        f"{epochs[best]['val_dice']:.4f}. Training took {minutes:.1f} min."
    )
    return Section("Training", text, plots=[curves("dice", "Dice"), curves("loss", "Loss")])


def image_by_image(scores: Json, base: str, subject: str) -> Section:
    before, after = (scores["models"][key]["images"] for key in scores["pair"])
    points = [Point(x["dice"], y["dice"], x["name"]) for x, y in zip(before, after, strict=True)]
    points = sorted(points, key=lambda point: -abs(point.y - point.x))[:_MOST_DOTS]
    ticks = Axis.around("", (dice for point in points for dice in point[:2])).ticks
    across = Axis(f"Dice, {base}", ticks)
    changes = [point._replace(y=point.y - point.x) for point in points]
    change = Axis.around("Change in Dice", (0, *(point.y for point in changes)))
    caption = f"One dot for each test image. Below the line, {subject} is worse."
    if len(points) < len(before):
        caption += f" Only the {len(points)} that change most are drawn."
    plots = [
        Plot(caption, across, Axis(f"Dice, {subject}", ticks), [Series("", points)], diagonal=True),
        Plot("The same images, by how much they change.", across, change, [Series("", changes)]),
    ]
    return Section("Image by image", plots=plots)


def worst_cases(samples: Sequence[Json], scores: Json, labels: Mapping[str, str]) -> Section:
    gallery = {}
    for sample in samples:
        images = {key: scores["models"][key]["images"][sample["index"]] for key in scores["pair"]}
        gallery[f"{sample['reason']}: {images[scores['pair'][0]]['name']}"] = [
            Picture("Truth", sample["truth"]),
            *(
                Picture(f"{labels[key]}, Dice {image['dice']:.3f}", sample["pictures"][key])
                for key, image in images.items()
            ),
        ]
    return Section("Worst cases", gallery=gallery)


def diagnosis(export: Json) -> Section:
    kept = export["int8"]["in_float"]
    columns = [
        *(Column("Layer"), Column("SNR (dB)", ".1f"), Column("Dice change", "+z.4f")),
        *(Column("In float32: arithmetic", ".1%"), Column("In float32: added kB", ",.1f")),
        *(Column("Runs in"), Column("Fused with")),
    ]
    rows: list[list[Cell]] = [
        [
            *(layer[key] for key in ("layer", "snr_db", "dice_change", "float_share")),
            layer["float_bytes"] / 1000,
            "float32" if layer["layer"] in kept else "int8",
            ", ".join(layer["fused"]) or None,
        ]
        for layer in export["diagnosis"]
    ]
    text = (
        "Each Keras layer in turn had its weights and output rounded to 8 bits, with the rest in "
        f"float32, on {export['diagnosis_images']} validation images. SNR is that of the model's "
        "logits: the lower, the more harm. The cost of keeping a layer in float32 includes the "
        "layers that read it."
    )
    if kept:
        text += f" The int8 file computes these in float32: {', '.join(kept)}."
    tables = [Table("The most harmful layers", columns, rows[:_LAYERS_SHOWN])]
    rest = [Table("The other layers", columns, rows[_LAYERS_SHOWN:]), _attempts(export["budget"])]
    return Section("Where int8 loses accuracy", text, tables=tables, folded=rest)


def _attempts(budget: Json) -> Table:
    columns = [
        *(Column("Ranges"), Column("Layers in float32", "d"), Column("Their arithmetic", ".1%")),
        *(Column("Validation Dice change", "+z.4f"), Column("Chosen")),
    ]
    rows: list[list[Cell]] = [
        [
            *(x["ranges"], len(x["in_float"]), x["float_share"], x["dice"] - budget["fp32_dice"]),
            "yes" if x == budget["chosen"] else None,
        ]
        for x in budget["attempts"]
    ]
    return Table("The int8 files that were tried", columns, rows)


def export_checks(export: Json, labels: Mapping[str, str]) -> Section:
    columns = [
        *(Column("File"), Column("Validation Dice", ".4f"), Column("Largest logit error", ".2g")),
        *(Column("Pixels as in Keras", ".2%"), Column("XNNPACK partitions", "d")),
        Column("Outside XNNPACK"),
    ]
    rows: list[list[Cell]] = [
        [
            *(label, export[key]["val_dice"], check["largest_error"], check["pixel_agreement"]),
            check["xnnpack_partitions"],
            ", ".join(dict.fromkeys(check["outside_xnnpack"])) or "nothing",
        ]
        for key, label in labels.items()
        if (check := export.get(key, {}).get("check"))
    ]
    text = (
        f"int8 was calibrated on {export['calibration_images']} training images, and each file was "
        f"run beside its Keras model on {export['check_images']} validation images."
    )
    return Section("Export checks", text, tables=[Table("", columns, rows)])


def provenance(run: Json, split: Json, classes: Sequence[str]) -> Section:
    sizes = (len(split[part]) for part in ("train", "val", "test"))
    facts = {
        "Classes": ", ".join(classes),
        "Images": "{} training, {} validation, {} test".format(*sizes),
        "Recipe": ", ".join(f"{name}={value}" for name, value in run["arguments"].items()),
        "Training": f"{run['backend']}, {run['precision']}, seed {run['seed']}",
        "Versions": ", ".join(f"{name} {value}" for name, value in run["versions"].items()),
    }
    return Section("The run", tables=[Table("", [Column(""), Column("")], [*facts.items()])])
