"""Brings one clip of a stored run back: its corpus, its sound, and the result that it got."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from sercue import audio, cues, speech
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.files import subfolders
from sercue.errors import SercueError
from sercue.evaluation.rows import clip_key, stored_readings
from sercue.evaluation.runs import Run, probability_column
from sercue.results import Analysis, Prediction, Request

_PROBED_CLIPS = 20


def find_corpus(run: Run, candidates: Iterable[Path] = ()) -> Corpus | None:
    """The run's corpus: of its own folder and the candidates, the first with most of its clips."""
    probed = run.clips.iloc[:: 1 + len(run.clips) // _PROBED_CLIPS]
    clips = tuple(zip(probed["id"], probed["key"], strict=True))
    most, best = 0, None
    for path in [Path(run.info.root), *candidates] if run.info.root else candidates:
        with suppress(OSError):
            # A download under way keeps adding files, which touches their folder.
            folders = [path, *subfolders(path)] if path.is_dir() else [path]
            stamp = max(folder.stat().st_mtime_ns for folder in folders)
            if (held := _held(path, run.info.label_set, stamp, clips)) > most:
                most, best = held, (path, run.info.label_set, stamp)
        if most == len(clips):
            break
    return _open(*best) if best else None


def open_clip(run: Run, clip_id: str, corpus: Corpus | None) -> Analysis:
    """The result that the run stored, with contours where the audio is at hand. No model runs."""
    row = run.row(clip_id)
    known = row.astype(object).where(row.notna(), None)
    values = {cue: float(row[cue]) for cue in cues.CUES}
    readings = stored_readings(row)
    values["volume"] -= readings.level_shift
    source = corpus.audio(clip_id) if corpus else None
    analysis = Analysis(
        Request(source, row["file"], known["text"], protocol=run.info.protocol),
        duration=known["duration"],
        digest=known["digest"],
        measurements=cues.Measurements(**values, voice=()),
        readings=readings,
        flags=tuple((known["flags"] or "").splitlines()),
        transcript=known["text"],
        language=known["language"],
        prompt=known["prompt"],
        predictions={x: _prediction(run, row, x) for x in run.info.classifiers if known[x]},
    )
    if source is not None:
        with suppress(SercueError):  # a file damaged since the run still has its stored result
            heard = speech.find_speech(audio.load(source))
            measurements, contours = cues.measure(heard.samples)
            return replace(analysis, speech=heard, measurements=measurements, contours=contours)
    return analysis


def _prediction(run: Run, row: pd.Series, classifier: str) -> Prediction:
    labels = run.outputs(classifier)
    return Prediction({x: float(row[probability_column(classifier, x)]) for x in labels})


@lru_cache(maxsize=256)
def _held(path: Path, labels: str | None, stamp: int, clips: tuple[tuple[str, str], ...]) -> int:
    try:
        corpus = _open(path, labels, stamp)
    except SercueError:
        return 0
    present = set(corpus.clips["id"])
    return sum(clip_id in present and clip_key(corpus, clip_id) == key for clip_id, key in clips)


@lru_cache(maxsize=4)
def _open(path: Path, labels: str | None, stamp: int) -> Corpus:
    return open_corpus(path, labels)
