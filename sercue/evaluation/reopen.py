"""Brings one clip of a stored run back: its corpus, its sound, and the result that it got."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from sercue.corpora import Corpus, open_corpus
from sercue.corpora.files import subfolders
from sercue.errors import SercueError
from sercue.evaluation.rows import clip_key
from sercue.evaluation.runs import Run

_PROBED_CLIPS = 20


def find_corpus(run: Run, candidates: Iterable[Path] = ()) -> Corpus | None:
    """The run's corpus: where it was, or else the first candidate that holds its clips."""
    probed = run.clips.iloc[:: 1 + len(run.clips) // _PROBED_CLIPS]
    clips = tuple(zip(probed["id"], probed["key"], strict=True))
    for path in [Path(run.info.root), *candidates] if run.info.root else candidates:
        with suppress(OSError):
            # A download under way keeps adding files, which touches their folder.
            folders = [path, *subfolders(path)] if path.is_dir() else [path]
            stamp = max(folder.stat().st_mtime_ns for folder in folders)
            if _holds(path, run.info.label_set, stamp, clips):
                return _open(path, run.info.label_set, stamp)
    return None


@lru_cache(maxsize=256)
def _holds(path: Path, labels: str | None, stamp: int, clips: tuple[tuple[str, str], ...]) -> bool:
    try:
        corpus = _open(path, labels, stamp)
    except SercueError:
        return False
    present = set(corpus.clips["id"])
    return any(clip_id in present and clip_key(corpus, clip_id) == key for clip_id, key in clips)


@lru_cache(maxsize=4)
def _open(path: Path, labels: str | None, stamp: int) -> Corpus:
    return open_corpus(path, labels)
