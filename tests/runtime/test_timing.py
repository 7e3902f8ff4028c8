from itertools import groupby

from kerasseg.runtime.timing import time_interleaved


def test_calls_take_turns_and_warm_ups_are_not_counted():
    order = []
    times = time_interleaved([lambda: order.append("a"), lambda: order.append("b")], seconds=1e-3)
    assert [name for name, _ in groupby(order)] == ["a", "b"] * 5
    assert [len(taken) for taken in times] == [order.count("a") - 5, order.count("b") - 5]
