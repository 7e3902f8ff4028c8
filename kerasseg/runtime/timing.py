"""Time models side by side."""

import time
from collections.abc import Callable, Sequence

_ROUNDS = 5
_FEWEST_CALLS_A_TURN = 2

Turn = Callable[[float], list[float]]


def take_turn(call: Callable[[], object], seconds: float) -> list[float]:
    """Run a call for about `seconds`, after one warm-up. Return its times in milliseconds."""
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < _FEWEST_CALLS_A_TURN:
        call()
        times.append(1000 * (time.perf_counter() - start))
    return times


def interleave(turns: Sequence[Turn], seconds: float) -> list[list[float]]:
    """Give each about `seconds` in all, in rounds, so that heat and load fall on all alike."""
    times: list[list[float]] = [[] for _ in turns]
    for _ in range(_ROUNDS):
        for turn, taken in zip(turns, times, strict=True):
            taken += turn(seconds / _ROUNDS)
    return times
