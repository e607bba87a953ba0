"""The one shape that every layout is read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sercue.corpora.recordings import Recordings, Span

CUE_COLUMNS = ("volume", "volume_variation", "pitch", "pitch_variation", "rate", "duration")
# Python objects, so that a missing value is None whichever pandas is installed.
OBJECT_COLUMNS = (
    *("id", "file", "path", "label", "text", "speaker", "gender"),
    *("session", "dialogue", "split", "votes"),
)
NUMBER_COLUMNS = ("turn", "age", "valence", "activation", "dominance", *CUE_COLUMNS)


class Rating(NamedTuple):
    """What one rater said of one clip."""

    rater: str
    labels: tuple[str, ...] = ()
    comment: str = ""
    valence: float | None = None
    activation: float | None = None
    dominance: float | None = None


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus's clips. `open_corpus(corpus.root, corpus.label_set)` opens it again."""

    name: str
    format: str
    root: Path  # a folder, or the table or Parquet file that was opened
    labels: tuple[str, ...]
    licensed: bool  # licensed per user, so never to be served in public
    clips: pd.DataFrame = field(repr=False)  # the used ones: OBJECT_COLUMNS and NUMBER_COLUMNS
    excluded: pd.DataFrame = field(repr=False)  # id, file, reason, unreadable, split, speaker...
    turns: pd.DataFrame = field(repr=False)  # every dialogue turn in order, excluded ones too
    label_set: str | None = None
    ratings: Mapping[str, Sequence[Rating]] = field(default_factory=dict, repr=False)
    embedded: Mapping[str, Callable[[], bytes]] = field(default_factory=dict, repr=False)
    spans: Mapping[str, Span] = field(default_factory=dict, repr=False)  # of the file at `path`
    notes: Sequence[str] = field(default=(), repr=False)  # what was left out or had to be assumed
    _recordings: Recordings = field(default_factory=Recordings, repr=False)

    @property
    def has_audio(self) -> bool:
        """False where a table of cues stands in for the audio."""
        return bool(self.embedded) or bool(self._paths)

    def audio(self, clip_id: str) -> Path | bytes | None:
        """The audio of a clip or of any dialogue turn; None where there is none."""
        if clip_id in self.embedded:
            return self.embedded[clip_id]()
        if clip_id not in self._paths:
            return None
        path = Path(self._paths[clip_id])
        return self._recordings.cut(path, self.spans[clip_id]) if clip_id in self.spans else path

    def raters(self, clip_id: str) -> pd.DataFrame:
        """One row for each rater; empty where the corpus does not name its raters."""
        return pd.DataFrame(list(self.ratings.get(clip_id, ())), columns=list(Rating._fields))

    @cached_property
    def _paths(self) -> dict[str, str]:
        return {
            clip_id: path
            for frame in (self.turns, self.clips)
            for clip_id, path in zip(frame["id"], frame["path"], strict=True)
            if isinstance(path, str)
        }
