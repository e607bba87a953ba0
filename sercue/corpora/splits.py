"""Which clips are scored, and which ones a model may learn from when they are."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from sercue.corpora.corpus import Corpus
from sercue.errors import SercueError
from sercue.labels import natural_key
from sercue.storage import limits

RANDOM = "random-80-20"
VALIDATION_SHARE = 0.1
_OFFICIAL = ("test", "validation", "train")
_MOST_SINGLE_FOLDS = 12  # with more speakers than this, they are grouped into _FOLDS folds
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
    names = [*(name for name in _OFFICIAL if name in present), "all", *_named_folds(corpus)]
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
        return Split(name, train, validation, test, _share_speakers(test, train, validation))
    if name == RANDOM:
        drawn = clips["id"].isin(draw(clips["id"], 0.2))
        return replace(_holding_out(name, clips, drawn), leaks_speakers=True)
    return _holding_out(name, clips, _named_folds(corpus)[name])


def folds(corpus: Corpus, kind: str | int | None = None) -> list[Split]:
    """Folds for cross-validation, which between them score every clip once.

    `kind` is "session", "speaker", or a number of folds that keep speakers apart. By default they
    are the published folds, else a few sessions, else a few speakers, else five folds.
    """
    clips = corpus.clips
    parts = _default_parts(corpus) if kind is None else _parts(corpus, str(kind).strip().lower())
    names = sorted(parts.unique(), key=natural_key)
    if len(names) > limits.MAX_FOLDS:
        raise SercueError(
            f"That makes {len(names):,} folds, and the limit is {limits.MAX_FOLDS}. "
            "Give a smaller number of folds, such as 5."
        )
    splits = [_holding_out(name, clips, parts == name) for name in names]
    if 0 < clips["speaker"].count() < len(clips):  # a clip without a speaker may be anyone's
        return [replace(split, leaks_speakers=True) for split in splits]
    return splits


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


def _holding_out(name: str, clips: pd.DataFrame, held: pd.Series) -> Split:
    rest, test = clips[~held], clips[held]
    return Split(name, *carve_validation(rest), test, _share_speakers(test, rest))


def _share_speakers(test: pd.DataFrame, *others: pd.DataFrame) -> bool:
    return any(part["speaker"].dropna().isin(test["speaker"]).any() for part in others)


def _named_folds(corpus: Corpus) -> dict[str, pd.Series]:
    """For each fold that leaves something to train on, which clips it holds out."""
    clips = corpus.clips
    kinds = [_each(clips, "session"), published := _published(corpus)]
    if clips["speaker"].nunique() <= _MOST_SINGLE_FOLDS:
        kinds.append(_each(clips, "speaker"))
    elif published.isna().all():
        kinds.append(_grouped(clips["speaker"], _FOLDS))
    held = {
        name: parts == name
        for parts in kinds
        for name in sorted(parts.dropna().unique(), key=natural_key)[: limits.MAX_FOLDS]
    }
    return {name: scored for name, scored in held.items() if not scored.all()}


def _default_parts(corpus: Corpus) -> pd.Series:
    """The name of each clip's fold."""
    clips, published = corpus.clips, _published(corpus)
    if published.notna().all() and published.nunique() > 1:
        return published
    sessions, speakers = clips["session"].nunique(), clips["speaker"].nunique()
    few_sessions = sessions <= _MOST_SINGLE_FOLDS and clips["session"].notna().all()
    if sessions > 1 and (few_sessions or speakers < 2):
        return _parts(corpus, "session")
    return _parts(corpus, "speaker" if speakers <= _MOST_SINGLE_FOLDS else str(_FOLDS))


def _parts(corpus: Corpus, kind: str) -> pd.Series:
    """The name of each clip's fold. The clips without a session or speaker stay together."""
    clips, column = corpus.clips, "session" if kind == "session" else "speaker"
    if kind != column and not (kind.isdecimal() and len(kind) < 10 and int(kind) > 1):
        raise SercueError(
            f"Cannot make {kind[:40]!r} folds. Give session, speaker or a number from 2 up."
        )
    if (known := clips[column].nunique()) < 2:
        raise SercueError(
            f"{corpus.name} names {'only one' if known else 'no'} {column}, so folds cannot keep "
            f"{column}s apart. List its clips in a table with a {column} column."
        )
    if kind == column:
        return _each(clips, column).fillna(f"{column}-unknown")
    if (count := int(kind)) > known:
        raise SercueError(
            f"{corpus.name} has {known:,} speakers, too few for {count:,} folds that keep them "
            f"apart. Give at most {known:,}."
        )
    published = _published(corpus)
    keeps_apart = (
        published.notna().all() and published.groupby(clips["speaker"]).nunique().max() < 2
    )
    if keeps_apart and published.nunique() == count:
        return published
    parts = _grouped(clips["speaker"], count)
    parts = parts.fillna(parts.value_counts().sort_index().idxmin())
    # A plain fold-N means what it does as a split.
    is_usual = count == _FOLDS and known > _MOST_SINGLE_FOLDS and published.isna().all()
    return parts if is_usual else parts + f"-of-{count}"


def _published(corpus: Corpus) -> pd.Series:
    return _prefixed("fold", corpus.published_folds.reindex(corpus.clips.index))


def _each(clips: pd.DataFrame, column: str) -> pd.Series:
    return _prefixed(column, clips[column])


def _prefixed(kind: str, names: pd.Series) -> pd.Series:
    return names.map(lambda name: f"{kind}-{name}", na_action="ignore").astype(object)


def _grouped(speakers: pd.Series, count: int) -> pd.Series:
    order = shuffled(speakers.dropna())
    return speakers.map({speaker: f"fold-{n % count + 1}" for n, speaker in enumerate(order)})
