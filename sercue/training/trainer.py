"""Fits thresholds and either classifier, and writes them as one model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sercue import hub, models, processes, protocols, storage
from sercue.analysis import Analyzer
from sercue.classifiers.combined import log_probabilities
from sercue.errors import SercueError
from sercue.labels import LABELS
from sercue.models import EncoderSettings, KanPart, LlmPart, Model
from sercue.networks import load_whisper
from sercue.results import Analysis, Progress
from sercue.training import data
from sercue.training.adapter import train_adapter
from sercue.training.blend import blend
from sercue.training.confidence import fit_weights
from sercue.training.data import Material
from sercue.training.head import train_head
from sercue.training.options import Source, TrainingOptions
from sercue.whisper.embedding import Embedder

CONFIDENCE_CLIPS = 1200


def train(
    sources: Sequence[Source],
    out: Path,
    options: TrainingOptions | None = None,
    progress: Progress | None = None,
) -> Path:
    """Train on each source's training clips. A classifier that is not trained is taken over.

    The first source sets the thresholds and Whisper-KAN's labels, and holds speakers out.
    """
    options, out = options or TrainingOptions(), out.expanduser().resolve()
    processes.state()  # gives each process its own GPU, before any network is loaded
    check(sources, out, options)
    materials = data.materials(sources, options)
    heard = [material for material in materials if material.corpus.has_audio]
    model, checkpoint = _earlier_model(out), None
    if "speechcue" in options.classifiers:
        hub.locate(options.llm)  # a wrong name must not wait for the KAN
    if "whisper_kan" in options.classifiers and heard:
        model = replace(model, whisper_kan=train_kan(heard, out, options, progress))
    if heard:
        thresholds = protocols.fit_thresholds(
            heard[0].corpus, heard[0].train, "estimated", progress
        )
        model = replace(model, thresholds=thresholds)
    if "speechcue" in options.classifiers:
        llm, checkpoint = _train_llm(model, materials, options, progress)
        model = replace(model, speechcue=llm)
    model = _with_confidence(model, (heard or materials)[0], options, progress)
    processes.state().wait_for_everyone()
    processes.from_main(model.save)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return out


def check(sources: Sequence[Source], out: Path, options: TrainingOptions) -> None:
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
    labels = _labels(data.materials(sources, options))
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


def _labels(materials: Sequence[Material]) -> tuple[str, ...]:
    present = {label for material in materials for label in material.train.label}
    if len(present) < 2:
        raise SercueError("Training needs clips of at least two labels.")
    return tuple(label for label in LABELS if label in present)


def train_kan(
    materials: Sequence[Material], out: Path, options: TrainingOptions, progress: Progress | None
) -> KanPart:
    labels = _labels(materials[:1])
    materials = [material.only(labels) for material in materials]
    whisper = load_whisper(options.whisper, options.precision)
    layers = options.layers or middle_layers(whisper.depth)
    encoder = EncoderSettings(options.whisper, whisper.fingerprint(layers), layers, options.exact)
    embedder = Embedder(whisper, encoder)
    train, validation = (
        data.embedded(embedder, parts, labels, options.copies, progress)
        for parts in (
            [(material, material.train) for material in materials],
            [(material, material.validation) for material in materials],
        )
    )
    if missing := [label for n, label in enumerate(labels) if n not in train.labels]:
        raise SercueError(f"No training clip labelled {missing[0]} could be read.")
    head = train_head(train, validation, label_count=len(labels), project=options.project)
    # Altered copies are among these, so confidence is not fitted on the corpus's one room alone.
    (weight,) = fit_weights([head(validation.embeddings).numpy()], validation.labels.numpy())
    weights = models.write_weights(out, "whisper_kan", head.files())
    records = tuple(material.record() for material in materials)
    return KanPart(weights, labels, encoder, records, temperature=round(1 / weight, 4))


def _train_llm(
    model: Model, materials: Sequence[Material], options: TrainingOptions, progress: Progress | None
) -> tuple[LlmPart, Path]:
    labels = _labels(materials)
    materials = [material.only(labels) for material in materials]
    analyzer = Analyzer(model, precision=options.precision)
    train = [data.examples(analyzer, m, m.train, options, progress) for m in materials]
    validation = [data.examples(analyzer, m, m.validation, options, progress) for m in materials]
    files, checkpoint = train_adapter(train, validation, labels, options, progress)
    records = tuple(material.record() for material in materials)
    if options.blend:
        files = blend(files, models.read_files(model.weights(model.speechcue)), options.blend)
        records += tuple(record for record in model.speechcue.data if record not in records)
    weights = models.write_weights(model.folder, "speechcue", files)
    return LlmPart(weights, labels, options.llm, records, chat=options.chat), checkpoint


def _with_confidence(
    model: Model, material: Material, options: TrainingOptions, progress: Progress | None
) -> Model:
    """Fit a new adapter's temperature, and the combined verdict, on the validation clips."""
    clips = material.validation.sample(frac=1, random_state=0)[:CONFIDENCE_CLIPS]
    planned = data.requests(material, clips, options, model.thresholds)
    results = data.analyzed(
        Analyzer(model, precision=options.precision), planned.values(), progress
    )
    judged = [
        (r, label) for r, label in zip(results, clips.label, strict=True) if isinstance(r, Analysis)
    ]

    def weights_for(names: Sequence[str], labels: Sequence[str]) -> list[float]:
        usable = [(r, y) for r, y in judged if y in labels and set(names) <= set(r.predictions)]
        if not usable:
            return [1 / len(names)] * len(names)
        scores = [[log_probabilities(r.predictions[n], labels) for r, _ in usable] for n in names]
        return fit_weights(list(np.array(scores)), np.array([labels.index(y) for _, y in usable]))

    llm, sharpening = model.speechcue, 1.0
    if "speechcue" in options.classifiers:
        (sharpening,) = weights_for(["speechcue"], llm.labels)
        llm = replace(llm, temperature=round(1 / sharpening, 4))
    shared = [label for label in model.whisper_kan.labels if label in llm.labels]
    if len(shared) < 2:
        return replace(model, speechcue=llm, combined={})
    of_llm, of_kan = weights_for(["speechcue", "whisper_kan"], shared)
    combined = {"speechcue": round(of_llm / sharpening, 4), "whisper_kan": of_kan}
    return replace(model, speechcue=llm, combined=combined)
