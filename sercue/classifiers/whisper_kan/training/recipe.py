"""From corpora to Whisper-KAN's part of a model: a head for labels, and one for ratings."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from sercue.classifiers import models
from sercue.classifiers.confidence import fit_weights
from sercue.classifiers.models import KanPart
from sercue.classifiers.training_set import Material, TrainingSet, labels_of
from sercue.classifiers.whisper_kan.training.embedded import Embedded, embed, embed_everyday
from sercue.classifiers.whisper_kan.training.head import train_head
from sercue.classifiers.whisper_kan.training.plain_head import train_plain_head
from sercue.classifiers.whisper_kan.training.rating_head import train_rating_head
from sercue.classifiers.whisper_kan.training.transfer import Everyday
from sercue.errors import SercueError
from sercue.whisper.embedding import Embedder
from sercue.whisper.model import load_whisper
from sercue.whisper.settings import EncoderSettings

NO_TRANSFER = (
    "No shipped model has this encoder and these layers, so the head will know only this corpus's "
    "voices and rooms. Give --everyday a corpus of people who just talk to change that."
)
log = logging.getLogger(__name__)


def middle_layers(depth: int) -> tuple[int, ...]:
    return tuple(sorted({max(1, round(depth * twelfths / 12)) for twelfths in (5, 6, 7, 8)}))


def targets(data: TrainingSet) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The labels and the scales of the first corpus with audio."""
    if not data.with_audio:
        raise SercueError("Whisper-KAN needs audio, and these corpora have only cue tables.")
    first = data.with_audio[0]
    rated = first.corpus.scales.loc[first.train.index]
    scales = tuple(rated.columns[rated.nunique() > 1])
    only_ratings = scales and first.train.label.isna().all()
    return () if only_ratings else labels_of([first]), scales


def train(data: TrainingSet, folder: Path) -> KanPart:
    options, (labels, scales) = data.options, targets(data)
    whisper = load_whisper(options.whisper, options.precision)
    layers = options.layers or middle_layers(whisper.depth)
    encoder = EncoderSettings(options.whisper, whisper.fingerprint(layers), layers, options.exact)
    embedder = Embedder(whisper, encoder)
    used = [material.only(labels) for material in data.with_audio if labels]
    files, temperature = _label_head(embedder, used, labels, data) if labels else ({}, 1.0)
    if scales:
        # Only the first corpus: another's raters may have used another range.
        used[:1] = data.with_audio[:1]
        parts = _embedded(embedder, used[:1], (), data)
        rated = [_ratings(used[0], part, scales) for part in parts]
        files |= train_rating_head(*zip(parts, rated, strict=True), seed=options.seed).files()
    records = tuple(material.record() for material in (*used, *data.everyday))
    weights = models.write_weights(folder, "whisper_kan", files)
    return KanPart(weights, labels, encoder, records, temperature, scales)


def _label_head(
    embedder: Embedder, materials: Sequence[Material], labels: Sequence[str], data: TrainingSet
) -> tuple[dict[str, bytes], float]:
    """Its files and its temperature."""
    options, files = data.options, {}
    train, validation = _embedded(embedder, materials, labels, data)
    if missing := [label for n, label in enumerate(labels) if n not in train.labels]:
        raise SercueError(f"No training clip labelled {missing[0]} could be read.")
    if options.plain:
        head = train_plain_head(train, validation, label_count=len(labels))
    else:
        strangers = embed_everyday(embedder, data.everyday, options.copies, data.progress)
        if strangers:
            files = dict(strangers.files())
        elif not (strangers := Everyday.shipped(embedder.settings)):
            log.warning(NO_TRANSFER)
        head = train_head(train, labels, strangers, seed=options.seed, progress=data.progress)
    # Altered copies are among these, so confidence is not fitted on the corpus's one room alone.
    (weight,) = fit_weights([head(validation.embeddings).numpy()], validation.labels.numpy())
    return {**head.files(), **files}, round(1 / weight, 4)


def _embedded(
    embedder: Embedder, materials: Sequence[Material], labels: Sequence[str], data: TrainingSet
) -> list[Embedded]:
    """The training clips, and the validation clips."""
    parts = [(m, m.train) for m in materials], [(m, m.validation) for m in materials]
    return [embed(embedder, clips, labels, data.options.copies, data.progress) for clips in parts]


def _ratings(material: Material, clips: Embedded, scales: Sequence[str]) -> torch.Tensor:
    corpus = material.corpus
    by_id = corpus.scales.loc[corpus.clips.index].set_axis(corpus.clips.id)
    return torch.tensor(by_id.loc[clips.rows.id, list(scales)].to_numpy("float32"))
