"""A folder of recordings as one stored conversation. Only one recording is in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sercue.analysis import Analyzer
from sercue.conversations import stored as conversations
from sercue.conversations import stored_segments
from sercue.conversations.conversation import Conversation
from sercue.conversations.editor import Editor, stored_options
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
    stored_segments.save(stored, Conversation(analyzer, options or stored_options(stored)))


def judge_all(
    stored: Stored, analyzer: Analyzer, options: Request, progress: Progress
) -> Iterator[dict[str, Any]]:
    """Each recording's `analyze` object, or its `error`. What was judged before is not again."""
    for number, file in enumerate(list(stored.recordings), 1):
        request = replace(options, name=str(stored.path_of(file)))
        stage = f"{file} ({number} of {len(stored.recordings)})"
        yield _judged(stored, file, analyzer, request, partial(progress, stage))
    close(stored, analyzer, options)


def _judged(
    stored: Stored,
    file: str,
    analyzer: Analyzer,
    request: Request,
    report: Callable[[int, int], None],
) -> dict[str, Any]:
    if not stored.recordings[file].failure:
        try:
            editor = Editor(stored, file, analyzer, options=request)
            editor.find_next()
        except SercueError as error:
            give_up(stored, file, str(error))
        else:
            _work_through(editor, report)
    if failure := stored.recordings[file].failure:
        return {"file": request.name, "error": failure}
    whole = summed_up(analyzer, request, editor.segments, editor.sound.seconds)
    return replace(whole, segments=tuple(editor.segments)).to_json()


def _work_through(editor: Editor, report: Callable[[int, int], None]) -> None:
    total = int(editor.sound.seconds) + 1
    try:
        while editor.step():
            editor.save(if_due=True)
            report(int(editor.reached), total)
    finally:
        editor.save()
    report(total, total)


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
