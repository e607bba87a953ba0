"""A task: some clips of a run, what is asked of each, and who is asked."""

import json
import secrets
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from sercue.annotation.database import opened
from sercue.errors import SercueError
from sercue.evaluation.runs import Run
from sercue.labels import label_name
from sercue.storage import limits

CLIP_COLUMNS = ["key", "id", "file", "start", "end", "speaker"]


@dataclass(frozen=True)
class Design:
    """What raters are asked, and what they are shown beside the sound."""

    name: str
    labels: tuple[str, ...]
    scales: tuple[str, ...] = ()
    points: int = 5  # of each scale, from 1
    instructions: str = ""
    raters_per_clip: int | None = None  # None: everyone rates every clip
    words: bool = False
    dialogue: bool = False
    blind: bool = True  # or else a classifier's prediction is shown

    @property
    def scale_columns(self) -> dict[str, str]:
        """What tables call each scale, so that none takes another column's name."""
        return {scale: f"{scale}_rating" for scale in self.scales}


_DESIGN = TypeAdapter(Design)


@dataclass(frozen=True)
class Rater:
    name: str
    secret: str | None  # opens the task as this rater; None once it is withdrawn


@dataclass(frozen=True)
class Task:
    id: str
    run: str
    design: Design
    whole: bool
    created: str
    raters: tuple[Rater, ...]

    @property
    def active(self) -> list[str]:
        return [rater.name for rater in self.raters if rater.secret]

    @property
    def ratings_wanted(self) -> int:
        """Of each clip."""
        return min(self.design.raters_per_clip or len(self.active), len(self.active))


def create(
    run: Run, design: Design, raters: Sequence[str], ids: Collection[str] | None = None
) -> Task:
    """A task of the clips with these `ids`, or of the whole run."""
    design, names = _checked(design), _names(raters, "rater", 1, limits.MAX_RATERS)
    clips = run.clips if ids is None else run.clips[run.clips["id"].isin(ids)]
    if clips.empty:
        raise SercueError("The list has no clips to rate. Loosen its filters.")
    task = secrets.token_hex(8)
    with opened(writing=True) as database:
        database.execute(
            "INSERT INTO tasks (id, run, design, whole) VALUES (?, ?, ?, ?)",
            (task, run.info.id, json.dumps(asdict(design)), ids is None),
        )
        add_clips(database, task, clips)
        _invite(database, task, names)
    return load(task)


def list_tasks() -> list[Task]:
    """The newest first."""
    with opened() as database:
        rows = database.execute("SELECT * FROM tasks ORDER BY rowid DESC").fetchall()
        return [_task(database, *row) for row in rows]


def require_no_task(run: str) -> None:
    """Before a run is deleted, which would leave its tasks without their audio."""
    if names := [task.design.name for task in list_tasks() if task.run == run]:
        raise SercueError(f"The rating task {names[0]} needs this run. Delete the task first.")


def load(task: str) -> Task:
    with opened() as database:
        if row := database.execute("SELECT * FROM tasks WHERE id = ?", (task,)).fetchone():
            return _task(database, *row)
    raise SercueError(f"There is no task {task!r:.40}.")


def opened_by(secret: str) -> tuple[Task, str] | None:
    """The task that a link opens, and as whom."""
    with opened() as database:
        query = "SELECT task, name FROM raters WHERE secret = ?"
        found = database.execute(query, (secret,)).fetchone()
    return found and (load(found[0]), found[1])


def invite(task: Task, name: str) -> None:
    """Add a rater. One who is there already gets a new link in place of the old."""
    known = {rater.name.casefold(): rater.name for rater in task.raters}
    (name,) = _names([name], "rater", 1, 1)
    _names(list(known.keys() | {name.casefold()}), "rater", 1, limits.MAX_RATERS)
    with opened(writing=True) as database:
        _invite(database, task.id, [known.get(name.casefold(), name)])


def withdraw(task: Task, name: str) -> None:
    """End a rater's link. Their ratings stay, and what they have not rated goes to the others."""
    with opened(writing=True) as database:
        query = "UPDATE raters SET secret = NULL WHERE task = ? AND name = ?"
        database.execute(query, (task.id, name))


def delete(task: Task) -> None:
    with opened(writing=True) as database:
        database.execute("DELETE FROM tasks WHERE id = ?", (task.id,))
        for name in ("clips", "raters", "ratings", "rulings"):
            database.execute(f"DELETE FROM {name} WHERE task = ?", (task.id,))


def add_clips(database: sqlite3.Connection, task: str, clips: pd.DataFrame) -> None:
    """Those that the task has already keep their numbers."""
    query = """
        INSERT OR IGNORE INTO clips VALUES (
            :task, (SELECT coalesce(max(number) + 1, 0) FROM clips WHERE task = :task),
            :key, :id, :file, :start, :end, :speaker
        )
    """
    shuffled = clips.reindex(columns=CLIP_COLUMNS).sample(frac=1, random_state=secrets.randbits(32))
    database.executemany(query, shuffled.assign(task=task).to_dict("records"))


def _invite(database: sqlite3.Connection, task: str, names: Iterable[str]) -> None:
    database.executemany(
        "INSERT INTO raters VALUES (?, ?, ?) "
        "ON CONFLICT (task, name) DO UPDATE SET secret = excluded.secret",
        [(task, name, secrets.token_hex(16)) for name in names],
    )


def _task(database: sqlite3.Connection, *row: Any) -> Task:
    task, run, design, whole, created = row
    query = "SELECT name, secret FROM raters WHERE task = ? ORDER BY rowid"
    raters = tuple(Rater(*rater) for rater in database.execute(query, (task,)))
    return Task(task, run, _DESIGN.validate_json(design), bool(whole), created, raters)


def _checked(design: Design) -> Design:
    labels = [label_name(label) for label in design.labels]
    scales = _names([scale.lower() for scale in design.scales], "scale", 0, limits.MAX_TASK_SCALES)
    if not 2 <= design.points <= 9:
        raise SercueError("A scale has 2 to 9 points, so that one key gives each.")
    if design.raters_per_clip is not None and design.raters_per_clip < 1:
        raise SercueError("Each clip needs at least one rater.")
    if len(design.instructions) > limits.MAX_TEXT_CHARACTERS:
        raise SercueError(f"The instructions are over {limits.MAX_TEXT_CHARACTERS:,} characters.")
    return replace(
        design,
        name=_names([design.name], "name", 1, 1)[0],
        labels=_names(labels, "label", 2, limits.MAX_LABELS),
        scales=scales,
    )


def _names(given: Sequence[str], kind: str, fewest: int, most: int) -> tuple[str, ...]:
    names = tuple(filter(None, (" ".join(name.split()) for name in given)))
    if not fewest <= len(names) <= most:
        wanted = f"a {kind}" if most == 1 else f"{fewest} to {most} {kind}s, not {len(names):,}"
        raise SercueError(f"A task needs {wanted}.")
    folded = [name.casefold() for name in names]
    for name in names:
        if len(name) > limits.MAX_LABEL_CHARACTERS:
            raise SercueError(
                f"The {kind} {name[:20]!r}… is over {limits.MAX_LABEL_CHARACTERS} characters."
            )
        if folded.count(name.casefold()) > 1:
            raise SercueError(f"The {kind} {name!r} is given twice.")
    return names
