"""A run: what was evaluated and how, with one row for each clip."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.errors import SercueError

if TYPE_CHECKING:
    import plotly.graph_objects as go

VOTES_PREFIX, RATED_PREFIX = "votes_", "rated_"
DIMENSIONS = ("valence", "activation", "dominance")  # every run has a column for each
INTERNAL_COLUMNS = ("key", "scale", "level_shift")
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
    ratings: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the scales of a classifier
    titles: dict[str, str] = field(default_factory=dict)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # the option that added one
    marks: dict[str, tuple[str, ...]] = field(default_factory=dict)  # on a classifier's scores
    abstentions: dict[str, str] = field(default_factory=dict)  # why one may give no prediction
    model_folder: str | None = None  # None: the model is known by its name
    precision: str | None = None
    asked_precision: str | None = None  # None: the fastest on that machine
    versions: dict[str, str] = field(default_factory=dict)
    own_transcripts: int | None = None  # how many clips have their words from the corpus
    readers: list[str] = field(default_factory=list)  # the classifiers that read words
    bases: dict[str, str] = field(default_factory=dict)  # the pretrained network under one
    trained_on: dict[str, list[str]] = field(default_factory=dict)  # the names of its corpora
    owner: str = ""  # on a public page, the one visitor who may see it

    def title_of(self, classifier: str) -> str:
        return self.titles.get(classifier, classifier)

    def why_silent(self, classifier: str) -> str:
        return self.abstentions.get(classifier, "the run holds none")

    def without_paths(self) -> Self:
        """For other machines and other people. Of a file or a folder, only the name is left."""

        def bare(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: bare(entry) for key, entry in value.items()}
            if isinstance(value, list):
                return list(map(bare, value))
            return (
                Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
            )

        fields = {name: bare(getattr(self, name)) for name in ("sources", "options", "bases")}
        return replace(self, root=None, model_folder=None, **fields)

    @property
    def classifiers(self) -> tuple[str, ...]:
        return tuple(self.outputs)

    @property
    def transcribed(self) -> bool:
        """Whether Whisper's words stood in for the corpus's transcripts and dialogues."""
        return bool(self.options.get("transcribe"))

    @property
    def title(self) -> str:
        parts = [
            self.name,
            self.corpus,
            self.split,
            f"{len(self.labels) or 'no'} labels",
            self.protocol,
        ]
        parts += ["Whisper's words"] if self.transcribed else []
        state = self.created[:16].replace("T", " ") if self.finished else "unfinished"
        return " · ".join(filter(None, [*parts, self.model, state]))


@dataclass(frozen=True, eq=False, repr=False)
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

    def predicted(self, classifier: str, scale: str) -> pd.Series:
        return self.clips[rating_column(classifier, scale)]

    def rated(self, scale: str) -> pd.Series:
        """The corpus's mean ratings; NaN where it has none."""
        column = rated_column(scale)
        return self.clips.reindex(columns=[column])[column].astype(float)

    def scored_scales(self, classifier: str) -> tuple[str, ...]:
        scales = self.info.ratings.get(classifier, ())
        return tuple(scale for scale in scales if self.rated(scale).notna().any())

    @property
    def is_labelled(self) -> bool:
        return bool(self.clips["label"].notna().any())

    @property
    def scored_classifiers(self) -> tuple[str, ...]:
        """Those whose labels or ratings have something to be compared with."""
        labelled, outputs = self.is_labelled, self.info.outputs
        return tuple(x for x in outputs if (labelled and outputs[x]) or self.scored_scales(x))

    def folds(self) -> dict[str, "Run"]:
        """The parts of a cross-validated run, and otherwise none."""
        parts = self.clips.groupby("fold", sort=False) if "fold" in self.clips else ()
        return {name: Run(self.info, clips) for name, clips in parts}

    def answered(self, classifier: str) -> pd.Series:
        scales = self.info.ratings.get(classifier, ())
        columns = [classifier, *(rating_column(classifier, scale) for scale in scales)]
        return self.clips[columns].notna().any(axis=1)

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

    def annotated(self) -> pd.Series:
        """Of a run to which annotations have been applied."""
        clips = self.clips
        return clips["corrected_label"].notna() | clips["flagged"] | (clips["note"] != "")

    def missing_labels(self, classifier: str) -> tuple[str, ...]:
        outputs, present = self.outputs(classifier), self.clips["label"].dropna().unique()
        return tuple(sorted(set(present) - set(outputs))) if outputs else ()

    def caveats(self, classifiers: Sequence[str] = (), *, but: Collection[str] = ()) -> list[str]:
        """What a reader must know before quoting these classifiers' scores, or the whole run's.

        What concerns only the classifiers in `but` is left out.
        """
        info, clips = self.info, self.clips
        meaning = _PROTOCOL_MEANINGS.get(info.protocol)
        lines = [f"Protocol {info.protocol}" + (f": {meaning}." if meaning else "."), info.note]
        if info.transcribed:
            lines.append("The words are Whisper's, and no earlier turns are given.")
        elif info.protocol == "alone" and info.labels and clips["prompt"].notna().any():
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
            lines += [
                f"{info.title_of(name)} is unavailable: {why}."
                for name, why in info.unavailable.items()
                if name not in but
            ]
        for classifier in (x for x in classifiers or info.classifiers if x not in but):
            title = info.title_of(classifier)
            if missing := self.missing_labels(classifier):
                lines.append(
                    f"{title} cannot output {', '.join(missing)}, so its scores leave out "
                    f"{clips['label'].isin(missing).sum():,} of the clips. "
                    "Train on this corpus to cover them."
                )
            if unanswered := (~self.answered(classifier)).sum():
                why = info.why_silent(classifier)
                lines.append(f"{title} gave no prediction on {unanswered:,} clips: {why}.")
            lines += [f"{title}: {mark}" for mark in info.marks.get(classifier, ())]
        if self.is_labelled and (unlabelled := clips["label"].isna().sum()):
            lines.append(f"Clips without a label, which are not scored: {unlabelled:,}.")
        if duplicates := clips["duplicate_of"].notna().sum():
            lines.append(f"Clips with the same audio as another one: {duplicates:,}.")
        if "original_label" in clips and (n := _changed(clips["label"], clips["original_label"])):
            lines.append(f"Scored with corrected labels: {n:,} differ from the corpus's.")
        return [line for line in lines if line]

    def to_frame(self) -> pd.DataFrame:
        """A row for each clip, with its cues and every classifier's predictions."""
        return self.clips.drop(columns=list(INTERNAL_COLUMNS)).set_index("id")

    def scores(self) -> pd.DataFrame:
        """A row for each classifier."""
        from sercue.evaluation import metrics

        return metrics.table(self)

    def plot(self, classifier: str | None = None) -> "go.Figure":
        """A classifier's confusion matrix, by default the last one's."""
        from sercue.evaluation import figures, metrics

        labelling = [name for name in self.scored_classifiers if self.outputs(name)]
        if not (self.is_labelled and labelling):
            raise SercueError("A confusion matrix needs labels, and predictions of them.")
        return figures.confusion(metrics.score(self, classifier or labelling[-1]))

    def __repr__(self) -> str:
        return f"<Run {self.info.id}: {len(self.clips):,} clips; {', '.join(self.info.outputs)}>"


def _changed(new: pd.Series, old: pd.Series) -> int:
    return int((new.notna() & (new != old)).sum())


def rating_column(classifier: str, scale: str) -> str:
    return f"{classifier}_r_{scale}"


def rated_column(scale: str) -> str:
    return scale if scale in DIMENSIONS else RATED_PREFIX + scale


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
