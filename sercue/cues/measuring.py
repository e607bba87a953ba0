"""From a file to its speech and cues: the part of an analysis that needs no network."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from sercue import audio
from sercue.audio import AudioError, Samples, quality
from sercue.audio.speech import Speech, find_speech
from sercue.cues import CUES_VERSION, Contours, Measurements, measure
from sercue.storage import cache, limits

AudioSource = Path | bytes | Samples

TRIMMING_VERSION = 1  # part of the cache's keys: raise it when the speech is found differently


@dataclass(frozen=True, eq=False)
class MeasuredClip:
    measurements: Measurements
    duration: float | None = None
    digest: str | None = None
    flags: tuple[str, ...] = ()
    speech: Speech | None = None
    contours: Contours | None = None


def decode(source: AudioSource, max_seconds: float = limits.MAX_RECORDING_SECONDS) -> Samples:
    return source if isinstance(source, np.ndarray) else audio.load(source, max_seconds=max_seconds)


def measure_one(
    source: AudioSource, max_seconds: float = limits.MAX_RECORDING_SECONDS
) -> MeasuredClip:
    samples = decode(source, max_seconds)
    speech = find_speech(np.asarray(samples))
    measurements, contours = measure(speech.samples)
    digest = cache.key(samples.tobytes())
    flags = quality.flags(speech, cut_off=isinstance(samples, audio.CutOff))
    return MeasuredClip(measurements, speech.duration, digest, flags, speech, contours)


def measure_many(sources: Sequence[AudioSource]) -> list[MeasuredClip | AudioError]:
    """Measure corpus clips, cached by content. Only clips measured just now have their speech."""
    from sercue.runtime.parallel import on_all_cores  # joblib is slow to import

    if not sources:
        return []
    keys = [_key(source) for source in sources]
    stored = cache.read(keys)
    missing = {key: source for key, source in zip(keys, sources, strict=True) if key not in stored}
    fresh = dict(zip(missing, on_all_cores(_measure_clip, list(missing.values())), strict=True))
    cache.write({key: _pack(clip) for key, clip in fresh.items() if isinstance(clip, MeasuredClip)})
    return [fresh[key] if key in fresh else _unpack(stored[key]) for key in keys]


def trimmed(source: AudioSource) -> Samples:
    return find_speech(decode(source)).samples


def _measure_clip(source: AudioSource) -> MeasuredClip | AudioError:
    try:
        return replace(measure_one(source, limits.MAX_CORPUS_CLIP_SECONDS), contours=None)
    except AudioError as error:
        return error


def _key(source: AudioSource) -> str:
    versions = TRIMMING_VERSION, CUES_VERSION
    if isinstance(source, Path):
        try:
            # Unreadable and oversized files get their name for a key; decoding says what is wrong.
            small = source.is_file() and source.stat().st_size <= limits.MAX_UPLOAD_BYTES
            return cache.key(*versions, source.read_bytes() if small else source)
        except OSError:
            return cache.key(source)
    return cache.key(*versions, source if isinstance(source, bytes) else source.tobytes())


def _pack(clip: MeasuredClip) -> bytes:
    return json.dumps([asdict(clip.measurements), clip.duration, clip.digest, clip.flags]).encode()


def _unpack(stored: bytes) -> MeasuredClip:
    values, duration, digest, flags = json.loads(stored)
    measurements = Measurements(**{**values, "voice": tuple(values["voice"])})
    return MeasuredClip(measurements, duration, digest, tuple(flags))
