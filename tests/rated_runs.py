"""Recordings, runs and ratings for the tests of rating tasks. The ratings are invented."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
from invented_runs import invent_run

from sercue import audio
from sercue.annotation import ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.corpora import open_corpus
from sercue.evaluation import store
from sercue.storage import ASSETS

DEMO = ASSETS / "demo-corpus"
LABELS = ("angry", "happy", "müde")
_clock = count(1_700_000_000_000)


def join_dialogues(folder, turns=6):
    """Two recordings of the demo's two voices, and the table of who says what when."""
    folder.mkdir(exist_ok=True)
    listed, rows, pause = pd.read_csv(DEMO / "metadata.csv"), [], np.zeros(audio.SAMPLE_RATE)
    for name in ("keys", "parcel"):
        samples = pause
        for turn in listed[listed["dialogue"] == name].head(turns).to_dict("records"):
            start, sound = len(samples) / audio.SAMPLE_RATE, audio.load(DEMO / turn["file"])
            end = round(start + len(sound) / audio.SAMPLE_RATE, 2)
            rows.append(turn | {"file": f"{name}.wav", "start": round(start, 2), "end": end})
            samples = np.concatenate([samples, sound, pause])
        (folder / f"{name}.wav").write_bytes(audio.to_wav(samples))
    return pd.DataFrame(rows)


def run_of_segments(folder, segments, run_id=None):
    """With `run_id` it is stored under that, as an edit of a recording's segments is."""
    table = folder / ("edited.csv" if run_id else "segments.csv")
    segments.to_csv(table, index=False)
    run = invent_run(corpus=open_corpus(table))
    if run_id:
        store.delete_run(run.info.id)
        run = store.save(replace(run, info=replace(run.info, id=run_id)))
    return run


def make_task(run, raters=("one", "two", "three"), ids=None, **design):
    return tasks.create(
        run, tasks.Design(**{"name": "Calls", "labels": LABELS} | design), raters, ids
    )


def rate(task, row, **labels_by_rater):
    """Rates the task's clip in this row. A rating is a label, or all of its fields."""
    clips = clips_of(task)
    for rater, said in labels_by_rater.items():
        fields = said if isinstance(said, dict) else {"label": said}
        number = int(clips.present.index[row])
        ratings.save(task, clips, rater, ratings.Rating(number, next(_clock), **fields))
