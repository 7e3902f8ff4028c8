"""Time models side by side."""

import platform
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

_ROUNDS = 5
_FEWEST_CALLS_A_ROUND = 3


def time_interleaved(calls: Sequence[Callable[[], object]], seconds: float) -> list[list[float]]:
    """Return each call's times in milliseconds, from about `seconds` of running it.

    The calls take turns, so that heat and other load fall on all alike. The first call of each
    turn is a warm-up and is not counted.
    """
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(_ROUNDS):
        for call, taken in zip(calls, times, strict=True):
            call()
            wanted, end = (
                len(taken) + _FEWEST_CALLS_A_ROUND,
                time.perf_counter() + seconds / _ROUNDS,
            )
            while (start := time.perf_counter()) < end or len(taken) < wanted:
                call()
                taken.append(1000 * (time.perf_counter() - start))
    return times


def device_name() -> str:
    """Name the board if the system does, as a Raspberry Pi's does, and otherwise the CPU."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    names = re.findall(r"^(?:Model|model name)\s*: (.+)$", text, re.MULTILINE)
    return f"{names[-1] if names else platform.processor() or 'CPU'} ({platform.machine()})"
