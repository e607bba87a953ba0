"""What the columns of a user's table or a Parquet file are called, and how their cells are read."""

import re
from dataclasses import replace
from pathlib import Path

from sercue.corpora import iemocap
from sercue.corpora.files import AudioFile
from sercue.corpora.listing import Entry, Listing, with_unique_ids
from sercue.corpora.sheets import Row, number, plain
from sercue.errors import SercueError

HEADINGS = {
    "file": "file filename filepath path audio audiofile audiofilename audiopath wav wavfile "
    "wavpath clip recording",
    "label": "label emotion majoremotion emotionlabel labels emotions class",
    "text": "text transcript transcription utterance sentence",
    "speaker": "speaker speakerid speakername actor actorid",
    "gender": "gender sex",
    "age": "age",
    "session": "session sessionid",
    "dialogue": "dialogue dialog dialogueid dialogid conversation conversationid",
    "turn": "turn",
    "split": "split partition",
    "valence": "valence emoval",
    "activation": "activation arousal emoact",
    "dominance": "dominance emodom",
}
_NOT_GIVEN = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")
_YEARS = re.compile(r"[0-9]{1,3}(\.[0-9]+)?")  # "twenties" or "18-25" gives no age
_GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "devel", "development"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def find_split(word: str) -> str | None:
    return _SPLITS.get(word.casefold())


def split_in_name(stem: str) -> str | None:
    """The split that a name such as `train-00000-of-00002` or `labels_dev` mentions."""
    return next(filter(None, map(find_split, re.split(r"[\W_]", stem))), None)


def entry(
    row: Row, clip: AudioFile, table: Path, position: int, *, split: str | None, reason: str | None
) -> Entry:
    """A row as a clip. Without a turn column, the rows are in the order of the dialogue."""
    given = {name: "" if cell.casefold() in _NOT_GIVEN else cell for name, cell in row.items()}
    if given["split"] and not find_split(given["split"]):
        raise SercueError(
            f"{table} puts {clip.file[:80]!r} in the split {given['split'][:40]!r}. "
            "Write train, validation or test, or rename the column."
        )
    turn = number(given["turn"], table)
    return Entry(
        clip.stem,
        clip.file,
        clip.path or None,
        label=given["label"],
        text=row["text"] or None,
        speaker=given["speaker"] or None,
        gender=_GENDERS.get(plain(given["gender"])),
        age=float(given["age"]) if _YEARS.fullmatch(given["age"]) else None,
        session=given["session"] or None,
        dialogue=given["dialogue"] or None,
        turn=position if turn is None else int(turn),
        split=find_split(given["split"]) or split,
        valence=number(given["valence"], table),
        activation=number(given["activation"], table),
        dominance=number(given["dominance"], table),
        reason=reason,
    )


def listing(name: str, format: str, entries: list[Entry]) -> Listing:
    """A copy of IEMOCAP is known by its ids, and keeps its speakers, splits and licence."""
    if not iemocap.holds_iemocap(entries):
        return Listing(name, format, with_unique_ids(entries))
    # Such copies are sorted by id, or shuffled: only the release tells the order of the turns.
    known = [iemocap.identified(clip) for clip in entries]
    if not any(clip.split == "test" for clip in entries):
        known = iemocap.with_splits(known)
    ordered = [replace(new, dialogue=old.dialogue) for new, old in zip(known, entries, strict=True)]
    return Listing(name, format, with_unique_ids(ordered), licensed=True)
