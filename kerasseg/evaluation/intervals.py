"""How far a mean over images can be trusted."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 2000


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of the mean, with a fixed seed."""
    rng, sample = np.random.default_rng(0), np.asarray(values)
    means = [rng.choice(sample, len(sample)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
