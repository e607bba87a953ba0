"""Long work, done one job at a time beside the page, so that it outlives a reload."""

import contextvars
import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sercue.errors import SercueError
from sercue.evaluation.runs import Run
from sercue.ui.calls import Json

MOST_WAITING = 20
_REMEMBERED_VISITORS = 1000
_WARM_UP_SECONDS = 2  # of a stage, before its pace says anything


class CancelledError(Exception):
    pass


@dataclass
class Job:
    title: str
    stage: str = "Waiting for another job to end"
    done: int = 0
    total: int = 0
    run: str | None = None  # the run that it is filling
    saves: int = 0  # how often that run has grown
    corpus: str | None = None  # the folder that it downloaded
    message: str = ""
    failed: bool = False
    ended: bool = False
    cancelled: bool = False
    _stage_start: tuple[float, int] = field(default_factory=lambda: (time.monotonic(), 0))

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        if self.cancelled:
            raise CancelledError
        if stage != self.stage or done < self.done:
            self._stage_start = (time.monotonic(), done)
        self.stage, self.done, self.total = stage, done, total

    def fill(self, steps: Iterable[Run]) -> None:
        """Follow a run as it is stored, so that the page can show it growing."""
        for run in steps:
            self.run, self.saves = run.info.id, self.saves + 1

    def seconds_left(self) -> float | None:
        since, done_before = self._stage_start
        spent = time.monotonic() - since
        if spent < _WARM_UP_SECONDS or self.done <= done_before:
            return None
        return spent / (self.done - done_before) * (self.total - self.done)

    def to_json(self) -> Json:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public | {"seconds_left": self.seconds_left()}


_latest: dict[str, Job] = {}  # by visitor
_starting, _working = threading.Lock(), threading.Lock()


def start(visitor: str, title: str, work: Callable[[Job], None]) -> Json:
    with _starting:
        unended = [owner for owner, job in _latest.items() if not job.ended]
        if visitor in unended:
            raise SercueError(f"{_latest[visitor].title} is under way. Wait for it, or cancel it.")
        if len(unended) > MOST_WAITING:
            raise SercueError(f"{MOST_WAITING} runs are waiting already. Try again in a while.")
        for owner in list(_latest)[:-_REMEMBERED_VISITORS]:
            if owner not in unended:
                del _latest[owner]
        job = _latest[visitor] = Job(title)
    # A daemon never holds up the exit, and all that it stores is written atomically.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(_do, job, work), daemon=True).start()
    return {"job": job.to_json()}


def current_job(visitor: str) -> Json:
    job = _latest.get(visitor)
    return {"job": job and job.to_json()}


def cancel_job(visitor: str) -> Json:
    if job := _latest.get(visitor):
        job.cancelled = True
    return current_job(visitor)


def _do(job: Job, work: Callable[[Job], None]) -> None:
    try:
        while not _working.acquire(timeout=0.2):
            job.progress(job.stage)
        try:
            job.progress("Getting ready")
            work(job)
        finally:
            _working.release()
    except CancelledError:
        job.message = "Cancelled. What was finished is kept."
    except SercueError as error:
        job.message, job.failed = str(error), True
    except Exception:
        logging.getLogger(__name__).exception("%s failed", job.title)
        job.message, job.failed = f"{job.title} failed. The server's log has the cause.", True
    job.ended = True
