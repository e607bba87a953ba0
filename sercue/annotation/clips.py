"""A task's clips as its run has them now, when segments may have been moved, split or joined."""

from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from sercue.annotation import tasks
from sercue.annotation.database import opened, table
from sercue.errors import SercueError
from sercue.evaluation import store
from sercue.evaluation.runs import Run
from sercue.evaluation.succession import successors


@dataclass(frozen=True, eq=False)
class TaskClips:
    """Clips go by the numbers that the task gave them."""

    run: Run | None  # None once it is deleted, which leaves the ratings but no sound
    present: pd.DataFrame  # rows of the run, in its order
    stored: pd.DataFrame  # every clip that was ever part of the task
    # What was said of the clip `heard` counts for the present `clip`, though `segment_changed`.
    successors: pd.DataFrame


def clips_of(task: tasks.Task) -> TaskClips:
    try:
        run = _as_edited(store.load_run(task.run))
    except SercueError:
        run = None
    return _followed(task.id, task.whole, run)


def _as_edited(run: Run) -> Run:
    """Editing the segments of an evaluated folder makes a copy of its run."""
    if "start" not in run.clips:
        return run
    from sercue.conversations.folder import copy_id  # slow to import, and seldom needed

    edited = copy_id(run.info, owner="")
    return store.load_run(edited) if store.user_path(edited).exists() else run


@lru_cache(maxsize=4)
def _followed(task: str, whole: bool, run: Run | None) -> TaskClips:
    stored = _stored(task)
    now = (run.clips if run else stored).drop_duplicates("key")
    now = now.reindex(columns=now.columns.union([*tasks.CLIP_COLUMNS, "text"], sort=False))
    kept = stored["key"].isin(now["key"])
    pairs = [(key, key) for key in stored["key"][kept]]
    for recording, gone in stored[~kept].groupby("file"):
        segments = now[now["file"] == recording]
        for old in gone.itertuples():
            pairs += [(old.key, x) for x in successors(old.start, old.end, old.speaker, segments)]
    present = now if whole else now[now["key"].isin([new for _, new in pairs])]
    if len(fresh := present[~present["key"].isin(stored["key"])]):
        with opened(writing=True) as database:
            tasks.add_clips(database, task, fresh)
        stored = _stored(task)
    numbers = dict(zip(stored["key"], stored.index, strict=True))
    pairs += [(key, key) for key in fresh["key"]]
    linked = [(numbers[old], numbers[new]) for old, new in pairs]
    links = pd.DataFrame(linked, columns=["heard", "clip"], dtype=int)
    then, since = (stored.loc[x, ["start", "end"]].to_numpy() for _, x in links.items())
    return TaskClips(
        run,
        present.set_axis(pd.Index([numbers[key] for key in present["key"]], int, name="clip")),
        stored,
        links.assign(segment_changed=(abs(then - since) > 0).any(axis=1)),
    )


def _stored(task: str) -> pd.DataFrame:
    clips = table("SELECT * FROM clips WHERE task = ?", task).set_index("number")
    return clips[tasks.CLIP_COLUMNS].astype({"start": float, "end": float})
