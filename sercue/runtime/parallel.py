"""Spreads work on many clips over the cores, a chunk at a time."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

import joblib
import psutil

_PROCESSES = min(joblib.cpu_count(), 16)
_FEWEST_TO_SHARE = 12
CLIPS_PER_STEP = 64 * _PROCESSES
# joblib takes a process that imports librosa late for a leaking one, and replaces it unharmed.
warnings.filterwarnings("ignore", "A worker stopped while some jobs")


def on_all_cores[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """In processes, since Praat holds the GIL."""
    processes = _PROCESSES if len(items) >= _FEWEST_TO_SHARE else 1
    jobs = (joblib.delayed(function)(item) for item in items)
    pool = joblib.Parallel(
        processes, batch_size=2, max_nbytes=None, initializer=_end_with, initargs=(os.getpid(),)
    )
    return list(pool(jobs))


def _end_with(parent_id: int) -> None:
    """A parent that is killed cannot stop its workers, so each one watches it."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
