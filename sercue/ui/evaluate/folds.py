"""Cross-validation as a job. It trains, so only a private page has it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.evaluate import jobs
from sercue.ui.evaluate.batch import Choice

if TYPE_CHECKING:  # it imports torch, so not before it is used
    from sercue.evaluation.crossvalidation import Plan


def estimate_folds(visitor: str, choice: Choice, folds: str, learners: Sequence[str]) -> Json:
    plan = _plan(choice.open()[0], folds, learners, choice.protocol)
    return {
        "seconds": plan.estimate_seconds(),
        "folds": [fold.name for fold in plan.folds],
        "clips": plan.info.total,
        "leaks_speakers": plan.info.leaks_speakers,
    }


def start_folds(visitor: str, choice: Choice, folds: str, learners: Sequence[str]) -> Json:
    return _start(visitor, _plan(choice.open()[0], folds, learners, choice.protocol))


def resume_folds(visitor: str, run: str) -> Json:
    from sercue.evaluation import crossvalidation

    stored = access.run(run, visitor)
    if (corpus := access.corpus_of(stored)) is None:
        raise SercueError(f"{stored.info.corpus} is not on this machine.")
    options, protocol = stored.info.options, stored.info.protocol
    plan = crossvalidation.plan(
        corpus,
        folds=options.get("folds"),
        classifiers=options.get("classifiers"),
        protocol=protocol,
    )
    return _start(visitor, plan)


def _plan(corpus: Corpus, folds: str, learners: Sequence[str], protocol: str) -> "Plan":
    """A combination joins in once all of its parts are trained."""
    from sercue.evaluation import crossvalidation

    offered = access.analyzer().classifiers.values()
    whole = [x.name for x in offered if x.builds_on and set(x.builds_on) <= set(learners)]
    return crossvalidation.plan(
        corpus, folds=folds or None, classifiers=[*learners, *whole], protocol=protocol or None
    )


def _start(visitor: str, plan: "Plan") -> Json:
    from sercue.evaluation import crossvalidation

    return jobs.start(
        visitor,
        f"Cross-validating {plan.corpus.name}",
        lambda job: job.fill(crossvalidation.crossvalidate_in_steps(plan, job.progress)),
    )


OWNER_CALLS: list[Call] = [estimate_folds, start_folds, resume_folds]
