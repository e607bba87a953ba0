"""The utterances that take the place of others in a move, a split or a join."""

from collections.abc import Collection, Sequence

from sercue.conversations.conversation import Segment, Span, Utterance
from sercue.conversations.corrections import shared
from sercue.conversations.sound import Sound
from sercue.errors import SercueError
from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS

SHORTEST_SECONDS = 0.1


def fitted(new: Sequence[Span], taken: Collection[Span], seconds: float) -> list[Span]:
    """Within a recording of this length. `taken` are the spans that stay."""
    new = [(round(max(a, 0), 3), round(min(b, seconds), 3)) for a, b in new]
    if not (taken or new):
        raise SercueError("This is the last utterance. Delete the conversation instead.")
    if len({*taken, *new}) < len({*taken}) + len(new):
        raise SercueError("There is an utterance with these boundaries already.")
    if not all(SHORTEST_SECONDS <= round(b - a, 3) <= MAX_CORPUS_CLIP_SECONDS for a, b in new):
        raise SercueError(
            f"An utterance lasts from {SHORTEST_SECONDS} to {MAX_CORPUS_CLIP_SECONDS} seconds."
        )
    return new


def in_place_of(removed: Sequence[Segment], new: Sequence[Span], sound: Sound) -> list[Utterance]:
    sources = [[x] for x in removed] if len(new) == len(removed) else [removed] * len(new)
    return [
        _made_of(own, span, sound, keeps_words=len(new) <= len(removed))
        for own, span in zip(sources, new, strict=True)
    ]


def _made_of(
    sources: Sequence[Segment], span: Span, sound: Sound, *, keeps_words: bool
) -> Utterance:
    """Whisper hears it anew, unless a person gave words that still belong to it."""
    main = max(sources, key=lambda source: shared(source.span, span))
    given = keeps_words and any(source.given_text is not None for source in sources)
    alike = len({source.channel for source in sources}) == 1
    return sound.between(
        span,
        main.channel if alike else None,
        speaker=main.speaker,
        text=" ".join(filter(None, (source.text for source in sources))) if given else None,
        label=main.label,
    )
