"""Runs the work of prepared networks in order of arrival, two jobs at a time.

A job that is alone has all the cores. Two side by side get a quarter more done than they would in
turn, since a graph's small operations keep only one core busy.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_MOST_CORES = 16
_AHEAD = 4  # jobs of one caller, so that nobody else waits behind more
_running: set[int] = set()


@functools.cache
def cores() -> int:
    import joblib  # it knows a container's share

    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(asked))
    return min(int(joblib.cpu_count(only_physical_cores=True)), _MOST_CORES)


def threads_for_a_job() -> int:
    """Its own and its helpers'. The other lane's thread has a core too."""
    return cores() - (len(_running) > 1)


def in_lanes[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`. A job must not call this itself."""

    def run(item: Item) -> Result:
        _running.add(threading.get_ident())
        try:
            return job(item)
        finally:
            _running.remove(threading.get_ident())

    begun = deque[Future[Result]]()
    for item in items:
        begun.append(_lanes(os.getpid()).submit(run, item))
        if len(begun) == _AHEAD:
            yield begun.popleft().result()
    while begun:
        yield begun.popleft().result()


@functools.cache
def _lanes(process_id: int) -> ThreadPoolExecutor:
    """A forked process needs its own."""
    return ThreadPoolExecutor(min(2, cores()), "lane")
