"""Corrected labels, flags and notes, kept as a log of changes in SQLite.

A change names its clip by a key (see `keys`), so it follows the clip into any later run and to
wherever the corpus moves.
"""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from sercue.errors import SercueError
from sercue.evaluation import keys
from sercue.evaluation.runs import Run
from sercue.labels import LABELS, merged_labels
from sercue.storage import limits
from sercue.storage.database import transaction

FORMAT_VERSION = 1
LOCAL_OWNER = "local"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS changes (
    number INTEGER PRIMARY KEY,
    step INTEGER NOT NULL,  -- the changes of one step are undone together
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    field TEXT NOT NULL,
    value,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS changes_by_clip ON changes (owner, key);
"""
_database = partial(transaction, "annotations", _SCHEMA, FORMAT_VERSION)


@dataclass(frozen=True)
class Annotation:
    label: str | None = None
    flagged: bool = False
    note: str = ""


@dataclass(frozen=True)
class Annotations:
    """One person's annotations. Every change is on disk when its call returns."""

    owner: str = LOCAL_OWNER

    def get(self, run: Run, clip_id: str) -> Annotation:
        with _database() as database:
            log, key = self._log(database, run.clips), run.row(clip_id)["key"]
        return _as_seen_in(run, _standing(log, [key])[key])

    def set(self, run: Run, clip_id: str, *, typed_over: str | None = None, **changed: Any) -> None:
        """Change the named fields alone, so that two tabs do not overwrite each other's work.

        A note that is saved while it is typed gives as `typed_over` what it said before the typing
        began. All such saves are then one step.
        """
        key = run.row(clip_id)["key"]
        with _database(writing=True) as database:
            if typed_over is not None and "note" in changed:
                self._drop_draft(database, run, key, typed_over)
            self._add_step(database, run, {key: changed})

    def set_many(self, run: Run, changes: Mapping[str, Mapping[str, Any]]) -> int:
        """Change fields by the run's clip keys, as one step. Returns how many clips changed."""
        with _database(writing=True) as database:
            return self._add_step(database, run, changes)

    def undo(self, run: Run) -> str | None:
        """Take back the latest step that touched this run, and return its clip's id."""
        with _database(writing=True) as database:
            standing = self._log(database, run.clips).query("not undone")
            if standing.empty:
                return None
            latest = standing.iloc[-1]
            database.execute("UPDATE changes SET undone = 1 WHERE step = ?", (int(latest["step"]),))
            return str(latest["id"])

    def take_over(self, other_owner: str) -> None:
        with _database(writing=True) as database:
            query = "UPDATE changes SET owner = ? WHERE owner = ?"
            database.execute(query, (self.owner, other_owner))

    def history(self, run: Run, clip_id: str | None = None) -> pd.DataFrame:
        with _database() as database:
            log = self._log(database, run.clips)
        if clip_id is not None:
            log = log[log["id"] == clip_id]
        return log[["time", "id", "field", "value", "undone"]][::-1].reset_index(drop=True)

    def labels(self, clips: pd.DataFrame) -> pd.Series:
        """The corrected labels, as they were given, of any clips that have a `key` and an `id`."""
        with _database() as database:
            log = self._log(database, clips)
        given = log[~log["undone"] & (log["field"] == "label")].drop_duplicates("row", keep="last")
        return given.set_index("row")["value"].dropna()

    def apply(self, run: Run, corrected: bool = False) -> Run:
        """The run with annotation columns, and with `corrected` also with the new labels."""
        with _database() as database:
            log = self._log(database, run.clips)
        standing = log[~log["undone"]].drop_duplicates(["row", "field"], keep="last")

        def column(field: str, default: Any, dtype: Any) -> pd.Series:
            values = standing[standing["field"] == field].set_index("row")["value"].dropna()
            return values.astype(dtype).reindex(run.clips.index, fill_value=default)

        labels = run.clips.get("original_label", run.clips["label"])
        new_labels = column("label", None, labels.dtype).replace(merged_labels(run.info.label_set))
        clips = run.clips.assign(
            label=new_labels.fillna(labels) if corrected else labels,
            original_label=labels,
            corrected_label=new_labels,
            flagged=column("flagged", False, bool),
            note=column("note", "", labels.dtype),
        )
        if corrected:
            clips["agreement"] = replace(run, clips=clips).agreement()
        return replace(run, clips=clips)

    def _add_step(
        self, database: sqlite3.Connection, run: Run, changes: Mapping[str, Mapping[str, Any]]
    ) -> int:
        standing = _standing(self._log(database, run.clips), list(changes))
        fresh = [
            (key, name, value)
            for key, fields in changes.items()
            for name, value in _differing(run, standing[key], fields)
        ]
        (step,) = database.execute("SELECT coalesce(max(number), 0) FROM changes").fetchone()
        database.executemany(
            "INSERT INTO changes (step, owner, key, field, value) VALUES (?, ?, ?, ?, ?)",
            [(step, self.owner, *change) for change in fresh],
        )
        if self.owner != LOCAL_OWNER:
            _check_room(database)
        return len({key for key, _, _ in fresh})

    def _drop_draft(self, database: sqlite3.Connection, run: Run, key: str, before: str) -> None:
        """Remove the latest step, if all that it did was to write this note over `before`."""
        log = self._log(database, run.clips)
        if log.empty:
            return
        step = int(log["step"].iloc[-1])
        latest = log.loc[log["step"] == step, ["key", "field", "undone"]].to_numpy().tolist()
        earlier = _standing(log[log["step"] != step], [key])[key]
        if latest == [[key, "note", False]] and earlier.note == before:
            query = """
                DELETE FROM changes
                WHERE step = :step AND (SELECT count(*) FROM changes WHERE step = :step) = 1
            """  # an import may have gone on to clips of other runs
            database.execute(query, {"step": step})

    def _log(self, database: sqlite3.Connection, clips: pd.DataFrame) -> pd.DataFrame:
        """The owner's changes to these clips, oldest first, each with its row and id."""
        columns = ["step", "key", "field", "value", "time", "undone"]
        query = f"SELECT {', '.join(columns)} FROM changes WHERE owner = ? ORDER BY number"
        changes = database.execute(query, (self.owner,)).fetchall()
        log = pd.DataFrame(changes, columns=columns, dtype=object).astype({"undone": bool})
        log["time"] = [f"{time.replace(' ', 'T')}Z" for time in log["time"]]
        log["key"] = keys.resolve(log["key"], clips["key"])
        touched = clips.loc[clips["key"].isin(log["key"].dropna().unique()), ["key", "id"]]
        return log.astype({"key": object}).merge(
            touched.astype(object).reset_index(names="row"), on="key"
        )


def carry_over(moves: Iterable[tuple[str, str]]) -> None:
    """Copy everyone's annotations from old keys to new, but for the fields that are set there."""
    query = """
        INSERT INTO changes (step, owner, key, field, value, time)
        SELECT step, owner, :new, field, value, time FROM changes AS old
        WHERE key = :old AND NOT undone AND NOT EXISTS (
            SELECT * FROM changes
            WHERE (owner, key, field) = (old.owner, :new, old.field) AND NOT undone
        )
        ORDER BY number
    """
    with _database(writing=True) as database:
        annotated = {key for (key,) in database.execute("SELECT DISTINCT key FROM changes")}
        database.executemany(query, [{"old": a, "new": b} for a, b in moves if a in annotated])


def known_labels(run: Run) -> tuple[str, ...]:
    """The run's own, those that it merges into them, its classifiers', and the usual emotions."""
    predicted = (label for labels in run.info.outputs.values() for label in labels)
    merged = merged_labels(run.info.label_set)
    return tuple(dict.fromkeys([*run.info.labels, *merged, *predicted, *LABELS]))


def _standing(log: pd.DataFrame, clip_keys: list[str]) -> dict[str, Annotation]:
    fields: dict[str, dict[str, Any]] = {key: {} for key in clip_keys}
    for change in log[log["key"].isin(clip_keys) & ~log["undone"]].itertuples():
        value = bool(change.value) if change.field == "flagged" else change.value
        fields[change.key][change.field] = value
    return {key: Annotation(**stored) for key, stored in fields.items()}


def _as_seen_in(run: Run, annotation: Annotation) -> Annotation:
    """A run merges a correction as it merges the corpus's labels. The stored one stays as it is."""
    merged = merged_labels(run.info.label_set)
    return replace(annotation, label=merged.get(annotation.label or "", annotation.label))


def _differing(run: Run, stored: Annotation, fields: Mapping[str, Any]) -> list[tuple[str, Any]]:
    wanted, seen = _checked(replace(stored, **fields)), _as_seen_in(run, stored)
    if wanted.label not in (None, stored.label, *(known := known_labels(run))):
        raise SercueError(f"{wanted.label!r:.60} is not a label; choose from {', '.join(known)}.")
    return [
        (name, new)
        for name, new in asdict(wanted).items()
        if new not in (getattr(stored, name), getattr(seen, name))
    ]


def _checked(annotation: Annotation) -> Annotation:
    label, note = annotation.label or None, annotation.note or ""
    if len(note) > limits.MAX_TEXT_CHARACTERS:
        raise SercueError(
            f"The note has {len(note):,} characters; the limit is {limits.MAX_TEXT_CHARACTERS:,}."
        )
    return Annotation(label, bool(annotation.flagged), note)


def _check_room(database: sqlite3.Connection) -> None:
    """Refusing takes back the change under way. Nobody's earlier work is dropped to make room."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if database.execute(query).fetchone()[0] > limits.MAX_PUBLIC_ANNOTATION_BYTES:
        raise SercueError(
            f"This page has reached its limit of {limits.MAX_PUBLIC_ANNOTATION_BYTES >> 20} MB of "
            "annotations. Export yours, and import them into sercue on your own machine."
        )
