"""How many utterances and recordings go to the networks together, and what is done meanwhile."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS

GROUP_SIZE = 32  # Whisper's decoder gains little from more
_GROUP_SECONDS = 300


def sizes(first: int, most: int = GROUP_SIZE) -> Iterator[int]:
    """Small groups give the first results soon, and large ones give the rest fast."""
    while True:
        yield first
        first = min(2 * first, most)


def growing[Item](items: Iterable[Item], first: int) -> Iterator[list[Item]]:
    rest = iter(items)
    for size in sizes(first):
        if not (group := list(islice(rest, size))):
            return
        yield group


def short_together[Recording](
    recordings: Iterable[Recording], seconds: Callable[[Recording], float]
) -> Iterator[list[Recording]]:
    """In order. A recording that is longer than a clip is a group of its own."""
    group: list[Recording] = []
    for recording in recordings:
        if (long := seconds(recording) > MAX_CORPUS_CLIP_SECONDS) and group:
            yield group
            group = []
        group.append(recording)
        if long or len(group) == GROUP_SIZE or sum(map(seconds, group)) > _GROUP_SECONDS:
            yield group
            group = []
    if group:
        yield group


def ahead[Item](groups: Iterator[list[Item]]) -> Iterator[list[Item]]:
    """Makes the next group on another thread, since the networks release the GIL."""
    with ThreadPoolExecutor(1) as pool:
        group = next(groups, [])
        while group:
            upcoming = pool.submit(lambda: next(groups, []))
            yield group
            group = upcoming.result()
