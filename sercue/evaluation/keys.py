"""What annotations and comparisons call a clip, in whichever run and corpus it turns up.

A clip of a published corpus is `format/id`. Any other is `content/folder/name`, since other corpora
may reuse its id, and since its id gains the folder when a second file takes the same name.
"""

import posixpath

import pandas as pd

from sercue.corpora import Corpus
from sercue.storage.digests import DIGITS, digest, file_digests

# Their clip ids mean the same on every machine, whatever the audio's encoding.
PUBLISHED_FORMATS = ("iemocap", "meld", "crema-d", "ravdess", "emodb")


def with_keys(corpus: Corpus, clips: pd.DataFrame) -> pd.DataFrame:
    if corpus.format in PUBLISHED_FORMATS:
        return clips.assign(key=[f"{corpus.format}/{clip_id}" for clip_id in clips["id"]])
    of_files, keys = file_digests(clips["path"].dropna()), []
    for clip_id, file, path in clips[["id", "file", "path"]].to_numpy():
        embedded = corpus.embedded.get(clip_id)
        content = of_files.get(path) or digest(embedded() if embedded else corpus.name.encode())
        place = posixpath.join(posixpath.dirname(file), posixpath.basename(clip_id))
        keys.append(f"{content}/{place}")
    return clips.assign(key=keys)


def resolve(wanted: pd.Series, held: pd.Series) -> pd.Series:
    """Each of the `wanted` keys as it is among the `held` ones, or NaN.

    The folder only tells apart copies of one sound under one name, so a clip may change folders.
    """
    starts = wanted.astype(held.dtype).str[:DIGITS]
    near = held[held.str[:DIGITS].isin(starts.unique())].astype(object)
    exact = set(near)
    moved = {_without_folder(key): key for key in near[::-1]}
    return wanted.map(lambda key: key if key in exact else moved.get(_without_folder(key)))


def _without_folder(key: str) -> tuple[str, str]:
    return key.partition("/")[0], key.rpartition("/")[2]
