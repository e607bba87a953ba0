"""Evaluates a corpus, saving as it goes, so that a cancelled or killed run carries on later."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers.models import Model
from sercue.corpora import Corpus
from sercue.corpora.splits import Split, make_split
from sercue.errors import SercueError
from sercue.evaluation import rows, store
from sercue.evaluation.embedding_space import condense
from sercue.evaluation.identity import new_run
from sercue.evaluation.keys import PUBLISHED_FORMATS, with_keys
from sercue.evaluation.runs import UNREAD, Run, RunInfo, Skipped
from sercue.results import CLASSIFIERS, Analysis, Failure, Progress, Request
from sercue.runtime import hub
from sercue.storage import cache

SAVE_SECONDS = 2.0
UNNAMED = "unnamed"  # stands for the speakers of a corpus that names none
_MOST_TIME_SAVING = 0.03  # a large run is saved less often


def evaluate(corpus: Corpus, **options: Any) -> Run:
    """The finished run; see `evaluate_in_steps` for the options."""
    return deque(evaluate_in_steps(corpus, **options), maxlen=1)[0]


def evaluate_in_steps(
    corpus: Corpus,
    *,
    analyzer: Analyzer,
    split: str | None = None,
    protocol: str | None = None,
    classifiers: Sequence[str] = CLASSIFIERS,
    transcribe: bool = False,
    name: str = "",
    progress: Progress | None = None,
    **request_options: Any,
) -> Iterator[Run]:
    """Yield the run each time it is saved, and last of all finished.

    With `transcribe`, Whisper's words stand in for the corpus's text and dialogue.
    Closing the iterator, or raising from `progress`, cancels it.
    """
    if transcribe and not corpus.has_audio:
        raise SercueError(f"{corpus.name} has a cue table and no audio for Whisper to transcribe.")
    parts = make_split(corpus, split)
    outputs, unavailable = _outputs(corpus, analyzer, classifiers)
    reads = outputs.keys() != {"whisper_kan"}
    llm = hub.fingerprint(analyzer.model.speechcue.base) if reads else None
    info = new_run(
        corpus,
        parts,
        fingerprint=cache.key(analyzer.fingerprint, llm, list(outputs)),
        name=name,
        model=analyzer.model.name,
        protocol=protocol or protocols.default_protocol(parts),
        options=request_options | ({"transcribe": True} if transcribe else {}),
        outputs=outputs,
        unavailable=unavailable,
        seen_speakers=_seen_speakers(analyzer, corpus, parts),
    )
    run = store.stored_run(info.id)
    if run and _skipped_a_readable_clip(run, corpus, parts):
        # From the start, since thresholds may have lacked clips too. The cache has the others.
        info = replace(info, id=run.info.id)
        run = None
    if run and run.info.root != info.root:
        run = store.save(replace(run, info=replace(run.info, root=info.root, corpus=info.corpus)))
    if run and run.info.finished:
        yield run
        return

    clips = with_keys(corpus, parts.test)
    progress = progress or (lambda stage, done, total: None)
    options = {"labels": corpus.labels, "classifiers": tuple(outputs), **request_options}
    requests = protocols.plan(analyzer, corpus, parts, info.protocol, progress, **options)
    if transcribe:
        requests = {clip_id: _without_words(request) for clip_id, request in requests.items()}
        clips = clips.assign(text=None)  # so that the rows take the transcripts
    info = run.info if run else info
    results = analyzer.analyze_many(requests[x] for x in clips["id"][info.done :])
    batch: list[Analysis | Failure] = []
    due = time.monotonic() + SAVE_SECONDS
    try:
        for done, result in enumerate(results, info.done + 1):
            batch.append(result)
            progress("Evaluating", done, info.total)
            if (now := time.monotonic()) >= due and done < info.total:
                run, batch = _save_more(run, info, clips, batch, analyzer.model), []
                due = now + max(SAVE_SECONDS, (time.monotonic() - now) / _MOST_TIME_SAVING)
                if len(run.clips):
                    yield run
    finally:
        if batch:
            run = _save_more(run, info, clips, batch, analyzer.model)
    assert run is not None
    yield _finish(run)


def _skipped_a_readable_clip(run: Run, corpus: Corpus, split: Split) -> bool:
    """A clip may have been missing only for a moment, as on a disk that was unmounted."""
    skipped = split.test[split.test["id"].isin([clip.id for clip in run.info.skipped])]
    return bool(protocols.measure_clips(corpus, skipped))


def _without_words(request: Request) -> Request:
    """The speaker stays only where the protocol's thresholds are looked up by speaker."""
    speaker = request.speaker if request.thresholds else None
    return replace(request, text=None, context=(), speaker=speaker)


