"""A table with a row for each rating, in which a clip's raters decide its label."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from sercue.corpora.corpus import Rating
from sercue.corpora.listing import NOT_AGREED, Entry, Listing
from sercue.corpora.sheets import PlacedRow, same_name
from sercue.labels import label_name

HEADINGS = {
    "rater": "rater raterid ratername annotator annotatorid listener listenerid coder workerid",
    "second": "secondlabel secondarylabel label2",
    "comment": "note notes comment comments",
    "agreed": "agreedlabel",
    "source": "labelsource",
}
BY_MODEL = "labelled by a model"
_DESCRIPTIONS = ("text", "speaker", "gender", "age", "session", "dialogue", "split", "fold")


class Said(NamedTuple):
    """A row's cells, as written. The last two concern the clip."""

    rater: str | None  # None in a table without raters
    second: str
    comment: str
    agreed: str
    source: str | None  # whether a person or a model gave the clip's label


def said_in(row: PlacedRow) -> Said:
    rater, source = (row[x] if x in row.place.headings else None for x in ("rater", "source"))
    return Said(rater, row["second"], row["comment"], row["agreed"], source and source.casefold())


def with_ratings(listing: Listing, rows: Sequence[Said]) -> Listing:
    """One entry for each clip, where the table has a row for each rating."""
    clips: dict[str, list[tuple[Entry, Said]]] = defaultdict(list)
    names: dict[str, str] = {}
    entries = []
    for entry, said in zip(listing.entries, rows, strict=True):
        if said.rater is not None:
            rater = same_name(names, said.rater)
            clips[entry.id].append((entry, said._replace(rater=rater)))
        elif said.source == "model":
            entries.append(replace(entry, label=None, reason=entry.reason or BY_MODEL))
        else:
            entries.append(entry)
    ratings = {clip_id: _ratings(own) for clip_id, own in clips.items()}
    entries += [_clip(own, ratings[clip_id]) for clip_id, own in clips.items()]
    notes = listing.notes
    if revised := sum(not rating.counts for own in ratings.values() for rating in own):
        notes += (f"Where a rater rated a clip again, the last row counts ({revised:,} do not).",)
    return replace(listing, entries=entries, ratings=ratings, notes=notes)


def _ratings(rows: Sequence[tuple[Entry, Said]]) -> list[Rating]:
    last = {said.rater: n for n, (_, said) in enumerate(rows)}
    return [
        Rating(
            said.rater or "",
            tuple(filter(None, map(label_name, (entry.label, said.second) if entry.label else ()))),
            said.comment,
            entry.scales or {},
            counts=not said.rater or last[said.rater] == n,
        )
        for n, (entry, said) in enumerate(rows)
        if said.rater or entry.label or entry.scales
    ]


def _clip(rows: Sequence[tuple[Entry, Said]], ratings: Sequence[Rating]) -> Entry:
    counted = [rating for rating in ratings if rating.counts]
    votes = Counter(rating.labels[0] for rating in counted if rating.labels)
    scales = dict.fromkeys(scale for rating in counted for scale in rating.scales)
    first, said = rows[0]
    agreed = next((x.agreed for _, x in rows if x.agreed and x.source != "model"), None)
    # A table that says where its labels come from has already decided them.
    decided = agreed is not None or said.source is not None
    reason = BY_MODEL if said.source == "model" else NOT_AGREED if votes else None
    described = {
        name: next((value for x, _ in rows if (value := getattr(x, name)) is not None), None)
        for name in _DESCRIPTIONS
    }
    return replace(
        first,
        label=agreed,
        by_vote=not decided,
        votes=dict(votes) or None,
        scales={x: fmean(r.scales[x] for r in counted if x in r.scales) for x in scales},
        reason=first.reason or (reason if decided and not agreed else None),
        notes=tuple(note for entry, _ in rows for note in entry.notes),
        **described,  # type: ignore[arg-type]
    )
