"""The classifiers on offer: a model's own, and those that a program has registered."""

from typing import get_args

from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.combined import Combined
from sercue.classifiers.interface import Classifier
from sercue.classifiers.models import Model
from sercue.classifiers.speechcue.classifier import SpeechCueLlm
from sercue.classifiers.whisper_kan.classifier import WhisperKan
from sercue.errors import SercueError
from sercue.results import Need
from sercue.whisper.listener import Listener

SHOWN_ORDER: tuple[type[BuiltIn], ...] = (SpeechCueLlm, WhisperKan, Combined)
TRAINING_ORDER: tuple[type[BuiltIn], ...] = (WhisperKan, SpeechCueLlm, Combined)
BUILT_IN_TITLES = {kind.name: str(kind.title) for kind in SHOWN_ORDER}
BUILT_IN = tuple(BUILT_IN_TITLES)

_registered: dict[str, Classifier] = {}


def register(classifier: Classifier) -> None:
    """Run `classifier` beside the others from now on, in place of any earlier one of its name."""
    if not isinstance(classifier, Classifier) or not getattr(classifier, "name", ""):
        raise SercueError("Register an instance of a subclass of sercue.Classifier, with a name.")
    if classifier.name in BUILT_IN:
        raise SercueError(
            f"A built-in classifier is called {classifier.name}. Choose another name."
        )
    if not (classifier.labels or classifier.ratings):
        raise SercueError(f"{classifier.name} has neither labels nor ratings.")
    if not set(classifier.needs) <= set(needs := get_args(Need)):
        raise SercueError(f"{classifier.name}'s needs must be a tuple of {', '.join(needs)}.")
    _registered[classifier.name] = classifier


def unregister(name: str) -> None:
    _registered.pop(name, None)


def registered() -> list[Classifier]:
    return list(_registered.values())


def built_in(model: Model, listener: Listener) -> list[Classifier]:
    return [kind(model, listener) for kind in SHOWN_ORDER]


def by_name(classifiers: list[Classifier]) -> dict[str, Classifier]:
    names = [classifier.name for classifier in classifiers]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SercueError(f"Two classifiers are called {twice}. Rename a file or folder of one.")
    return dict(zip(names, classifiers, strict=True))
