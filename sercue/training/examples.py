"""The prompts that the adapter learns from, drawn anew for each epoch.

No open corpus has both varied words and a clean voice. Where one corpus has the words and another
the voices, they are crossed, so that the adapter learns to weigh both on sentences it never saw.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from sercue.classifiers import prompt
from sercue.cues import CUES, Readings
from sercue.results import Request, Turn

VARIANT_SHARES = {"description": 0.6, "impression": 0.18, "text": 0.14, "cues": 0.08}
WITHOUT_A_CUE, WITHOUT_CONTEXT = 0.12, 0.06
SCRIPTED_BELOW = 0.05  # distinct sentences per clip
OWN_SENTENCE = 0.25  # how often a scripted voice keeps its words
MATCHING_VOICE = 0.7  # how often a lent voice has the emotion of the words
VOICE_REPEATS = 2  # voices are learnt slowly, while words are soon learnt by heart
NEUTRAL_LINES = 0.25  # the share that get a lent voice, which evens out the labels
RECAST_DIALOGUES = 0.3


@dataclass(frozen=True)
class Example:
    request: Request
    text: str
    readings: Readings
    label: str
    dialogue: str  # examples with the same one are packed together, and share their tokens

    def prompt(self, labels: Sequence[str]) -> str:
        return prompt.build(labels, self.request, self.text, self.readings)


def draw(
    corpora: Sequence[Sequence[Example]], random: Random, *, vary: bool
) -> list[list[Example]]:
    """One epoch's examples, dialogue by dialogue, in random order."""
    voices = [example for corpus in corpora if _is_scripted(corpus) for example in corpus]
    lines = [example for corpus in corpora if not _is_scripted(corpus) for example in corpus]
    if not vary:
        examples = [*voices, *lines]
    elif voices and lines:
        examples = list(_crossed(voices, lines, random))
    else:
        examples = [_varied(example, random) for example in (*voices, *lines)]
    dialogues = defaultdict(list)
    for example in examples:
        dialogues[example.dialogue].append(example)
    return random.sample(list(dialogues.values()), len(dialogues))


def _is_scripted(corpus: Sequence[Example]) -> bool:
    return len({example.text for example in corpus}) < SCRIPTED_BELOW * len(corpus)


def _crossed(voices: list[Example], lines: list[Example], random: Random) -> Iterator[Example]:
    plain = [line for line in lines if line.label == "neutral"] or lines
    by_label = defaultdict(list)
    for voice in voices:
        by_label[voice.label].append(voice)

    def lent_voice(line: Example) -> Readings:
        matching = by_label[line.label] if random.random() < MATCHING_VOICE else []
        return random.choice(matching or voices).readings

    # The words as they were spoken. Their own cues say too little to be learnt from alone.
    for line in lines:
        yield _varied(line, random, never="cues")
    # Plain words in a clear voice: the voice decides.
    for number, voice in enumerate(voices * VOICE_REPEATS):
        text = voice.text if random.random() < OWN_SENTENCE else random.choice(plain).text
        spoken = Example(Request(None), text, voice.readings, voice.label, f"voice {number}")
        yield _varied(spoken, random, never="text")
    # Telling words in a lent voice that mostly agrees: both count.
    for number, line in enumerate(lines):
        if line.label != "neutral" or random.random() < NEUTRAL_LINES:
            spoken = Example(
                Request(None), line.text, lent_voice(line), line.label, f"line {number}"
            )
            yield _varied(spoken, random, never="cues")
    # The same within dialogues, between speakers whom the adapter cannot know by name.
    names = sorted({line.dialogue for line in lines})
    recast = {name: random.random() for name in names if random.random() < RECAST_DIALOGUES}
    tags: dict[str, dict[str | None, str]] = defaultdict(dict)
    for line in lines:
        if line.dialogue in recast:
            request = _anonymous(line.request, tags[line.dialogue], recast[line.dialogue] < 0.7)
            spoken = Example(request, line.text, lent_voice(line), line.label, f"{line.dialogue}*")
            yield _varied(spoken, random, never="cues")


def _anonymous(request: Request, tags: dict[str | None, str], lettered: bool) -> Request:
    def tag(speaker: str | None) -> str:
        return tags.setdefault(speaker, chr(ord("A") + len(tags) % 26) if lettered else "")

    context = tuple(Turn(tag(turn.speaker), turn.text) for turn in request.context)
    return replace(request, context=context, speaker=tag(request.speaker))


def _varied(example: Example, random: Random, never: str = "") -> Example:
    """The example in a random variant, now and then with a part left out."""
    shares = {variant: share for variant, share in VARIANT_SHARES.items() if variant != never}
    (variant,) = random.choices(list(shares), list(shares.values()))
    context = () if random.random() < WITHOUT_CONTEXT else example.request.context
    readings = example.readings
    if random.random() < WITHOUT_A_CUE:
        readings = readings.with_category(random.choice(CUES), None)
    request = replace(example.request, variant=variant, context=context)
    return replace(example, request=request, readings=readings)
