"""What a model from elsewhere may expect its pixels to be."""

import numpy as np

from kerasseg.errors import SettingError

PIXELS = "0..255"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

# Each is (gain, offset) by channel, applied to RGB in 0..255.
INPUT_RANGES = {
    PIXELS: (np.ones(1), np.zeros(1)),
    "0..1": (np.ones(1) / 255, np.zeros(1)),
    "-1..1": (np.ones(1) / 127.5, -np.ones(1)),
    "imagenet": (
        1 / (255 * np.array(IMAGENET_DEVIATION)),
        -np.divide(IMAGENET_MEAN, IMAGENET_DEVIATION),
    ),
}
LUMA = np.array([0.299, 0.587, 0.114])


def find_range(name: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the gain and offset. None, for a model that does not show what it expects, asks."""
    if name is None:
        raise SettingError(
            "The model does not show what pixel values it expects. Say what it was trained on "
            f"with --input-range: {', '.join(INPUT_RANGES)}."
        )
    if name not in INPUT_RANGES:
        raise SettingError(f"The input range must be {', '.join(INPUT_RANGES)}, not {name}.")
    return INPUT_RANGES[name]
