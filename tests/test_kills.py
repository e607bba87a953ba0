"""Work is killed at random moments. What it had acknowledged must be there, and readable."""

import itertools
import multiprocessing
import random
import subprocess
import sys
import time
from contextlib import suppress

import pandas as pd
import psutil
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
    monkeypatch.setattr("sercue.evaluation.pacing.SAVE_SECONDS", 0)
    monkeypatch.setattr("sercue.evaluation.pacing.MOST_TIME_SAVING", 1e9)

    for _ in range(5):
        acknowledged = kill_during(x.info.done for x in runner.evaluate_in_steps(corpus, **options))
        kept = store.load_run(whole.info.id)
        assert len(kept.clips) == kept.info.done >= acknowledged
    resumed = runner.evaluate(corpus, **options)
    pd.testing.assert_frame_equal(resumed.clips, whole.clips)
    store.delete_run(whole.info.id)


WITH_WORKERS = """
import time
from sercue.runtime import parallel

parallel._PROCESSES = 2
parallel.on_all_cores(abs, range(20))
print("started", flush=True)
{then}
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    "then",
    ["time.sleep(200)", "parallel.on_all_cores(time.sleep, [200] * 20)"],
    ids=["idle", "busy"],
)
def test_cue_workers_end_with_a_killed_parent(then):
    command = [sys.executable, "-c", WITH_WORKERS.format(then=then)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        time.sleep(1)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        deadline = time.monotonic() + 60
        while (left := list(filter(is_alive, children))) and time.monotonic() < deadline:
            time.sleep(0.1)
        for child in left:
            child.kill()
    assert len(children) >= 2 and not left
