"""What the classifiers that live in a model's folder have in common."""

from dataclasses import replace
from typing import Any, Self

from sercue.classifiers.interface import Trainable
from sercue.classifiers.models import Model
from sercue.whisper.listener import Listener


class BuiltIn(Trainable):
    """Cheap to make. Its network loads when it is first needed."""

    def __init__(self, model: Model, listener: Listener) -> None:
        self.model, self.listener = model, listener

    def with_model(self, **changes: Any) -> Self:
        model = replace(self.model, **changes)
        return type(self)(model, replace(self.listener, encoder=model.encoder))
