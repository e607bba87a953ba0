"""IEMOCAP's official release (Busso et al. 2008), whole or one session of it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from sercue.corpora.corpus import DIMENSIONS, Corpus, Rating
from sercue.corpora.files import AudioFile, audio_files, documents, index_by, subfolders
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.splits import VALIDATION_SHARE, draw
from sercue.errors import SercueError
from sercue.labels import find_label

_EVALUATIONS = "dialog/EmoEvaluation"
_TEST_SESSION = "5"
_UNLABELLED = {"xxx": "raters did not agree", "oth": "labelled other", "other": "labelled other"}
_NUMBER = r"\d+(?:\.\d+)?"
_ID = re.compile(r"(?P<dialogue>Ses(?P<session>\d\d)[FM]_\w+)_(?P<actor>[FM])\w+")
_SUMMARY = re.compile(rf"\[({_NUMBER}) *- *{_NUMBER}\]\s+(\S+)\s+(\w+)\s+\[(.*)\]")
_RATER = re.compile(r"([CA])-(\w+):\s*([^(]*)(?:\((.*)\))?.*")
_SPOKEN = re.compile(rf"(\S+) \[({_NUMBER})-{_NUMBER}\]:(.*)")


@dataclass
class _Utterance:
    start: float
    label: str | None = None  # None: a line of the transcript that was never rated
    dimensions: list[float] = field(default_factory=list)
    text: str | None = None
    ratings: dict[str, Rating] = field(default_factory=dict)


def recognises(folder: Path) -> bool:
    return bool(_sessions(folder))


def read(root: Path) -> Listing:
    entries: list[Entry] = []
    ratings: dict[str, list[Rating]] = {}
    for session in _sessions(root):
        audio = index_by(audio_files(session / "sentences/wav", root), lambda clip: clip.stem)
        for path in documents(session / _EVALUATIONS, ".txt"):
            utterances = _read_evaluation(path)
            _add_transcript(utterances, session / "dialog/transcriptions" / path.name)
            entries += _entries(utterances, audio)
            ratings |= {name: list(said.ratings.values()) for name, said in utterances.items()}
        entries += [
            Entry(clip.stem, clip.file) for clip in audio.values() if clip.stem not in ratings
        ]
    return Listing(
        "IEMOCAP", "iemocap", with_splits(entries), licensed=True, published=True, ratings=ratings
    )


def identified(entry: Entry) -> Entry:
    """Fill in what an IEMOCAP id tells; any other entry is returned as it is."""
    if not (name := _ID.fullmatch(entry.id)):
        return entry
    unlabelled = _UNLABELLED.get((entry.label or "").casefold())
    # The F of Ses01F says who wore the markers. The speaker is in the last field.
    return replace(
        entry,
        speaker=f"Ses{name['session']}{name['actor']}",
        gender="female" if name["actor"] == "F" else "male",
        session=str(int(name["session"])),
        dialogue=name["dialogue"],
        label=None if unlabelled else entry.label,
        reason=entry.reason or unlabelled,
    )


def holds_iemocap(entries: list[Entry]) -> bool:
    return any(_ID.fullmatch(entry.id) for entry in entries)


def holds_its_audio(entries: list[Entry]) -> bool:
    """Whole dialogues too."""
    return any(re.match(r"Ses\d\d[FM]_", entry.id.rpartition("/")[2]) for entry in entries)


def is_iemocap(corpus: Corpus) -> bool:
    """In its own layout, or in a table."""
    return corpus.licensed and any(map(_ID.fullmatch, corpus.clips["id"]))


def with_splits(entries: list[Entry]) -> list[Entry]:
    """Session 5 is the test split, and a tenth of the other dialogues are for validation."""
    if not any(entry.session == _TEST_SESSION for entry in entries):
        return entries
    others = {e.dialogue for e in entries if e.dialogue and e.session != _TEST_SESSION}
    splits = dict.fromkeys(others, "train")
    if len(others) > 1:
        splits |= dict.fromkeys(draw(others, VALIDATION_SHARE), "validation")
    return [replace(e, split=splits.get(e.dialogue, "test")) if e.dialogue else e for e in entries]


def _sessions(folder: Path) -> list[Path]:
    named = [child for child in subfolders(folder) if child.name.startswith("Session")]
    return [session for session in (folder, *named) if (session / _EVALUATIONS).is_dir()]


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig", errors="replace").splitlines()]


def _read_evaluation(path: Path) -> dict[str, _Utterance]:
    utterances: dict[str, _Utterance] = {}
    latest = _Utterance(0)
    for position, line in enumerate(_lines(path), 1):
        if summary := _SUMMARY.fullmatch(line):
            start, name, label, dimensions = summary.groups()
            values = [float(value) for value in re.findall(_NUMBER, dimensions)]
            latest = utterances[name] = _Utterance(float(start), label, values)
        elif line.startswith("["):  # its raters would otherwise be counted for the clip before
            raise SercueError(f"Line {position} of {path} is damaged. Restore it from the release.")
        elif verdict := _RATER.fullmatch(line):
            kind, rater, answer, comment = verdict.groups("")
            rating = latest.ratings.get(rater, Rating(rater, counts=rater.startswith("E")))
            latest.ratings[rater] = _with_answer(rating, kind, answer, comment.strip())
    return utterances


def _with_answer(rating: Rating, kind: str, answer: str, comment: str) -> Rating:
    """A rater's categories (C) and dimensions (A) stand on separate lines."""
    rating = rating._replace(comment="; ".join(filter(None, (rating.comment, comment))))
    if kind == "C":
        words = [word.strip().lower() for word in answer.split(";") if word.strip()]
        return rating._replace(labels=tuple(find_label(word) or word for word in words))
    given = {name: float(value) for name, value in re.findall(rf"(\w+) +({_NUMBER})", answer)}
    return rating._replace(scales={x: given[x[:3]] for x in DIMENSIONS if x[:3] in given})


def _add_transcript(utterances: dict[str, _Utterance], path: Path) -> None:
    """Lines without an id have no time either, so they cannot be placed and are passed over."""
    for line in _lines(path) if path.is_file() else ():
        if spoken := _SPOKEN.fullmatch(line):
            name, start, text = spoken.groups()
            utterances.setdefault(name, _Utterance(float(start))).text = text.strip() or None


def _entries(utterances: dict[str, _Utterance], audio: dict[str, AudioFile]) -> Iterator[Entry]:
    for turn, name in enumerate(sorted(utterances, key=lambda name: utterances[name].start)):
        said, clip = utterances[name], audio.get(name)
        yield identified(
            Entry(
                name,
                clip.file if clip else said.label and f"{name}.wav",
                clip.path if clip else None,
                label=said.label,
                text=said.text,
                turn=turn,
                votes=_outside_votes(said),
                scales=dict(zip(DIMENSIONS, said.dimensions, strict=False)),
            )
        )


def _outside_votes(said: _Utterance) -> dict[str, float] | None:
    outsiders = [rating for rating in said.ratings.values() if rating.counts]
    return dict(Counter(label for rating in outsiders for label in rating.labels)) or None
