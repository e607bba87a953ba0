"""Trains a model's classifiers, and writes them as one model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sercue import storage
from sercue.classifiers import models, registry
from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.models import Model
from sercue.classifiers.training_options import CorpusSplit, TrainingOptions
from sercue.classifiers.training_set import TrainingSet
from sercue.errors import SercueError
from sercue.results import Progress
from sercue.runtime import processes
from sercue.training.data import training_set
from sercue.whisper.listener import Listener


def train(
    sources: Sequence[CorpusSplit],
    out: Path,
    options: TrainingOptions | None = None,
    progress: Progress | None = None,
) -> Path:
    """Train on each source's training clips. A classifier that is not trained is taken over."""
    options, out = options or TrainingOptions(), out.expanduser().resolve()
    processes.state()  # gives each process its own GPU, before any network is loaded
    check(sources, out, options)
    data, model = training_set(sources, options, progress), earlier_model(out)
    model = fit(model, due(model, data), data)
    processes.state().wait_for_everyone()
    processes.from_main(model.save)
    for checkpoint in data.checkpoints:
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
    data = training_set(sources, options)
    for classifier in due(earlier_model(out), data):
        classifier.check(data)


def due(model: Model, data: TrainingSet) -> list[BuiltIn]:
    """Those that were asked for, or else all that can learn; then those that build on them."""
    listener = Listener(model.encoder, precision=data.options.precision)
    own = [kind(model, listener) for kind in registry.TRAINING_ORDER]
    trainable, asked = [x.name for x in own if not x.builds_on], data.options.classifiers
    if unknown := [name for name in asked or () if name not in trainable]:
        raise SercueError(f"Cannot train {unknown[0]!r}. Choose from {', '.join(trainable)}.")
    if asked is None:
        labelled = any(material.train.label.notna().any() for material in data.materials)
        # Ratings alone are learnt from the sound, and a cue table has none.
        able = (x for x in own if (data.with_audio if x.needs_audio else labelled))
        asked = tuple(x.name for x in able)
    return [x for x in own if x.name in asked or x.builds_on]


def fit(model: Model, classifiers: Sequence[BuiltIn], data: TrainingSet) -> Model:
    """Each starts from the model as those before it have left it."""
    for classifier in classifiers:
        model = type(classifier)(model, classifier.listener).trained(data).model
    return model


def earlier_model(out: Path) -> Model:
    earlier = out if (out / models.MANIFEST).exists() else models.DEFAULT_MODEL
    return replace(models.open_model(earlier), folder=out)
