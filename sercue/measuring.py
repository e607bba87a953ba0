"""From a file to its speech and cues: the part of an analysis that needs no network."""

import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np
import psutil

from sercue import audio, cache, limits, quality
from sercue.audio import AudioError, Samples
from sercue.cues import CUES_VERSION, Contours, Measurements, measure
from sercue.speech import Speech, find_speech

Source = Path | bytes | Samples
Item = TypeVar("Item")
Result = TypeVar("Result")

TRIMMING_VERSION = 1  # part of the cache's keys: raise it when the speech is found differently
_PROCESSES = min(joblib.cpu_count(), 16)
_FEWEST_TO_SHARE = 12
CLIPS_PER_STEP = 64 * _PROCESSES
# joblib takes a process that imports librosa late for a leaking one, and replaces it unharmed.
warnings.filterwarnings("ignore", "A worker stopped while some jobs")


@dataclass(frozen=True, eq=False)
class Measured:
    measurements: Measurements
    duration: float | None = None
    digest: str | None = None
    flags: tuple[str, ...] = ()
    speech: Speech | None = None
    contours: Contours | None = None


def decode(source: Source, max_seconds: float = limits.MAX_RECORDING_SECONDS) -> Samples:
    return source if isinstance(source, np.ndarray) else audio.load(source, max_seconds=max_seconds)


def measure_one(source: Source, max_seconds: float = limits.MAX_RECORDING_SECONDS) -> Measured:
    samples = decode(source, max_seconds)
    speech = find_speech(np.asarray(samples))
    measurements, contours = measure(speech.samples)
    digest = cache.key(samples.tobytes())
    flags = quality.flags(speech, cut_off=isinstance(samples, audio.CutOff))
    return Measured(measurements, speech.duration, digest, flags, speech, contours)


def measure_many(sources: Sequence[Source]) -> list[Measured | AudioError]:
    """Measure corpus clips, cached by content. Only clips measured just now have their speech."""
    if not sources:
        return []
    keys = [_key(source) for source in sources]
    stored = cache.read(keys)
    missing = {key: source for key, source in zip(keys, sources, strict=True) if key not in stored}
    fresh = dict(zip(missing, on_all_cores(_measure_clip, list(missing.values())), strict=True))
    cache.write({key: _pack(clip) for key, clip in fresh.items() if isinstance(clip, Measured)})
    return [fresh[key] if key in fresh else _unpack(stored[key]) for key in keys]


def trimmed(source: Source) -> Samples:
    return find_speech(decode(source)).samples


def on_all_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In processes, since Praat holds the GIL."""
    processes = _PROCESSES if len(items) >= _FEWEST_TO_SHARE else 1
    jobs = (joblib.delayed(function)(item) for item in items)
    pool = joblib.Parallel(
        processes, batch_size=2, max_nbytes=None, initializer=_end_with, initargs=(os.getpid(),)
    )
    return list(pool(jobs))


def in_chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    for item in items:
        chunk.append(item)
        if len(chunk) == size:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _end_with(parent_id: int) -> None:
    """A parent that is killed cannot stop its workers, so each one watches it."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _measure_clip(source: Source) -> Measured | AudioError:
    try:
        return replace(measure_one(source, limits.MAX_CORPUS_CLIP_SECONDS), contours=None)
    except AudioError as error:
        return error


def _key(source: Source) -> str:
    versions = TRIMMING_VERSION, CUES_VERSION
    if isinstance(source, Path):
        try:
            # Unreadable and oversized files get their name for a key; decoding says what is wrong.
            small = source.is_file() and source.stat().st_size <= limits.MAX_UPLOAD_BYTES
            return cache.key(*versions, source.read_bytes() if small else source)
        except OSError:
            return cache.key(source)
    return cache.key(*versions, source if isinstance(source, bytes) else source.tobytes())


def _pack(clip: Measured) -> bytes:
    return json.dumps([asdict(clip.measurements), clip.duration, clip.digest, clip.flags]).encode()


def _unpack(stored: bytes) -> Measured:
    values, duration, digest, flags = json.loads(stored)
    measurements = Measurements(**{**values, "voice": tuple(values["voice"])})
    return Measured(measurements, duration, digest, tuple(flags))
