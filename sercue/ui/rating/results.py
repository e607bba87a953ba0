"""Agreement, and the clips behind it: of a task for its owner, of a corpus's votes for anyone."""

from dataclasses import asdict, dataclass
from functools import lru_cache

import pandas as pd

from sercue.annotation import adjudication, agreement, ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.evaluation.runs import Run
from sercue.labels import ordered
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import sound_of, sound_url
from sercue.ui.rating import reach

PAGE_SIZE = 20


@dataclass(frozen=True)
class Rated:
    ratings: pd.DataFrame
    clips: pd.DataFrame  # by what `ratings` call them: id, text, and a task's state and label
    votes: pd.DataFrame
    scales: dict[str, str]  # and their columns


@dataclass(frozen=True)
class Source:
    """A task, or else the votes that came with a run's corpus."""

    task: str = ""
    run: str = ""

    def load(self, visitor: str) -> Rated:
        if not self.task:
            return _voted(run := access.run(self.run), access.corpus_of(run))
        reach.require_owner(visitor)
        task = tasks.load(self.task)
        given = ratings.standing(task, clips := clips_of(task))
        settled = adjudication.outcomes(task, clips, given)[["state", "label"]]
        votes = agreement.count_votes(given, task.design.labels)
        lines = clips.present[["id", "text"]].join(settled)
        return Rated(given, lines, votes, task.design.scale_columns)


def agreement_of(visitor: str, source: Source) -> Json:
    rated = source.load(visitor)
    given = rated.ratings
    return {
        "ratings": len(given),
        "alpha": asdict(agreement.nominal_alpha(rated.votes)),
        "scales": {x: agreement.interval_alpha(given, name) for x, name in rated.scales.items()},
        "pairs": agreement.pair_kappas(given),
        "rest": agreement.against_the_rest(given),
        "labels": list(rated.votes),
        "confusion": agreement.confusion(rated.votes).to_numpy(),
    }


def rated_clips(
    visitor: str, source: Source, cell: tuple[str, str] | None = None, only: str = "", page: int = 0
) -> Json:
    """Those of a cell of the matrix, or `only` those in a state, "unsettled" or "changed"."""
    rated = source.load(visitor)
    clips, given = rated.clips, rated.ratings
    if cell:
        if not set(cell) <= set(rated.votes):
            raise SercueError("The matrix has no such cell.")
        clips = clips.loc[agreement.confused(rated.votes, *cell)]
    elif only == "changed" and source.task:
        clips = clips[clips.index.isin(given["clip"][given["segment_changed"]])]
    elif only and source.task:
        clips = clips[
            clips["state"].isin(adjudication.UNSETTLED if only == "unsettled" else [only])
        ]
    page = max(min(page, (len(clips) - 1) // PAGE_SIZE), 0)
    shown = clips.iloc[page * PAGE_SIZE :][:PAGE_SIZE]
    said = given[given["clip"].isin(shown.index)].drop(columns=["made", "heard"], errors="ignore")
    return {
        "clips": [
            {**line, "clip": clip, "ratings": said[said["clip"] == clip].to_dict("records")}
            for clip, line in shown.to_dict("index").items()
        ],
        "scales": rated.scales,
        "total": len(clips),
        "page": page,
        "size": PAGE_SIZE,
    }


def rated_sound(visitor: str, source: Source, clip: str) -> Json:
    if source.task:
        reach.require_owner(visitor)
        corpus = reach.corpus_of(clips_of(tasks.load(source.task)))
    elif found := access.corpus_of(access.run(source.run)):
        corpus = found
    else:
        raise SercueError("The audio of this run is not here.")
    return {"sound": sound_url(sound_of(corpus, clip))}


@lru_cache(maxsize=2)
def _voted(run: Run, corpus: Corpus | None) -> Rated:
    """The whole corpus where it is at hand, since a run lacks the clips without a majority."""
    if corpus:
        given, listed = corpus.rating_table().rename(columns={"id": "clip"}), corpus.clips
    else:
        counts = run.votes().set_axis(run.clips["id"]).rename_axis(index="clip", columns="label")
        counts = counts.stack().loc[lambda count: count % 1 == 0]  # shares are no votes
        votes = counts.index.repeat(counts.astype(int))
        given, listed = votes.to_frame(index=False).assign(rater=None), run.clips
    clips = listed.set_index("id")[["text"]].reindex(given["clip"].unique())
    scales = {name: name for name in given.columns.drop(["clip", "rater", "label"])}
    votes = agreement.count_votes(given, ordered(given["label"].dropna()))
    return Rated(given, clips.assign(id=clips.index), votes, scales)


CALLS: list[Call] = [agreement_of, rated_clips, rated_sound]
