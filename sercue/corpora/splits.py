"""Which clips are scored, and which ones a model may learn from when they are."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from sercue.corpora import ravdess
from sercue.corpora.corpus import Corpus
from sercue.errors import SercueError

RANDOM = "random-80-20"
VALIDATION_SHARE = 0.1
_OFFICIAL = ("test", "validation", "train")
_MOST_SPEAKER_FOLDS = 12  # with more speakers than this, they are grouped into _FOLDS folds
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of `corpus.clips`, with their index. The three parts never overlap."""

    name: str
    train: pd.DataFrame = field(repr=False)
    validation: pd.DataFrame = field(repr=False)
    test: pd.DataFrame = field(repr=False)  # the clips to score
    leaks_speakers: bool

    def cut(self, train_clips: int | None, test_clips: int | None = None) -> Self:
        """A fixed random subset, with about a fifth as many validation as training clips."""
        return replace(
            self,
            train=subset(self.train, train_clips),
            validation=subset(self.validation, train_clips and 4 + train_clips // 5),
            test=subset(self.test, test_clips),
        )


def split_names(corpus: Corpus) -> list[str]:
    """The splits that this corpus offers, its default first."""
    present = set(corpus.clips["split"])
    names = [*(name for name in _OFFICIAL if name in present), "all", *_folds(corpus)]
    if "test" not in present:
        names.insert(0, names.pop(names.index("all")))
    return [*names, RANDOM] if len(corpus.clips) >= 5 else names


def make_split(corpus: Corpus, name: str | None = None) -> Split:
    """Split by `name`; by default the test split if there is one, else all clips."""
    clips, offered = corpus.clips, split_names(corpus)
    name = offered[0] if name is None else {"dev": "validation"}.get(name, name)
    if name not in offered:
        raise SercueError(
            f"{corpus.name} has no split {name[:40]!r}. Choose from {', '.join(offered)}."
        )
    if name in ("all", "train"):
        test = clips if name == "all" else clips[clips["split"] == name]
        return Split(name, clips[:0], clips[:0], test, leaks_speakers=False)
    if name in _OFFICIAL:
        test, train = clips[clips["split"] == name], clips[clips["split"] == "train"]
        validation = clips[clips["split"] == "validation"] if name == "test" else clips[:0]
        if validation.empty:
            train, validation = carve_validation(train)
    else:
        scored = (
            clips["id"].isin(draw(clips["id"], 0.2)) if name == RANDOM else _folds(corpus)[name]
        )
        test = clips[scored]
        train, validation = carve_validation(clips[~scored])
    heard = {*train["speaker"].dropna(), *validation["speaker"].dropna()}
    leaks = name == RANDOM or not heard.isdisjoint(test["speaker"].dropna())
    return Split(name, train, validation, test, leaks)


def carve_validation(clips: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Set a tenth aside: whole speakers where they are known, else dialogues, else clips."""
    for unit in ("speaker", "dialogue", "id"):
        if clips[unit].notna().all() and clips[unit].nunique() >= 3:
            held = clips[unit].isin(draw(clips[unit], VALIDATION_SHARE))
            if VALIDATION_SHARE / 2 <= held.mean() < 0.5:
                return clips[~held], clips[held]
    return clips, clips[:0]


def subset(clips: pd.DataFrame, most: int | None) -> pd.DataFrame:
    """Whole dialogues as far as possible: their targets share tokens, so they cost far less."""
    if most is None:
        return clips
    units = clips["dialogue"].where(clips["dialogue"].notna(), clips["id"])
    places = {unit: place for place, unit in enumerate(shuffled(units))}
    return clips.loc[units.map(places).sort_values(kind="stable").index[:most].sort_values()]


def draw(names: Iterable[str], share: float) -> list[str]:
    """A share of the distinct names, at least one, and the same on every machine."""
    order = shuffled(names)
    return order[: max(1, round(share * len(order)))]


def shuffled(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: hashlib.sha256(name.encode()).digest())


def _folds(corpus: Corpus) -> dict[str, pd.Series]:
    """For each fold that leaves something to train on, which clips it holds out."""
    clips = corpus.clips
    sessions = sorted(clips["session"].dropna().unique())
    folds = {f"session-{session}": clips["session"] == session for session in sessions[:100]}
    speakers = sorted(clips["speaker"].dropna().unique())
    if corpus.format == "ravdess":
        groups = {f"fold-{n}": list(actors) for n, actors in enumerate(ravdess.FOLDS, 1)}
    elif len(speakers) <= _MOST_SPEAKER_FOLDS:
        groups = {f"speaker-{speaker}": [speaker] for speaker in speakers}
    else:
        groups = {f"fold-{n + 1}": shuffled(speakers)[n::_FOLDS] for n in range(_FOLDS)}
    folds |= {name: clips["speaker"].isin(group) for name, group in groups.items()}
    return {name: held for name, held in folds.items() if held.any() and not held.all()}
