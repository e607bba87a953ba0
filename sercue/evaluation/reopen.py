"""Brings one clip of a stored run back: its corpus, its sound, and the result that it got."""

import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from sercue import audio, cues
from sercue.audio import speech
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.files import subfolders
from sercue.errors import SercueError
from sercue.evaluation.keys import PUBLISHED_FORMATS, resolve, with_keys
from sercue.evaluation.rows import stored_readings
from sercue.evaluation.runs import Run, probability_column, rating_column
from sercue.results import Analysis, Prediction, Request
from sercue.storage import cache

REPLACED = "This audio has changed since the run, so the results are not its own. Evaluate again."
UNREADABLE = "This audio can no longer be read. The results are from before that."
_PROBED_CLIPS = 20


def find_corpus(run: Run, candidates: Iterable[Path] = ()) -> Corpus | None:
    """The run's corpus: of its own folder and the candidates, the first with most of its clips."""
    probed = run.clips.iloc[:: 1 + len(run.clips) // _PROBED_CLIPS]
    clips = tuple(zip(probed["id"], probed["file"], probed["key"], strict=True))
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


def stored_analysis(run: Run, row: pd.Series) -> Analysis:
    """The result that the run stored in this row, without its audio."""
    known = row.astype(object).where(row.notna(), None)
    values = {cue: float(row[cue]) for cue in cues.CUES}
    readings = stored_readings(row)
    values["volume"] -= readings.level_shift
    found = {name: _prediction(run, row, name) for name in run.info.classifiers}
    return Analysis(
        Request(None, row["file"], known["text"], protocol=run.info.protocol),
        duration=known["duration"],
        digest=known["digest"],
        measurements=cues.Measurements(**values, voice=()),
        readings=readings,
        flags=tuple((known["flags"] or "").splitlines()),
        transcript=known["text"],
        language=known["language"],
        prompt=known["prompt"],
        predictions={name: x for name, x in found.items() if x.probabilities or x.ratings},
    )


def open_clip(run: Run, clip_id: str, corpus: Corpus | None) -> Analysis:
    """The result that the run stored, with contours where the audio is at hand. No model runs."""
    row = run.row(clip_id)
    analysis = stored_analysis(run, row)
    if corpus is None or (found := _now_listed(corpus, clip_id, row["file"])).empty:
        return analysis
    source, flags = corpus.audio(found["id"].iloc[0]), analysis.flags
    analysis = replace(analysis, request=replace(analysis.request, audio=source))
    if source is None:
        return analysis
    try:
        samples = audio.load(source)
        heard = speech.find_speech(samples)
        measurements, contours = cues.measure(heard.samples)
    except SercueError:  # a file damaged since the run still has its stored result
        return replace(analysis, flags=(UNREADABLE, *flags))
    if corpus.format not in PUBLISHED_FORMATS:
        replaced = _count_held(corpus, found, [row["key"]]) == 0
    else:  # another copy of it may be in another encoding
        same_copy = run.info.root == str(corpus.root)
        replaced = same_copy and analysis.digest not in (None, cache.key(samples.tobytes()))
    flags = (REPLACED, *flags) if replaced else flags
    return replace(
        analysis, speech=heard, measurements=measurements, contours=contours, flags=flags
    )


def _now_listed(corpus: Corpus, clip_id: str, file: str) -> pd.DataFrame:
    """The clip's row, if any. Its id gains or loses its folder as files of its name come and go."""
    clips, name = corpus.clips, posixpath.basename(clip_id)
    if len(found := clips[clips["id"] == clip_id]):
        return found
    found = clips[clips["file"] == file]
    return found[found["id"].map(posixpath.basename) == name]


def _count_held(corpus: Corpus, clips: pd.DataFrame, keys: Sequence[str]) -> int:
    return int(resolve(pd.Series(keys), with_keys(corpus, clips)["key"]).count())


def _prediction(run: Run, row: pd.Series, classifier: str) -> Prediction:
    shares = {x: row[probability_column(classifier, x)] for x in run.outputs(classifier)}
    ratings = {x: row[rating_column(classifier, x)] for x in run.info.ratings.get(classifier, ())}
    return Prediction(
        {label: float(x) for label, x in shares.items() if pd.notna(x)},
        {scale: float(x) for scale, x in ratings.items() if pd.notna(x)},
    )


@lru_cache(maxsize=256)
def _held(path: Path, labels: str | None, stamp: int, clips: tuple[tuple[str, ...], ...]) -> int:
    try:
        corpus = _open(path, labels, stamp)
    except SercueError:
        return 0
    ids, files, keys = zip(*clips, strict=True)
    listed = corpus.clips[corpus.clips["id"].isin(ids) | corpus.clips["file"].isin(files)]
    return _count_held(corpus, listed, keys) if len(listed) else 0


@lru_cache(maxsize=4)
def _open(path: Path, labels: str | None, stamp: int) -> Corpus:
    return open_corpus(path, labels)
