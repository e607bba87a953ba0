"""Names a run after everything that decides its results, so that asking again finds it."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable
from datetime import datetime
from importlib import metadata
from typing import Any

import pandas as pd

import sercue
from sercue.classifiers.interface import Classifier
from sercue.corpora import Corpus
from sercue.corpora.splits import Split
from sercue.evaluation.runs import RunInfo, Skipped
from sercue.storage.digests import file_digests

# Raise it when the same clips and model would give other rows, as after a change to the prompt.
RESULTS_VERSION = 2
_LIBRARIES = ("torch", "transformers", "peft", "pykan", "onnxruntime", "praat-parselmouth")


def fingerprint_of(classifiers: Iterable[Classifier]) -> list[tuple[str, str]]:
    """One that has no fingerprint may have changed, so it never equals what it was before."""
    return [(x.name, x.fingerprint or uuid.uuid4().hex) for x in classifiers]


def new_run(corpus: Corpus, split: Split, *, fingerprint: str = "", **settings: Any) -> RunInfo:
    """A run with no clip done yet, by the model with `fingerprint`. `settings` fill RunInfo."""
    recipe = [RESULTS_VERSION, fingerprint, split.name, list(split.test["id"]), corpus.labels]
    deciding = {name: settings.get(name) for name in ("name", "model", "protocol", "options")}
    deciding |= {"owner": settings["owner"]} if settings.get("owner") else {}
    digest = hashlib.sha256(json.dumps([recipe, deciding], sort_keys=True).encode())
    _add_content(digest, corpus)
    words = re.findall(r"[a-z0-9]+", f"{corpus.name[:40]} {split.name[:30]}".lower())
    unreadable = _within(corpus.excluded[corpus.excluded["unreadable"]], split)
    return RunInfo(
        id="-".join([*words, digest.hexdigest()[:10]]),
        corpus=corpus.name,
        format=corpus.format,
        root=str(corpus.root),
        licensed=corpus.licensed,
        label_set=corpus.label_set,
        labels=corpus.labels,
        split=split.name,
        total=len(split.test),
        own_transcripts=int(split.test["text"].count()),
        created=datetime.now().isoformat(timespec="seconds"),
        leaks_speakers=split.leaks_speakers,
        skipped=tuple(Skipped(*entry) for entry in unreadable[["id", "file", "reason"]].to_numpy()),
        excluded=corpus.excluded["reason"].value_counts().to_dict(),
        versions={"sercue": sercue.__version__} | {x: metadata.version(x) for x in _LIBRARIES},
        **settings,
    )


def _add_content(digest: "hashlib._Hash", corpus: Corpus) -> None:
    """Every clip counts, since the others give thresholds and context. No path or file time does,
    nor a column that this corpus leaves empty."""
    for table in (corpus.clips, corpus.turns, corpus.excluded, corpus.scales):
        described = table.drop(columns=["path", "file"], errors="ignore").dropna(axis=1, how="all")
        digest.update(described.to_csv(lineterminator="\n").encode())
    files = list(corpus.clips["path"].dropna())
    if corpus.embedded:
        tables = [corpus.root] if corpus.root.is_file() else sorted(corpus.root.rglob("*.parquet"))
        files += map(str, tables)
    contents = file_digests(files)
    digest.update(json.dumps([contents.get(file) for file in files]).encode())


def _within(excluded: pd.DataFrame, split: Split) -> pd.DataFrame:
    """Leave out the excluded clips that plainly belong to another part of the corpus."""
    if split.name in ("test", "validation", "train"):
        column = "split"
    elif split.name.startswith(("session", "speaker", "fold")):
        column = "session" if split.name.startswith("session") else "speaker"
    else:
        return excluded
    part = excluded[column]
    return excluded[part.isna() | part.isin(split.test[column])]
