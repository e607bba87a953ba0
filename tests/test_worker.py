import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from page_steps import TIMETABLE

from sercue.cues import measuring
from sercue.results import Request


def thread_ids():
    return {int(task.name) for task in Path("/proc/self/task").iterdir()}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_visitors_thread_starts_no_openmp_workers_of_its_own(analyzer, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    speech = measuring.trimmed(TIMETABLE)

    def visit():
        clip = analyzer.analyze(Request(speech))
        analyzer.classifiers["whisper_kan"].moments(clip)
        analyzer.classifiers["whisper_kan"].curves(clip)
        analyzer.listener.embedder.whisper.time_words(speech, clip.transcript)
        analyzer.listener.embedder.embed([*[speech[:16_000]] * 16, np.tile(speech, 9)])
        return thread_ids() - {threading.get_native_id()}

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        before = first.submit(visit).result() | thread_ids()
        assert second.submit(visit).result() <= before
