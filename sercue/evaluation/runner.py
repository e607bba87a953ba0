"""Evaluates a corpus, saving as it goes, so that a cancelled or killed run carries on later."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers.imported import Imported
from sercue.corpora import Corpus
from sercue.corpora.measuring import measure_clips
from sercue.corpora.splits import Split, make_split
from sercue.errors import SercueError
from sercue.evaluation import filling, lineup, rows, store
from sercue.evaluation.identity import new_run
from sercue.evaluation.pacing import Pace
from sercue.evaluation.prediction_tables import read_predictions
from sercue.evaluation.runs import Run
from sercue.results import Analysis, Failure, Progress, Request

ONLY_LABELS = "It gave labels without probabilities, so its confidence and ROC curves say nothing."

type Table = str | Path | pd.DataFrame


def evaluate(corpus: Corpus, **options: Any) -> Run:
    """The finished run; see `evaluate_in_steps` for the options."""
    return deque(evaluate_in_steps(corpus, **options), maxlen=1)[0]


def evaluate_in_steps(
    corpus: Corpus,
    *,
    analyzer: Analyzer,
    split: str | None = None,
    protocol: str | None = None,
    classifiers: Sequence[str] | None = None,
    predictions: Mapping[str, Table] | None = None,
    transcribe: bool = False,
    name: str = "",
    owner: str = "",
    progress: Progress | None = None,
    **request_options: Any,
) -> Iterator[Run]:
    """Yield the run each time it is saved, and last of all finished.

    `classifiers` are the analyzer's, by default all; each table of `predictions` adds one.
    With `transcribe`, Whisper's words stand in for the corpus's text and dialogue.
    Closing the iterator, or raising from `progress`, cancels it.
    """
    if transcribe and not corpus.has_audio:
        raise SercueError(f"{corpus.name} has a cue table and no audio for Whisper to transcribe.")
    parts, tables = make_split(corpus, split), predictions or {}
    analyzer = analyzer.beside(*(_imported(x, table, corpus, parts) for x, table in tables.items()))
    chosen = lineup.choose(corpus, analyzer, classifiers and (*classifiers, *tables))
    info = new_run(
        corpus,
        parts,
        fingerprint=chosen.fingerprint,
        name=name,
        owner=owner,
        protocol=protocol or protocols.default_protocol(parts),
        options=request_options | ({"transcribe": True} if transcribe else {}),
        seen_speakers=chosen.seen_speakers(parts.test),
        **chosen.description(),
    )
    run = store.stored_run(info.id)
    if run and _skipped_a_readable_clip(run, corpus, parts):
        # From the start, since thresholds may have lacked clips too. The cache has the others.
        info = replace(info, id=run.info.id)
        run = None
    if run and (run.info.root, run.info.sources) != (info.root, info.sources):
        moved = replace(run.info, root=info.root, corpus=info.corpus, sources=info.sources)
        run = store.save(replace(run, info=moved))
    if run and run.info.finished:
        yield run
        return
    clips = rows.described(corpus, parts.test)
    progress = progress or (lambda stage, done, total: None)
    options = chosen.request_options() | request_options
    requests = protocols.plan(analyzer, corpus, parts, info.protocol, progress, **options)
    if transcribe:
        requests = {clip_id: _without_words(request) for clip_id, request in requests.items()}
        clips = clips.assign(text=None)  # so that the rows take the transcripts
    run = run or Run(info, pd.DataFrame())
    results = analyzer.analyze_many(requests[x] for x in clips["id"][run.info.done :])
    batch: list[Analysis | Failure] = []
    pace = Pace()
    try:
        for done, result in enumerate(results, run.info.done + 1):
            batch.append(result)
            progress("Evaluating", done, info.total)
            if pace.due and done < info.total:
                with pace.saving():
                    run, batch = filling.extend(run, clips, batch, chosen.familiarity), []
                if len(run.clips):
                    yield run
    finally:
        if batch:
            run = filling.extend(run, clips, batch, chosen.familiarity)
    yield filling.finish(run)


def _imported(name: str, source: Table, corpus: Corpus, split: Split) -> Imported:
    source = source if isinstance(source, pd.DataFrame) else Path(source).expanduser().absolute()
    table = read_predictions(source, corpus, split.test)
    shares, marks = table.probabilities, [table.summary]
    if len(shares.columns) and not table.has_probabilities:
        # A label that it never gave is still one that it could have given.
        shares = shares.reindex(
            columns=list({**dict.fromkeys(corpus.labels), **shares}), fill_value=0
        )
        marks.append(ONLY_LABELS)
    return Imported(
        name,
        shares,
        table.ratings,
        source={"predictions": str(source) if isinstance(source, Path) else ""},
        marks=marks,
        renormalises=table.has_probabilities and corpus.label_set is not None,
    )


def _skipped_a_readable_clip(run: Run, corpus: Corpus, split: Split) -> bool:
    """A clip may have been missing only for a moment, as on a disk that was unmounted."""
    skipped = split.test[split.test["id"].isin([clip.id for clip in run.info.skipped])]
    return bool(measure_clips(corpus, skipped))


def _without_words(request: Request) -> Request:
    """The speaker stays only where the protocol's thresholds are looked up by speaker."""
    speaker = request.speaker if request.thresholds else None
    return replace(request, text=None, context=(), speaker=speaker)
