"""One recording's segments, into the rows of its conversation's run and out of them."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sercue import storage
from sercue.conversations import stored as conversations
from sercue.conversations.conversation import Conversation, Segment, Span
from sercue.conversations.diarisation import AUTOMATIC_NAMES
from sercue.conversations.sound import Sound
from sercue.conversations.stored import Stored
from sercue.corpora import Corpus, conversation, listing, open_corpus
from sercue.corpora.files import stem_of
from sercue.corpora.measuring import measure_clips
from sercue.evaluation import lineup, rows, store
from sercue.evaluation.annotations import carry_over
from sercue.evaluation.reopen import stored_analysis
from sercue.evaluation.runs import Run, RunInfo, Skipped
from sercue.evaluation.succession import successors
from sercue.results import Prediction
from sercue.storage import cache

DETAILS_VERSION = 1
_NOTE = "Each utterance is judged after the ones before it."


class Former(NamedTuple):
    """A clip that an edit has replaced, and that people may have annotated."""

    file: str
    start: float
    end: float
    speaker: object
    key: str


def restore(stored: Stored, file: str, sound: Callable[[], Sound], into: Conversation) -> None:
    """No network runs."""
    if (run := stored.run()) is None or stored.recordings[file].replaced:
        return
    own, path = _rows(run).query("file == @file"), _details_path(stored, file)
    details = storage.read_json(path, version=DETAILS_VERSION) if path.is_file() else {}
    spans = list(zip(own["start"].tolist(), own["end"].tolist(), strict=True))
    evaluated = [span for span in spans if str(span) not in details]
    measured = {}
    if evaluated:  # by `sercue evaluate`, which leaves the measurements in the cache
        corpus = open_corpus(str(run.info.root))
        measured = measure_clips(corpus, corpus.clips[corpus.clips["id"].isin(own["id"])])

    def segment(span: Span, row: pd.Series) -> Segment:
        known, analysis = details.get(str(span), {}), stored_analysis(run, row)
        if row["id"] in measured:
            known = {"voice": measured[row["id"]].measurements.voice} | known
        heard, channel = tuple(known.get("heard", span)), known.get("channel")
        speaker = row["speaker"].removeprefix(_prefix(file)) if pd.notna(row["speaker"]) else None
        text = analysis.transcript if known.get("text_is_given") else None
        words, embedding = known.get("words", {}), known.get("embedding")
        measurements = replace(analysis.measurements, voice=tuple(known.get("voice", ())))
        analysis = replace(
            analysis,
            request=into.request(sound().cut(heard, channel), speaker, text),
            measurements=measurements,
            embedding=embedding and np.frombuffer(base64.b64decode(embedding), np.float32),
            withheld=known.get("withheld", {}),
            predictions={
                name: replace(x, words=Prediction(words[name])) if name in words else x
                for name, x in analysis.predictions.items()
            },
        )
        group = into.analyzer.model.thresholds.group_of([measurements], into.options.group)
        label = row["label"] if pd.notna(row["label"]) else None
        return Segment(*span, analysis, heard, group, label, channel, known.get("judged", ""))

    into.restore(map(segment, spans, (row for _, row in own.iterrows())), trusted=set(evaluated))


def save(
    stored: Stored,
    heard: Conversation,
    files: Mapping[str, Sequence[Segment]],
    former: Sequence[Former] = (),
) -> list[Former]:
    """Replace the rows of these files, and bring the run up to date. They were judged as `heard`.

    Returns the former clips that still have no successor.
    """
    with stored.locked():
        own = {file: stored.recordings[file] for file in files}
        stored.recordings = conversations.load(stored.id).recordings | own
        earlier = stored.run()
        before = _rows(earlier) if earlier else pd.DataFrame(columns=[*conversation.FIELDS, "key"])
        standing = {name for name, x in stored.recordings.items() if not x.replaced}
        before = before[before["file"].isin(standing)]
        others = before[~before["file"].isin(own)]
        if not (any(files.values()) or len(others)):
            stored.write()
            return list(former)
        run = _run(stored, heard, files, others, earlier)
        for file, segments in files.items():
            details = {str(segment.span): _details(segment) for segment in segments}
            storage.write_json(_details_path(stored, file), details, version=DETAILS_VERSION)
            stored.recordings[file].replaced = False
        store.save(run)
        stored.write()
    return _pass_on_annotations(before, run.clips, former)


def _run(
    stored: Stored,
    heard: Conversation,
    files: Mapping[str, Sequence[Segment]],
    others: pd.DataFrame,
    earlier: Run | None,
) -> Run:
    """The other recordings keep their rows. The corpus is written anew, and names every clip."""
    listed = [row for file, segments in files.items() for row in _listed(stored, file, segments)]
    own = pd.DataFrame(listed, columns=conversation.FIELDS)
    table = pd.concat([x for x in (others, own) if len(x)], ignore_index=True)
    table = table.sort_values("file", kind="stable")
    corpus = _write_corpus(stored, table)
    clips = rows.described(corpus, corpus.clips).set_index(table.index).sort_index()
    info = _info(stored, corpus, heard, earlier)
    renamed = clips[: len(others)].filter(["id", "key", "dialogue", "turn"])
    parts = [others.reset_index(drop=True).assign(**renamed)] if len(others) else []
    if analyses := [x.analysis for segments in files.values() for x in segments]:
        judged = rows.predictions_of(info, analyses)
        parts.append(rows.tabulate(clips[len(others) :], analyses, *judged))
    table = pd.concat(parts).sort_values("turn", ignore_index=True)
    texts = dict.fromkeys(["id", "key", "dialogue"], table["file"].dtype)
    table = table.drop(columns=["map_x", "map_y"], errors="ignore").astype(texts)
    return rows.assemble(info, table, None)


def _listed(stored: Stored, file: str, segments: Sequence[Segment]) -> Iterator[tuple[Any, ...]]:
    """One recording's speaker A is not another's."""
    state = stored.recordings[file]
    apart = len(stored.recordings) > 1 and (state.speakers or state.two_speakers)
    for x in segments:
        speaker = f"{_prefix(file)}{x.speaker}" if apart and x.speaker in AUTOMATIC_NAMES else None
        yield file, x.start, x.end, speaker or x.speaker, x.analysis.transcript, x.label


def _write_corpus(stored: Stored, table: pd.DataFrame) -> Corpus:
    fields = table[list(conversation.FIELDS)].astype(object)
    segments = fields.where(fields.notna(), None).to_dict("records")
    paths = {file: recording.path for file, recording in stored.recordings.items()}
    conversation.write(stored.folder, stored.name, paths, segments, licensed=stored.licensed)
    # A recording that is out of reach just now keeps its rows.
    found = replace(conversation.read(stored.folder), needs_files=False)
    return listing.assemble(found, stored.folder, None)


def _info(stored: Stored, corpus: Corpus, heard: Conversation, earlier: Run | None) -> RunInfo:
    asked = replace(corpus, labels=heard.options.labels or (), label_set=stored.label_set)
    described = lineup.choose(asked, heard.analyzer, heard.options.classifiers).description()
    if earlier and earlier.info.model == described["model"]:  # it may have had more classifiers
        for name in ("outputs", "ratings", "titles", "sources"):
            described[name] = getattr(earlier.info, name) | described[name]
    recordings = stored.recordings
    return RunInfo(
        id=stored.id,
        corpus=stored.name,
        format=conversation.FORMAT,
        root=str(stored.folder),
        licensed=stored.licensed,
        label_set=None,
        labels=corpus.labels,
        split="all",
        protocol=heard.options.protocol,
        total=len(corpus.clips),
        done=len(corpus.clips),
        created=stored.created,
        finished=all(recording.finished for recording in recordings.values()),
        skipped=tuple(
            Skipped(file, file, x.failure) for file, x in recordings.items() if x.failure
        ),
        name="Conversation",
        note=_NOTE,
        owner=stored.owner,
        **described,
    )


def _details(segment: Segment) -> dict[str, Any]:
    """What judging it again takes, and a run's row lacks."""
    analysis, embedding = segment.analysis, segment.analysis.embedding
    return {
        "heard": segment.heard,
        "channel": segment.channel,
        "judged": segment.judged,
        "text_is_given": segment.given_text is not None,
        "voice": analysis.measurements.voice,
        "withheld": analysis.withheld,
        "words": {
            name: x.words.probabilities for name, x in analysis.predictions.items() if x.words
        },
        "embedding": None if embedding is None else base64.b64encode(embedding.tobytes()).decode(),
    }


