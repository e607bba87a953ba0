"""SpeechCueLLM's prompt: instruction, dialogue, voice, question.

What prompts share comes first, so that a dialogue's targets share their tokens.
"""

from collections.abc import Sequence
from string import ascii_uppercase

from sercue.cues import Readings, describe, impression
from sercue.errors import ClipError, SercueError
from sercue.results import VARIANTS, Request
from sercue.storage.limits import MAX_TEXT_CHARACTERS

CONTEXT_TURNS = 12
CONTEXT_STEP = 4
UNKNOWN_SPEAKER = "Speaker"
QUESTION = "Which emotion is it? Answer:"


def instruction(labels: Sequence[str]) -> str:
    return (
        "You are an expert in emotion analysis. Judge the last line by its words and its voice. "
        f"The emotions are: {', '.join(labels)}.\n"
    )


def recent[Line](turns: Sequence[Line]) -> tuple[Line, ...]:
    """The context for the line after `turns`: at most 12 of them.

    Its start moves four turns at a time, so that neighbouring targets begin alike.
    """
    dropped = max(0, -(-(len(turns) - CONTEXT_TURNS) // CONTEXT_STEP) * CONTEXT_STEP)
    return tuple(turns[dropped:])


def build(labels: Sequence[str], request: Request, text: str, readings: Readings) -> str:
    """The prompt for one clip, in the variant that its request asks for."""
    if request.variant not in VARIANTS:
        raise SercueError(f"Unknown variant {request.variant!r}. Choose {', '.join(VARIANTS)}.")
    lines = []
    if request.variant != "cues":
        context = request.context[-CONTEXT_TURNS:]
        tags = _tags([*(turn.speaker for turn in context), request.speaker])
        for age, turn in zip(range(len(context), 0, -1), context, strict=True):
            voice = ""
            if turn.readings and age <= request.context_cue_turns:
                voice = describe(turn.readings, request.context_cues).text
            lines.append(_line(tags[turn.speaker], turn.text) + (f" ({voice})" if voice else ""))
        while sum(map(len, lines)) > MAX_TEXT_CHARACTERS:  # the oldest go, so that it fits the LLM
            del lines[0]
        lines.append(_line(tags[request.speaker], text))
    if request.variant != "text":
        wording = impression if request.variant == "impression" else describe
        if voice := wording(readings).text:
            lines.append(f"Voice: {voice}")
    return instruction(labels) + "\n".join([*lines, QUESTION])


def check_length(prompts: Sequence[Sequence[int]], room: int | None) -> None:
    if room and (longest := max(map(len, prompts))) > room:
        raise ClipError(f"A prompt has {longest:,} tokens; this LLM reads at most {room:,}.")


def _tags(speakers: Sequence[str | None]) -> dict[str | None, str]:
    """Corpora name speakers by number, which says nothing and would only add noise.

    Where that would make two speakers one, the numbered get letters in order of appearance.
    """
    tags = {name: name if name and not name.isdigit() else UNKNOWN_SPEAKER for name in speakers}
    if list(tags.values()).count(UNKNOWN_SPEAKER) > 1:
        letters = (letter for letter in ascii_uppercase if letter not in tags)
        tags |= {name: next(letters) for name in tags if name and name.isdigit()}
    return tags


def _line(tag: str, text: str) -> str:
    if (length := max(len(text), len(tag))) > MAX_TEXT_CHARACTERS:
        raise ClipError(f"A line has {length:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}.")
    # One line each, so that nobody's words can pose as the prompt's own parts.
    return " ".join(f"{tag}: {text}".replace("’", "'").split())
