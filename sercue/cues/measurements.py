"""Volume, pitch and speaking rate, over time and in summary."""

import math
from dataclasses import dataclass

import numpy as np
import parselmouth
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sercue.audio import SAMPLE_RATE, Samples
from sercue.audio.spectrum import band_powers, decibels, fast_length
from sercue.audio.speech import runs_of
from sercue.cues.voice import BAND_EDGES, voice_evidence

# Raise it when a measurement changes: caches and stored thresholds belong to one version.
CUES_VERSION = 2
CUES = ("volume", "volume_variation", "pitch", "pitch_variation", "rate")
Track = NDArray[np.float64]

STEP_SECONDS = 0.01
PITCH_FLOOR, PITCH_CEILING = 65, 800  # Hz: from a deep voice to a scream
_VOICED_DB, _SOUNDING_DB = 25, 20  # below the 99th percentile of the level
_PAUSE_FRAMES, _SYLLABLE_FRAMES, _CONSONANT_FRAMES = 30, 21, 3
_SYLLABLE_DIP_DB, _CLOSEST_SYLLABLE_FRAMES = 1.5, 10
_VOWEL_BANDS = 4  # up to 1,800 Hz, under the hiss of consonants
_ENVELOPE_HERTZ = (70, 600)
_FEWEST_VOICED_FRAMES = 5
_RATE_WINDOW_FRAMES = 100
_SHORTEST_SAMPLES = SAMPLE_RATE // 10  # Praat needs 64 ms


@dataclass(frozen=True)
class Measurements:
    """One clip's cues. NaN stands for a cue that cannot be measured, such as a whisper's pitch."""

    volume: float  # dB, as recorded
    volume_variation: float  # dB
    pitch: float  # Hz
    pitch_variation: float  # Hz
    rate: float  # syllables a second
    voice: tuple[float, ...] = ()  # gain-free evidence of effort and voice group


@dataclass(frozen=True, eq=False)
class Contours:
    """The cues at `times` (seconds into the speech), with NaN in the gaps."""

    times: Track
    pitch: Track
    volume: Track
    rate: Track
    syllables: Track  # the time of each one


def measure(samples: Samples) -> tuple[Measurements, Contours]:
    """Measure trimmed speech. Gain moves the volume and nothing else."""
    peak = float(np.abs(samples).max(initial=0))
    if len(samples) < _SHORTEST_SAMPLES or not peak:
        return Measurements(**dict.fromkeys(CUES, math.nan), voice=()), Contours(*np.zeros((5, 0)))
    scaled = samples.astype(np.float64) / peak
    sound = parselmouth.Sound(scaled, sampling_frequency=SAMPLE_RATE)
    intensity = sound.to_intensity(minimum_pitch=100, time_step=STEP_SECONDS)
    times, level = intensity.xs(), intensity.values[0]
    quiet = np.percentile(level, 99) - _VOICED_DB
    pitch = _without_octave_jumps(np.where(level > quiet, _pitch_at(times, scaled), np.nan))
    voiced = np.isfinite(pitch)
    has_pitch = voiced.sum() >= _FEWEST_VOICED_FRAMES

    centres = np.rint(times * SAMPLE_RATE).astype(np.intp)
    bands = band_powers(scaled, centres, BAND_EDGES)
    vowels = _relative_level(bands[:, :_VOWEL_BANDS])
    sounding = _sounding(vowels > -_SOUNDING_DB)
    nuclei = _syllable_nuclei(vowels)
    volume = level + 20 * math.log10(peak)

    measurements = Measurements(
        volume=float(10 * np.log10(np.mean(10 ** (volume[sounding] / 10)))),
        volume_variation=_stress(_relative_level(bands)),
        pitch=float(pitch[voiced].mean()) if has_pitch else math.nan,
        pitch_variation=float(pitch[voiced].std()) if has_pitch else math.nan,
        rate=float(len(nuclei) / (sounding.sum() * STEP_SECONDS)) if len(nuclei) else math.nan,
        voice=voice_evidence(scaled, centres[voiced], pitch[voiced]) if has_pitch else (),
    )
    contours = Contours(
        times,
        pitch=pitch,
        volume=np.where((sounding | voiced) & (level > quiet - 15), volume, np.nan),
        rate=_local_rate(nuclei, sounding),
        syllables=times[nuclei],
    )
    return measurements, contours


def _pitch_at(times: Track, samples: Track) -> Track:
    sound = parselmouth.Sound(samples + _envelope(samples), sampling_frequency=SAMPLE_RATE)
    track = sound.to_pitch_ac(
        time_step=STEP_SECONDS, pitch_floor=PITCH_FLOOR, pitch_ceiling=PITCH_CEILING
    )
    nearest = np.floor((times - track.x1) / STEP_SECONDS + 0.51).astype(int)
    hertz = track.selected_array["frequency"][nearest.clip(0, track.nx - 1)]
    return np.where(hertz > 0, hertz, np.nan)


