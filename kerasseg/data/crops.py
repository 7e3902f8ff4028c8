"""Random crops at an image's own resolution."""

import numpy as np

from kerasseg.data.augmentation import Augment, Pair
from kerasseg.data.masks import IGNORE
from kerasseg.resizing import Size, pad_to


def random_crop(
    image: np.ndarray,
    mask: np.ndarray,
    size: Size,
    rng: np.random.Generator,
    augmentation: Augment | None = None,
) -> Pair:
    """Cut a (height, width) crop from a pair. Pixels past the image's edge are ignored.

    The augmentation is given half as much again around the crop, so that a turn or a zoom brings
    in real tissue, not black corners.
    """
    sides, own = np.array(size), np.array(mask.shape)
    margin = sides // 4 if augmentation else 0 * sides
    # Drawing past the edges and then clipping gives border pixels their share of crops.
    corner = rng.integers(-sides // 4, np.maximum(own - sides, 0) + sides // 4 + 1)
    corner = corner.clip(0, np.maximum(own - sides, 0))
    start, stop = corner - margin, corner + sides + margin
    inside = np.s_[max(start[0], 0) : stop[0], max(start[1], 0) : stop[1]]
    before, wider = np.maximum(-start, 0), (stop - start).tolist()
    image = pad_to(image[inside], wider, before)
    mask = pad_to(mask[inside], wider, before, IGNORE)
    if augmentation:
        image, mask = augmentation(image, mask, rng)
    centre = np.s_[margin[0] : margin[0] + size[0], margin[1] : margin[1] + size[1]]
    return image[centre], mask[centre]
