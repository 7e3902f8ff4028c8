"""The geometry of the report's plots. The page draws them as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

WIDTH, HEIGHT = 440, 330
LEFT, RIGHT, TOP, BOTTOM = 56, 426, 12, 284


class Point(NamedTuple):
    """`name` shows on hovering or, in a series that is `named`, beside the point."""

    x: float
    y: float
    name: str = ""


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]
    joined: bool = False
    named: bool = False


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[float]

    @classmethod
    def around(cls, label: str, values: Iterable[float], least_step: float = 0.001) -> "Axis":
        """Choose about five round ticks that span the values."""
        ordered = sorted(values)
        rough = max((ordered[-1] - ordered[0]) / 5, least_step)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = math.floor(ordered[0] / step + 1e-9)
        last = max(first + 1, math.ceil(ordered[-1] / step - 1e-9))
        return cls(label, [round(step * index, 10) for index in range(first, last + 1)])

    def place(self, value: float, start: float, end: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 1)


@dataclass(frozen=True)
class Plot:
    caption: str
    across: Axis
    up: Axis
    series: Sequence[Series]
    diagonal: bool = False

    def x(self, value: float) -> float:
        return self.across.place(value, LEFT, RIGHT)

    def y(self, value: float) -> float:
        return self.up.place(value, BOTTOM, TOP)
