"""Altered copies of a training clip. Worker processes import this, so it stays free of torch."""

from sercue.audio import Samples
from sercue.audio.augment import augment
from sercue.cues.measuring import AudioSource, trimmed
from sercue.storage import cache


def copies_of(job: tuple[AudioSource, str, list[int]]) -> dict[int, Samples]:
    """A clip's speech, by copy. Copy 0 is unaltered; the others depend only on its digest."""
    source, digest, wanted = job
    speech = trimmed(source)
    return {n: augment(speech, int(cache.key(digest, n), 16)) if n else speech for n in wanted}
