"""What an utterance takes from those before it: its context, and its speaker's usual voice."""

from collections import defaultdict, deque
from dataclasses import replace

from sercue.classifiers.speechcue.prompt import recent
from sercue.cues import Measurements, Thresholds
from sercue.results import Analysis, Request, Turn
from sercue.storage import cache

ENOUGH_UTTERANCES = 10  # before a speaker is judged against their own voice
_REMEMBERED_UTTERANCES = 200


class History:
    """`thresholds` are the model's. Those in `options` take their place, and follow nobody."""

    def __init__(self, thresholds: Thresholds, options: Request) -> None:
        self._thresholds, self._options = options.thresholds or thresholds, options
        self._spoken: list[Analysis] = []
        self._by_voice: dict[str, deque[tuple[Measurements, float]]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED_UTTERANCES)
        )

    def add(self, clip: Analysis, voice: str, plainness: float) -> None:
        if clip.transcript:
            self._spoken.append(clip)
        self._by_voice[voice].append((clip.measurements, plainness))

    def placed(self, clip: Analysis, voice: str) -> Analysis:
        """The clip as the next one, with its context and its readings."""
        options, thresholds, protocol = self._options, self._thresholds, self._options.protocol
        turns = (Turn(x.request.speaker or "", x.transcript or "") for x in recent(self._spoken))
        if len(own := self._by_voice[voice]) >= ENOUGH_UTTERANCES and not options.thresholds:
            measurements, plainness = zip(*own, strict=True)
            thresholds = thresholds.centred_on(
                measurements, plainness, speaker=voice, group=options.group
            )
            protocol = "adapted"
        readings = thresholds.read(
            clip.measurements,
            speaker=voice if protocol == "adapted" else None,
            group=options.group,
            classes=options.classes,
        )
        request = replace(clip.request, context=(*options.context, *turns), protocol=protocol)
        return replace(clip, request=request, readings=readings)


def evidence(clip: Analysis) -> str:
    """All that a change, here or earlier, can alter in what the classifiers are given."""
    request, wording = clip.request, (clip.description.text, clip.impression.text)
    turns = [(turn.speaker, turn.text) for turn in request.context]
    said = request.speaker, clip.transcript
    return cache.key([turns, said, wording, clip.readings.reference])
