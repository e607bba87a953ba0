"""The prompts that the adapter learns from, drawn anew for each epoch."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from sercue.classifiers.speechcue import prompt
from sercue.cues import CUES, Readings
from sercue.results import Request

# How often each variant is drawn.
ANY_VARIANT = {"description": 0.6, "impression": 0.18, "text": 0.14, "cues": 0.08}
WITHOUT_A_CUE, WITHOUT_CONTEXT = 0.1, 0.04


@dataclass(frozen=True)
class Example:
    request: Request
    text: str
    readings: Readings
    label: str
    dialogue: str  # examples with the same one are packed together, and share their tokens
    odds: Mapping[str, float] | None = None  # learnt in place of the label

    @property
    def has_voice(self) -> bool:
        return any(reading.category for reading in self.readings)

    def prompt(self, labels: Sequence[str]) -> str:
        return prompt.build(labels, self.request, self.text, self.readings)

    def target(self, labels: Sequence[str]) -> list[float]:
        return [(self.odds or {self.label: 1.0}).get(label, 0.0) for label in labels]

    def varied(self, random: Random, shares: Mapping[str, float] = ANY_VARIANT) -> "Example":
        """In a random variant, now and then with a part left out."""
        (variant,) = random.choices(list(shares), list(shares.values()))
        context = () if random.random() < WITHOUT_CONTEXT else self.request.context
        readings = self.readings
        if random.random() < WITHOUT_A_CUE:
            readings = readings.with_category(random.choice(CUES), None)
        variant = variant if self.has_voice else "text"
        request = replace(self.request, variant=variant, context=context)
        return replace(self, request=request, readings=readings)


def by_dialogue(examples: Iterable[Example]) -> list[list[Example]]:
    dialogues = defaultdict(list)
    for example in examples:
        dialogues[example.dialogue].append(example)
    return list(dialogues.values())
