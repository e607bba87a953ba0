"""The cues of a corpus's clips, from their audio or from its cue table."""

from dataclasses import replace
from itertools import batched

import pandas as pd

from sercue.corpora.corpus import Corpus
from sercue.cues import CUES, Measurements, Thresholds
from sercue.cues.measuring import MeasuredClip, measure_many
from sercue.results import Progress
from sercue.runtime.parallel import CLIPS_PER_STEP


def measure_clips(
    corpus: Corpus, clips: pd.DataFrame, progress: Progress | None = None
) -> dict[str, MeasuredClip]:
    """The cues of each clip that can be read, by id."""
    if not corpus.has_audio:
        return {clip.id: MeasuredClip(tabled_cues(clip)) for clip in clips.itertuples()}
    measured, done = {}, 0
    for some in batched(clips.id, CLIPS_PER_STEP):
        sounds = {x: sound for x in some if (sound := corpus.audio(x)) is not None}
        for clip_id, clip in zip(sounds, measure_many(list(sounds.values())), strict=True):
            if isinstance(clip, MeasuredClip):
                measured[clip_id] = replace(clip, speech=None)
        if progress:
            progress("Measuring cues", done := done + len(some), len(clips))
    return measured


def tabled_cues(row: object) -> Measurements:
    return Measurements(*(getattr(row, cue) for cue in CUES))


def with_cues(
    corpus: Corpus, clips: pd.DataFrame, progress: Progress | None = None
) -> pd.DataFrame:
    """The clips that can be read, with their measurements in a column `cues`."""
    measured = measure_clips(corpus, clips, progress)
    clips = clips[clips.id.isin(measured)]
    return clips.assign(cues=[measured[clip_id].measurements for clip_id in clips.id])


def fit_thresholds(
    corpus: Corpus, clips: pd.DataFrame, progress: Progress | None = None
) -> Thresholds:
    """Per speaker and per gender, on the measured level."""
    clips = with_cues(corpus, clips, progress)
    return Thresholds.fit(list(clips.cues), speakers=list(clips.speaker), groups=list(clips.gender))
