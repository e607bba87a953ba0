"""Recorded graphs, the cache of prepared networks, and batches."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from page_steps import TIMETABLE

from sercue.errors import SercueError
from sercue.results import Request
from sercue.runtime import lanes, precision, prepared
from sercue.runtime.batching import Batcher
from sercue.runtime.recorder import record
from sercue.runtime.sessions import Graph


@pytest.mark.parametrize("inputs", ["mostly zero", "all large"])
def test_int8_errors_neither_add_up_nor_overflow(inputs, tmp_path):
    random, layer = torch.Generator().manual_seed(0), torch.nn.Linear(2048, 8).requires_grad_(False)
    layer.weight.data = 1 + torch.randn(8, 2048, generator=random) / 10
    x = torch.randn(64, 2048, generator=random)
    x = torch.nn.functional.gelu(10 * x - 30) if inputs == "mostly zero" else x.sign()
    path, expected = tmp_path / "layer.onnx", layer(x).numpy()
    record(path, lambda ops, x: [ops.linear(x, layer)], [0 * x.numpy()], slice(None))
    graph = Graph(lambda: nullcontext(tmp_path), "layer")
    (found,) = graph(x.numpy())
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected - expected.mean(0))
    assert np.array_equal(graph(x.numpy()[:1])[0], found[:1])


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """Opens a prepared network by name, and says whether it had to be prepared."""
    monkeypatch.setattr(prepared, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    (tmp_path / "source.py").write_text("first")

    def open_network(name, fault=None):
        made = []

        def prepare(folder):
            made.append((folder / "weights").write_text(name))
            if fault:
                raise fault

        with prepared.prepared("kind", name, [tmp_path / "source.py"], prepare) as folder:
            assert (folder / "weights").read_text() == name
            return folder, bool(made)

    return open_network


@pytest.mark.parametrize(
    "harm",
    [
        lambda folder: (folder / "weights").write_text("broken"),
        lambda folder: (folder / "weights").unlink(),
        lambda folder: (folder / "digests.json").write_text("{"),
        lambda folder: (folder.parents[2] / "source.py").write_text("second"),
    ],
)
def test_a_damaged_or_outdated_network_is_prepared_again(shelf, harm):
    folder, _ = shelf("small")
    assert shelf("small") == (folder, False)
    harm(folder)
    assert [shelf("small")[1], shelf("small")[1]] == [True, False]


def test_a_failed_preparation_names_its_cause_and_does_not_count(shelf):
    with pytest.raises(SercueError, match=r"Cannot keep .*cache.*No space left"):
        shelf("small", OSError(28, "No space left on device"))
    with pytest.raises(KeyboardInterrupt):
        shelf("small", KeyboardInterrupt)
    assert shelf("small")[1]


def test_the_cache_keeps_only_so_many_networks(shelf):
    folders = [shelf(str(number))[0] for number in range(prepared.MOST_KEPT + 2)]
    assert sum(folder.exists() for folder in folders) == prepared.MOST_KEPT
    assert folders[-1].exists()


@given(st.lists(st.integers(1, 12), max_size=20))
def test_batches_keep_within_their_room_and_answer_in_order(sizes):
    def negate(batch):
        assert len(batch) == 1 or len(batch) * max(batch) <= 10
        return [-size for size in batch]

    assert Batcher(negate, lanes.in_lanes, int, room=10)(sizes) == [-size for size in sizes]


def test_callers_who_wait_together_share_a_batch_and_its_fault():
    def fail(batch):
        raise ValueError(sorted(batch))

    def when_all_wait(job, items):
        everyone.wait()
        return map(job, items)

    batcher, everyone = Batcher(fail, when_all_wait, int, room=100), threading.Barrier(3)
    with ThreadPoolExecutor(3) as callers:
        calls = [callers.submit(batcher, [size]) for size in (1, 2, 3)]
    assert [call.exception().args for call in calls] == [([1, 2, 3],)] * 3


def test_a_prepared_model_needs_none_of_the_training_libraries(analyzer):
    if precision.has_gpu():
        pytest.skip("a GPU is reached through torch")
    analyzer.warm_up()
    script = "import sys, sercue.cli; sercue.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "analyze", TIMETABLE]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "platform" in printed
    assert not {"torch", "transformers", "peft", "kan", "sklearn"} & set(printed.split())


def test_two_lanes_give_what_one_gives(analyzer, monkeypatch):
    requests = [Request(path) for path in sorted(TIMETABLE.parent.glob("*.ogg"))[:3]]
    clips = list(map(analyzer.measure, requests))
    alone = list(map(analyzer.classify, clips))
    with ThreadPoolExecutor(2) as two:
        monkeypatch.setattr(lanes, "cores", lambda: 2)
        monkeypatch.setattr(lanes, "_lanes", lambda _: two)
        together = analyzer.classify_many(clips)
    for first, second in zip(alone, together, strict=True):
        assert first.transcript == second.transcript
        for name, prediction in first.predictions.items():
            shares = second.predictions[name].probabilities
            assert shares == pytest.approx(prediction.probabilities, abs=0.05)
