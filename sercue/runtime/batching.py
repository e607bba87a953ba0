"""Lets everyone who waits for a network be served in one batch."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

type Schedule = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # like `map`


class Batcher[Item, Result]:
    """Nobody waits for a batch to fill: it holds what has arrived when the network's turn comes.

    A batch is padded to its largest item, and stays within `room` unless it has only one.
    """

    def __init__(
        self,
        work: Callable[[list[Item]], Sequence[Result]],
        schedule: Schedule,
        size: Callable[[Item], int],
        room: int,
    ) -> None:
        self._work, self._schedule, self._size, self._room = work, schedule, size, room
        self._waiting = deque[tuple[Item, Future[Result]]]()
        self._taking = threading.Lock()

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        jobs = [(item, Future[Result]()) for item in items]
        in_line = sorted(jobs, key=lambda job: -self._size(job[0]))
        self._waiting.extend(in_line)
        while left := [item for item, result in in_line if _is_waiting(result)]:
            turns = min(len(left), -(-sum(map(self._size, left)) // max(self._room, 1)))
            list(self._schedule(self._serve, [in_line[-1][1]] * turns))
        return [result.result() for _, result in jobs]

    def _serve(self, wanted: Future[Result]) -> None:
        items, results, largest = list[Item](), [], 0
        with self._taking:
            while _is_waiting(wanted) or (items and self._waiting):
                largest = max(largest, self._size(self._waiting[0][0]))
                if items and largest * (len(items) + 1) > self._room:
                    break
                item, result = self._waiting.popleft()
                result.set_running_or_notify_cancel()
                items.append(item)
                results.append(result)
        try:
            for result, value in zip(results, self._work(items) if items else (), strict=True):
                result.set_result(value)
        except BaseException as error:  # Ctrl-C too, or the others would wait for ever
            for result in results:
                result.set_exception(error)
            if not isinstance(error, Exception):
                raise


def _is_waiting(result: Future[Any]) -> bool:
    return not (result.running() or result.done())