def _envelope(samples: Track) -> Track:
    """The Hilbert envelope beats at the fundamental, even where a thin microphone has lost it."""
    size = fast_length(len(samples) + _SHORTEST_SAMPLES)
    envelope = np.abs(fft.ifft(2 * fft.rfft(samples, size), size))
    hertz, (low, high) = fft.rfftfreq(size, 1 / SAMPLE_RATE), _ENVELOPE_HERTZ
    gain = 1 / np.sqrt((1 + (low / (hertz + 1)) ** 4) * (1 + (hertz / high) ** 8))
    return np.asarray(fft.irfft(fft.rfft(envelope) * gain, size)[: len(samples)])


def _without_octave_jumps(pitch: Track) -> Track:
    """Drop stretches that leap far from the rest: creak, hiss and the tracker's own errors."""
    octaves = np.log2(pitch)
    voiced = np.isfinite(pitch)
    if not voiced.any():
        return pitch
    centre = np.percentile(octaves[voiced], 50, method="nearest")
    glides = np.abs(np.diff(octaves)) < 0.25
    kept = np.full_like(pitch, np.nan)
    for start, end in runs_of(glides):
        stretch = slice(start, end + 1)
        distance = np.abs(octaves[stretch] - centre).min()
        if end - start >= 2 and distance < (0.8 if end - start >= 15 else 0.6):
            kept[stretch] = pitch[stretch]
    return kept


def _relative_level(bands: Track) -> Track:
    """In dB from the 99th percentile, smoothed so that a rough voice is not a quick one.

    The bands' amplitudes are added, so that no one resonance of a room or microphone dominates.
    """
    level = decibels(np.convolve(np.sqrt(bands).sum(axis=1) ** 2, np.hanning(7))[3:-3])
    return np.asarray(level - np.percentile(level, 99))


def _sounding(loud: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The frames spent speaking: all but the pauses and the two ends."""
    sounding = loud.copy()
    for start, end in runs_of(~loud):
        if start > 0 and end < len(loud) and end - start < _PAUSE_FRAMES:
            sounding[start:end] = True
    return _running_maximum(sounding, 2 * _CONSONANT_FRAMES + 1)


def _running_maximum[Kind: np.generic](track: NDArray[Kind], frames: int) -> NDArray[Kind]:
    return np.asarray(sliding_window_view(np.pad(track, frames // 2, "edge"), frames).max(axis=1))


def _stress(level: Track) -> float:
    """How far the syllables' peaks differ. The dips between them show the room, not the voice.

    A moment counts less the fainter it is, so that noise and echoes cannot tip it in or out.
    """
    peaks = _running_maximum(level, _SYLLABLE_FRAMES)
    weights = (1 + peaks / _SOUNDING_DB).clip(0, 1)
    return float(np.sqrt(np.cov(peaks, aweights=weights, ddof=0)))


def _syllable_nuclei(level: Track) -> NDArray[np.intp]:
    """Loud peaks of the level with a dip on each side (after de Jong & Wempe 2009).

    The ends of the clip count as dips, so the last syllable, or the only one, is found too.
    """
    peaks: list[int] = []
    top, dip, rising = 0, -math.inf, True
    heights = [*level.tolist(), -math.inf]
    for frame, height in enumerate(heights):
        if rising and height > heights[top]:
            top = frame
        elif rising and height < heights[top] - _SYLLABLE_DIP_DB:
            if peaks and top - peaks[-1] < _CLOSEST_SYLLABLE_FRAMES:  # a burst and its vowel
                top = max(peaks.pop(), top, key=heights.__getitem__)
            peaks.append(top)
            dip, rising = height, False
        elif not rising and height > dip + _SYLLABLE_DIP_DB:
            top, rising = frame, True
        elif not rising:
            dip = min(dip, height)
    return np.array([peak for peak in peaks if heights[peak] > -_SOUNDING_DB], np.intp)


def _local_rate(nuclei: NDArray[np.intp], sounding: NDArray[np.bool_]) -> Track:
    """Syllables a second of sounding time, over about a second around each frame."""
    if not len(nuclei):
        return np.full(len(sounding), np.nan)
    window = np.hanning(_RATE_WINDOW_FRAMES + 1)
    centred = slice(_RATE_WINDOW_FRAMES // 2, -_RATE_WINDOW_FRAMES // 2)
    syllables = np.convolve(np.bincount(nuclei, minlength=len(sounding)), window)[centred]
    seconds = np.convolve(sounding, window)[centred] * STEP_SECONDS
    return np.divide(syllables, seconds, out=np.full(len(sounding), np.nan), where=sounding)
