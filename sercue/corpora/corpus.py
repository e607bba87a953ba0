"""The one shape that every layout is read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd

from sercue.corpora.recordings import Recordings, Span
from sercue.labels import merged_labels

CUE_COLUMNS = ("volume", "volume_variation", "pitch", "pitch_variation", "rate", "duration")
# Python objects, so that a missing value is None whichever pandas is installed.
OBJECT_COLUMNS = (
    *("id", "file", "path", "label", "text", "speaker", "gender"),
    *("session", "dialogue", "split", "votes"),
)
DIMENSIONS = ("valence", "activation", "dominance")  # the scales that `clips` repeats
NUMBER_COLUMNS = ("turn", "age", *DIMENSIONS, *CUE_COLUMNS)


class Rating(NamedTuple):
    """What one rater said of one clip."""

    rater: str
    labels: tuple[str, ...] = ()
    comment: str = ""
    scales: Mapping[str, float] = MappingProxyType({})
    counts: bool = True  # not a speaker's rating of themselves, nor one that its rater revised


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus's clips. `open_corpus(corpus.root, corpus.label_set)` opens it again."""

    name: str
    format: str
    root: Path  # a folder, or the table or Parquet file that was opened
    labels: tuple[str, ...]  # none where the clips are unlabelled, or only rated on scales
    licensed: bool  # licensed per user, so never to be served in public
    clips: pd.DataFrame = field(repr=False)  # the used ones: OBJECT_COLUMNS and NUMBER_COLUMNS
    excluded: pd.DataFrame = field(repr=False)  # id, file, reason, unreadable, split, speaker...
    turns: pd.DataFrame = field(repr=False)  # every dialogue turn in order, excluded ones too
    scales: pd.DataFrame = field(repr=False)  # mean ratings: the index of `clips`, a scale a column
    published_folds: pd.Series = field(repr=False)  # by the index of `clips`; None without one
    all_labels: tuple[str, ...] = field(repr=False)  # before `label_set` chose and merged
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
        ratings = self.ratings.get(clip_id, ())
        scales = dict.fromkeys([*DIMENSIONS, *(scale for x in ratings for scale in x.scales)])
        rows = [(x.rater, x.labels, x.comment, *map(x.scales.get, scales)) for x in ratings]
        return pd.DataFrame(rows, columns=["rater", "labels", "comment", *scales])

    def rating_table(self) -> pd.DataFrame:
        """A row for each listener's rating, of excluded clips too: id, rater, label and scales.

        The label is the rater's first, after merging. Where a corpus only counts its votes, as
        CREMA-D does, the rater is None. Shares of votes are no ratings.
        """
        merged = merged_labels(self.label_set)
        rows = [
            {"id": clip_id, "rater": x.rater or None, "label": _first(x.labels, merged), **x.scales}
            for clip_id, ratings in self.ratings.items()
            for x in ratings
            if x.counts
        ] or [
            {"id": clip_id, "rater": None, "label": label}
            for clip_id, votes in zip(self.clips["id"], self.clips["votes"], strict=True)
            for label, count in (votes or {}).items()
            if isinstance(count, int)
            for _ in range(count)
        ]
        return pd.DataFrame(rows, columns=None if rows else ["id", "rater", "label"])

    @cached_property
    def _paths(self) -> dict[str, str]:
        return {
            clip_id: path
            for frame in (self.turns, self.clips)
            for clip_id, path in zip(frame["id"], frame["path"], strict=True)
            if isinstance(path, str)
        }


def _first(labels: Sequence[str], merged: Mapping[str, str]) -> str | None:
    return merged.get(labels[0], labels[0]) if labels else None
