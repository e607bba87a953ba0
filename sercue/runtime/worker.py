"""Runs torch's networks one call at a time, and on one thread.

Taking turns in order of arrival lets a single clip in between the steps of a batch run, keeps two
networks from fighting over the same cores, and makes their working memory safe to reuse.

Any other torch work on large tensors takes its turn too. Once a second thread has used OpenMP, its
workers sleep between operations instead of spinning, and every network is a third slower.
"""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_FIRST_PROCESS = os.getpid()


@functools.cache
def _shared(process_id: int) -> "tuple[ThreadPoolExecutor, threading.Lock]":
    """A forked process needs its own."""
    return ThreadPoolExecutor(1, "networks"), threading.Lock()


def in_turn[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Run `function` in its turn. It must not call another like it."""

    @functools.wraps(function)
    def wait_for_turn(*args: P.args, **kwargs: P.kwargs) -> T:
        thread, lock = _shared(os.getpid())

        def run() -> T:
            with lock:
                return function(*args, **kwargs)

        # A command loads and trains on its main thread, so that is its one thread. After a fork,
        # though, OpenMP hangs on the thread that forked.
        is_main = threading.current_thread() is threading.main_thread()
        return run() if is_main and os.getpid() == _FIRST_PROCESS else thread.submit(run).result()

    return wait_for_turn


_shared(_FIRST_PROCESS)  # before two threads can race to make it
