"""From a corpus's clips and their analyses to the rows of a run, and back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.cues import CUES, Reading, Readings
from sercue.evaluation.runs import VOTES_PREFIX, Run, RunInfo, probability_column

if TYPE_CHECKING:
    from sercue.results import Analysis

_CORPUS_TEXTS = ["id", "file", "label", "text", "speaker", "gender", "session", "dialogue", "key"]
_CORPUS_NUMBERS = ["turn", "valence", "activation", "dominance"]
_TEXTS = ["digest", "language", "flags", "description", "prompt", "scale"]
_TEXTS += [f"{cue}_category" for cue in CUES]
_NUMBERS = ["duration", "level_shift", *CUES]
_TEXT_TYPE = pd.StringDtype("pyarrow", na_value=np.nan)


def tabulate(
    clips: pd.DataFrame,
    analyses: Sequence["Analysis | None"],
    probabilities: Mapping[str, pd.DataFrame],
) -> pd.DataFrame:
    """Rows for `clips` and their keys. The analyses and probabilities are in the same order."""
    clips = clips.reset_index(drop=True)
    records = [_record(analysis) if analysis else {} for analysis in analyses]
    measured = pd.DataFrame(records, index=clips.index, columns=[*_TEXTS, *_NUMBERS, "transcript"])
    described = clips[_CORPUS_TEXTS].assign(
        text=clips["text"].where(clips["text"].notna(), measured["transcript"]),
    )
    votes = pd.DataFrame([dict(x or {}) for x in clips["votes"]], dtype=float)
    parts = [
        described.astype(_TEXT_TYPE),
        clips[_CORPUS_NUMBERS],
        measured[_TEXTS].astype(_TEXT_TYPE),
        measured[_NUMBERS].astype(float).fillna(clips.reindex(columns=_NUMBERS)),
        votes.add_prefix(VOTES_PREFIX),
        *(_verdicts(name, table.reset_index(drop=True)) for name, table in probabilities.items()),
    ]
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


def stack_embeddings(analyses: Sequence["Analysis | None"]) -> NDArray[np.float16] | None:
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


def _record(analysis: "Analysis") -> dict[str, Any]:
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


def _verdicts(classifier: str, probabilities: pd.DataFrame) -> pd.DataFrame:
    probabilities = probabilities.astype(float)
    verdicts = {
        classifier: probabilities.dropna().idxmax(axis=1).astype(_TEXT_TYPE),
        f"{classifier}_confidence": probabilities.max(axis=1),
        **{probability_column(classifier, x): probabilities[x] for x in probabilities},
    }
    return pd.DataFrame(verdicts, index=probabilities.index)
