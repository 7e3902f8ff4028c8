"""Scores of single objects."""

import cv2
import numpy as np

Lesion = tuple[int, float]

# Hand-drawn masks have stray dots. One is a speck beside an object this many times its size.
SPECK_RATIO = 100
LARGEST_SPECK = 25


def lesion_scores(true: np.ndarray, predicted: np.ndarray) -> tuple[Lesion, ...]:
    """Give each 8-connected region of a boolean truth, but for specks, as (pixels, Dice).

    Its Dice is against the predicted regions that overlap it, so 0 means that it was missed.
    """
    (_, lesions, our_facts, _), (count, regions, their_facts, _) = (
        cv2.connectedComponentsWithStats(x.view(np.uint8)) for x in (true, predicted)
    )
    areas, both = our_facts[:, cv2.CC_STAT_AREA], true & predicted
    found = lesions[both].astype(np.int64)
    lesion, region = np.divmod(np.unique(found * count + regions[both]), count)
    touching = np.bincount(lesion, their_facts[region, cv2.CC_STAT_AREA], len(areas))
    dices = 2 * np.bincount(found, minlength=len(areas))[1:] / (areas + touching)[1:]
    areas = areas[1:]
    real = areas > min(LARGEST_SPECK, areas.max(initial=0) / SPECK_RATIO)
    return tuple(zip(areas[real].tolist(), dices[real].tolist(), strict=True))
