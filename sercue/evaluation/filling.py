"""Adds analysed clips to a run, saving it each time, and closes it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sercue.classifiers.training_record import Familiarity
from sercue.errors import SercueError
from sercue.evaluation import rows, store
from sercue.evaluation.embedding_space import condense
from sercue.evaluation.runs import Run, Skipped
from sercue.results import Analysis, Failure

UNNAMED = "unnamed"  # stands for the speakers of a corpus that names none


def extend(
    run: Run, planned: pd.DataFrame, batch: Sequence[Analysis | Failure], trained: Familiarity
) -> Run:
    """`planned` has all of the run's clips, and `batch` the results of those that are due next."""
    info = run.info
    clips = planned.iloc[info.done : info.done + len(batch)]
    skipped = [
        Skipped(clip_id, file, result.reason)
        for clip_id, file, result in zip(clips["id"], clips["file"], batch, strict=True)
        if isinstance(result, Failure)
    ]
    analyses = [result for result in batch if isinstance(result, Analysis)]
    used = clips[[isinstance(result, Analysis) for result in batch]]
    table = rows.tabulate(used, analyses, *rows.predictions_of(info, analyses))
    familiar = used.loc[[trained.has_heard(analysis.digest) for analysis in analyses]]
    seen = {*info.seen_speakers, *familiar["speaker"].fillna(UNNAMED)}
    reasons = {x: why for analysis in analyses for x, why in analysis.withheld.items()}
    embeddings = rows.stack_embeddings(analyses)
    if len(run.clips):
        table = pd.concat([run.clips, table], ignore_index=True)
        if run.embeddings is not None:
            added = [] if embeddings is None else [embeddings]
            embeddings = np.concatenate([run.embeddings, *added], dtype=np.float16)
    info = replace(
        info,
        done=info.done + len(batch),
        skipped=(*info.skipped, *skipped),
        seen_speakers=tuple(sorted(seen)),
        abstentions={x: _as_clause(why) for x, why in reasons.items()} | info.abstentions,
    )
    return store.save(rows.assemble(info, table, embeddings))


def finish(run: Run) -> Run:
    """A classifier that predicted nothing at all is listed as unavailable."""
    info = run.info
    if run.clips.empty:
        store.delete_run(info.id)
        last = info.skipped[-1]
        raise SercueError(f"No clip could be evaluated. {last.file}: {last.reason}")
    silent = {x: info.why_silent(x) for x in info.classifiers if not run.answered(x).any()}
    if len(silent) == len(info.classifiers):
        store.delete_run(info.id)
        raise SercueError(" ".join(f"{x} is unavailable: {y}." for x, y in silent.items()))
    outputs = {name: labels for name, labels in info.outputs.items() if name not in silent}
    info = replace(info, finished=True, outputs=outputs, unavailable=info.unavailable | silent)
    return store.save(condense(replace(run, info=info)))


def _as_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].removesuffix(".")
