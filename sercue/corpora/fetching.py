"""HTTP requests that wait when a server asks them to, and move on when it fails."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException
from math import ceil
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sercue.errors import SercueError
from sercue.results import Progress

_TIMEOUT_SECONDS = 30
_BLOCK_BYTES = 1 << 16
_LARGEST_FILE_BYTES = 64 * 1024**2
_LARGEST_ARCHIVE_BYTES = 1024**3
_USUAL_WAIT_SECONDS = 60  # where a server does not say how long
_SHORT_WAIT_SECONDS = 5 * 60  # to a longer one, a mirror is preferred
_LONGEST_WAIT_SECONDS = 60 * 60
_MOST_FRUITLESS_WAITS = 3


class FetchError(SercueError):
    """`wait` is how many seconds the server asked for, if it refused for too many requests."""

    def __init__(self, url: str, cause: object, wait: int | None = None) -> None:
        again = f"again in {ceil(wait / 60):,} min" if wait else "again"
        super().__init__(f"Cannot download {url}: {cause}. Download {again} to carry on from here.")
        self.url, self.wait = url, wait


def persevere(
    work: Callable[[Progress], None],
    progress: Progress,
    fall_back: Callable[[str], bool] = lambda url: False,
) -> None:
    """Call `work`, which resumes by itself, until it is done.

    `fall_back` is given an address that failed, and says whether another is left to try.
    """
    fruitless = 0

    def advance(stage: str, done: int, total: int) -> None:
        nonlocal fruitless
        fruitless = 0
        progress(stage, done, total)

    while True:
        try:
            return work(advance)
        except FetchError as error:
            wait = error.wait if fruitless < _MOST_FRUITLESS_WAITS else None
            if (not wait or wait > _SHORT_WAIT_SECONDS) and fall_back(error.url):
                fruitless = 0
            elif wait and wait <= _LONGEST_WAIT_SECONDS:
                fruitless += 1
                _wait(wait, progress)
            else:
                raise


def get(url: str) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(_LARGEST_FILE_BYTES)
            if response.length or response.read(1):
                raise HTTPException("the reply is not of the expected length")
            return content
    except (OSError, HTTPException) as error:
        raise _failure(url, error) from error


def resume(url: str, path: Path, progress: Progress) -> None:
    """Append what `path` lacks, or start again if the server does not send ranges."""
    done = path.stat().st_size if path.exists() else 0
    request = Request(url, headers={"Range": f"bytes={done}-"} if done else {})
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            done = done if response.status == HTTPStatus.PARTIAL_CONTENT else 0
            total = done + (response.length or _LARGEST_ARCHIVE_BYTES)
            with path.open("ab" if done else "wb") as file:
                while done < _LARGEST_ARCHIVE_BYTES and (block := response.read(_BLOCK_BYTES)):
                    done += file.write(block)
                    progress("Downloading kilobytes", done // 1000, total // 1000)
            if response.length:
                raise HTTPException("the connection was closed early")
    except (OSError, HTTPException) as error:
        nothing_left = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        if not (isinstance(error, HTTPError) and error.code == nothing_left):
            raise _failure(url, error) from error


def _failure(url: str, error: Exception) -> FetchError:
    if isinstance(error, HTTPError) and (
        error.code == HTTPStatus.TOO_MANY_REQUESTS or "Retry-After" in error.headers
    ):
        return FetchError(url, error, max(_asked_seconds(error.headers), 1))
    return FetchError(url, error)


def _asked_seconds(headers: Message) -> int:
    """Retry-After is a number of seconds or a date."""
    asked = headers.get("Retry-After", "").strip()
    try:
        if asked.isdecimal():
            return int(asked[:9])
        date = parsedate_to_datetime(asked)
        return ceil((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    except ValueError:
        return _USUAL_WAIT_SECONDS


def _wait(seconds: int, progress: Progress) -> None:
    """A second at a time, since reporting progress is where a download can be cancelled."""
    for waited in range(1, seconds + 1):
        time.sleep(1)
        progress("Seconds that the server asked to wait", waited, seconds)
