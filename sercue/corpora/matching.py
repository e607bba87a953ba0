"""Finds the clip that another tool means by an id, a file name, a stem or a path."""

import posixpath
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from sercue.corpora.corpus import Corpus
from sercue.corpora.files import unquoted
from sercue.corpora.finder import path_parts

_SAME_START_SECONDS = 0.011


class Match(NamedTuple):
    ids: Collection[str]  # one, unless the name is ambiguous or unknown
    same_folder: bool | None = None  # None where the name or the clip has no folder


class Matcher:
    """Knows the excluded clips too, so that their rows are not taken for strangers."""

    def __init__(self, corpus: Corpus) -> None:
        listed = pd.concat([x[["id", "file"]] for x in (corpus.clips, corpus.excluded)])
        self._ids, self._spans = set(listed["id"]), corpus.spans
        self._whole: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._endings: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._folders: set[str] = set()
        for clip_id, file in listed.to_numpy():
            for parts in (path_parts(clip_id), path_parts(file)):
                self._folders.update(parts[1:])
                for length in range(1, len(parts) + 1):
                    self._endings[parts[:length]].add(clip_id)
            self._whole[parts].add(clip_id)

    def find(self, name: str, start: float | None = None) -> Match:
        """`start`, in seconds, tells apart the segments of one recording."""
        parts = path_parts(posixpath.normpath(unquoted(name).replace("\\", "/")))
        if name in self._ids:
            return Match({name}, "/" in name or None)
        agreeing = next((n for n in range(len(parts), 0, -1) if parts[:n] in self._endings), 0)
        ids = self._whole.get(parts[:agreeing])
        # Another machine has other folders, but this corpus's `ben/1` is never its `anna/1`.
        if not agreeing or (not ids and not self._folders.isdisjoint(parts[agreeing:][:1])):
            return Match(())
        same_folder = agreeing > 1 or (None if ids or len(parts) == 1 else False)
        ids = ids or self._endings[parts[:agreeing]]
        if start is not None and not self._spans.keys().isdisjoint(ids):
            ids = {
                clip_id
                for clip_id in ids & self._spans.keys()
                if abs(self._spans[clip_id].start - start) < _SAME_START_SECONDS
            }
        return Match(ids, same_folder)
