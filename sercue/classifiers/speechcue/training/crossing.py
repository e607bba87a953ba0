"""Crosses one corpus's words with another's voices, since no open corpus has both.

One rule sets every target, with or without earlier turns: plain words leave the prediction to the
voice, and telling words keep their emotion, less a share for what the voice tells.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

from sercue.classifiers.confidence import is_scripted
from sercue.classifiers.speechcue.prompt import recent
from sercue.classifiers.speechcue.training.examples import Example, by_dialogue
from sercue.classifiers.speechcue.training.voice_odds import VoiceOdds
from sercue.results import Request, Turn

VOICE_AGAINST_WORDS = 0.4  # the most that a voice takes from telling words

# How often each variant is drawn. Where the cues say little, the shortest prompt teaches as much.
FOR_WORDS = {"text": 0.86, "description": 0.13, "impression": 0.01}
FOR_BOTH = {"text": 0.52, "description": 0.45, "impression": 0.03}
FOR_VOICES = {"text": 0.05, "description": 0.8, "impression": 0.08, "cues": 0.07}

RECAST_DIALOGUES = 0.15
MOST_TELLING_LINES, MOST_PLAIN_LINES = 2200, 700  # of one table, in an epoch
VOICES_PER_LINE = 4  # the same words in other voices show what a voice changes, and share tokens
LINES_PER_SCRIPTED_CLIP = 0.09
OWN_SENTENCE, EVERYDAY_VOICE = 0.25, 0.3
CHAIN_LENGTHS = (1,) * 12 + (3, 6, 13)  # unrelated lines also follow one another, as in a call
# The rule must not depend on how speakers are tagged.
TAGS = (
    *[("", "")] * 4,
    *[("A", "B")] * 2,
    *[("Ann", "Omar"), ("Maria", "Tom"), ("Caller", "Agent"), ("Me", "Li"), ("Host", "Guest")],
    *[("Ses01F", "Ses01M"), ("spk-07", "spk-12"), ("JK", "MB0"), ("subject_204", "P3")],
)


def draw(
    corpora: Sequence[Sequence[Example]],
    random: Random,
    *,
    vary: bool,
    everyday: Sequence[Example] = (),
) -> list[list[Example]]:
    """One epoch's examples, dialogue by dialogue, in random order."""
    scripted = [is_scripted([example.text for example in corpus]) for corpus in corpora]
    voices = [e for corpus, same in zip(corpora, scripted, strict=True) if same for e in corpus]
    varied = [corpus for corpus, same in zip(corpora, scripted, strict=True) if not same]
    lines = [example for corpus in varied for example in _share_of(corpus, random)]
    examples: Iterable[Example] = (*voices, *lines, *everyday)
    if vary and voices and (lines or any(example.text for example in everyday)):
        examples = _Crossing(voices, everyday, lines, random)
    elif vary:
        examples = (example.varied(random) for example in examples)
    dialogues = by_dialogue(examples)
    return random.sample(dialogues, len(dialogues))


def target(label: str, voice: Mapping[str, float]) -> dict[str, float]:
    """The wanted probabilities for words with `label`, said in a voice with these odds."""
    if label == "neutral":
        return dict(voice)
    told = {name: VOICE_AGAINST_WORDS * odds for name, odds in voice.items() if name != "neutral"}
    return told | {label: told.get(label, 0) + 1 - sum(told.values())}


def _share_of(corpus: Sequence[Example], random: Random) -> Sequence[Example]:
    """Written lines are plentiful and mostly plain, and must not crowd out the spoken ones."""
    if any(example.has_voice for example in corpus):
        return corpus
    lines = random.sample(corpus, len(corpus))
    plain = [line for line in lines if line.label == "neutral"][:MOST_PLAIN_LINES]
    return plain + [line for line in lines if line.label != "neutral"][:MOST_TELLING_LINES]


class _Crossing:
    def __init__(
        self,
        acted: Sequence[Example],
        everyday: Sequence[Example],
        lines: Sequence[Example],
        random: Random,
    ) -> None:
        self.acted, self.everyday, self.lines, self.random = acted, everyday, lines, random
        self.odds = VoiceOdds(
            [voice.readings for voice in acted],
            [voice.label for voice in acted],
            everyday=[voice.readings for voice in everyday],
        )

    def __iter__(self) -> Iterator[Example]:
        random = self.random
        for dialogue in by_dialogue(line for line in self.lines if line.has_voice):
            if random.random() < RECAST_DIALOGUES:
                yield from (self._voiced(line, FOR_BOTH) for line in self._retagged(dialogue))
            else:
                yield from (line.varied(random, FOR_WORDS) for line in dialogue)

        written = [line for line in self.lines if not line.has_voice]
        spoken = [line for line in self.everyday if line.text]
        for line in self._chained([*written, *spoken], "lines"):
            yield self._voiced(line, FOR_BOTH)

        plain = [line for line in written + spoken or self.lines if line.label == "neutral"]
        words = [
            random.choice(plain if plain and random.random() > OWN_SENTENCE else self.acted)
            for _ in range(round(LINES_PER_SCRIPTED_CLIP * len(self.acted)))
        ]
        for line in self._chained([replace(line, label="neutral") for line in words], "voices"):
            yield from (self._voiced(line, FOR_VOICES) for _ in range(VOICES_PER_LINE))

    def _chained(self, lines: list[Example], name: str) -> Iterator[Example]:
        random = self.random
        random.shuffle(lines)
        while lines:
            tags, dialogue, said = random.choice(TAGS), f"{name} {len(lines)}", list[Turn]()
            for number in range(min(random.choice(CHAIN_LENGTHS), len(lines))):
                line, speaker = lines.pop(), tags[number % 2]
                text = line.text
                if text[-1:].isalnum() and random.random() < 0.7:  # Whisper ends its sentences
                    text += "."
                request = Request(None, speaker=speaker, context=recent(said))
                yield replace(line, request=request, text=text, dialogue=dialogue)
                said.append(Turn(speaker, text))

    def _retagged(self, dialogue: list[Example]) -> Iterator[Example]:
        """Between speakers whom the adapter cannot know by name."""
        tags, given = self.random.choice(TAGS), dict[str | None, str]()

        def tag(speaker: str | None) -> str:
            spare = tags[0] and chr(ord("A") + len(given) % 26)
            return given.setdefault(speaker, tags[len(given)] if len(given) < 2 else spare)

        for line in dialogue:
            context = tuple(Turn(tag(turn.speaker), turn.text) for turn in line.request.context)
            request = replace(line.request, context=context, speaker=tag(line.request.speaker))
            yield replace(line, request=request)

    def _voiced(self, line: Example, shares: Mapping[str, float]) -> Example:
        random = self.random
        ordinary = self.everyday and random.random() < EVERYDAY_VOICE
        voice = random.choice(self.everyday if ordinary else self.acted)
        line = replace(line, readings=voice.readings).varied(random, shares)
        if line.request.variant == "text" or not line.has_voice:
            return line
        return replace(line, odds=target(line.label, self.odds(line.readings)))
