"""Turns what a reader found into a Corpus, in which every clip is used or excluded."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sercue.corpora import files
from sercue.corpora.corpus import DIMENSIONS, NUMBER_COLUMNS, OBJECT_COLUMNS, Corpus, Rating
from sercue.corpora.recordings import Span
from sercue.corpora.sheets import Place
from sercue.errors import SercueError
from sercue.labels import LABELS, label_name, merged_labels, ordered, parse_labels
from sercue.storage import limits

NO_CUES = "missing from the cue table"
NOT_AGREED = "raters did not agree"
TIE = f"{NOT_AGREED} (a tie)"
DUPLICATE = "duplicate of another clip"
_UNREADABLE = (files.MISSING, files.EMPTY, files.LFS_POINTER, NO_CUES)
# The column that a reason with this word in it is about.
_COLUMN_BY_WORD = {"label": "label", "raters": "label", "transcript": "text", "segment": "start"}
_EXCLUDED_COLUMNS = ["id", "file", "reason", "split", "speaker", "session"]
_TURN_COLUMNS = ["id", "dialogue", "turn", "speaker", "text", "path", "label"]


@dataclass(frozen=True, slots=True)
class Entry:
    """A clip as its corpus lists it. Without a `file` it is a line of dialogue and no clip."""

    id: str
    file: str | None
    path: str | None = None
    label: str | None = None  # in the corpus's own spelling
    text: str | None = None
    speaker: str | None = None
    gender: str | None = None
    age: float | None = None
    session: str | None = None
    dialogue: str | None = None
    turn: int | None = None
    split: str | None = None
    fold: str | None = None
    votes: Mapping[str, float] | None = None
    by_vote: bool = False  # the commonest vote is the label, once labels have been merged
    scales: Mapping[str, float] | None = None  # mean ratings
    volume: float | None = None
    volume_variation: float | None = None
    pitch: float | None = None
    pitch_variation: float | None = None
    rate: float | None = None
    duration: float | None = None
    reason: str | None = None  # set by a reader that already knows why the clip cannot be used
    place: Place | None = None  # in a table
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Listing:
    name: str
    format: str
    entries: Sequence[Entry]
    licensed: bool = False
    needs_files: bool = True  # False for cue tables and embedded audio
    needs_labels: bool = True  # False where clips are there to be labelled
    published: bool = False  # its less usual labels are used only when they are asked for
    ratings: Mapping[str, Sequence[Rating]] = field(default_factory=dict)
    embedded: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    spans: Mapping[str, Span] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def assemble(
    listing: Listing, root: Path, label_set: str | None, *, lacking_ok: bool = False
) -> Corpus:
    merged = merged_labels(label_set)
    names = {word: label_name(word or "") or None for word in {x.label for x in listing.entries}}
    voted = {label for entry in listing.entries for label in entry.votes or ()}
    found = {name for name in names.values() if name} | voted
    labels = [
        _winner(_merge_votes(x.votes or {}, merged))
        if x.by_vote
        else merged.get(names[x.label] or "", names[x.label])
        for x in listing.entries
    ]
    chosen = None if label_set is None else set(parse_labels(label_set))
    if chosen and found and not lacking_ok:
        _check_named(root, {*merged, *(chosen - set(merged.values()))}, found)
    scales = _scales(listing.entries, root)
    table = _tabulate(listing.entries, labels, scales, merged)
    table["reason"] = pd.Series(_reasons(listing, labels, chosen), dtype=object)
    listed = table[table["file"].notna()]
    clips = listed[listed["reason"].isna()].drop(columns="reason")
    excluded = listed.loc[listed["reason"].notna(), _EXCLUDED_COLUMNS]
    if clips.empty:
        raise SercueError(_explain_no_clips(listing, root, excluded["reason"]))
    turns = table.loc[table["dialogue"].notna() & (table["reason"] != DUPLICATE), _TURN_COLUMNS]
    present = ordered(clips["label"].dropna())
    heard = ordered([*present, *(label for votes in clips["votes"].dropna() for label in votes)])
    if len(heard) > limits.MAX_LABELS:
        raise SercueError(
            f"{root} has {len(heard):,} labels ({_some(heard)}), and the limit is "
            f"{limits.MAX_LABELS}. Choose or merge some with --labels or, if they are ratings, "
            "end their column's heading in 'rating'."
        )
    return Corpus(
        name=listing.name,
        format=listing.format,
        root=root,
        labels=present,
        licensed=listing.licensed,
        clips=clips.reset_index(drop=True),
        excluded=excluded.assign(unreadable=excluded["reason"].isin(_UNREADABLE)).reset_index(
            drop=True
        ),
        turns=turns.drop_duplicates("id").sort_values(["dialogue", "turn"], ignore_index=True),
        scales=scales.loc[clips.index].dropna(axis=1, how="all").reset_index(drop=True),
        published_folds=pd.Series([listing.entries[n].fold for n in clips.index], dtype=object),
        all_labels=ordered(found),
        label_set=label_set,
        ratings=listing.ratings,
        embedded=listing.embedded,
        spans=listing.spans,
        notes=(*listing.notes, *(note for entry in listing.entries for note in entry.notes)),
    )


def with_unique_ids(entries: Sequence[Entry]) -> list[Entry]:
    """Where stems repeat across folders, the folder becomes part of the id."""
    places = [str(entry.file).rpartition("/")[0] for entry in entries]
    distinct = {(entry.id, place) for entry, place in zip(entries, places, strict=True)}
    uses = Counter(stem for stem, _ in distinct)
    return [
        replace(entry, id=f"{place}/{entry.id}") if place and uses[entry.id] > 1 else entry
        for entry, place in zip(entries, places, strict=True)
    ]


def _check_named(root: Path, named: set[str], found: set[str]) -> None:
    """A usual emotion may be absent, as from a named set. Any other name is likely mistyped."""
    if lacking := ordered(named - found - set(LABELS)):
        hint = " To merge labels, write name=a+b." if "+" in lacking[0] else ""
        known = _some(ordered(found))
        raise SercueError(f"{lacking[0][:40]!r} is not a label of {root}, which has {known}.{hint}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in names[:12]) + (", …" if names[12:] else "")


def _scales(entries: Sequence[Entry], root: Path) -> pd.DataFrame:
    names = dict.fromkeys(name for entry in entries for name in entry.scales or ())
    if len(names) > limits.MAX_SCALES:
        raise SercueError(f"{root} has over {limits.MAX_SCALES} scales. Remove some columns.")
    columns = {
        name: [(entry.scales or {}).get(name) for entry in entries]
        for name in [*(name for name in DIMENSIONS if name in names), *names]
    }
    return pd.DataFrame(columns, index=range(len(entries)), dtype=float)


def _explain_no_clips(listing: Listing, root: Path, reasons: pd.Series) -> str:
    causes = Counter(reasons).most_common(3)
    found = "; ".join(f"{reason}: {count:,}" for reason, count in causes) or "it lists none"
    message = f"No clip of {root} can be used ({found})."
    if causes and (place := listing.entries[(reasons == causes[0][0]).idxmax()].place):
        blamed = (column for word, column in _COLUMN_BY_WORD.items() if word in causes[0][0])
        return f"{message} See {place.cell(next(blamed, 'file'))}."
    return message


def _tabulate(
    entries: Sequence[Entry],
    labels: list[str | None],
    scales: pd.DataFrame,
    merged: Mapping[str, str],
) -> pd.DataFrame:
    dimensions = scales.reindex(columns=list(DIMENSIONS))
    columns: dict[str, Any] = {
        name: dimensions[name] if name in DIMENSIONS else [getattr(x, name) for x in entries]
        for name in (*OBJECT_COLUMNS, *NUMBER_COLUMNS)
    }
    columns["label"] = labels
    if merged:
        columns["votes"] = [votes and _merge_votes(votes, merged) for votes in columns["votes"]]
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=object if name in OBJECT_COLUMNS else float)
            for name, values in columns.items()
        }
    )


def _merge_votes(votes: Mapping[str, float], merged: Mapping[str, str]) -> dict[str, float]:
    total: dict[str, float] = {}
    for label, count in votes.items():
        counted_as = merged.get(label, label)
        total[counted_as] = total.get(counted_as, 0) + count
    return total


def _winner(votes: Mapping[str, float]) -> str | None:
    leaders = [label for label, count in votes.items() if count == max(votes.values())]
    return leaders[0] if len(leaders) == 1 else None


def _reasons(
    listing: Listing, labels: Sequence[str | None], chosen: set[str] | None
) -> list[str | None]:
    """Why each entry is excluded, or None where it is used."""
    is_labelled = any(labels) or any(entry.votes for entry in listing.entries)
    only_rated = not is_labelled and any(entry.scales for entry in listing.entries)
    used: set[str] = set()
    reasons = []
    for entry, label in zip(listing.entries, labels, strict=True):
        reason = entry.reason
        if label is None and listing.needs_labels and not (only_rated and entry.scales):
            tied = entry.by_vote and entry.votes
            reason = reason or (TIE if tied else "no rating" if only_rated else "no label")
        elif label and listing.published and label not in (*LABELS, *(chosen or ())):
            reason = reason or f"unknown label {str(entry.label)[:40]!r}"
        elif label and chosen and label not in chosen:
            reason = "label outside the chosen set"
        elif len(label or "") > limits.MAX_LABEL_CHARACTERS:
            reason = f"label over {limits.MAX_LABEL_CHARACTERS} characters"
        elif entry.id in used:
            reason = DUPLICATE
        elif len(entry.text or "") > limits.MAX_TEXT_CHARACTERS:
            reason = f"transcript over {limits.MAX_TEXT_CHARACTERS:,} characters"
        elif reason is None and listing.needs_files:
            reason = files.fault(entry.path)
        if reason is None:
            used.add(entry.id)
        reasons.append(reason)
    return reasons
