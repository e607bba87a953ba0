"""Label names: the usual emotions with their spellings, anyone's own, and sets and merges."""

import re
import unicodedata
from collections.abc import Iterable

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
_WHOLE_NUMBER = re.compile(r"[+-]?(\d+)(?:[.,]0{1,2})?")
_QUOTED = r'\s*"(?:[^"]|"")*"\s*'
_NAME = rf'(?:{_QUOTED}|(?!\s*")[^,=]*)'
_MEMBER = rf'(?:{_QUOTED}|(?!\s*")[^,=+]+)'
_CHOICE = re.compile(rf"({_NAME})(?:=({_MEMBER}(?:\+{_MEMBER})*))?,")
_SYNTAX = (
    "Write angry,sad or positive=happy+excited,negative=angry+sad, with double quotes round a "
    f"name that holds , + or =. Or give one of {', '.join(LABEL_SETS)}."
)


def find_label(word: str) -> str | None:
    """The usual emotion that `word` spells ("Anger" is angry), or None."""
    return _BY_SPELLING.get(word.strip().casefold())


def label_name(word: str) -> str:
    """The one name of a label however it is written: "Anger" is angry, "Müde" müde, "1.0" 1."""
    word = unicodedata.normalize("NFKC", re.sub("[\0\u200b\ufeff]", "", word))
    word = word.replace("İ", "i").replace("−", "-")
    word = " ".join(unicodedata.normalize("NFC", word.lower()).split())
    if number := _WHOLE_NUMBER.fullmatch(word):
        return word[: number.end(1)].removeprefix("+")
    return find_label(word) or word


def ordered(labels: Iterable[str]) -> tuple[str, ...]:
    """Each label once: the usual emotions first, then the others in natural order."""
    present = set(labels)
    others = sorted(present - set(LABELS), key=natural_key)
    return (*(label for label in LABELS if label in present), *others)


def natural_key(name: str) -> tuple[object, ...]:
    """Sorts -1 before 2, 2 before 10 and "level 2" before "level 10"."""
    if re.fullmatch(r"-?\d+(\.\d+)?", name):
        return 0, float(name), name
    pieces = re.split(r"(\d+)", name)
    return 1, [float(piece) if n % 2 else piece for n, piece in enumerate(pieces)], name


def parse_labels(text: str) -> tuple[str, ...]:
    """The labels that "a,b", "c=a+b,d" or the name of a set chooses, `ordered`."""
    return ordered(_choices(text).values())


def merged_labels(text: str | None) -> dict[str, str]:
    """The labels that a choice counts as another one."""
    return {old: new for old, new in _choices(text).items() if old != new} if text else {}


def format_labels(labels: Iterable[str]) -> str:
    """The text from which `parse_labels` reads these labels."""
    return ",".join(
        '"{}"'.format(x.replace('"', '""')) if re.search('[,="]', x) or x in LABEL_SETS else x
        for x in labels
    )


def _choices(text: str) -> dict[str, str]:
    """What each label that `text` names counts as."""
    if named := LABEL_SETS.get(name := text.strip().casefold()):
        return {x: x for x in named} | ({"excited": "happy"} if name == "iemocap4" else {})
    choices: dict[str, str] = {}
    position = 0
    while position < len(text):
        if not (choice := _CHOICE.match(f"{text},", position)):
            raise SercueError(f"Cannot read the labels {text[position:][:40]!r}. {_SYNTAX}")
        position, label = choice.end(), _unquoted(choice[1])
        if not label and choice[2] is None:
            continue
        for member in map(_unquoted, re.findall(_MEMBER, choice[2]) if choice[2] else [choice[1]]):
            if not (label and member):
                raise SercueError(f"A name is missing in {choice[0][:-1][:40]!r}. {_SYNTAX}")
            if choices.setdefault(member, label) != label:
                raise SercueError(
                    f"The label {member[:40]!r} cannot count as both "
                    f"{choices[member][:40]!r} and {label[:40]!r}. Name it once."
                )
    if not choices:
        raise SercueError(f"No label was named. {_SYNTAX}")
    return choices


def _unquoted(name: str) -> str:
    name = name.strip()
    return label_name(name[1:-1].replace('""', '"') if name.startswith('"') else name)
