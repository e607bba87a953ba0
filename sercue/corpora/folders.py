"""A folder for each label: alone, in folders of splits or speakers, or named like `anna_angry`."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sercue.corpora.fields import find_split, listing
from sercue.corpora.files import audio_files, first_audio, is_audio, subfolders
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.segments import stated_length
from sercue.corpora.sidecars import Sidecars
from sercue.labels import find_label, label_name
from sercue.storage import limits

_SPEAKER_ID = re.compile(r"(speaker|spk|actor|subject|participant|[spfm])?[ _-]?\d+", re.IGNORECASE)
_NO_LABEL = re.compile(
    r"(speaker|spk|actor|subject|participant|session|day|[spfm])[ _-]?\d+|.*\d{3}.*"
)
_LONGEST_CLIP_SECONDS = 20
_SAMPLED_FOLDERS = 10
_NEGATIONS = {"no", "non", "not", "un"}
_PART_OF_A_LABEL = "pleasant"  # TESS has pleasant_surprise


def recognises(folder: Path) -> bool:
    parents = [folder, *(child for child in subfolders(folder) if find_split(child.name))]
    children = [child for parent in parents for child in subfolders(parent)]
    if any(find_label(child.name) for child in children):
        return True
    return _mention_labels([child.name for child in children]) and all(
        any(is_audio(file.name) for file in child.iterdir())
        for child in children
        if _label_and_rest(child.name)
    )


def has_own_labels(folder: Path, asked: Collection[str]) -> bool:
    """Whether folders that name no usual emotion are labels, and not a way to sort recordings."""
    children = subfolders(folder)
    if splits := [child for child in children if find_split(child.name)]:
        children = [child for split in splits for child in subfolders(split)]
    clips = {child: clip for child in children if (clip := first_audio(child))}
    names = {label_name(child.name) for child in clips}
    if not names.isdisjoint(asked):
        return True
    if first_audio(folder) or not 1 < len(names) <= limits.MAX_LABELS:
        return False
    if any(map(_NO_LABEL.fullmatch, names)) or any(Sidecars(child).paths for child in clips):
        return False
    lengths = (stated_length(str(clip)) for clip in list(clips.values())[:_SAMPLED_FOLDERS])
    return all(isinstance(x, float) and x <= _LONGEST_CLIP_SECONDS for x in lengths)


def is_part(name: str) -> bool:
    """Whether a folder is named as a speaker or a split is, and not as a corpus."""
    return bool(_SPEAKER_ID.fullmatch(name) or find_split(name))


def read(root: Path) -> Listing:
    clips = audio_files(root)
    places = [clip.file.rpartition("/")[0] for clip in clips]
    names = {x: [name for name in x.split("/") if name and not find_split(name)] for x in places}
    labels, speakers = _labels_and_speakers(names)
    splits = {x: next(filter(None, map(find_split, x.split("/"))), None) for x in names}
    copies = {x for x, label in labels.items() if _is_stray(label, names[x])}
    entries = [
        Entry(*clip, label=labels.get(x), speaker=speakers.get(x), split=splits[x])
        if x not in copies
        else Entry(*clip, split=splits[x], reason=f"unknown label {labels[x][:40]!r}")
        for clip, x in zip(clips, places, strict=True)
    ]
    found = listing(root.name, "folders", entries)
    guesses = {
        "labels": {label for x, label in labels.items() if not (find_label(label) or x in copies)},
        "speakers": {name for name in speakers.values() if not is_part(name)},
    }
    notes = [
        f"The folders' names are read as {kind}: {', '.join(sorted(guessed)[:8])}."
        for kind, guessed in guesses.items()
        if guessed
    ]
    return replace(found, notes=tuple(notes))


def _is_stray(label: str, folders: list[str]) -> bool:
    """Beside `sad`, neither `sad_old` nor `backup/sad` is a label of the user's own."""
    return not find_label(label) and bool(_label_and_rest(label) or any(map(find_label, folders)))


def _labels_and_speakers(names: dict[str, list[str]]) -> tuple[dict[str, str], dict[str, str]]:
    """For each place, from the outermost level of folders that names labels."""
    for depth in range(max(map(len, names.values()), default=0)):
        level = {place: folders[depth] for place, folders in names.items() if folders[depth:]}
        above = {place: "/".join(names[place][:depth]) for place in level if depth}
        if any(map(find_label, level.values())):
            return level, above
        if _mention_labels(set(level.values())):
            parsed = {x: found for x, name in level.items() if (found := _label_and_rest(name))}
            labels = {place: label for place, (label, _) in parsed.items()}
            return level | labels, above or _speakers(parsed)
    return {place: folders[0] for place, folders in names.items() if folders}, {}


def _mention_labels(names: Collection[str]) -> bool:
    found = [parsed[0] for name in names if (parsed := _label_and_rest(name))]
    return len(set(found)) > 1 and 2 * len(found) >= len(names)


def _label_and_rest(name: str) -> tuple[str, str] | None:
    """`OAF_Fear` is fear and OAF. `not_angry` and `happy_sad` name no label."""
    words = [word for word in re.split(r"[\W_]+", name) if word.casefold() != _PART_OF_A_LABEL]
    labels = [label for word in words if (label := find_label(word))]
    if len(labels) != 1 or _NEGATIONS & {word.casefold() for word in words}:
        return None
    return labels[0], "_".join(word for word in words if word and not find_label(word))


def _speakers(parsed: dict[str, tuple[str, str]]) -> dict[str, str]:
    """The rest of a name is a speaker unless it numbers the labels or is the same everywhere."""
    labels_of, spelling = defaultdict(set), {}
    for label, rest in parsed.values():
        labels_of[rest.casefold()].add(label)
        spelling[rest.casefold()] = rest
    if len(labels_of) < 2 or max(map(len, labels_of.values())) < 2:
        return {}
    return {place: spelling[rest.casefold()] for place, (_, rest) in parsed.items() if rest}
