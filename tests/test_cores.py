import itertools
import threading

import pytest

from kerasseg.cores import ahead, all_cores, as_finished


def test_only_a_few_items_are_under_way():
    source = itertools.count()
    assert list(itertools.islice(as_finished(str, source), 3)) == ["0", "1", "2"]
    assert next(source) <= 3 + 4 * all_cores()


def test_ahead_loses_nothing_and_then_raises_the_producers_error():
    def produce():
        yield from range(500)
        raise KeyError("camera")

    items = ahead(produce())
    assert list(itertools.islice(items, 500)) == list(range(500))
    with pytest.raises(KeyError, match="camera"):
        next(items)


def test_newest_only_drops_what_came_while_the_consumer_was_busy():
    taken, produced = threading.Event(), threading.Event()

    def produce():
        yield 0
        taken.wait()
        yield from range(1, 50)
        produced.set()

    items = ahead(produce(), newest_only=True)
    assert next(items) == 0
    taken.set()
    produced.wait()
    assert list(items) == [49]


def test_closing_stops_the_producer():
    before, items = threading.active_count(), ahead(itertools.count())
    next(items)
    items.close()
    assert threading.active_count() == before
