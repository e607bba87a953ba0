"""Clips as Whisper-KAN trains on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from sercue.audio import Samples, augment
from sercue.classifiers.training_set import Material
from sercue.classifiers.whisper_kan.training.copies import copies_of
from sercue.classifiers.whisper_kan.training.transfer import Everyday
from sercue.corpora import Corpus
from sercue.corpora.measuring import measure_clips
from sercue.errors import SercueError
from sercue.results import Progress
from sercue.runtime import parallel
from sercue.whisper.embedding import Embedder

SMALL_CORPUS_CLIPS, SMALL_CORPUS_COPIES = 100, 8


@dataclass(frozen=True, eq=False)
class Embedded:
    """One row for each clip, and for each altered copy of it."""

    embeddings: Tensor
    labels: Tensor
    rows: pd.DataFrame  # corpus, id, speaker, weight, and copy, which is 0 for the clip itself

    def where(self, condition: pd.Series) -> "Embedded":
        kept = torch.tensor(condition.to_numpy())
        return Embedded(self.embeddings[kept], self.labels[kept], self.rows[condition])

    def shares(self, label_count: int) -> Tensor:
        """Each clip's part of its label's weight: (clips, labels)."""
        weights = self.embeddings.new_tensor(self.rows.weight.to_numpy())
        return F.normalize(F.one_hot(self.labels, label_count) * weights[:, None], p=1, dim=0)


def embed(
    embedder: Embedder,
    parts: Sequence[tuple[Material, pd.DataFrame]],
    labels: Sequence[str],
    copies: int,
    progress: Progress | None = None,
) -> Embedded:
    """Embed each readable clip and `copies` altered copies of it."""
    versions: list[_Version] = []
    rows = []
    for material, clips in parts:
        corpus = material.corpus
        measured = measure_clips(corpus, clips, progress)
        for clip, copy in product(clips[clips.id.isin(measured)].itertuples(), range(1 + copies)):
            versions.append(_Version(corpus, clip.id, str(measured[clip.id].digest), copy))
            label = labels.index(clip.label) if labels else 0
            rows.append((corpus.name, clip.id, clip.speaker, copy, material.weight, label))
    if not rows:
        raise SercueError("None of the clips could be read. Check them with `sercue evaluate`.")
    vectors = []
    for chunk in batched(versions, parallel.CLIPS_PER_STEP * (1 + copies)):
        keys = [(v.digest, v.copy, augment.VERSION) if v.copy else v.digest for v in chunk]
        vectors += embedder.embed_cached(keys, chunk, _speech_of)
        if progress:
            progress("Embedding clips", len(vectors), len(versions))
    table = pd.DataFrame(rows, columns=["corpus", "id", "speaker", "copy", "weight", "label"])
    return Embedded(
        torch.tensor(np.stack(vectors)), torch.tensor(table.pop("label").tolist()), table
    )


def embed_everyday(
    embedder: Embedder, materials: Sequence[Material], copies: int, progress: Progress | None
) -> Everyday | None:
    """A small corpus counts for more than its size, since it brings other rooms and manners."""
    parts = []
    for material in materials:
        more = SMALL_CORPUS_COPIES if len(material.train) < SMALL_CORPUS_CLIPS else 1
        clips = embed(embedder, [(material, material.train)], ["neutral"], copies * more, progress)
        parts.append((clips.embeddings, len(material.train) ** 0.5 / len(clips.embeddings)))
    if not parts:
        return None
    weights = [torch.full((len(embeddings),), weight) for embeddings, weight in parts]
    return Everyday(torch.cat([embeddings for embeddings, _ in parts]), torch.cat(weights))


class _Version(NamedTuple):
    corpus: Corpus
    clip_id: str
    digest: str
    copy: int


def _speech_of(versions: list[_Version]) -> list[Samples]:
    """Each clip is decoded once, however many of its copies are wanted."""
    jobs: dict[str, Any] = {}
    for corpus, clip_id, digest, copy in versions:
        jobs.setdefault(digest, (corpus.audio(clip_id), digest, []))[2].append(copy)
    copies = parallel.on_all_cores(copies_of, list(jobs.values()))
    made = dict(zip(jobs, copies, strict=True))
    return [made[version.digest][version.copy] for version in versions]
