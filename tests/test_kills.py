"""Work is killed at random moments. What it had acknowledged must be there, and readable."""

import itertools
import multiprocessing
import random
import time

import pandas as pd
import pytest
from invented_runs import invent_run

from sercue.corpora import open_corpus
from sercue.evaluation import runner, store
from sercue.evaluation.annotations import Annotations
from sercue.storage import ASSETS

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
moments = random.Random(0)


def kill_during(steps):
    """Run a generator of numbers in a copy of this process; return the last before the kill."""
    forked = multiprocessing.get_context("fork")
    acknowledged = forked.RawValue("i", 0)

    def work():
        for number in steps:
            acknowledged.value = number

    process = forked.Process(target=work)
    process.start()
    deadline = time.monotonic() + 120
    while process.is_alive() and not acknowledged.value and time.monotonic() < deadline:
        time.sleep(0.002)
    time.sleep(moments.uniform(0, 0.06))
    process.kill()
    process.join()
    assert acknowledged.value
    return acknowledged.value


def test_killed_annotation_loses_nothing_and_leaves_no_half_change(home):
    run, annotations = invent_run(4), Annotations()

    def annotate(first):
        for number in itertools.count(first):
            annotations.set_many(run, {key: {"note": f"{number}."} for key in run.clips["key"]})
            yield number

    stored = 0
    for _ in range(20):
        acknowledged = kill_during(annotate(stored + 1))
        (note,) = set(annotations.apply(run).clips["note"])
        stored = int(note.rstrip("."))
        assert stored in (acknowledged, acknowledged + 1)
        assert len(annotations.history(run)) == 4 * stored


def test_a_killed_evaluation_resumes_to_the_same_result(analyzer, monkeypatch):
    corpus = open_corpus(ASSETS / "demo-corpus")
    options = {"analyzer": analyzer, "split": "all", "classifiers": ["whisper_kan"]}
    whole = runner.evaluate(corpus, **options)
    store.delete_run(whole.info.id)
    monkeypatch.setattr(runner, "SAVE_SECONDS", 0)
    monkeypatch.setattr(runner, "_MOST_TIME_SAVING", 1e9)

    for _ in range(5):
        acknowledged = kill_during(x.info.done for x in runner.evaluate_in_steps(corpus, **options))
        kept = store.load_run(whole.info.id)
        assert len(kept.clips) == kept.info.done >= acknowledged
    resumed = runner.evaluate(corpus, **options)
    pd.testing.assert_frame_equal(resumed.clips, whole.clips)
    store.delete_run(whole.info.id)
