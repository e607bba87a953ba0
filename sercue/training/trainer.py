"""Fits thresholds and either classifier, and writes them as one model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sercue import protocols, storage
from sercue.analysis import Analyzer
from sercue.classifiers import models
from sercue.classifiers.models import EncoderSettings, KanPart, LlmPart, Model
from sercue.classifiers.networks import load_whisper
from sercue.classifiers.speechcue.training.adapter import train_adapter
from sercue.classifiers.speechcue.training.blend import blend
from sercue.classifiers.speechcue.training.examples import Example
from sercue.classifiers.speechcue.training.lines import read_lines
from sercue.classifiers.whisper_kan.training.embedded import embed, embed_everyday
from sercue.classifiers.whisper_kan.training.head import train_head
from sercue.classifiers.whisper_kan.training.plain_head import train_plain_head
from sercue.classifiers.whisper_kan.training.transfer import Everyday
from sercue.cues import Thresholds
from sercue.errors import SercueError
from sercue.labels import LABELS
from sercue.results import Progress
from sercue.runtime import hub, processes
from sercue.training import data
from sercue.training.confidence import fit_weights, with_confidence
from sercue.training.data import Material
from sercue.training.options import CorpusSplit, TrainingOptions
from sercue.training.thresholds import fit_lone_thresholds
from sercue.whisper import language
from sercue.whisper.embedding import Embedder

NO_TRANSFER = (
    "No shipped model has this encoder and these layers, so the head will know only this corpus's "
    "voices and rooms. Give --everyday a corpus of people who just talk to change that."
)
log = logging.getLogger(__name__)


def train(
    sources: Sequence[CorpusSplit],
    out: Path,
    options: TrainingOptions | None = None,
    progress: Progress | None = None,
) -> Path:
    """Train on each source's training clips. A classifier that is not trained is taken over.

    The first source sets Whisper-KAN's labels, and holds speakers out.
    """
    options, out = options or TrainingOptions(), out.expanduser().resolve()
    processes.state()  # gives each process its own GPU, before any network is loaded
    check(sources, out, options)
    materials, everyday = data.materials(sources, options), data.everyday(options)
    heard = [material for material in materials if material.corpus.has_audio]
    model, checkpoint = _earlier_model(out), None
    if "speechcue" in options.classifiers:
        hub.locate(options.llm)  # a wrong name must not wait for the KAN
    if "whisper_kan" in options.classifiers and heard:
        model = replace(model, whisper_kan=train_kan(heard, out, options, progress, everyday))
    if "speechcue" in options.classifiers:
        if heard and everyday:  # the adapter's words mean these thresholds, so they go together
            model = replace(model, thresholds=_thresholds(heard[0], everyday, progress))
        llm, checkpoint = _train_llm(model, materials, everyday, options, progress)
        model = replace(model, speechcue=llm)
    model = with_confidence(model, (heard or materials)[0], options, progress)
    processes.state().wait_for_everyone()
    processes.from_main(model.save)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return out


def check(sources: Sequence[CorpusSplit], out: Path, options: TrainingOptions) -> None:
    """Refuse, before any work is done, what could not end in a model."""
    out = out.expanduser().resolve()
    storage.check_writable(out)
    is_shipped = models.list_models().get(out.name) == models.SHIPPED / out.name
    if is_shipped and out.parent == (storage.home() / "models").resolve():
        raise SercueError(f"A shipped model is called {out.name}. Choose another name.")
    if (out / models.MANIFEST).exists() and not options.replace:
        raise SercueError(f"{out} already holds a model. Choose another folder, or add --replace.")
    if options.classifiers == ("whisper_kan",) and not any(c.has_audio for c, _ in sources):
        raise SercueError("Whisper-KAN needs audio, and these corpora have only cue tables.")
    data.everyday(options)
    lines = [read_lines(path) for path in options.lines]
    labels = _labels(data.materials(sources, options), lines)
    if options.blend:
        _check_blend(_earlier_model(out).speechcue, labels, options)


def _earlier_model(out: Path) -> Model:
    earlier = out if (out / models.MANIFEST).exists() else models.DEFAULT_MODEL
    return replace(models.open_model(earlier), folder=out)


def _check_blend(earlier: LlmPart, labels: tuple[str, ...], options: TrainingOptions) -> None:
    if "speechcue" not in options.classifiers:
        raise SercueError("--blend mixes two adapters, so it needs --classifier speechcue.")
    if not 0 < options.blend < 1:
        raise SercueError(f"--blend is a share between 0 and 1, not {options.blend:g}.")
    if (earlier.base, earlier.chat, earlier.labels) != (options.llm, options.chat, labels):
        raise SercueError(
            f"--blend needs the earlier adapter's LLM ({earlier.base}), its setting of --chat, "
            f"and its labels ({', '.join(earlier.labels)})."
        )


def middle_layers(depth: int) -> tuple[int, ...]:
    return tuple(
        sorted({max(1, round(depth * share)) for share in (5 / 12, 6 / 12, 7 / 12, 8 / 12)})
    )


def _labels(
    materials: Sequence[Material], lines: Sequence[Sequence[Example]] = ()
) -> tuple[str, ...]:
    present = {label for material in materials for label in material.train.label}
    present |= {line.label for table in lines for line in table}
    if len(present) < 2:
        raise SercueError("Training needs clips of at least two labels.")
    return tuple(label for label in LABELS if label in present)


def train_kan(
    materials: Sequence[Material],
    out: Path,
    options: TrainingOptions,
    progress: Progress | None,
    everyday: Sequence[Material] = (),
) -> KanPart:
    labels = _labels(materials[:1])
    materials = [material.only(labels) for material in materials]
    whisper = load_whisper(options.whisper, options.precision)
    layers = options.layers or middle_layers(whisper.depth)
    encoder = EncoderSettings(options.whisper, whisper.fingerprint(layers), layers, options.exact)
    embedder = Embedder(whisper, encoder)
    train, validation = (
        embed(embedder, parts, labels, options.copies, progress)
        for parts in (
            [(material, material.train) for material in materials],
            [(material, material.validation) for material in materials],
        )
    )
    if missing := [label for n, label in enumerate(labels) if n not in train.labels]:
        raise SercueError(f"No training clip labelled {missing[0]} could be read.")
    files = {}
    if options.plain:
        head = train_plain_head(train, validation, label_count=len(labels))
    else:
        strangers = embed_everyday(embedder, everyday, options.copies, progress)
        if strangers:
            files = dict(strangers.files())
        elif not (strangers := Everyday.shipped(encoder)):
            log.warning(NO_TRANSFER)
        head = train_head(train, labels, strangers, seed=options.seed, progress=progress)
    # Altered copies are among these, so confidence is not fitted on the corpus's one room alone.
    (weight,) = fit_weights([head(validation.embeddings).numpy()], validation.labels.numpy())
    weights = models.write_weights(out, "whisper_kan", {**head.files(), **files})
    records = tuple(material.record() for material in (*materials, *everyday))
    return KanPart(weights, labels, encoder, records, temperature=round(1 / weight, 4))


def _thresholds(
    acted: Material, everyday: Sequence[Material], progress: Progress | None
) -> Thresholds:
    own, *others = (protocols.with_cues(m.corpus, m.train, progress) for m in (acted, *everyday))
    return fit_lone_thresholds(own, pd.concat(others, ignore_index=True))


def _train_llm(
    model: Model,
    materials: Sequence[Material],
    everyday: Sequence[Material],
    options: TrainingOptions,
    progress: Progress | None,
) -> tuple[LlmPart, Path]:
    lines = [read_lines(path) for path in options.lines]
    labels = _labels(materials, lines)
    materials = [material.only(labels) for material in materials]
    everyday = everyday if "neutral" in labels else ()
    analyzer = Analyzer(model, precision=options.precision)
    train = [data.examples(analyzer, m, m.train, options, progress) for m in materials] + lines
    validation = [data.examples(analyzer, m, m.validation, options, progress) for m in materials]
    ordinary = [  # their voices are what counts, so those without words are not transcribed
        example
        for m in everyday
        for example in data.examples(analyzer, m, m.train.fillna({"text": ""}), options, progress)
    ]
    files, checkpoint = train_adapter(train, validation, labels, options, progress, ordinary)
    records = tuple(material.record() for material in (*materials, *everyday))
    languages = language.of_texts([example.text for corpus in train for example in corpus])
    if options.blend:
        files = blend(files, models.read_files(model.weights(model.speechcue)), options.blend)
        records += tuple(record for record in model.speechcue.data if record not in records)
    weights = models.write_weights(model.folder, "speechcue", files)
    part = LlmPart(weights, labels, options.llm, records, chat=options.chat, languages=languages)
    return part, checkpoint
