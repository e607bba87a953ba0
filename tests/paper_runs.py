"""Invented runs with any labels and classifiers, with ratings or folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from invented_runs import invent_corpus

from sercue.corpora.splits import make_split
from sercue.evaluation import store
from sercue.evaluation.external import store_predictions
from sercue.evaluation.runs import rating_column


def paper_run(labels=("angry", "sad"), names=("mine",), *, count=60, rater=None, folds=0, **info):
    """The classifier `rater` predicts valence; it predicts no labels unless it is in `names`."""
    corpus = invent_corpus(count, labels=labels)
    random, ids = np.random.default_rng(0), corpus.clips["id"]
    truth = corpus.clips["label"].to_numpy()[:, None] == list(corpus.labels)
    tables = {rater: pd.DataFrame(index=ids)} if rater else {}
    for n, name in enumerate(names):
        weights = np.exp(random.normal(size=truth.shape) + (1 + n / 2) * truth)
        tables[name] = pd.DataFrame(weights / weights.sum(1, keepdims=True), ids, corpus.labels)
    settings = {"model": "invented", "protocol": "corpus", "options": {"as": repr((names, info))}}
    run = store_predictions(corpus, make_split(corpus, "all"), tables, name="", **settings)
    clips = run.clips.copy()
    if rater:
        clips["valence"] = random.uniform(1, 5, count)
        clips[rating_column(rater, "valence")] = clips["valence"] / 2 + random.normal(1, 0.5, count)
        info["ratings"] = {rater: ("valence",)}
    if folds:
        clips["fold"] = [f"fold-{n % 12 % folds + 1}" for n in range(count)]
        info["split"] = f"{folds} folds"
        info["options"] = {"folds": folds, "classifiers": list(tables), "training": {}}
    return store.save(replace(run, info=replace(run.info, **info), clips=clips))


def unlabelled(run):
    clips = run.clips.assign(label=run.clips["label"].where(run.clips["id"].isna()), valence=np.nan)
    return store.save(replace(run, info=replace(run.info, labels=()), clips=clips))
