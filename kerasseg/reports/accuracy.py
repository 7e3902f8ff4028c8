"""The contents of `scores.json` as tables."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from kerasseg.evaluation.intervals import RESAMPLES, mean_intervals
from kerasseg.evaluation.lesions import LARGEST_SPECK, SPECK_RATIO
from kerasseg.evaluation.protocols import PROTOCOLS
from kerasseg.evaluation.surfaces import BOUNDARY_TOLERANCE
from kerasseg.reports.tables import Cell, Column, Estimate, Json, Table

FIGURES = {
    "dice": Column("Dice", ".4f"),
    "iou": Column("IoU", ".4f"),
    "precision": Column("Precision", ".4f"),
    "recall": Column("Recall", ".4f"),
    "hd95": Column("HD95 (px)", ".1f"),
    "boundary_f": Column("Boundary F", ".4f"),
}
MODEL = Column("Model")
_LESIONS = (Column("Lesions", "d"), Column("Lesions missed", "d"))


def scoring_note(model: Json) -> str:
    return (
        f"Each test image is scored {PROTOCOLS[model['protocol']].description}. Its score is the "
        "mean over the foreground classes in its truth or prediction, and the images are averaged."
    )


def interval_note(images: Sequence[Json]) -> str:
    unit = "patients" if any(image["patient"] for image in images) else "images"
    return (
        f"Brackets hold 95% percentile bootstrap intervals, from {RESAMPLES} resamples of {unit}."
    )


def paired_change(before: Json, after: Json) -> dict[str, Estimate]:
    """Return each figure's mean change between two models' scores of the same images."""
    old, new = ([[x[key] for key in FIGURES] for x in model["images"]] for model in (before, after))
    changes = np.subtract(new, old)
    intervals = mean_intervals(changes, [image["patient"] for image in before["images"]])
    means = zip(FIGURES, changes.mean(axis=0).tolist(), intervals, strict=True)
    return {key: Estimate(mean, *interval) for key, mean, interval in means}


def accuracy_table(models: Mapping[str, Json]) -> Table:
    """Tabulate scores by label."""
    first = next(iter(models.values()))
    rows: list[list[Cell]] = [
        [
            label,
            Estimate(model["dice"], *model["dice_interval"]),
            *(model[key] for key in list(FIGURES)[1:]),
            model["lesions_missed"],
            model["false_alarms"] if model["empty_images"] else None,
        ]
        for label, model in models.items()
    ]
    notes = [
        scoring_note(first),
        interval_note(first["images"]),
        "HD95 is the larger directed 95th percentile between outlines, as in MONAI, or the image's "
        "diagonal where only one mask is empty. Boundary F counts outlines within "
        f"{BOUNDARY_TOLERANCE} px as matching.",
        f"A lesion is an 8-connected region, of which there are {first['lesions']}, and is missed "
        f"if no predicted pixel overlaps it. Specks of up to {LARGEST_SPECK} px, beside a region "
        f"{SPECK_RATIO} times their size, are not counted.",
        "A false alarm is any prediction on an image with no object, of which there are "
        f"{first['empty_images']}.",
    ]
    columns = [MODEL, *FIGURES.values(), _LESIONS[1], Column("False alarms", "d")]
    return Table(f"Accuracy on {len(first['images'])} test images", columns, rows, notes)


def change_table(changes: Mapping[str, Mapping[str, Estimate]], base: str, note: str) -> Table:
    """Tabulate `paired_change` by label."""
    columns = [Column(f"{column.name} change", f"+z{column.form}") for column in FIGURES.values()]
    rows: list[list[Cell]] = [[label, *change.values()] for label, change in changes.items()]
    notes = [f"The mean of each image's difference from {base}.", note]
    return Table(f"Change from {base}", [MODEL, *columns], rows, notes)


def class_table(models: Mapping[str, Json], classes: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    for class_id, name in enumerate(classes[1:], start=1):
        for label, model in models.items():
            found = [x for y in model["images"] for x in y["classes"] if x["class_id"] == class_id]
            means = [fmean(score[key] for score in found) if found else None for key in FIGURES]
            dices = [dice for score in found for _, dice in score["lesions"]]
            rows.append([name, label, len(found), *means, len(dices), dices.count(0)])
    columns = [Column("Class"), MODEL, Column("Images", "d"), *FIGURES.values(), *_LESIONS]
    notes = ["Means over the images that have the class in their truth or prediction."]
    return Table("By class", columns, rows, notes)


def size_table(models: Mapping[str, Json]) -> Table:
    lesions = {
        label: np.reshape(
            [z for x in model["images"] for y in x["classes"] for z in y["lesions"]], (-1, 2)
        )
        for label, model in models.items()
    }
    areas = next(iter(lesions.values()))[:, 0]
    thirds = np.searchsorted(np.quantile(areas, [1 / 3, 2 / 3]), areas) if len(areas) else areas
    rows: list[list[Cell]] = []
    for third in np.unique(thirds):
        chosen = thirds == third
        span = f"{areas[chosen].min():,.0f} to {areas[chosen].max():,.0f} px"
        for label, found in lesions.items():
            dices = found[chosen, 1].tolist()
            rows.append([span, label, fmean(dices), len(dices), dices.count(0)])
    columns = [Column("Lesion area"), MODEL, Column("Lesion Dice", ".4f"), *_LESIONS]
    notes = [
        "The true lesions are cut into thirds by area. A lesion's Dice is against the predicted "
        "regions that overlap it."
    ]
    return Table("By lesion size", columns, rows, notes)
