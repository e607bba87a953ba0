"""From a corpus's clips and their analyses to the rows of a run, and back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.corpora import Corpus
from sercue.cues import CUES, Reading, Readings
from sercue.errors import SercueError
from sercue.evaluation.keys import with_keys
from sercue.evaluation.runs import (
    DIMENSIONS,
    RATED_PREFIX,
    VOTES_PREFIX,
    Run,
    RunInfo,
    probability_column,
    rated_column,
    rating_column,
)
from sercue.results import Analysis, Prediction

_CORPUS_TEXTS = ["id", "file", "label", "text", "speaker", "gender", "session", "dialogue", "key"]
_CORPUS_NUMBERS = ["turn", *DIMENSIONS]
_TEXTS = ["digest", "language", "flags", "description", "prompt", "scale"]
_TEXTS += [f"{cue}_category" for cue in CUES]
_NUMBERS = ["duration", "level_shift", *CUES]
_TEXT_TYPE = pd.StringDtype("pyarrow", na_value=np.nan)
# Columns that other modules add, and words that a query gives in place of a classifier's name.
_OTHER_NAMES = """
fold start end duplicate_of agreement embedding map_x map_y similarity original_label
corrected_label flagged note protocol marks any all none
"""


def described(corpus: Corpus, clips: pd.DataFrame) -> pd.DataFrame:
    """`clips` with their keys, their mean ratings and their places in their recordings."""
    rated = corpus.scales.loc[clips.index].rename(columns=rated_column)
    clips = with_keys(corpus, clips).assign(**rated)
    if corpus.spans:
        spans = [corpus.spans.get(clip_id, (np.nan, np.nan)) for clip_id in clips["id"]]
        clips[["start", "end"]] = np.array(spans, float)
    return clips


def check_names(outputs: Mapping[str, tuple[Sequence[str], Sequence[str]]]) -> None:
    """Each classifier, given with its labels and its scales, needs columns of its own."""
    taken = {*_CORPUS_TEXTS, *_CORPUS_NUMBERS, *_TEXTS, *_NUMBERS, *_OTHER_NAMES.split()}
    for name, (labels, scales) in outputs.items():
        own = {name, f"{name}_confidence", *(probability_column(name, x) for x in labels)}
        own |= {rating_column(name, scale) for scale in scales}
        if own & taken or f"{name}_".startswith((VOTES_PREFIX, RATED_PREFIX)):
            raise SercueError(
                f"A classifier cannot be called {name}, since a run has a column of that name. "
                "Rename its file or folder."
            )
        taken |= own


def predictions_of(
    info: RunInfo, analyses: Sequence[Analysis]
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """Each classifier's probabilities, and its ratings. A clip without them has an empty row."""
    probabilities, ratings, places = {}, {}, range(len(analyses))
    for name, labels in info.outputs.items():
        found = [analysis.predictions.get(name, Prediction()) for analysis in analyses]
        shares = [x.probabilities and dict.fromkeys(labels, 0.0) | x.probabilities for x in found]
        probabilities[name] = pd.DataFrame(shares, places, list(labels))
        if scales := info.ratings.get(name):
            ratings[name] = pd.DataFrame([x.ratings for x in found], places, list(scales))
    return probabilities, ratings


def tabulate(
    clips: pd.DataFrame,
    analyses: Sequence[Analysis | None],
    probabilities: Mapping[str, pd.DataFrame],
    ratings: Mapping[str, pd.DataFrame] | None = None,
) -> pd.DataFrame:
    """Rows for `clips` as `described` gives them. All the others are in the same order."""
    clips = clips.reset_index(drop=True)
    records = [_record(analysis) if analysis else {} for analysis in analyses]
    measured = pd.DataFrame(records, index=clips.index, columns=[*_TEXTS, *_NUMBERS, "transcript"])
    texts = clips[[*_CORPUS_TEXTS, *clips.filter(["fold"])]].assign(
        text=clips["text"].where(clips["text"].notna(), measured["transcript"]),
    )
    votes = pd.DataFrame([dict(x or {}) for x in clips["votes"]], dtype=float)
    parts = [
        texts.astype(_TEXT_TYPE),
        clips[_CORPUS_NUMBERS],
        clips.filter(regex=f"^(start$|end$|{RATED_PREFIX})").astype(float),
        measured[_TEXTS].astype(_TEXT_TYPE),
        measured[_NUMBERS].astype(float).fillna(clips.reindex(columns=_NUMBERS)),
        votes.add_prefix(VOTES_PREFIX),
        *(
            _label_columns(name, table.reset_index(drop=True))
            for name, table in probabilities.items()
        ),
    ]
    for name, table in (ratings or {}).items():
        columns = {scale: rating_column(name, scale) for scale in table}
        parts.append(table.reset_index(drop=True).astype(float).rename(columns=columns))
    return pd.concat(parts, axis=1)


def assemble(info: RunInfo, rows: pd.DataFrame, embeddings: NDArray[np.floating] | None) -> Run:
    """Add the columns that depend on other rows."""
    first_with_audio = rows.groupby("digest")["id"].transform("first")
    run = Run(info, rows, embeddings)
    clips = rows.assign(
        duplicate_of=first_with_audio.where(first_with_audio != rows["id"]).astype(_TEXT_TYPE),
        agreement=run.agreement(),
    )
    return replace(run, clips=clips)


def stack_embeddings(analyses: Sequence[Analysis | None]) -> NDArray[np.float16] | None:
    vectors = [x.embedding.ravel() for x in analyses if x and x.embedding is not None]
    return np.array(vectors, np.float16) if vectors and len(vectors) == len(analyses) else None


def stored_readings(row: pd.Series) -> Readings:
    """The readings that the run judged this clip by; without thresholds, the bare values."""
    if pd.isna(row["scale"]):
        bare = tuple(Reading.between(cue, float(row[cue]), ()) for cue in CUES)
        return Readings(bare, "overall", "measured", level_shift=0.0, classes=5)
    scale = json.loads(row["scale"])
    edges = scale.pop("edges")
    readings = tuple(Reading.between(cue, float(row[cue]), tuple(edges[cue])) for cue in CUES)
    return Readings(readings, level_shift=float(row["level_shift"]), **scale)


def _record(analysis: Analysis) -> dict[str, Any]:
    readings = analysis.readings
    scale = {
        "reference": readings.reference,
        "level": readings.level,
        "classes": readings.classes,
        "edges": {reading.cue: reading.edges for reading in readings},
    }
    return {
        "digest": analysis.digest if analysis.request.audio is not None else None,
        "duration": analysis.duration,
        "transcript": analysis.transcript,
        "language": analysis.language,
        "flags": "\n".join(analysis.flags) or None,
        "description": analysis.description.text,
        "prompt": analysis.prompt,
        "scale": json.dumps(scale),
        "level_shift": readings.level_shift,
        **{reading.cue: reading.value for reading in readings},
        **{f"{reading.cue}_category": reading.category for reading in readings},
    }


def _label_columns(classifier: str, probabilities: pd.DataFrame) -> pd.DataFrame:
    probabilities = probabilities.astype(float)
    answered = probabilities.dropna()
    top = answered.idxmax(axis=1) if answered.size else pd.Series()
    columns = {
        classifier: top.astype(_TEXT_TYPE),
        f"{classifier}_confidence": probabilities.max(axis=1),
        **{probability_column(classifier, x): probabilities[x] for x in probabilities},
    }
    return pd.DataFrame(columns, index=probabilities.index)
