"""The stored runs of a plan as Markdown tables, with the published figure where one applies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from sercue.corpora.iemocap import is_iemocap
from sercue.evaluation.metrics import METRICS, score
from sercue.evaluation.runs import Run
from sercue.labels import LABEL_SETS
from sercue.reproduce.rows import PUBLISHED, PUBLISHED_ON_FOUR, TABLES, Row
from sercue.reproduce.runner import Job, Plan
from sercue.reproduce.study import Study

_SHOWN = ("weighted_f1", "unweighted_accuracy", "accuracy", "kappa")
_MELD_LABELS = 7


@dataclass(frozen=True)
class Line:
    """One classifier of one row, over its seeds. Scores are in 0..1."""

    table: str
    row: str
    title: str
    classifier: str
    setting: str
    runs: list[str]
    clips: int
    of_clips: int
    mean: dict[str, float]
    sd: dict[str, float] | None
    published: str | None


def lines(plan: Plan) -> list[Line]:
    found: list[Line] = []
    for row, group in groupby(plan.jobs, lambda job: job.row):
        jobs = list(group)
        if runs := [run for job in jobs if (run := job.stored())]:
            found += _lines_of(row, jobs[0], runs)
    return found


def markdown(found: Sequence[Line], left_out: dict[Row, str]) -> str:
    blocks = [_table(name, list(own)) for name, own in groupby(found, lambda line: line.table)]
    for reason in dict.fromkeys(left_out.values()):
        tables = dict.fromkeys(row.table for row, why in left_out.items() if why == reason)
        blocks.append(f"Left out because {reason}: {', '.join(tables)}.")
    return "\n\n".join(blocks)


def _lines_of(row: Row, job: Job, runs: list[Run]) -> Iterator[Line]:
    scores = {name: [score(run, name) for run in runs] for name in runs[0].info.classifiers}
    values = {
        name: np.array([[getattr(seed, metric) for metric in METRICS] for seed in seeds])
        for name, seeds in scores.items()
    }
    titles = {name: runs[0].info.title_of(name) for name in scores}
    if row.method == "classical":
        titles["mean"] = "mean of the three"
        values["mean"] = np.mean(list(values.values()), axis=0)
    for name, by_seed in values.items():
        # An SVM or a linear head draws nothing at random, so it has no spread to report.
        varies = len(np.unique(np.nan_to_num(by_seed), axis=0)) > 1
        spread = by_seed.std(0, ddof=1).tolist() if varies else None
        yield Line(
            table=row.table,
            row=row.name,
            title=f"{row.title}: {titles[name]}" if len(values) > 1 else row.title,
            classifier=name,
            setting=_setting(job, len(runs)),
            runs=[run.info.id for run in runs],
            clips=next(iter(scores.values()))[0].clips,
            of_clips=runs[0].info.total,
            mean=dict(zip(METRICS, np.nan_to_num(by_seed.mean(0)).tolist(), strict=True)),
            sd=spread and dict(zip(METRICS, np.nan_to_num(spread).tolist(), strict=True)),
            published=_published(job.study, row, name),
        )


def _setting(job: Job, seeds: int) -> str:
    study, split = job.study, job.study.split
    leak = " (speakers leak)" if split.leaks_speakers else ""
    parts = [
        f"{study.corpus.name}, {len(study.labels)} labels, split {split.name}{leak}",
        f"{len(split.train):,} training clips",
        *(Path(name).name for name in job.models),
    ]
    if job.row.method == "encoders":
        parts.append(f"encoder depth: {study.settings.encoder_depth:g}")
    if job.row.method in ("lora", "encoders"):
        parts.append(f"epochs: {study.settings.training.epochs}")
    return "; ".join([*parts, f"seeds: {seeds}"] if job.row.seeded else parts) + "."


def _published(study: Study, row: Row, classifier: str) -> str | None:
    """Only beside the corpus, labels and split that it was published for."""
    corpus, split = study.corpus, study.split.name
    if row.random_split and is_iemocap(corpus) and corpus.label_set == "iemocap4":
        return PUBLISHED_ON_FOUR.get(f"{row.name} {classifier}")
    iemocap, meld = PUBLISHED.get(f"{row.name} {classifier}") or PUBLISHED.get(row.name, (0, 0))
    figure = None
    if is_iemocap(corpus) and corpus.labels == LABEL_SETS["iemocap6"]:
        figure = iemocap if split in ("test", "session-5") else None
    elif corpus.format == "meld" and len(corpus.labels) == _MELD_LABELS and split == "test":
        figure = meld
    return f"weighted F1 {figure:g}" if figure else None


def _table(name: str, own: list[Line]) -> str:
    header = ["Row", "Test clips", *(METRICS[metric] for metric in _SHOWN), "Published"]
    body = [
        [line.title, _clips(line), *(_cell(line, m) for m in _SHOWN), line.published or ""]
        for line in own
    ]
    width = len(header) - (not any(line.published for line in own))
    rows = [header, ["---", *["---:"] * len(header)], *body]
    return "\n".join(
        [
            f"### {TABLES[name]}\n",
            *dict.fromkeys(f"{line.setting}\n" for line in own),
            *(f"| {' | '.join(cells[:width])} |" for cells in rows),
        ]
    )


def _clips(line: Line) -> str:
    return f"{line.clips:,}" + (f" of {line.of_clips:,}" if line.clips < line.of_clips else "")


def _cell(line: Line, metric: str) -> str:
    return f"{100 * line.mean[metric]:.1f}" + (f" ± {100 * line.sd[metric]:.1f}" if line.sd else "")
