"""What the columns of a user's table or a Parquet file are called, and how their cells are read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sercue.corpora import dialogues, iemocap, msp_podcast
from sercue.corpora.files import AudioFile
from sercue.corpora.listing import Entry, Listing, with_unique_ids
from sercue.corpora.scales import find_scale
from sercue.corpora.sheets import Columns, PlacedRow, number, plain, to_number
from sercue.errors import SercueError
from sercue.labels import find_label, label_name

HEADINGS = {
    "file": "file filename filepath path audio audiofile audiofilename audiopath wav wavfile "
    "wavpath clip recording audiofilepath",
    "label": "label emotion majoremotion emotionlabel labels emotions class "
    "emoclass emotionclass emotionname labelname labeltext rating",
    "text": "text transcript transcription utterance sentence",
    "speaker": "speaker speakerid speakername actor actorid spkrid spkid spk",
    "gender": "gender sex",
    "age": "age",
    "session": "session sessionid",
    "dialogue": "dialogue dialog dialogueid dialogid conversation conversationid",
    "turn": "turn",
    "split": "split partition splitset subset set",
    "fold": "fold",
}
SCALE = "scale:"  # before a scale's name in a row, which keeps it apart from the columns above
# Names that tables of clips and of ratings already use for something else.
_TAKEN = ("id", "rater", "label", "labels", "comment")
_NOT_GIVEN = ("", "-", "?", "na", "n/a", "#n/a", "#nv", "nan", "null", "none", "unknown")
_MAYBE_LABELS = ("-", "none")
_FAILED_FORMULA = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
_OLDEST_YEARS = 130
_GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "devel", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("eval", "evaluation"), "evaluation"),  # `listing` decides which it is
}


def find_split(word: str) -> str | None:
    """The split that `Test`, `test2` or `test set` means."""
    return _SPLITS.get(word.casefold().removesuffix("set").rstrip("0123456789 _-"))


def split_in_name(stem: str) -> str | None:
    """The split that a name such as `train-00000-of-00002` or `labels_dev` mentions."""
    return next(filter(None, map(find_split, re.split(r"[\W_]", stem))), None)


def split_in_path(folders: str) -> str | None:
    """The split of the innermost folder that mentions one."""
    return next(filter(None, map(split_in_name, reversed(folders.split("/")))), None)


def _label_score(cell: str) -> int:
    """A column of emotions goes before one of other names, and that before one of numbers."""
    return 2 if find_label(cell) else not _is_number(cell)


def _scale_column(heading: str) -> str | None:
    scale = find_scale(heading)
    return scale and SCALE + (f"{scale} rating" if scale in _TAKEN else scale)


class ClipColumns(Columns):
    def missing(self, header: Sequence[str]) -> list[str]:
        """Ratings may stand in for labels, and segments may be waiting for theirs."""
        if "label" not in (missing := super().missing(header)):
            return missing
        optional = any(map(find_scale, header)) or {"start", "end"} <= self.locate(header).keys()
        return [name for name in missing if not (optional and name == "label")]


COLUMNS = ClipColumns(
    HEADINGS,
    required=("label",),
    tests={"label": _label_score, "split": lambda cell: bool(find_split(cell))},
    vague=("subset", "set", "rating"),
    others=_scale_column,
    others_are_numbers=True,
)


def entry(
    row: PlacedRow, clip: AudioFile, position: int, *, split: str | None, reason: str | None
) -> Entry:
    """A row as a clip. Without a turn column, the rows are in the order of the dialogue."""
    place, notes = row.place, []
    text = row["text"]
    scales = [column for column in row if column.startswith(SCALE)]
    for column in (*HEADINGS, *scales):
        cell = row[column]
        if cell.casefold() in _NOT_GIVEN:
            row[column] = cell if column == "label" and cell.casefold() in _MAYBE_LABELS else ""
        elif _FAILED_FORMULA.fullmatch(cell) or (column in scales and not _is_number(cell)):
            row[column], name = "", column.removeprefix(SCALE)
            notes.append(f"{place.cell(column)}: {cell[:40]!r} is no {name}, and is left out.")
    if row["split"] and not find_split(row["split"]):
        raise SercueError(
            f"{place.cell('split')}: {row['split'][:40]!r} is not a split. "
            "Write train, validation or test, or rename the column."
        )
    turn = number(row, "turn")
    rated = {column.removeprefix(SCALE): number(row, column) for column in scales}
    return Entry(
        clip.stem,
        clip.file,
        clip.path or None,
        label=row["label"],
        text=None if _FAILED_FORMULA.fullmatch(text) else text or None,  # "None" may be said
        speaker=row["speaker"] or None,
        gender=_GENDERS.get(plain(row["gender"])),
        age=_years(row["age"]),
        session=row["session"] or None,
        dialogue=row["dialogue"] or None,
        turn=position if turn is None else int(turn),
        split=find_split(row["split"]) or split,
        fold=label_name(row["fold"]) if row["fold"] else None,
        scales={scale: value for scale, value in rated.items() if value is not None},
        reason=reason,
        place=place,
        notes=tuple(notes),
    )


def listing(name: str, format: str, entries: list[Entry]) -> Listing:
    """A copy of IEMOCAP is known by its ids, and keeps its speakers, splits and licence."""
    entries, notes = dialogues.told_apart(_with_evaluation_decided(entries))
    entries = msp_podcast.with_labels_spelled_out(_without_placeholders(entries))
    licensed = msp_podcast.holds_msp_podcast(entries)
    if iemocap.holds_iemocap(entries):
        # Such copies are sorted by id, or shuffled: only the release tells the order of the turns.
        known = [iemocap.identified(clip) for clip in entries]
        if not any(clip.split == "test" for clip in entries):
            known = iemocap.with_splits(known)
        pairs = zip(known, entries, strict=True)
        entries, licensed = [replace(new, dialogue=old.dialogue) for new, old in pairs], True
    return Listing(
        name,
        format,
        with_unique_ids(entries),
        licensed=licensed,
        published=licensed,
        notes=tuple(notes),
    )


def _without_placeholders(entries: list[Entry]) -> list[Entry]:
    """A dash is a label only beside a plus, and "none" only beside labels of the user's own."""
    words = {(entry.label or "").casefold() for entry in entries}
    has_own = not all(map(find_label, words - {"", *_MAYBE_LABELS}))
    empty = {"-": "+" not in words, "none": not has_own}
    return [replace(x, label="") if empty.get((x.label or "").casefold()) else x for x in entries]


def _is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def _years(cell: str) -> float | None:
    """Neither "twenties", "18-25", nor a code for "unknown" such as -1 or 999 gives an age."""
    years = to_number(cell) if _is_number(cell) else None
    return years if years is not None and 0 <= years <= _OLDEST_YEARS else None


def _with_evaluation_decided(entries: list[Entry]) -> list[Entry]:
    """Between `train` and `test`, as in ESD, "evaluation" is for validation. Else it is test."""
    splits = {entry.split for entry in entries}
    meant = "validation" if "test" in splits and "validation" not in splits else "test"
    return [replace(x, split=meant) if x.split == "evaluation" else x for x in entries]
