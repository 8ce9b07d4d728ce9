"""Working through many items on all cores, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from sheepmm.errors import SheepError

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 4
"""Each holds a decoded photo. Beyond this, Python's own share of the work limits the gain."""
_BATCH = 8


def usable_cores() -> int:
    """This process's cores, which in a container may be fewer than the host's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usual_workers() -> int:
    return min(usable_cores(), MAX_WORKERS)


def in_order(work: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int) -> Iterator[Result]:
    """`map` on threads, with up to `ahead` more items started. If `items` raises, the earlier results come first."""

    def started(pool: ThreadPoolExecutor) -> Iterator[Future[Result]]:
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > ahead:
                    yield pending.popleft()
        except Exception:
            yield from pending
            raise
        yield from pending

    with ThreadPoolExecutor(workers) as pool:
        for job in started(pool):
            yield job.result()


def each(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None
) -> Iterator[Result | SheepError]:
    """Each item's result in order, or the SheepError that it raised."""

    def attempt(item: Item) -> Result | SheepError:
        try:
            return work(item)
        except SheepError as error:
            return SheepError(str(error))  # without the traceback, which holds on to images

    workers = workers or min(usable_cores(), 2 * MAX_WORKERS)
    size = max(1, min(_BATCH, len(items) // (8 * workers)))  # a thread's turn costs as much as a small photo
    batches = (items[at : at + size] for at in range(0, len(items), size))
    return chain.from_iterable(in_order(lambda batch: list(map(attempt, batch)), batches, workers, 2 * workers))


def progress(items: Iterable[Item], title: str, total: int | None = None, unit: str = "photo") -> "tqdm[Item]":
    """The items, under a bar that shows only on a terminal, and only for work that takes a while."""
    from tqdm import tqdm  # slow to import, and one photo never needs it

    return tqdm(items, title, total, unit=unit, disable=None, delay=1, leave=False)
