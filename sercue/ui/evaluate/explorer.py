"""The clips that a visitor has selected, and the one that is open."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from sercue.corpora import Corpus
from sercue.evaluation import compare, queries, reopen
from sercue.evaluation.runs import DIMENSIONS, RATED_PREFIX, UNREAD, Run
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import clip_view_value, sound_of, sound_url
from sercue.ui.evaluate.shown_run import ShownRun, classifiers_of
from sercue.whisper import language

PAGE_SIZE = 50
TURNS_BEFORE, TURNS_AFTER = 6, 3
_MAP_MARGIN = 0.03


@dataclass(frozen=True)
class Selection(queries.Query):
    """A query whose ids may be given briefly enough for a link."""

    region: tuple[float, float, float, float] | None = None  # of the map: left, top, right, bottom
    change: Literal["fixed", "broken"] | None = None  # since the baseline run
    baseline: str = ""
    baseline_classifier: str = ""


def list_clips(
    visitor: str, run: ShownRun, selection: Selection, offset: int = 0, around: str = ""
) -> Json:
    """One page of the selection: the one that holds the clip `around`, else the one at `offset`."""
    shown, selected = select(visitor, run, selection)
    if len(found := np.flatnonzero(selected["id"] == around)):
        offset = int(found[0])
    offset = max(min(offset, len(selected) - 1), 0) // PAGE_SIZE * PAGE_SIZE
    wanted = shown.clips[shown.clips["id"] == around]  # it opens even outside the selection
    return {
        "clips": _lines(
            shown, selected.iloc[offset : offset + PAGE_SIZE], selection.classifier, selection.scale
        ),
        "offset": offset,
        "size": PAGE_SIZE,
        "total": len(selected),
        "around": next(iter(_lines(shown, wanted, selection.classifier, selection.scale)), None),
    }


def cue_differences(visitor: str, run: ShownRun, selection: Selection) -> Json:
    shown, selected = select(visitor, run, selection)
    return {"cues": queries.cue_differences(shown, selected, selection.classifier)}


def embedding_map(visitor: str, run: ShownRun, selection: Selection) -> Json:
    shown, selected = select(visitor, run, selection)
    dots = _dots(shown)
    lit = dots["id"][dots.index.isin(selected.index)]
    return {"dots": dots, "selected": list(lit), "clips": len(shown.clips)}


def open_clip(visitor: str, run: ShownRun, clip: str, classifier: str) -> Json:
    """Only the contours are measured again; no network runs."""
    shown = run.load(visitor)
    shown.outputs(classifier)
    row, corpus = shown.row(clip), access.corpus_of(shown)
    analysis = replace(reopen.open_clip(shown, clip, corpus), withheld=_withheld(shown, row))
    view = clip_view_value(
        analysis, truth=row["original_label"], classifiers=classifiers_of(shown.info)
    )
    if pd.notna(row["duplicate_of"]):
        view["flags"].append(f"Its audio is the same as {row['duplicate_of']}'s.")
    return {
        "id": clip,
        "view": view,
        "votes": replace(shown, clips=shown.clips.loc[[row.name]]).votes().iloc[0].to_dict(),
        "dimensions": _mean_ratings(row),
        "raters": corpus.raters(clip) if corpus else [],
        "dialogue": _dialogue(shown, corpus, row) if corpus else [],
        "neighbours": _lines(shown, queries.neighbours(shown, clip, count=6), classifier),
    }


def turn_sound(visitor: str, run: ShownRun, turn: str) -> Json:
    corpus = access.corpus_of(access.run(run.id, visitor))
    return {"sound": sound_url(sound_of(corpus, turn))}


def select(visitor: str, run: ShownRun, selection: Selection) -> tuple[Run, pd.DataFrame]:
    shown = run.load(visitor)
    if selection.region:
        dots, (left, top, right, bottom) = _dots(shown), selection.region
        inside = dots["x"].between(left, right) & dots["y"].between(top, bottom)
        selection = replace(selection, ids=tuple(dots["id"][inside]))
    elif selection.change:
        before = replace(run, id=selection.baseline).load(visitor)
        found = compare.compare(before, shown, selection.baseline_classifier, selection.classifier)
        selection = replace(selection, ids=getattr(found, selection.change))
    return shown, queries.select(shown, selection)


def _withheld(run: Run, row: pd.Series) -> dict[str, str]:
    """Why each classifier without a prediction for this clip has none."""
    info, alone = run.info, Run(run.info, run.clips.loc[[row.name]])
    silent = {x: info.why_silent(x) for x in info.classifiers if not alone.answered(x).all()}
    silent |= {name: why for name, why in info.unavailable.items() if why == UNREAD}
    spoken = language.NAMES.get(row["language"])
    return {
        name: f"It cannot read {spoken}."
        if spoken and why == UNREAD
        else "The run has no prediction of it for this clip."
        for name, why in silent.items()
    }


def _mean_ratings(row: pd.Series) -> Json:
    columns = [x for x in row.index if x in DIMENSIONS or x.startswith(RATED_PREFIX)]
    return {x.removeprefix(RATED_PREFIX): row[x] for x in columns}


def _dots(run: Run) -> pd.DataFrame:
    """The map's points, in shares of its width and height."""
    dots = queries.embedding_map(run)
    if not run.is_labelled:  # so the last classifier that says any colours them
        saying = [name for name, labels in run.info.outputs.items() if labels]
        dots = dots.assign(label=run.clips[saying[-1]] if saying else None)
    plane = dots[["x", "y"]].astype(float)
    shares = ((plane - plane.min()) / (plane.max() - plane.min())).fillna(0.5)
    return dots.assign(**(_MAP_MARGIN + shares * (1 - 2 * _MAP_MARGIN)).round(4))


def _lines(run: Run, clips: pd.DataFrame, classifier: str, scale: str | None = None) -> list[Json]:
    names = {classifier: "predicted", f"{classifier}_confidence": "confidence"}
    columns = ["id", "label", "original_label", "text", "similarity", *names]
    listed = Run(run.info, clips)
    lines = clips.filter(columns).rename(columns=names).assign(answered=listed.answered(classifier))
    if scale:
        lines = lines.assign(rated=listed.rated(scale), rating=listed.predicted(classifier, scale))
    marks = clips[["corrected_label", "flagged", "note"]].rename(
        columns={"corrected_label": "label"}
    )
    return lines.assign(marks=marks.to_dict("records")).to_dict("records")


def _dialogue(run: Run, corpus: Corpus, row: pd.Series) -> list[Json]:
    turns = corpus.turns[corpus.turns["dialogue"] == row["dialogue"]]
    if not len(found := np.flatnonzero(turns["id"] == row["id"])):
        return []
    near = turns.iloc[max(found[0] - TURNS_BEFORE, 0) : found[0] + TURNS_AFTER + 1]
    near = near[["id", "speaker", "text", "label"]].assign(
        playable=near["path"].notna() | near["id"].isin(corpus.embedded),
        scored=near["id"].isin(run.clips["id"][run.clips["dialogue"] == row["dialogue"]]),
    )
    return near.to_dict("records")


CALLS: list[Call] = [list_clips, cue_differences, embedding_map, open_clip, turn_sound]
