"""The agreed corpus with its audio, in forms that sercue and other tools read."""

import json
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal

import pandas as pd

from sercue import audio, storage
from sercue.annotation import adjudication, ratings, tiers
from sercue.annotation.clips import TaskClips, clips_of
from sercue.annotation.tasks import Task
from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.storage import limits, spreadsheet

Form = Literal["table", "audiofolder", "textgrid", "elan"]
Files = Iterator[tuple[str, Path | bytes]]
_DESCRIBED = ["speaker", "text", "gender", "session", "dialogue", "turn", "split"]


def export_corpus(
    task: Task, corpus: Corpus, form: Form, path: Path, *, classifier: str | None = None
) -> None:
    """Write a ZIP archive of one folder. `classifier` labels the clips that people have not."""
    clips = clips_of(task)
    given = ratings.standing(task, clips)
    agreed = _with_audio(_agreed(task, clips, given, classifier), corpus)
    files = {
        "table": partial(_table_files, task, given),
        "audiofolder": partial(_audiofolder, task),
        "textgrid": partial(_tiered, ".TextGrid", tiers.write_textgrid),
        "elan": partial(_tiered, ".eaf", tiers.write_elan),
    }[form](agreed, corpus)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with zipfile.ZipFile(whole := Path(folder, "zip"), "w", strict_timestamps=False) as out:
                for name, content in files:
                    if isinstance(content, Path):
                        out.write(content, f"{path.stem}/{name}")
                    else:
                        out.writestr(f"{path.stem}/{name}", content)
                out.writestr(f"{path.stem}/history.json", _history(task, clips))
            whole.replace(path)
    except OSError as error:
        raise SercueError(f"Cannot export {path.name}: {error.strerror}.") from error


def export_ratings(task: Task, path: Path, *, classifier: str | None = None) -> None:
    """The table alone, as CSV. It needs no audio, and names the files as their corpus does."""
    clips = clips_of(task)
    given = ratings.standing(task, clips)
    storage.write_bytes(path, _table(task, given, _agreed(task, clips, given, classifier)))


def _agreed(
    task: Task, clips: TaskClips, given: pd.DataFrame, classifier: str | None
) -> pd.DataFrame:
    found = adjudication.outcomes(task, clips, given)
    label = found["label"].astype(object)
    source = pd.Series("person", label.index, object).where(label.notna())
    origin = found["state"].astype(object)
    if classifier and clips.run:
        clips.run.outputs(classifier)
        predicted = clips.present[classifier]
        filled = label.isna() & predicted.notna() & (origin != "left out")
        label, source = label.mask(filled, predicted), source.mask(filled, "model")
        origin = origin.mask(filled, classifier)
    described = clips.present.reindex(columns=["id", "file", "start", "end", *_DESCRIBED])
    means = found[list(task.design.scale_columns.values())]
    return described.assign(label=label, label_source=source, label_from=origin).join(means)


