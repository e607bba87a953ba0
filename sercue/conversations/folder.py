"""A folder of recordings as one stored conversation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sercue.analysis import Analyzer
from sercue.conversations import conversation, groups, stored_segments
from sercue.conversations import stored as conversations
from sercue.conversations.reader import Reader, save_together, stored_options
from sercue.conversations.recording import summed_up
from sercue.conversations.stored import Recording, Stored
from sercue.corpora import Corpus, files, iemocap, msp_podcast, utterances
from sercue.errors import SercueError
from sercue.evaluation.identity import RESULTS_VERSION, fingerprint_of
from sercue.evaluation.runs import Run, RunInfo, rating_column
from sercue.results import Progress, Request
from sercue.storage import cache
from sercue.storage.digests import file_digests


def open_folder(
    path: str | Path, analyzer: Analyzer, settings: dict[str, Any], *also: object, **fields: Any
) -> Stored:
    """The same folder, settings and fields give the same conversation, brought up to date.

    `settings` fill each `Recording`, and `fields` the conversation. `also` decides results too.
    """
    root = Path(files.unquoted(str(path))).expanduser().resolve()
    if not (str(path).strip() and root.is_dir()):
        raise SercueError(f"There is no folder {path}.")
    usable, excluded = utterances.list_recordings(root)
    if not usable:
        raise SercueError(f"{root} holds no recording that can be read.")
    judges = RESULTS_VERSION, analyzer.fingerprint, fingerprint_of(analyzer.classifiers.values())
    chosen = sorted((name, x) for name, x in (settings | fields).items() if x and name != "model")
    digest = cache.key(str(root), judges, chosen, [*filter(None, also)])
    stored = Stored(conversations.new_id(root.name, digest), root.name, {}, **fields)
    if not conversations.exists(stored.id):
        stored.write()
    digests = file_digests(str(entry.path) for entry in usable)
    with stored.locked():
        stored = conversations.load(stored.id)
        earlier, stored.recordings = stored.recordings, {}
        for entry in sorted([*usable, *excluded], key=lambda entry: str(entry.file)):
            file, digest = str(entry.file), digests.get(str(entry.path), "")
            state = earlier.get(file)
            if state is None or state.digest != digest:
                state = Recording(str(entry.path), digest, replaced=True, **settings)
            if not state.complete:  # what could not be read is tried again
                state.failure = entry.reason or ""
            stored.recordings[file] = state
        stored.licensed = iemocap.holds_its_audio(usable) or msp_podcast.holds_msp_podcast(usable)
        stored.classifiers = tuple(analyzer.classifiers)
        stored.write()
    return stored


def copy_id(info: RunInfo, owner: str) -> str:
    return conversations.new_id(info.corpus, cache.key(info.id, owner))


def copy_of(run: Run, corpus: Corpus, owner: str) -> Stored:
    """An evaluated folder, to be edited. The run itself stays as it is."""
    info = run.info
    if not conversations.exists(own_id := copy_id(info, owner)):
        paths = corpus.clips[corpus.clips["file"].isin(run.clips["file"])].groupby("file")["path"]
        Stored(
            own_id,
            info.corpus,
            {file: Recording(path, complete=True) for file, path in paths.first().items()},
            model=info.model_folder or info.model,
            language=info.options.get("language"),
            classifiers=info.classifiers,
            owner=owner,
            licensed=info.licensed,
            origin=info.id,
        ).write()
    return conversations.load(own_id)


def give_up(stored: Stored, file: str, reason: str) -> None:
    """One recording that cannot be read must not hold up the others."""
    with stored.locked():
        stored.recordings = conversations.load(stored.id).recordings
        stored.recordings[file].failure = reason
        stored.write()


def close(stored: Stored, analyzer: Analyzer, options: Request | None = None) -> None:
    """Have the run list what was given up, and lose the recordings that are gone."""
    heard = conversation.Conversation(analyzer, options or stored_options(stored))
    stored_segments.save(stored, heard, {})


def judge_all(
    stored: Stored, analyzer: Analyzer, options: Request, progress: Progress
) -> Iterator[dict[str, Any]]:
    """Each recording's `analyze` object, or its `error`. What was judged before is not again."""
    numbers = {file: number for number, file in enumerate(stored.recordings, 1)}
    opened = ((file, _reader(stored, file, analyzer, options)) for file in numbers)
    for group in groups.short_together(opened, lambda x: x[1].sound.seconds if x[1] else 0):
        if len(group) > 1:
            _judge_together([reader for _, reader in group if reader])
        for file, reader in group:
            if reader:
                _work_through(reader, f"{file} ({numbers[file]} of {len(numbers)})", progress)
            request = replace(options, name=str(stored.path_of(file)))
            if (failure := stored.recordings[file].failure) or not reader:
                yield {"file": request.name, "error": failure}
            else:
                whole = summed_up(analyzer, request, reader.segments, reader.sound.seconds)
                yield replace(whole, segments=tuple(reader.segments)).to_json()
    close(stored, analyzer, options)


def _reader(stored: Stored, file: str, analyzer: Analyzer, options: Request) -> Reader | None:
    if stored.recordings[file].failure:
        return None
    try:
        reader = Reader(stored, file, analyzer, options=options)
        reader.check()
    except SercueError as error:
        give_up(stored, file, str(error))
        return None
    return reader


def _judge_together(readers: Sequence[Reader]) -> None:
    """Short recordings fill no group alone. They are saved once all of them are judged."""
    for reader in readers:
        reader.read_all()
    conversation.judge_all([reader.conversation for reader in readers])
    save_together(readers)


def _work_through(reader: Reader, title: str, progress: Progress) -> None:
    total = int(reader.sound.seconds) + 1
    try:
        if reader.telling_apart:
            while reader.telling_apart and reader.step():
                progress(f"{title}, voices", int(reader.reached), total)
            progress(f"{title}, voices", total, total)
        while reader.step():
            reader.save(if_due=True)
            progress(title, int(reader.reached), total)
    finally:
        reader.save()
    progress(title, total, total)


def by_speaker(run: Run) -> pd.DataFrame:
    """For each recording and speaker: utterances, seconds, and each classifier's usual answer."""
    clips = run.clips.assign(speaker=run.clips["speaker"].fillna(""))
    groups = clips.assign(seconds=clips["end"] - clips["start"]).groupby(["file", "speaker"])
    table = groups.agg(utterances=("id", "size"), seconds=("seconds", "sum"))
    for name, labels in run.info.outputs.items():
        if labels:
            table[name] = groups[name].agg(_commonest)
        for scale in run.info.ratings.get(name, ()):
            table[f"{name} {scale}"] = groups[rating_column(name, scale)].mean()
    return table


def _commonest(labels: pd.Series) -> str:
    shares = labels.value_counts(normalize=True)
    return f"{shares.index[0]} {shares.iloc[0]:.0%}" if len(shares) else ""
