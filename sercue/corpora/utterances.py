"""A folder of recordings, as a clip for each utterance or for each segment saved beside them."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from sercue.corpora import files, iemocap, msp_podcast, segments
from sercue.corpora.fields import find_split
from sercue.corpora.listing import DUPLICATE, Entry, Listing, with_unique_ids
from sercue.corpora.recordings import MAX_SECONDS, WHOLE, Span
from sercue.corpora.sheets import SUFFIXES
from sercue.corpora.sidecars import Sidecars, TimedText
from sercue.errors import SercueError
from sercue.storage import cache as stored
from sercue.storage.digests import file_digests

NO_SPEECH = "no speech was found"
_STAGE = "Percent cut into utterances"
_CUTTING_VERSION = 1  # raise it when the same sound would be cut elsewhere

Progress = Callable[[str, int, int], None]  # stage, done, total; raising from it cancels
Segments = Sequence[TimedText] | str  # or the reason why there are none


def read(root: Path, progress: Progress | None = None) -> Listing:
    recordings, entries = list_recordings(root)
    beside = cache(Sidecars)
    # All the sidecars come first, so that a damaged one is reported before the long work.
    paths = [Path(str(recording.path)) for recording in recordings]
    given = [beside(path.parent).segments(path.name) for path in paths]
    cut = _cut([path for path, found in zip(paths, given, strict=True) if not found], progress)
    spans = {}
    for recording, path, found in zip(recordings, paths, given, strict=True):
        length = segments.stated_length(str(path)) if found else None
        fault, length = (length, None) if isinstance(length, str) else (None, length)
        for entry, span in _clips(recording, fault or found or cut[path], length):
            entries.append(entry)
            if span != WHOLE:
                spans[entry.id] = span
    unread = files.documents(root, *SUFFIXES)[:1]
    return Listing(
        root.name,
        "recordings",
        entries,
        licensed=iemocap.holds_its_audio(recordings) or msp_podcast.holds_msp_podcast(recordings),
        needs_labels=False,
        spans=spans,
        notes=tuple(f"{x} was not read: it lacks the columns file and label." for x in unread),
    )


def list_recordings(root: Path) -> tuple[list[Entry], list[Entry]]:
    """The files to be cut, and those that cannot be."""
    usable, excluded, names = [], [], set()
    for entry in with_unique_ids([Entry(*clip) for clip in files.audio_files(root)]):
        if reason := files.fault(entry.path) or (DUPLICATE if entry.id in names else None):
            excluded.append(replace(entry, reason=reason))
            continue
        names.add(entry.id)
        folders = str(entry.file).split("/")[:-1]
        split = next(filter(None, map(find_split, folders)), None)
        split = "test" if split == "evaluation" else split
        usable.append(replace(entry, dialogue=files.stem_of(str(entry.file)), split=split))
    return usable, excluded


def _clips(recording: Entry, found: Segments, length: float | None) -> Iterator[tuple[Entry, Span]]:
    """With the recording's `length`, the segments are fitted into it."""
    if isinstance(found, str):
        yield replace(recording, dialogue=None, reason=found), WHOLE
        return
    speakers: dict[Span, list[str | None]] = {}
    for turn, (start, end, speaker, text, label) in enumerate(found):
        entry = replace(recording, turn=turn, speaker=speaker, text=text, label=label)
        span = Span(round(max(start, 0.0), 3), round(end, 3))
        if round(end, 3) <= span.start or (length and start >= length):
            reason = segments.BACKWARDS if end - start < 0.001 else segments.OUTSIDE
            entry = replace(entry, path=None, reason=reason)
        elif length:  # the last subtitle often outlasts the sound
            span = segments.within(span._replace(end=round(min(end, length), 3)), length)
        name = entry.id if span == WHOLE else segments.clip_id(entry.id, span)
        if speaker not in (together := speakers.setdefault(span, [])):
            together.append(speaker)
        place = together.index(speaker)  # two people may speak at once
        yield replace(entry, id=f"{name}-{place + 1}" if place else name), span


def _cut(paths: Sequence[Path], progress: Progress | None) -> dict[Path, Segments]:
    """Each recording's utterances are stored as they are found, so that a second try resumes."""
    if not paths:
        return {}
    digests = file_digests(map(str, paths))
    keys = {x: stored.key("utterances", _CUTTING_VERSION, digests.get(str(x))) for x in paths}
    known = stored.read(list(keys.values()))
    sizes = {path: path.stat().st_size for path in paths}
    pending = [path for path in paths if keys[path] not in known]
    total = sum(sizes.values())
    done = total - sum(sizes[path] for path in pending)

    def report(path: Path, share: float) -> None:
        if progress:
            progress(_STAGE, min(int(100 * (done + share * sizes[path]) / total), 99), 100)

    faults = {}
    for path in pending:
        try:
            known[keys[path]] = json.dumps(_utterances(path, partial(report, path))).encode()
            stored.write({keys[path]: known[keys[path]]})
        except _Undecodable as fault:
            faults[path] = str(fault)
        done += sizes[path]
    if progress and pending:
        progress(_STAGE, 100, 100)
    return {
        path: faults.get(path) or [TimedText(*x) for x in json.loads(known[key])] or NO_SPEECH
        for path, key in keys.items()
    }


class _Undecodable(Exception):
    pass


def _utterances(path: Path, report: Callable[[float], None]) -> list[tuple[float, float]]:
    from sercue import audio  # here, so that listing corpora loads no decoder
    from sercue.audio import speech

    report(0)
    try:
        samples = audio.load(path, max_seconds=MAX_SECONDS)
    except SercueError as error:
        raise _Undecodable(error) from error
    spans = []
    for span in speech.utterances(samples):
        spans.append(span)
        report(min(span[1] * audio.SAMPLE_RATE / len(samples), 1))
    return spans
