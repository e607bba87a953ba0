"""The same words in a changed voice, by Praat's overlap-add resynthesis."""

import numpy as np
import parselmouth
from parselmouth.praat import call

from sercue.audio import SAMPLE_RATE, AudioError, Samples
from sercue.cues.measurements import PITCH_CEILING, PITCH_FLOOR, STEP_SECONDS
from sercue.errors import SercueError
from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS

SEMITONES = (-12.0, 12.0)
PITCH_RANGES = (0.0, 3.0)
TEMPOS = (0.5, 2.0)
_LOWEST_HERTZ, _HIGHEST_HERTZ = 55, 1000  # Praat takes a period over 20 ms for a gap in the voice


def resynthesise(
    samples: Samples, *, semitones: float = 0.0, pitch_range: float = 1.0, tempo: float = 1.0
) -> Samples:
    """Shift the pitch, stretch it around its median (0 is a monotone), and change the speed.

    `resynthesise(samples, semitones=3, tempo=1.2)` is higher and a fifth quicker.
    """
    for name, value, (low, high) in (
        ("pitch shift", semitones, SEMITONES),
        ("pitch range", pitch_range, PITCH_RANGES),
        ("tempo", tempo, TEMPOS),
    ):
        if not low <= value <= high:
            raise SercueError(f"The {name} must lie between {low:g} and {high:g}, not {value:g}.")
    if not 0.1 <= len(samples) / SAMPLE_RATE <= MAX_CORPUS_CLIP_SECONDS:
        raise AudioError(f"Only clips of 0.1 to {MAX_CORPUS_CLIP_SECONDS} seconds can be changed.")
    if (semitones, pitch_range, tempo) == (0, 1, 1):
        return samples

    sound = parselmouth.Sound(samples.astype(np.float64), sampling_frequency=SAMPLE_RATE)
    manipulation = call(sound, "To Manipulation", STEP_SECONDS, PITCH_FLOOR, PITCH_CEILING)
    _move_pitch(manipulation, semitones, pitch_range)
    if tempo != 1:
        durations = call(manipulation, "Extract duration tier")
        call(durations, "Add point", 0, 1 / tempo)
        call([manipulation, durations], "Replace duration tier")
    changed: Samples = call(manipulation, "Get resynthesis (overlap-add)").values[0]
    return changed.astype(np.float32)


def _move_pitch(manipulation: parselmouth.Data, semitones: float, pitch_range: float) -> None:
    tier = call(manipulation, "Extract pitch tier")
    points = range(1, call(tier, "Get number of points") + 1)
    if not points:  # a whisper has only its tempo to change
        return
    median = np.median([call(tier, "Get value at index", point) for point in points])
    moved = f"{median * 2 ** (semitones / 12):f} * (self / {median:f}) ^ {pitch_range:f}"
    call(tier, "Formula", f"min(max({moved}, {_LOWEST_HERTZ}), {_HIGHEST_HERTZ})")
    call([manipulation, tier], "Replace pitch tier")
