"""What a classifier is told about each clip of a corpus: the three protocols."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sercue.analysis import Analyzer
from sercue.classifiers.interface import Adaptable
from sercue.classifiers.speechcue.prompt import recent
from sercue.corpora import Corpus
from sercue.corpora.measuring import fit_thresholds, measure_clips, tabled_cues
from sercue.corpora.splits import Split
from sercue.cues import Thresholds
from sercue.errors import SercueError
from sercue.results import Analysis, Progress, Request, Turn

PROTOCOLS = ("alone", "corpus", "adapted")
ADAPTATION_CLIPS = 200  # more of a speaker's clips than this change nothing but the wait


def default_protocol(split: Split) -> str:
    return "alone" if split.train.empty else "corpus"


def plan(
    analyzer: Analyzer,
    corpus: Corpus,
    split: Split,
    protocol: str,
    progress: Progress | None = None,
    **options: Any,
) -> dict[str, Request]:
    """A request for each clip of `split.test`, by id. `options` are fields of every request."""
    if protocol not in PROTOCOLS:
        raise SercueError(f"Unknown protocol {protocol!r}. Choose from {', '.join(PROTOCOLS)}.")
    if protocol == "corpus" and split.train.empty:
        raise SercueError(
            f"The split {split.name} leaves no training clips to fit thresholds on. "
            "Choose another split, or the protocol alone or adapted."
        )
    if protocol == "alone" and not corpus.has_audio:
        raise SercueError(
            "A cue table is on another scale than the model's own thresholds. "
            "Choose the protocol corpus or adapted."
        )
    thresholds = None
    if protocol == "corpus":
        thresholds = fit_thresholds(corpus, split.train, progress)
    requests = requests_for(corpus, split.test, thresholds, protocol=protocol, **options)
    if protocol == "adapted":
        requests = _adapted(analyzer, corpus, split.test, requests, progress)
    if options.get("context_cues"):
        requests = with_context_cues(corpus, requests, analyzer.model.thresholds, progress)
    return requests


def requests_for(
    corpus: Corpus, clips: pd.DataFrame, thresholds: Thresholds | None = None, **options: Any
) -> dict[str, Request]:
    """Requests with each clip's words and dialogue. Only with thresholds is its gender used."""
    contexts = {
        clip_id: recent([Turn(turn.speaker or "", turn.text) for turn in earlier])
        for clip_id, earlier in _earlier_turns(corpus, clips).items()
    }
    has_audio, requests = corpus.has_audio, {}
    for clip in clips.itertuples():
        requests[clip.id] = Request(
            corpus.audio(clip.id) if has_audio else None,
            name=clip.file,
            text=clip.text,
            context=contexts.get(clip.id, ()),
            speaker=clip.speaker,
            group=clip.gender if thresholds else None,
            thresholds=thresholds,
            measurements=None if has_audio else tabled_cues(clip),
            clip_id=clip.id,
            **options,
        )
    return requests


def with_context_cues(
    corpus: Corpus,
    requests: Mapping[str, Request],
    fallback: Thresholds,
    progress: Progress | None = None,
) -> dict[str, Request]:
    """Give the earlier turns their own cues, where they are clips of the corpus."""
    earlier = _earlier_turns(corpus, corpus.clips[corpus.clips.id.isin(requests)])
    spoken = corpus.clips[corpus.clips.id.isin({t.id for turns in earlier.values() for t in turns})]
    measured = measure_clips(corpus, spoken, progress)
    genders = dict(zip(spoken.id, spoken.gender, strict=True))

    def heard(request: Request, turn: Turn, turn_id: str) -> Turn:
        if turn_id not in measured:
            return turn
        readings = (request.thresholds or fallback).read(
            measured[turn_id].measurements,
            speaker=turn.speaker,
            group=genders[turn_id] if request.thresholds else None,
            classes=request.classes,
        )
        return replace(turn, readings=readings)

    changed = {}
    for clip_id, request in requests.items():
        pairs = zip(request.context[::-1], earlier.get(clip_id, [])[::-1], strict=False)
        context = tuple(heard(request, turn, row.id) for turn, row in pairs)[::-1]
        changed[clip_id] = replace(request, context=context)
    return changed


def _earlier_turns(corpus: Corpus, clips: pd.DataFrame) -> dict[str, list[Any]]:
    """For each of `clips` in a dialogue, the rows of the turns with words before it."""
    earlier, wanted = {}, set(clips.id)
    said: dict[str, list[Any]] = defaultdict(list)
    for turn in corpus.turns[corpus.turns.dialogue.isin(clips.dialogue.dropna())].itertuples():
        if turn.id in wanted:
            earlier[turn.id] = list(recent(said[turn.dialogue]))
        if turn.text:
            said[turn.dialogue].append(turn)
    return earlier


def _adapted(
    analyzer: Analyzer,
    corpus: Corpus,
    clips: pd.DataFrame,
    requests: Mapping[str, Request],
    progress: Progress | None,
) -> dict[str, Request]:
    """Judge each clip against the same speaker's clips. No label is looked at."""
    if clips.speaker.isna().all():
        raise SercueError("The protocol adapted needs to know each clip's speaker.")
    adapted, done = dict(requests), 0
    if not corpus.has_audio:  # nothing tells which clips are plain, so all set the quantiles
        thresholds = fit_thresholds(corpus, clips, progress)
        for clip in clips.itertuples():
            adapted[clip.id] = replace(requests[clip.id], thresholds=thresholds, group=clip.gender)
        return adapted
    adaptable: Adaptable = analyzer.find(Adaptable)
    for speaker, own in clips.groupby("speaker"):
        known = own.sample(min(len(own), ADAPTATION_CLIPS), random_state=0).id
        bare = (Request(requests[x].audio, classifiers=(adaptable.name,)) for x in known)
        if heard := [x for x in analyzer.analyze_many(bare) if isinstance(x, Analysis)]:
            offset = adaptable.offset(np.array([clip.embedding for clip in heard]))
            heard = [analyzer.revise(clip, offset=offset) for clip in heard]
            thresholds = analyzer.model.thresholds.centred_on(
                [clip.measurements for clip in heard],
                list(map(adaptable.plainness, heard)),
                speaker=speaker,
            )
            for clip_id in own.id:
                adapted[clip_id] = replace(requests[clip_id], thresholds=thresholds, offset=offset)
        done += len(own)
        if progress:
            progress("Adapting to speakers", done, len(clips))
    return adapted
