"""Tells from their names whose words and labels Praat's and ELAN's tiers hold."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sercue.corpora.sidecars.timed_text import TimedText, Timeline
from sercue.labels import find_label

_KINDS = {
    "source": "label source",
    "transcript": "transcript",
    "text": "transcript(?:s|ions?)|text|tx|utterances?|sentences?|speech|orthography|silences",
    "words": "words?|ort-mau",
    "label": "labels?|emotions?",
    "speaker": "speakers?",
    "aside": "phon(?:es?|emes?)|syllables?|mau|notes?|comments?|translation|gloss|gestures?|ref",
}
_SEPARATOR = r"(?: - |[ _:@-])"
_LANE = re.compile(r"(.*?)( \(\d+\))?", re.DOTALL)  # a speaker's overlapping segments take several
_SILENCE = re.compile(r"silent|<?(sil|sp|p:|eps)>?|[#_]", re.IGNORECASE)
_PAUSE_SECONDS = 0.5
_LONGEST_SECONDS = 20


class Tier(NamedTuple):
    name: str
    intervals: Sequence[TimedText]
    participant: str = ""
    parent: str | None = None


class _Role(NamedTuple):
    kind: str | None
    speaker: str
    lane: str
    intervals: Sequence[TimedText]


def segments_of(tiers: Sequence[Tier]) -> list[TimedText]:
    roles = _roles(tiers)
    spoken = _spoken(roles)
    voices = Timeline(x for role in roles if role.kind == "speaker" for x in role.intervals)
    labelled = _label_roles(roles, spoken)
    sources = _by_lane(role for role in roles if role.kind == "source")
    # A label tier that names no speaker serves them all.
    shared = [] if ("", "") in spoken or not spoken else labelled.pop(("", ""), [])

    segments, used = [], set()
    shared_labels = Timeline(shared)
    for lane in dict.fromkeys([*spoken, *labelled, *sources]):
        labels, source = Timeline(labelled.get(lane, ())), Timeline(sources.get(lane, ()))
        own = {x[:2]: x._replace(text=None) for x in sources.get(lane, ())}
        own |= {x[:2]: x for x in reversed(spoken.get(lane, ()))}
        found = [(x, labels.covering(x) or shared_labels.covering(x)) for x in own.values()]
        taken = {label for _, label in found}
        used |= taken
        found += [(x._replace(text=None), x) for x in labelled.get(lane, ()) if x not in taken]
        for segment, label in found:
            by_model = (given := source.covering(segment)) and given.text == "model"
            name = label.text if label and not by_model else None
            segments.append(segment._replace(speaker=lane[0] or None, label=name))
    segments += [x._replace(text=None, label=x.text) for x in shared if x not in used]
    if not segments:
        segments = [
            x._replace(text=None) for r in roles if r.kind == "speaker" for x in r.intervals
        ]
    return [
        x._replace(speaker=voice.text) if not x.speaker and (voice := voices.covering(x)) else x
        for x in segments
    ]


def has_labels(tiers: Sequence[Tier]) -> bool:
    roles = _roles(tiers)
    return bool(_label_roles(roles, _spoken(roles)))


type _Lanes = dict[tuple[str, str], list[TimedText]]  # by speaker and lane


def _roles(tiers: Sequence[Tier]) -> list[_Role]:
    roles: dict[int, _Role] = {}
    numbers = {tier.name: n for n, tier in enumerate(tiers)}
    for n, tier in sorted(enumerate(tiers), key=lambda x: x[1].parent is not None):
        name, lane = _LANE.fullmatch(tier.name.strip()).groups("")  # type: ignore[union-attr]
        kind, speaker = _kind_and_speaker(name)
        if parent := roles.get(numbers.get(tier.parent or "", -1)):
            kind, speaker = kind or "aside", parent.speaker
        roles[n] = _Role(kind, tier.participant or speaker, lane, tier.intervals)
    return list(roles.values())


def _kind_and_speaker(name: str) -> tuple[str | None, str]:
    """From `words`, `Anna transcript`, `Anna - words` or `tx@Anna`. Any other name is a speaker."""
    for form in ("(?:{})()", "(.+?)" + _SEPARATOR + "(?:{})", "(?:{})" + _SEPARATOR + "(.+)"):
        for kind, words in _KINDS.items():
            found = re.fullmatch(form.format(words), name, re.IGNORECASE)
            if found and not (kind == "speaker" and found[1]):  # "Speaker 1" is a name
                return kind, found[1].strip()
    return None, "" if name == "default" else name


def _spoken(roles: Sequence[_Role]) -> _Lanes:
    """The segments with their words, from the plainest kind of tier that the file has."""
    if transcripts := [role for role in roles if role.kind == "transcript"]:
        return _by_lane(transcripts)  # so that no model's tier is taken for a speaker
    filled = [role for role in roles if role.intervals]
    lanes = _by_lane(role for role in filled if role.kind == "text")
    for role in filled if not lanes else ():
        if role.kind is None:
            are_words = not all(find_label(x.text or "") for x in role.intervals)
            intervals = [x if are_words else x._replace(text=None) for x in role.intervals]
            lanes.setdefault((role.speaker, role.lane), intervals)
    lanes = {lane: list(_without_silence(intervals)) for lane, intervals in lanes.items()}
    words = _by_lane(role for role in filled if role.kind == "words")
    return lanes or {lane: _joined(_without_silence(x)) for lane, x in words.items()}


def _label_roles(roles: Sequence[_Role], spoken: _Lanes) -> _Lanes:
    """`wav2vec2-emotion` is a model's tier, since no wav2vec2 speaks."""
    speakers = {"", *(speaker for speaker, _ in spoken)}
    lanes = _by_lane(
        x for x in roles if x.kind == "label" and (x.speaker in speakers or not spoken)
    )
    return {lane: [x for x in intervals if x.text] for lane, intervals in lanes.items()}


def _by_lane(roles: Iterable[_Role]) -> _Lanes:
    lanes: _Lanes = {}
    for role in roles:
        lanes.setdefault((role.speaker, role.lane), []).extend(role.intervals)
    return lanes


def _without_silence(intervals: Iterable[TimedText]) -> Iterable[TimedText]:
    """Praat's "To TextGrid (silences)" writes silent and sounding, and aligners mark pauses."""
    heard = (x for x in intervals if not _SILENCE.fullmatch(x.text or ""))
    return (x._replace(text=None) if x.text == "sounding" else x for x in heard)


def _joined(words: Iterable[TimedText]) -> list[TimedText]:
    """An aligner's words, as the utterances between pauses."""
    utterances: list[TimedText] = []
    for word in sorted(words, key=lambda x: x.start):
        last = utterances[-1] if utterances else None
        if (
            last
            and word.start - last.end < _PAUSE_SECONDS
            and word.end - last.start < _LONGEST_SECONDS
        ):
            text = " ".join(filter(None, (last.text, word.text)))
            word = utterances.pop()._replace(end=word.end, text=text or None)
        utterances.append(word)
    return utterances