def _seen_speakers(analyzer: Analyzer, corpus: Corpus, split: Split) -> tuple[str, ...]:
    known_as = corpus.format if corpus.format in PUBLISHED_FORMATS else corpus.name
    return tuple(sorted(analyzer.model.trained_on(known_as).intersection(split.test["speaker"])))


def _outputs(
    corpus: Corpus, analyzer: Analyzer, classifiers: Sequence[str]
) -> tuple[dict[str, tuple[str, ...]], dict[str, str]]:
    """The corpus's labels that each classifier can output, and why the others cannot run."""
    if not classifiers or not set(classifiers) <= set(CLASSIFIERS):
        raise SercueError(f"Choose classifiers from {', '.join(CLASSIFIERS)}.")
    outputs, unavailable = {}, {}
    for classifier in (name for name in CLASSIFIERS if name in classifiers):
        known = analyzer.model.labels(classifier)
        if classifier != "speechcue" and not corpus.has_audio:
            unavailable[classifier] = "it needs audio, and this corpus has a cue table instead"
        elif not known:
            unavailable[classifier] = "it has not been fitted for this pair of classifiers"
        elif labels := tuple(label for label in corpus.labels if label in known):
            outputs[classifier] = labels
        else:
            unavailable[classifier] = "it outputs none of these labels; train on this corpus"
    if not outputs:
        raise SercueError(" ".join(f"{x} is unavailable: {y}." for x, y in unavailable.items()))
    return outputs, unavailable


def _save_more(
    run: Run | None,
    info: RunInfo,
    planned: pd.DataFrame,
    batch: list[Analysis | Failure],
    model: Model,
) -> Run:
    info = run.info if run else info
    clips = planned.iloc[info.done : info.done + len(batch)]
    skipped = [
        Skipped(clip_id, file, result.reason)
        for clip_id, file, result in zip(clips["id"], clips["file"], batch, strict=True)
        if isinstance(result, Failure)
    ]
    analyses = [result for result in batch if isinstance(result, Analysis)]
    probabilities = {
        name: pd.DataFrame([_probabilities(x, name) for x in analyses], columns=labels)
        for name, labels in info.outputs.items()
    }
    used = clips[[isinstance(result, Analysis) for result in batch]]
    table = rows.tabulate(used, analyses, probabilities)
    familiar = used.loc[[model.has_heard(analysis.digest) for analysis in analyses]]
    seen = {*info.seen_speakers, *familiar["speaker"].fillna(UNNAMED)}
    embeddings = rows.stack_embeddings(analyses)
    if run and len(run.clips):
        table = pd.concat([run.clips, table], ignore_index=True)
        if run.embeddings is not None:
            added = [] if embeddings is None else [embeddings]
            embeddings = np.concatenate([run.embeddings, *added], dtype=np.float16)
    info = replace(
        info,
        done=info.done + len(batch),
        skipped=(*info.skipped, *skipped),
        seen_speakers=tuple(sorted(seen)),
    )
    return store.save(rows.assemble(info, table, embeddings))


def _probabilities(analysis: Analysis, classifier: str) -> dict[str, float]:
    return {} if classifier in analysis.withheld else analysis.predictions[classifier].probabilities


def _finish(run: Run) -> Run:
    if run.clips.empty:
        store.delete_run(run.info.id)
        last = run.info.skipped[-1]
        raise SercueError(f"No clip could be evaluated. {last.file}: {last.reason}")
    silent = {name: UNREAD for name in run.info.classifiers if run.clips[name].isna().all()}
    outputs = {name: labels for name, labels in run.info.outputs.items() if name not in silent}
    if not outputs:
        store.delete_run(run.info.id)
        raise SercueError(" ".join(f"{x} is unavailable: {y}." for x, y in silent.items()))
    info = replace(
        run.info, finished=True, outputs=outputs, unavailable=run.info.unavailable | silent
    )
    return store.save(condense(replace(run, info=info)))
