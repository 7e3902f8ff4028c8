from functools import partial
from itertools import groupby

from kerasseg.runtime.timing import interleave, take_turn


def test_calls_take_turns_and_warm_ups_are_not_counted():
    order = []
    times = interleave([partial(take_turn, partial(order.append, x)) for x in "ab"], seconds=1e-3)
    assert [name for name, _ in groupby(order)] == ["a", "b"] * 5
    assert [len(taken) for taken in times] == [order.count("a") - 5, order.count("b") - 5]
