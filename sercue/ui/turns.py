"""Earlier turns as people type them: one to a line, as in "Ann: Where were you?"."""

import re

import gradio as gr

from sercue.classifiers.speechcue.prompt import CONTEXT_TURNS
from sercue.errors import SercueError
from sercue.results import Turn
from sercue.storage import limits

# A full stop ends a sentence, and so rules out a name, unless it follows a title or an initial.
_ABBREVIATION = (
    r"\b(?:(?i:mrs?|ms|mx|mme|mlle|dr|prof|rev|fr|st|sr|sra|jr|sgt|lt|capt|col|gen|det|sen|rep|gov)"
    r"|[A-Z])\."
)
_TAGGED = re.compile(rf"((?:{_ABBREVIATION}|[^:.,!?]){{1,30}}):\s+(.+)")
_UNTAGGED_SPEAKER = "Other"


def turns_box(scale: int = 1) -> gr.Textbox:
    return gr.Textbox(
        label="Earlier turns",
        placeholder="A: One line for each turn",
        lines=2,
        scale=scale,
        min_width=240,
        max_length=limits.MAX_TEXT_CHARACTERS,
    )


def parse_turns(text: str | None) -> tuple[Turn, ...]:
    lines = [line.strip() for line in checked(text).splitlines() if line.strip()]
    return tuple(
        Turn(tagged[1], tagged[2])
        if (tagged := _TAGGED.fullmatch(line))
        else Turn(_UNTAGGED_SPEAKER, line)
        for line in lines[-CONTEXT_TURNS:]
    )


def format_turns(turns: tuple[Turn, ...]) -> str:
    return "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns)


def checked(text: str | None) -> str:
    """A box's length limit binds only the browser."""
    if len(text or "") > limits.MAX_TEXT_CHARACTERS:
        raise SercueError(
            f"The text is over the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
        )
    return text or ""
