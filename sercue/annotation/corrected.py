"""A corpus with the labels that people gave it here, to train on."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from sercue.annotation import adjudication, ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.corpora import Corpus, conversation, open_corpus
from sercue.errors import SercueError
from sercue.evaluation import keys, store
from sercue.evaluation.annotations import Annotations
from sercue.evaluation.runs import Run
from sercue.labels import merged_labels, ordered, parse_labels


def as_rated(corpus: Corpus) -> Corpus:
    """The corpus, or a conversation of its recordings if that has more labels from people.

    Segments that were edited on the page are the conversation's: the folder itself is untouched.
    """
    splits = dict(zip(corpus.clips["path"], corpus.clips["split"], strict=True))
    forms = [corpus]
    for info in store.list_runs():
        if info.format == conversation.FORMAT and info.root and Path(info.root).is_dir():
            edited = open_corpus(info.root)
            if (paths := edited.clips["path"]).isin(splits).all():
                split = pd.Series([splits[path] for path in paths], dtype=object)
                forms.append(replace(edited, clips=edited.clips.assign(split=split)))
    return max(forms, key=lambda form: len(corrected_labels(form)))


def corrected_labels(corpus: Corpus) -> pd.Series:
    """By the index of `corpus.clips`. Agreed labels overrule corrections, later tasks earlier."""
    clips = keys.with_keys(corpus, corpus.clips)
    agreed = [_settled(task, clips) for task in reversed(tasks.list_tasks())]
    labels = pd.concat([Annotations().labels(clips), *agreed])
    return labels[~labels.index.duplicated(keep="last")]


def agreed_labels(task: tasks.Task, corpus: Corpus) -> pd.Series:
    return _settled(task, keys.with_keys(corpus, corpus.clips))


def copy_as_corrections(task: tasks.Task, run: Run, annotations: Annotations) -> int:
    """So that the explorer scores against the agreed labels. Returns how many clips changed."""
    labels = _settled(task, run.clips).loc[lambda label: label != adjudication.LEFT_OUT]
    changes = {run.clips["key"][row]: {"label": label} for row, label in labels.items()}
    widened = replace(run, info=replace(run.info, labels=task.design.labels))
    return annotations.set_many(widened, changes)


def relabelled(corpus: Corpus, labels: pd.Series, label_set: str | None = None) -> Corpus:
    """The clips that `labels` names, under those labels as `label_set` chooses and merges them."""
    labels = labels[labels.notna() & (labels != adjudication.LEFT_OUT)].sort_index()
    if label_set:
        merged = merged_labels(label_set)
        labels = labels.map(lambda label: merged.get(label, label))
        labels = labels[labels.isin(parse_labels(label_set))]
    if labels.empty:
        raise SercueError(
            f"No clip of {corpus.name} has {'one of those labels' if label_set else 'a label'} "
            "yet. Correct some in the explorer, or have them rated."
        )
    clips = corpus.clips.loc[labels.index].assign(label=labels.astype(object))
    return replace(
        corpus,
        labels=ordered(labels),
        label_set=label_set,
        clips=clips.reset_index(drop=True),
        scales=corpus.scales.loc[labels.index].reset_index(drop=True),
        published_folds=corpus.published_folds.loc[labels.index].reset_index(drop=True),
    )


def _settled(task: tasks.Task, clips: pd.DataFrame) -> pd.Series:
    own = clips_of(task)
    found = adjudication.outcomes(task, own, ratings.standing(task, own))
    labels = found["label"].mask(found["state"] == "left out", adjudication.LEFT_OUT).dropna()
    held = keys.resolve(own.present["key"][labels.index], clips["key"])
    return clips["key"].map(dict(zip(held, labels, strict=True))).dropna().astype(object)
