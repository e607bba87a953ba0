"""Stores any classifier's predictions as an ordinary run, to be scored and explored alike."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from sercue.audio.decoding import OUT_OF_REACH
from sercue.classifiers.registry import BUILT_IN_TITLES
from sercue.corpora import Corpus
from sercue.corpora.splits import Split
from sercue.errors import SercueError
from sercue.evaluation import rows, store
from sercue.evaluation.embedding_space import condense
from sercue.evaluation.identity import new_run
from sercue.evaluation.runs import Run, Skipped
from sercue.storage.digests import file_digests

if TYPE_CHECKING:
    from sercue.results import Analysis


def find_predictions(
    corpus: Corpus,
    split: Split,
    *,
    name: str,
    model: str,
    protocol: str,
    options: dict[str, Any] | None = None,
) -> Run | None:
    """What `store_predictions` stored for the same arguments and the same corpus, if anything.

    A run that skipped files which were only missing for a moment does not count.
    """
    settings: dict[str, Any] = {
        "name": name,
        "model": model,
        "protocol": protocol,
        "options": options or {},
    }
    if run := store.stored_run(new_run(corpus, split, outputs={}, **settings).id):
        missed = [clip.id for clip in run.info.skipped if clip.reason.startswith(OUT_OF_REACH)]
        if file_digests(split.test.loc[split.test["id"].isin(missed), "path"].dropna()):
            return None
    return run


def store_predictions(
    corpus: Corpus,
    split: Split,
    probabilities: Mapping[str, pd.DataFrame],
    *,
    name: str,
    model: str,
    protocol: str,
    options: dict[str, Any] | None = None,
    titles: Mapping[str, str] = BUILT_IN_TITLES,
    analyses: "Mapping[str, Analysis] | None" = None,
    reasons: Mapping[str, str] | None = None,
) -> Run:
    """`probabilities` holds a table for each classifier, indexed by clip id, a column per label.

    `analyses` add cues and embeddings. A clip of `split.test` that no classifier answered is
    skipped, with its entry in `reasons`.
    """
    answered = split.test["id"].isin({x for table in probabilities.values() for x in table.index})
    if not answered.any():
        raise SercueError(f"{name} has no prediction for any clip of the split {split.name}.")
    outputs = {classifier: tuple(table.columns) for classifier, table in probabilities.items()}
    info = new_run(
        corpus,
        split,
        outputs=outputs,
        titles={x: title for x, title in titles.items() if x in outputs},
        name=name,
        model=model,
        protocol=protocol,
        options=options or {},
    )
    skipped = [
        Skipped(clip_id, file, (reasons or {}).get(clip_id, "no prediction"))
        for clip_id, file in split.test.loc[~answered, ["id", "file"]].to_numpy()
    ]
    info = replace(info, done=info.total, finished=True, skipped=(*info.skipped, *skipped))

    clips = rows.described(corpus, split.test[answered])
    found = [(analyses or {}).get(clip_id) for clip_id in clips["id"]]
    ordered = {x: table.reindex(clips["id"]) for x, table in probabilities.items()}
    table = rows.tabulate(clips, found, ordered)
    return store.save(condense(rows.assemble(info, table, rows.stack_embeddings(found))))
