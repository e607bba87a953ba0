"""A run: what was evaluated and how, with one row for each clip."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.errors import SercueError

VOTES_PREFIX = "votes_"
UNREAD = "it cannot read the language that is spoken"
_PROTOCOL_MEANINGS = {
    "alone": "each voice is judged by the model's own thresholds, at an estimated level",
    "corpus": "measured level, with thresholds from this corpus's training split",
    "adapted": "each clip is judged against the same speaker's other clips, without their labels",
}


@dataclass(frozen=True)
class Skipped:
    id: str
    file: str
    reason: str


@dataclass(frozen=True)
class RunInfo:
    id: str
    corpus: str
    format: str
    root: str | None
    licensed: bool
    label_set: str | None
    labels: tuple[str, ...]
    split: str
    protocol: str
    model: str
    outputs: dict[str, tuple[str, ...]]
    total: int
    created: str
    done: int = 0
    finished: bool = False
    leaks_speakers: bool = False
    seen_speakers: tuple[str, ...] = ()
    unavailable: dict[str, str] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    name: str = ""
    note: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    excluded: dict[str, int] = field(default_factory=dict)  # by the corpus itself, per reason

    @property
    def classifiers(self) -> tuple[str, ...]:
        return tuple(self.outputs)

    @property
    def transcribed(self) -> bool:
        """Whether Whisper's words stood in for the corpus's transcripts and dialogues."""
        return bool(self.options.get("transcribe"))

    @property
    def title(self) -> str:
        parts = [self.name, self.corpus, self.split, f"{len(self.labels)} labels", self.protocol]
        parts += ["Whisper's words"] if self.transcribed else []
        state = self.created[:16].replace("T", " ") if self.finished else "unfinished"
        return " · ".join(filter(None, [*parts, self.model, state]))


@dataclass(frozen=True, eq=False)
class Run:
    info: RunInfo
    clips: pd.DataFrame
    embeddings: NDArray[np.floating] | None = None  # a row for each clip

    def row(self, clip_id: str) -> pd.Series:
        return self.clips.iloc[self.position(clip_id)]

    def position(self, clip_id: str) -> int:
        found = np.flatnonzero(self.clips["id"] == clip_id)
        if not len(found):
            raise SercueError(f"This run has no clip {clip_id!r}.")
        return int(found[0])

    def outputs(self, classifier: str) -> tuple[str, ...]:
        if classifier not in self.info.outputs:
            known = ", ".join(self.info.classifiers)
            raise SercueError(f"This run has no classifier {classifier!r}; it has {known}.")
        return self.info.outputs[classifier]

    def probabilities(self, classifier: str) -> pd.DataFrame:
        columns = {probability_column(classifier, x): x for x in self.outputs(classifier)}
        return self.clips[list(columns)].rename(columns=columns)

    def votes(self) -> pd.DataFrame:
        votes = self.clips.filter(regex=f"^{VOTES_PREFIX}").fillna(0)
        return votes.rename(columns=lambda column: column.removeprefix(VOTES_PREFIX))

    def agreement(self) -> NDArray[np.float64]:
        """The share of each clip's votes that went to its label."""
        votes = self.votes()
        return share_of_label(votes.div(votes.sum(axis=1), axis=0), self.clips["label"])

    def scored(self, classifier: str) -> pd.Series:
        """The clips that the classifier answered and whose label it is able to output."""
        return self.clips["label"].isin(self.outputs(classifier)) & self.clips[classifier].notna()

    def wrong(self, classifier: str) -> pd.Series:
        return self.scored(classifier) & (self.clips[classifier] != self.clips["label"])

    def missing_labels(self, classifier: str) -> tuple[str, ...]:
        return tuple(sorted(set(self.clips["label"].unique()) - set(self.outputs(classifier))))

    def caveats(self, classifiers: Sequence[str] = ()) -> list[str]:
        """What a reader must know before quoting these classifiers' scores, or the whole run's."""
        info, clips = self.info, self.clips
        meaning = _PROTOCOL_MEANINGS.get(info.protocol)
        lines = [f"Protocol {info.protocol}" + (f": {meaning}." if meaning else "."), info.note]
        if info.transcribed:
            lines.append("The words are Whisper's, and no earlier turns are given.")
        elif info.protocol == "alone" and "speechcue" in info.outputs:
            lines.append(
                "Unlike an upload, a clip comes with any transcript, earlier turns and speaker's "
                "name that the corpus has."
            )
        if not info.finished:
            lines.append(f"Unfinished: {info.done:,} of {info.total:,} clips so far.")
        if info.leaks_speakers:
            lines.append("This split leaks speakers: the same voices are in training and test.")
        if info.seen_speakers:
            lines.append(
                f"The model was trained on {len(info.seen_speakers)} of these speakers, "
                "so the scores are higher than strangers would get."
            )
        if not classifiers:
            lines += [f"{name} is unavailable: {why}." for name, why in info.unavailable.items()]
        for classifier in classifiers or info.classifiers:
            if missing := self.missing_labels(classifier):
                lines.append(
                    f"{classifier} cannot output {', '.join(missing)}, so its scores leave out "
                    f"{clips['label'].isin(missing).sum():,} of the clips. "
                    "Train on this corpus to cover them."
                )
            unanswered = clips[classifier].isna().sum()
            if unanswered and clips["language"].notna().any():
                lines.append(f"{classifier} gave no verdict on {unanswered:,} clips: {UNREAD}.")
        if duplicates := clips["duplicate_of"].notna().sum():
            lines.append(f"Clips with the same audio as another one: {duplicates:,}.")
        if "original_label" in clips and (n := (clips["label"] != clips["original_label"]).sum()):
            lines.append(f"Scored with corrected labels: {n:,} differ from the corpus's.")
        return [line for line in lines if line]


def probability_column(classifier: str, label: str) -> str:
    return f"{classifier}_p_{label}"


def share_of_label(shares: pd.DataFrame, labels: pd.Series) -> NDArray[np.float64]:
    """Each row's value in the column that `labels` names: 0 without one, NaN in an empty row."""
    values = shares.to_numpy(float)
    named = label_codes(labels, tuple(shares.columns))[:, None] == np.arange(shares.shape[1])
    return np.where(np.isnan(values).all(axis=1), np.nan, (values * named).sum(axis=1))


def label_codes(values: pd.Series, labels: tuple[str, ...]) -> NDArray[np.intp]:
    """The position of each value in `labels`, or -1."""
    codes, found = pd.factorize(values)
    return np.array([labels.index(x) if x in labels else -1 for x in found] + [-1])[codes]
