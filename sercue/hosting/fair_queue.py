"""Gradio's queue, shared out by visitor, so that one who sends without pause holds up nobody."""

import math
import time
from collections import Counter
from functools import cached_property
from typing import Any

from gradio.queueing import Event, Queue
from starlette.requests import Request

MOST_WAITING = 20  # of one visitor's requests, of the `limits.MAX_WAITING_REQUESTS` in all
# The networks take turns, so each running request slows every other. A page needs two, for a new
# clip to overtake the last one.
_MOST_RUNNING_ON_PAGE, _MOST_RUNNING_BY_API = 2, 1


class FairQueue(Queue):
    @cached_property
    def _last_served(self) -> dict[str, float]:
        return {}

    async def push(self, body: Any, request: Request, username: str | None) -> Any:
        sender = _sender(request)
        if sum(_sender(event.request) == sender for event in self._waiting()) >= MOST_WAITING:
            refusal = f"{MOST_WAITING} of your requests are waiting already. Let them finish first."
            return False, refusal, "queue_full"
        return await super().push(body, request, username)

    def get_events(self) -> tuple[list[Event], bool, str] | None:
        """The oldest request that may start, of the visitor who was served longest ago."""
        running = Counter(_sender(job[0].request) for job in self.active_jobs if job)
        waiting = {event: _sender(event.request) for event in self._waiting()}
        for gone in self._last_served.keys() - {*running, *waiting.values()}:
            del self._last_served[gone]
        ready = [event for event in waiting if self._may_start(event, running[waiting[event]])]
        if not ready:
            return None
        event = min(ready, key=lambda x: (self._last_served.get(waiting[x], 0), x.enqueue_time))
        self._last_served[waiting[event]] = time.monotonic()
        self.event_queue_per_concurrency_id[event.concurrency_id].queue.remove(event)
        return [event], False, event.concurrency_id

    def _waiting(self) -> list[Event]:
        return [x for line in self.event_queue_per_concurrency_id.values() for x in line.queue]

    def _may_start(self, event: Event, running: int) -> bool:
        line = self.event_queue_per_concurrency_id[event.concurrency_id]
        most = (
            _MOST_RUNNING_BY_API if event.fn.api_visibility == "public" else _MOST_RUNNING_ON_PAGE
        )
        return running < most and line.current_concurrency < (line.concurrency_limit or math.inf)


def _sender(request: Request) -> str:
    """A program that keeps neither cookie nor session is known by its address."""
    address = request.headers.get("x-forwarded-for") or (request.client and request.client.host)
    return str(request.state.visitor or address)
