"""Use the machine's cores. Decoders and runtimes release the GIL, so threads are enough."""

import os
import platform
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_STOP = 5


def all_cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_has(flag: str) -> bool:
    """Tell whether Linux lists this feature for the CPU."""
    return platform.system() == "Linux" and flag in Path("/proc/cpuinfo").read_text().split()


def lone_images_are_slow() -> bool:
    """Without AVX-512, oneDNN convolves a batch of one hundreds of times as slowly as two."""
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and not cpu_has("avx512f")


def as_finished(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map over all cores, in order, with only a few items under way at a time."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(all_cores()) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * all_cores():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return list(as_finished(work, items))


def ahead(items: Iterable[Item], *, newest_only: bool = False) -> Generator[Item, None, None]:
    """Produce items in a thread of their own, one ahead of the consumer.

    With `newest_only` the producer never waits, and a new item replaces one that was not taken.
    """
    slot: deque[Item] = deque(maxlen=1)
    changed, ended, closed = threading.Condition(), Future[None](), False

    def produce() -> None:
        try:
            for item in items:
                with changed:
                    changed.wait_for(lambda: newest_only or closed or not slot)
                    if closed:
                        break
                    slot.append(item)
                    changed.notify_all()
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)
        with changed:
            changed.notify_all()

    # A daemon, because a camera can hang in a read.
    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: slot or ended.done())
                if not slot:
                    return ended.result()
                item = slot.pop()
                changed.notify_all()
            yield item
    finally:
        with changed:
            closed = True
            changed.notify_all()
        thread.join(_SECONDS_TO_STOP)
