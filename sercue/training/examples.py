"""The prompts that the adapter learns from, drawn anew for each epoch.

No open corpus has both varied words and a clean voice. Where one corpus has the words and another
the voices, they are crossed, so that the adapter learns to weigh both on sentences it never saw.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from sercue.classifiers import prompt
from sercue.cues import CUES, Readings
from sercue.measuring import in_chunks
from sercue.results import Request, Turn
from sercue.training.voice_odds import VoiceOdds

# How often each variant is drawn. Where the cues say little, the shortest prompt teaches as much.
ANY_VARIANT = {"description": 0.6, "impression": 0.18, "text": 0.14, "cues": 0.08}
FOR_WORDS = {"text": 0.65, "description": 0.31, "impression": 0.04}
FOR_VOICES = {"description": 0.77, "impression": 0.13, "cues": 0.1}
FOR_BOTH = {"description": 0.9, "impression": 0.1}
WITHOUT_A_CUE, WITHOUT_CONTEXT = 0.15, 0.04

SCRIPTED_BELOW = 0.05  # distinct sentences per clip
VOICES_PER_LINE = 4  # the same words in other voices show what a voice changes, and share tokens
OWN_SENTENCE = 0.2  # how often scripted voices keep their words
MATCHING_VOICE = 0.7  # how often a lent voice has the emotion of the words
LONE_LINES = 0.25  # the share of telling lines that come again without their dialogue
RECAST_DIALOGUES, LETTERED_SPEAKERS = 0.3, 0.6
VOICE_DECIDES = 0.75  # how often a neutral turn of a recast dialogue takes its voice's emotion


@dataclass(frozen=True)
class Example:
    request: Request
    text: str
    readings: Readings
    label: str
    dialogue: str  # examples with the same one are packed together, and share their tokens
    odds: Mapping[str, float] | None = None  # learnt in place of the label

    def prompt(self, labels: Sequence[str]) -> str:
        return prompt.build(labels, self.request, self.text, self.readings)

    def target(self, labels: Sequence[str]) -> list[float]:
        return [(self.odds or {self.label: 1.0}).get(label, 0.0) for label in labels]


def draw(
    corpora: Sequence[Sequence[Example]], random: Random, *, vary: bool
) -> list[list[Example]]:
    """One epoch's examples, dialogue by dialogue, in random order."""
    voices = [example for corpus in corpora if _is_scripted(corpus) for example in corpus]
    lines = [example for corpus in corpora if not _is_scripted(corpus) for example in corpus]
    examples: Iterable[Example] = (*voices, *lines)
    if vary and voices and lines:
        examples = _Crossing(voices, lines, random)
    elif vary:
        examples = (_varied(example, ANY_VARIANT, random) for example in examples)
    dialogues = by_dialogue(examples)
    return random.sample(dialogues, len(dialogues))


def by_dialogue(examples: Iterable[Example]) -> list[list[Example]]:
    dialogues = defaultdict(list)
    for example in examples:
        dialogues[example.dialogue].append(example)
    return list(dialogues.values())


def _is_scripted(corpus: Sequence[Example]) -> bool:
    return len({example.text for example in corpus}) < SCRIPTED_BELOW * len(corpus)


class _Crossing:
    def __init__(self, voices: list[Example], lines: list[Example], random: Random) -> None:
        self.voices, self.lines, self.random = voices, lines, random
        self.odds = VoiceOdds([voice.readings for voice in voices], [v.label for v in voices])
        self.by_label = defaultdict(list)
        for voice in voices:
            self.by_label[voice.label].append(voice)

    def __iter__(self) -> Iterator[Example]:
        for dialogue in by_dialogue(self.lines):
            if self.random.random() < RECAST_DIALOGUES:
                yield from self._recast(dialogue)
            else:
                yield from (_varied(line, FOR_WORDS, self.random) for line in dialogue)
        yield from self._plain_words()
        for number, line in enumerate(self.lines):
            if line.label != "neutral" and self.random.random() < LONE_LINES:
                alone = replace(line, request=Request(None), dialogue=f"line {number}")
                yield self._both_count(alone)

    def _plain_words(self) -> Iterator[Example]:
        random = self.random
        plain = [line for line in self.lines if line.label == "neutral"] or self.lines
        groups = in_chunks(random.sample(self.voices, len(self.voices)), VOICES_PER_LINE)
        for number, voices in enumerate(groups):
            words = voices[0] if random.random() < OWN_SENTENCE else random.choice(plain)
            line = replace(words, request=Request(None), dialogue=f"voices {number}")
            yield from (self._voice_decides(line, voice, FOR_VOICES) for voice in voices)

    def _recast(self, dialogue: list[Example]) -> Iterator[Example]:
        """A dialogue in lent voices, between speakers whom the adapter cannot know by name."""
        random, tags = self.random, dict[str | None, str]()
        lettered = random.random() < LETTERED_SPEAKERS

        def tag(speaker: str | None) -> str:
            return tags.setdefault(speaker, chr(ord("A") + len(tags) % 26) if lettered else "")

        for line in dialogue:
            context = tuple(Turn(tag(turn.speaker), turn.text) for turn in line.request.context)
            request = replace(line.request, context=context, speaker=tag(line.request.speaker))
            line = replace(line, request=request)
            if line.label == "neutral" and random.random() < VOICE_DECIDES:
                yield self._voice_decides(line, random.choice(self.voices), FOR_BOTH)
            else:
                yield self._both_count(line)

    def _voice_decides(self, line: Example, voice: Example, shares: Mapping[str, float]) -> Example:
        spoken = _varied(replace(line, readings=voice.readings), shares, self.random)
        return replace(spoken, label=voice.label, odds=self.odds(spoken.readings))

    def _both_count(self, line: Example) -> Example:
        matching = self.by_label[line.label] if self.random.random() < MATCHING_VOICE else []
        voice = self.random.choice(matching or self.voices)
        return _varied(replace(line, readings=voice.readings), FOR_BOTH, self.random)


def _varied(example: Example, shares: Mapping[str, float], random: Random) -> Example:
    """The example in a random variant, now and then with a part left out."""
    (variant,) = random.choices(list(shares), list(shares.values()))
    context = () if random.random() < WITHOUT_CONTEXT else example.request.context
    readings = example.readings
    if random.random() < WITHOUT_A_CUE:
        readings = readings.with_category(random.choice(CUES), None)
    request = replace(example.request, variant=variant, context=context)
    return replace(example, request=request, readings=readings)
