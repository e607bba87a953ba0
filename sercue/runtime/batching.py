"""Lets everyone who waits for a network be served in one batch."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from sercue.runtime.worker import in_turn


class Batcher[Item, Result]:
    """Nobody waits for a batch to fill: it holds what has arrived when the network's turn comes.

    A batch is padded to its largest item, and stays within `room` unless it has only one.
    """

    def __init__(
        self, work: Callable[[list[Item]], Sequence[Result]], size: Callable[[Item], int], room: int
    ) -> None:
        self._work, self._size, self._room = work, size, room
        self._waiting = deque[tuple[Item, Future[Result]]]()

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        jobs = [(item, Future[Result]()) for item in items]
        self._waiting.extend(sorted(jobs, key=lambda job: self._size(job[0])))
        for _, result in jobs:
            while not result.done():
                self._serve(result)
        return [result.result() for _, result in jobs]

    @in_turn
    def _serve(self, wanted: Future[Result]) -> None:
        items, results, largest = list[Item](), [], 0
        while self._waiting and not wanted.done():
            largest = max(largest, self._size(self._waiting[0][0]))
            if items and largest * (len(items) + 1) > self._room:
                break
            item, result = self._waiting.popleft()
            items.append(item)
            results.append(result)
        try:
            for result, value in zip(results, self._work(items) if items else (), strict=True):
                result.set_result(value)
        except BaseException as error:  # Ctrl-C too, or the others would wait for ever
            for result in results:
                result.set_exception(error)
