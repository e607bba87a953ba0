"""From ratings to one label for each clip: the majority's, or else the owner's ruling."""

import numpy as np
import pandas as pd

from sercue.annotation.agreement import count_votes
from sercue.annotation.clips import TaskClips
from sercue.annotation.database import opened, table
from sercue.annotation.tasks import Task
from sercue.errors import SercueError

LEFT_OUT = ""
UNSETTLED = ("tie", "dispute")


def rule(task: Task, clips: TaskClips, clip: int, label: str | None) -> None:
    """Give any clip its label, leave it out with `LEFT_OUT`, or with None go by the votes again."""
    if label not in (None, LEFT_OUT, *task.design.labels):
        raise SercueError(f"{label!r:.60} is not a label of this task.")
    if clip not in clips.stored.index:
        raise SercueError("This task has no such clip.")
    with opened(writing=True) as database:
        query = "INSERT INTO rulings (task, clip, label) VALUES (?, ?, ?)"
        database.execute(query, (task.id, clip, label))


def outcomes(task: Task, clips: TaskClips, ratings: pd.DataFrame) -> pd.DataFrame:
    """Each present clip's `state`, its `label` if it has one, and its mean on each scale.

    A majority is over half of the ratings that the clip has or is due, "can't tell" among them.
    """
    numbers, by_clip = clips.present.index, ratings.groupby("clip")
    votes = count_votes(ratings, task.design.labels).reindex(numbers, fill_value=0)
    given, most = by_clip.size().reindex(numbers, fill_value=0), votes.max(axis=1)
    ruled = _rulings(task, clips).reindex(numbers)
    states = {
        "left out": ruled == LEFT_OUT,
        "adjudicated": ruled.notna(),
        "majority": 2 * most > given.clip(lower=task.ratings_wanted),
        "waiting": given < max(task.ratings_wanted, 1),
        "tie": (most > 0) & (votes.eq(most, axis=0).sum(axis=1) > 1),
    }
    state = pd.Series(np.select(list(states.values()), list(states), "dispute"), numbers)
    commonest = pd.Series(votes.columns[votes.to_numpy().argmax(axis=1)], numbers, object)
    label = ruled.where(state == "adjudicated", commonest.where(state == "majority"))
    means = by_clip[list(task.design.scale_columns.values())].mean().reindex(numbers)
    return means.assign(state=state, label=label, ratings=given)


def _rulings(task: Task, clips: TaskClips) -> pd.Series:
    query = "SELECT clip AS heard, label FROM rulings WHERE task = ? ORDER BY number"
    log = table(query, task.id).astype({"heard": int}).merge(clips.successors, on="heard")
    return log.drop_duplicates("clip", keep="last").set_index("clip")["label"].astype(object)
