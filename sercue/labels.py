"""The emotion names, the spellings that corpora use for them, and the named sets."""

from sercue.errors import SercueError

_SPELLINGS = {
    "angry": "anger ang",
    "disgust": "disgusted dis",
    "fear": "fearful afraid scared fea",
    "happy": "happiness joy joyful hap",
    "neutral": "neutrality neu",
    "sad": "sadness",
    "surprise": "surprised sur",
    "excited": "excitement exc",
    "frustrated": "frustration fru",
    "calm": "calmness",
    "bored": "boredom",
}
LABELS = tuple(_SPELLINGS)
LABEL_SETS = {
    "iemocap4": ("angry", "happy", "neutral", "sad"),
    "iemocap6": ("angry", "happy", "neutral", "sad", "excited", "frustrated"),
}
_BY_SPELLING = {
    spelling: label for label, others in _SPELLINGS.items() for spelling in (label, *others.split())
}


def find_label(word: str) -> str | None:
    """The label that `word` spells ("Anger" is angry), or None."""
    return _BY_SPELLING.get(word.strip().casefold())


def parse_labels(text: str) -> tuple[str, ...]:
    """Read "a,b,c" or the name of a set. The result is in the order of `LABELS`."""
    if named := LABEL_SETS.get(text.strip().casefold()):
        return named
    chosen = {word.strip(): find_label(word) for word in text.split(",") if word.strip()}
    unknown = [word for word, label in chosen.items() if label is None]
    if unknown or not chosen:
        raise SercueError(
            f"{(unknown or [text])[0][:40]!r} is not a label. Separate names from "
            f"{', '.join(LABELS)} by commas, or give one of {', '.join(LABEL_SETS)}."
        )
    return tuple(label for label in LABELS if label in chosen.values())


def merged_labels(text: str | None) -> dict[str, str]:
    """The labels that a set counts as another one."""
    return {"excited": "happy"} if (text or "").strip().casefold() == "iemocap4" else {}
