"""What the owner does with tasks: makes them, follows them, settles clips, exports and trains."""

import re
from typing import Literal

from sercue.annotation import adjudication, corrected, exports, ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.corpora.splits import make_split
from sercue.errors import SercueError
from sercue.evaluation.annotations import Annotations
from sercue.evaluation.runs import Run
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.evaluate import batch, explorer, jobs
from sercue.ui.evaluate.shown_run import ShownRun
from sercue.ui.rating import reach


def rating_offer(visitor: str) -> Json:
    own = access.is_owner(visitor)
    return {
        "owner": own,
        "caveat": reach.caveat() if own or not access.policy.logins else "",
        "tasks": [{"id": x.id, "name": x.design.name} for x in tasks.list_tasks()] if own else [],
        "runs": [{"id": info.id, "title": info.title} for info in access.runs()],
    }


def draft_task(visitor: str, run: ShownRun, selection: explorer.Selection | None = None) -> Json:
    stored, ids = _chosen(visitor, run, selection)
    predicted = max(stored.info.outputs.values(), key=len, default=())
    return {
        "name": stored.info.corpus,
        "clips": len(stored.clips if ids is None else ids),
        "labels": stored.info.labels or predicted,
    }


def make_task(
    visitor: str,
    run: ShownRun,
    design: tasks.Design,
    raters: list[str],
    selection: explorer.Selection | None = None,
) -> Json:
    stored, ids = _chosen(visitor, run, selection)
    return {"task": tasks.create(stored, design, raters, ids).id}


def task_progress(visitor: str, task: str) -> Json:
    own = _owned(visitor, task)
    given = ratings.standing(own, clips := clips_of(own))
    due, done = ratings.shares(own, clips, given).sum(), given["rater"].value_counts()
    unsure = given["rater"][given["label"].isna()].value_counts()
    info = clips.run and clips.run.info
    return {
        "design": own.design,
        "run": info and info.id,
        "classifiers": {x: info.title_of(x) for x in info.outputs if info.outputs[x]}
        if info
        else {},
        "caveat": reach.caveat(licensed=bool(info and info.licensed)),
        "clips": len(clips.present),
        "wanted": own.ratings_wanted,
        "states": adjudication.outcomes(own, clips, given)["state"].value_counts().to_dict(),
        "changed": given["clip"][given["segment_changed"]].nunique(),
        "raters": [
            vars(x)
            | {"due": due[x.name], "done": done.get(x.name, 0), "unsure": unsure.get(x.name, 0)}
            for x in own.raters
        ],
        "model_name": None if access.is_public() else batch.unused_model_name(own.design.name),
        **jobs.current_job(visitor),
    }


def invite_rater(visitor: str, task: str, name: str) -> Json:
    tasks.invite(_owned(visitor, task), name)
    return {}


def withdraw_link(visitor: str, task: str, name: str) -> Json:
    tasks.withdraw(_owned(visitor, task), name)
    return {}


def delete_task(visitor: str, task: str) -> Json:
    tasks.delete(_owned(visitor, task))
    return {}


def adjudicate(visitor: str, task: str, clip: int, label: str | None) -> Json:
    own = _owned(visitor, task)
    adjudication.rule(own, clips := clips_of(own), clip, label)
    found = adjudication.outcomes(own, clips, ratings.standing(own, clips))
    return found.reindex([clip])[["state", "label"]].to_dict("records")[0]


def export_task(
    visitor: str, task: str, form: exports.Form | Literal["csv"], classifier: str | None = None
) -> Json:
    own = _owned(visitor, task)
    stem = re.sub(r"\W+", "-", own.design.name).strip("-")[:40] or "task"
    if form == "csv":
        path = access.download_path(f"{stem}-ratings.csv")
        exports.export_ratings(own, path, classifier=classifier)
    else:
        corpus, path = reach.corpus_of(clips_of(own)), access.download_path(f"{stem}-{form}.zip")
        exports.export_corpus(own, corpus, form, path, classifier=classifier)
    return access.download(path)


def copy_labels(visitor: str, task: str) -> Json:
    own = _owned(visitor, task)
    run = clips_of(own).run or access.run(own.run)  # which says that it is gone
    return {"changed": corrected.copy_as_corrections(own, run, Annotations(visitor))}


def train_on_task(visitor: str, task: str, name: str) -> Json:
    from sercue import training

    own = _owned(visitor, task)
    access.require_private("Training")
    folder, options = batch.model_folder(name), batch.training_options(adapter=False)
    corpus = reach.corpus_of(clips_of(own))
    agreed = corrected.relabelled(corpus, corrected.agreed_labels(own, corpus))
    sources = [(agreed, make_split(agreed, "all"))]  # which leaves the corpus's test clips out
    training.check(sources, folder, options)

    def work(job: jobs.Job) -> None:
        training.train(sources, folder, options, job.progress)
        job.message = f"Trained the model {name}. Choose it for a new run on the Evaluate tab."

    return jobs.start(visitor, f"Training {name}", work)


def _owned(visitor: str, task: str) -> tasks.Task:
    reach.require_owner(visitor)
    return tasks.load(task)


def _chosen(
    visitor: str, run: ShownRun, selection: explorer.Selection | None
) -> tuple[Run, list[str] | None]:
    reach.require_owner(visitor)
    stored = access.run(run.id, visitor)
    if access.is_public() and stored.info.owner:
        raise SercueError(
            "What is uploaded to a public page expires, so it cannot be rated. "
            "Put it in a folder under --data, and evaluate that."
        )
    corpus = access.corpus_of(stored)
    if not (corpus and corpus.has_audio):
        raise SercueError(f"The audio of {stored.info.corpus} is not here, so it cannot be rated.")
    ids = list(explorer.select(visitor, run, selection)[1]["id"]) if selection else None
    return stored, None if ids is None or len(ids) == len(stored.clips) else ids


CALLS: list[Call] = [
    *(rating_offer, draft_task, make_task, task_progress, invite_rater, withdraw_link),
    *(
        delete_task,
        adjudicate,
        export_task,
        copy_labels,
        train_on_task,
        jobs.current_job,
        jobs.cancel_job,
    ),
]
