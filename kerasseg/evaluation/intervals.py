"""How far a mean over images can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

RESAMPLES = 2000


def mean_intervals(
    values: Any, patients: Sequence[str | None] | None = None
) -> list[tuple[float, float]]:
    """Return the 95% percentile bootstrap interval of each column's mean, with a fixed seed.

    `values` is (images, columns). A patient's images are alike, so they are drawn together.
    """
    rows = np.asarray(values, float)
    numbers: dict[str | int, int] = {}
    owners = [
        numbers.setdefault(patient or index, len(numbers))
        for index, patient in enumerate(patients or [None] * len(rows))
    ]
    totals = np.zeros((len(numbers), 1 + rows.shape[1]))
    np.add.at(totals, owners, np.column_stack([np.ones(len(rows)), rows]))
    rng, count = np.random.default_rng(0), len(totals)
    draws = (np.bincount(rng.integers(count, size=count), None, count) for _ in range(RESAMPLES))
    sums = np.array([draw @ totals for draw in draws])
    low, high = np.percentile(sums[:, 1:] / sums[:, :1], [2.5, 97.5], axis=0).tolist()
    return list(zip(low, high, strict=True))