def _with_audio(agreed: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """The files lie side by side, since a folder's name could be taken for a label."""
    listed = corpus.clips.set_index("id").reindex(agreed["id"]).set_axis(agreed.index)
    lacking = listed["path"].isna() & ~agreed["id"].isin(corpus.embedded)
    if lacking.any():
        raise SercueError(
            f"The audio of {agreed['id'][lacking].iloc[0]} is not in {corpus.name}. "
            "Put it back, or export the ratings alone."
        )
    spans = [corpus.spans.get(clip_id, (None, None))[:2] for clip_id in agreed["id"]]
    sources = listed["path"].where(listed["path"].notna(), agreed["id"] + ".wav")
    names = dict(zip(sources.unique(), _distinct(map(Path, sources.unique())), strict=True))
    return agreed.assign(
        **pd.DataFrame(spans, agreed.index, ["start", "end"], float),
        file=sources.map(names),
        path=listed["path"],
        split=listed["split"],  # so that test clips stay test clips
    )


def _distinct(files: Iterable[Path]) -> Iterator[str]:
    """Names that any file system takes, no two with one stem."""
    taken: set[str] = set()
    for file in files:
        stem = re.sub(r'[\\:*?"<>|\x00-\x1f]', "_", file.stem).lstrip(".")
        stems = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        stem = next(x for x in stems if x.casefold() not in taken)
        taken.add(stem.casefold())
        yield stem + file.suffix


def _sound(clip: pd.Series, corpus: Corpus) -> bytes:
    source = corpus.audio(clip["id"])
    assert source is not None
    return audio.to_wav(audio.load(source, max_seconds=limits.MAX_RECORDING_SECONDS))


def _recording(clip: pd.Series, corpus: Corpus) -> Path | bytes:
    return Path(clip["path"]) if pd.notna(clip["path"]) else _sound(clip, corpus)


def _table(task: Task, given: pd.DataFrame, agreed: pd.DataFrame) -> bytes:
    scales = list(task.design.scale_columns.values())
    said = ["rater", "label", "second_label", *scales, "note", "made", "segment_changed"]
    rows = agreed.drop(columns=scales).rename(columns={"label": "agreed_label"})
    rows = rows.join(_dated(given).set_index("clip")[said]).assign(blind=task.design.blind)
    about = rows[["file", "start", "end", *_DESCRIBED]].dropna(axis=1, how="all")
    columns = [*about, *said, "blind", "agreed_label", "label_source", "label_from"]
    return spreadsheet.to_csv(rows[columns].reset_index(drop=True))


def _table_files(task: Task, given: pd.DataFrame, agreed: pd.DataFrame, corpus: Corpus) -> Files:
    yield "ratings.csv", _table(task, given, agreed)
    for _, clip in agreed.drop_duplicates("file").iterrows():
        yield clip["file"], _recording(clip, corpus)


def _audiofolder(task: Task, agreed: pd.DataFrame, corpus: Corpus) -> Files:
    """A file for each clip that has a label."""
    if (agreed := agreed.dropna(subset="label")).empty:
        raise SercueError("No clip has a label yet. Wait for the raters, or settle some clips.")
    cut = agreed["start"].notna()
    names = (agreed["id"].str.replace("/", "-") + ".wav").where(cut, agreed["file"])
    agreed = agreed.assign(file_name=list(_distinct(map(Path, names))))
    columns = ["file_name", "label", "label_source", "label_from", *_DESCRIBED]
    metadata = agreed[[*columns, *task.design.scale_columns.values()]].dropna(axis=1, how="all")
    yield "metadata.jsonl", metadata.to_json(orient="records", lines=True).encode()
    for is_cut, (_, clip) in zip(cut, agreed.iterrows(), strict=True):
        yield clip["file_name"], (_sound if is_cut else _recording)(clip, corpus)


def _tiered(suffix: str, write: Callable[..., None], agreed: pd.DataFrame, corpus: Corpus) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        for name, clips in agreed.groupby("file", sort=False):
            recording = _recording(clips.iloc[0], corpus)
            stated = audio.stated_seconds(recording) if isinstance(recording, Path) else None
            seconds = stated or len(audio.load(recording)) / audio.SAMPLE_RATE
            path = Path(folder, name).with_suffix(suffix)
            write(tiers.tiers_of(clips.fillna({"start": 0, "end": seconds})), path, name, seconds)
            yield from ((name, recording), (path.name, path))


def _history(task: Task, clips: TaskClips) -> str:
    """Also the ratings that were revised, and those of segments that are no more."""
    heard = clips.stored[["id", "file", "start", "end"]]
    log = _dated(ratings.history(task)).join(heard, on="heard").drop(columns="heard")
    content = {**vars(task.design), "ratings": json.loads(log.to_json(orient="records"))}
    return json.dumps(content, ensure_ascii=False, indent=1)


def _dated(given: pd.DataFrame) -> pd.DataFrame:
    times = pd.to_datetime(given["made"].astype("int64"), unit="ms")
    return given.assign(made=times.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
