"""When to save work that is saved as it goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

SAVE_SECONDS = 2.0
MOST_TIME_SAVING = 0.03  # so a large run is saved less often


class Pace:
    def __init__(self, *, at_once: bool = False) -> None:
        self._next = time.monotonic() + (0 if at_once else SAVE_SECONDS)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def saving(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._next = started + max(SAVE_SECONDS, (time.monotonic() - started) / MOST_TIME_SAVING)