def _pass_on_annotations(
    before: pd.DataFrame, after: pd.DataFrame, former: Sequence[Former]
) -> list[Former]:
    """Each new clip takes over from the replaced ones whose place it has taken."""
    place = ["file", "start", "end"]
    old, new = (x.groupby(place)["key"].first().to_dict() for x in (before, after))
    moves = [(old[x], key) for x, key in new.items() if old.get(x, key) != key]
    gone = before[before["key"].isin([old[x] for x in old.keys() - new.keys()])]
    former = [*map(Former._make, gone[list(Former._fields)].to_numpy()), *former]
    added = {new[x] for x in new.keys() - old.keys()}
    for clip in former if added else ():
        found = successors(clip.start, clip.end, clip.speaker, after[after["file"] == clip.file])
        moves += [(clip.key, key) for key in found if key in added]
    if moves:
        carry_over(moves)
    succeeded = {old_key for old_key, _ in moves}
    return [clip for clip in former if clip.key not in succeeded]


def _rows(run: Run) -> pd.DataFrame:
    """A clip that is all of its recording has no times of its own."""
    times = run.clips.reindex(columns=["start", "end"])
    start = times["start"].fillna(0.0)
    return run.clips.assign(
        start=start.round(3), end=times["end"].fillna(start + run.clips["duration"]).round(3)
    )


def _prefix(file: str) -> str:
    return f"{stem_of(file)}/"


def _details_path(stored: Stored, file: str) -> Path:
    return stored.folder / f"details-{cache.key(file)[:12]}.json"
