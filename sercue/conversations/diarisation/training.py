"""Fits the speaker projection by linear discriminant analysis, with shrinkage."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg

from sercue import audio
from sercue.audio.speech import find_speech
from sercue.conversations.diarisation.projection import FILE, Projection
from sercue.corpora import Corpus
from sercue.corpora.splits import Split
from sercue.errors import SercueError
from sercue.results import Progress
from sercue.storage import cache, check_writable
from sercue.storage.digests import digest
from sercue.whisper.embedding import Embedder
from sercue.whisper.model import load_whisper
from sercue.whisper.settings import EncoderSettings

WHISPER = "openai/whisper-small"
LAYERS = (1, 2, 3)  # the later ones hold more of the words and less of the voice
DIMENSIONS = 300
CLIPS_PER_SPEAKER = 20
CLIP_SECONDS = 4  # about an utterance; more of a long clip would only cost time
SHRINKAGE = 0.3  # of the mean variance within a speaker
EMOTION_WEIGHT = 100  # how much more the variation between one speaker's emotions is suppressed


def train_projection(
    sources: Sequence[tuple[Corpus, Split]],
    out: Path,
    progress: Progress,
    *,
    weights: Sequence[float] | None = None,
    whisper: str | None = None,
    layers: Sequence[int] | None = None,
    precision: str | None = None,
    replace: bool = False,
) -> Path:
    """On each corpus's training clips, or on all where it has no test split."""
    if (path := out / FILE).exists() and not replace:
        raise SercueError(f"{path} is there already. Give --replace to train it again.")
    if weights and len(weights) != len(sources):
        raise SercueError("--weights needs one number for each corpus.")
    check_writable(out)
    chosen = [(corpus, _some_of_each_speaker(corpus, split)) for corpus, split in sources]
    if sum(clips["speaker"].nunique() for _, clips in chosen) < 3:
        raise SercueError("Telling voices apart is learnt from three or more named speakers.")
    network = load_whisper(whisper or WHISPER, precision)
    layers = tuple(layers or LAYERS)
    encoder = EncoderSettings(network.name, network.fingerprint(layers), layers)
    tables, vectors, heard = [], list[np.ndarray](), {}
    for number, (corpus, clips) in enumerate(chosen):
        found = mean_frames(Embedder(network, encoder), corpus, clips, progress)
        clips = clips.loc[clips["id"].isin(found), ["speaker", "gender", "label"]].fillna("")
        tables.append(clips.assign(corpus=number, weight=weights[number] if weights else 1.0))
        vectors += found.values()
        heard[corpus.name] = sorted(set(clips["speaker"]))
    Projection(encoder, *fit(np.array(vectors), pd.concat(tables, ignore_index=True)), heard).save(
        path
    )
    return path


def fit(vectors: np.ndarray, clips: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the directions in which speakers differ most for how much each one varies."""
    mean, spread = vectors.mean(axis=0), vectors.std(axis=0).clip(1e-6)
    scaled = pd.DataFrame((vectors - mean) / spread)
    groups = [clips["corpus"], clips["gender"]]
    speakers = scaled.groupby([*groups, clips["speaker"]])
    shares = (clips["weight"] / clips["weight"].sum()).to_numpy()

    def scatter(table: pd.DataFrame) -> np.ndarray:
        return np.asarray((table.to_numpy().T * shares) @ table.to_numpy())

    residuals = scaled - speakers.transform("mean")
    within = scatter(residuals)
    # Telling one corpus or one sex from another is easy, and would use up the dimensions.
    means = speakers.mean()
    between = (means - means.groupby(level=[0, 1]).transform("mean")).to_numpy(float)
    if not (within.any() and between.any()):
        raise SercueError("This needs several speakers of one sex, with several clips of each.")
    within += SHRINKAGE * within.diagonal().mean() * np.eye(len(within))
    within += EMOTION_WEIGHT * scatter(
        residuals.groupby([*groups, clips["label"]]).transform("mean")
    )
    # With fewer speakers than inputs, the eigenproblem is smaller among the speakers.
    solved = scipy.linalg.solve(within, between.T, assume_a="pos")
    ratios, mixes = np.linalg.eigh(between @ solved)
    kept = np.flatnonzero(ratios > 1e-6 * ratios[-1])[::-1][:DIMENSIONS]
    return mean, solved @ mixes[:, kept] / np.sqrt(ratios[kept]) / spread[:, None]


def _some_of_each_speaker(corpus: Corpus, split: Split) -> pd.DataFrame:
    if not corpus.has_audio:
        raise SercueError(f"{corpus.name} has a cue table and no audio.")
    clips = split.test if split.name in ("all", "train") else split.train
    clips = clips[clips["split"] != "test"]
    return clips.sample(frac=1, random_state=0).groupby("speaker").head(CLIPS_PER_SPEAKER)


def mean_frames(
    embedder: Embedder, corpus: Corpus, clips: pd.DataFrame, progress: Progress
) -> dict[str, np.ndarray]:
    """Of the clips that hold speech, by id. They are cached by content."""

    def embed(sources: list[Any]) -> list[bytes]:
        speech = {}
        for place, source in enumerate(sources):
            with suppress(audio.AudioError):
                beginning = audio.load(source)[: CLIP_SECONDS * audio.SAMPLE_RATE]
                speech[place] = find_speech(beginning).samples
        vectors = dict(zip(speech, embedder.embed(list(speech.values())), strict=True))
        return [vectors[x].tobytes() if x in vectors else b"" for x in range(len(sources))]

    found: dict[str, bytes] = {}
    for ids in batched(clips["id"], 32):
        sources: list[Any] = [corpus.audio(clip_id) for clip_id in ids]
        keys = [embedder.cache_key((digest(source), CLIP_SECONDS)) for source in sources]
        found.update(zip(ids, cache.remembered(keys, sources, embed), strict=True))
        progress(f"Hearing {corpus.name}", len(found), len(clips))
    return {clip_id: np.frombuffer(x, np.float32) for clip_id, x in found.items() if x}
