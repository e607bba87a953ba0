"""What each rater said, and which clips they are given."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sercue.annotation.clips import TaskClips
from sercue.annotation.database import opened, table
from sercue.annotation.tasks import Design, Task
from sercue.errors import SercueError
from sercue.storage import limits

_LATEST_MILLISECOND = 2**43  # in the year 2248


class InvalidRating(SercueError):
    """One that can never be stored, however often it is sent."""


@dataclass(frozen=True)
class Rating:
    clip: int
    made: int  # milliseconds since 1970. Of two ratings the later made stands, whichever came first
    label: str | None  # None: the rater cannot tell
    second_label: str | None = None
    scales: dict[str, int] = field(default_factory=dict)
    note: str = ""


def save(task: Task, clips: TaskClips, rater: str, rating: Rating) -> None:
    """On disk when this returns, and safe to repeat. The clip may have been changed meanwhile."""
    _check(task.design, rating)
    if rating.clip not in clips.stored.index:
        raise InvalidRating("This task has no such clip.")
    which = task.id, rater, rating.clip
    said = rating.label, rating.second_label, json.dumps(rating.scales), rating.note
    with opened(writing=True) as database:
        query = "INSERT OR IGNORE INTO ratings VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        database.execute(query, (*which, rating.made, *said))
        query = "SELECT count(*) FROM ratings WHERE task = ? AND rater = ? AND clip = ?"
        if database.execute(query, which).fetchone()[0] > limits.MAX_REVISIONS:
            raise InvalidRating(f"One clip can be rated anew {limits.MAX_REVISIONS} times.")


def history(task: Task) -> pd.DataFrame:
    """Every rating, the oldest first, of the clip that was `heard`, a scale to a column."""
    log = table(
        "SELECT rater, clip AS heard, made, label, second_label, note, scales "
        "FROM ratings WHERE task = ? ORDER BY made",
        task.id,
    )
    values = [json.loads(scales) for scales in log.pop("scales")]
    scales = pd.DataFrame(values, columns=list(task.design.scales), dtype=float)
    return log.astype({"heard": int}).join(scales.rename(columns=task.design.scale_columns))


def standing(task: Task, clips: TaskClips) -> pd.DataFrame:
    """Each rater's latest word on each present `clip`. One of the clip as it is now comes first."""
    given = history(task).merge(clips.successors, on="heard")
    given = given.sort_values(["segment_changed", "made"], ascending=[False, True])
    return given.drop_duplicates(["rater", "clip"], keep="last").sort_index(ignore_index=True)


def shares(task: Task, clips: TaskClips, ratings: pd.DataFrame) -> pd.DataFrame:
    """Whether each clip (row) is each rater's (column): all that they rated, and what is due.

    In each block of as many clips as there are raters, these take turns in a new order. So all get
    as many clips, and every pair has some in common.
    """
    names, numbers = [rater.name for rater in task.raters], clips.present.index
    rated = np.zeros((len(numbers), len(names)), bool)
    rated[numbers.get_indexer(ratings["clip"]), pd.Index(names).get_indexer(ratings["rater"])] = 1
    turns = np.full(rated.shape, np.inf)
    if active := [names.index(name) for name in task.active]:
        block, place = np.divmod(numbers.to_numpy(), len(active))
        orders = _random(task.id).random((block.max(initial=0) + 1, len(active))).argsort()
        turns[:, active] = (orders[block] - place[:, None]) % len(active)
    ranks = np.where(rated, -1, turns).argsort(kind="stable").argsort()
    wanted = task.design.raters_per_clip or len(names)
    return pd.DataFrame(rated | ((ranks < wanted) & np.isfinite(turns)), numbers, names)


def own_order(task: Task, rater: str, numbers: Sequence[int]) -> list[int]:
    """The same on any device, and whatever clips come or go."""
    places = _random(f"{task.id} {rater}").random(max(numbers, default=0) + 1)
    return sorted(numbers, key=places.__getitem__)


def _random(seed: str) -> np.random.Generator:
    return np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))


def _check(design: Design, rating: Rating) -> None:
    for label in (rating.label, rating.second_label):
        if label not in (None, *design.labels):
            raise InvalidRating(f"{label!r:.60} is not a label of this task.")
    if rating.second_label and rating.label in (None, rating.second_label):
        raise InvalidRating("A second label goes with a different first one.")
    for scale, value in rating.scales.items():
        if scale not in design.scales or not 1 <= value <= design.points:
            raise InvalidRating(
                f"This task has no scale {scale!r:.60} with the point {value!s:.9}."
            )
    if len(rating.note) > limits.MAX_TEXT_CHARACTERS:
        raise InvalidRating(f"The note is over {limits.MAX_TEXT_CHARACTERS:,} characters.")
    if not 0 <= rating.made < _LATEST_MILLISECOND:
        raise InvalidRating("The rating's time is not a time. Check this device's clock.")
