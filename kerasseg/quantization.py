"""What quantization did to a model. These travel to processes that have no TensorFlow."""

from dataclasses import dataclass

DEFAULT_BUDGET = 0.005
TUNING_STEPS = 200


@dataclass(frozen=True)
class LayerLoss:
    """What the output loses when one layer alone is rounded to 8 bits, and the price of float32.

    `fused` are the layers that run in one operator with it. To stay in float32 it takes along the
    layers that read it, `readers`: together they do `float_share` of the multiply-accumulates and
    add `float_bytes` to the file.
    """

    layer: str
    fused: tuple[str, ...]
    snr_db: float
    dice_change: float
    readers: tuple[str, ...]
    float_share: float
    float_bytes: int


@dataclass(frozen=True)
class Attempt:
    """One int8 file that was tried, and its validation Dice."""

    ranges: str
    in_float: tuple[str, ...]
    float_share: float
    dice: float


@dataclass(frozen=True)
class Budget:
    """How the int8 file was held to `max_dice_drop`. `attempts` starts with plain quantization."""

    max_dice_drop: float
    images: int
    fp32_dice: float
    attempts: tuple[Attempt, ...]
    chosen: Attempt
    met: bool
