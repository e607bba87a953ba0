"""Finding base models, and keeping them no longer than they are used."""

import gc
import threading
import weakref
from fnmatch import fnmatch

import pytest
from test_startup import imported

from sercue.errors import SercueError
from sercue.runtime import hub
from sercue.ui import loading

DESCRIPTION = {"config.json", "tokenizer.json"}
SHARDS = {"pytorch_model-1-of-2.bin", "pytorch_model-2-of-2.bin", "pytorch_model.bin.index.json"}


@pytest.mark.parametrize(
    ("offered", "fetched"),
    [
        ({"pytorch_model.bin", "training_args.bin"}, {"pytorch_model.bin"}),
        ({"pytorch_model.bin", "model.safetensors"}, {"model.safetensors"}),
        (SHARDS, SHARDS),
    ],
)
def test_a_model_is_fetched_with_one_kind_of_weights(tmp_path, monkeypatch, offered, fetched):
    def snapshot_download(name, *, allow_patterns, local_files_only=False, **options):
        for file in () if local_files_only else DESCRIPTION | offered:
            if any(fnmatch(file, pattern) for pattern in allow_patterns):
                (tmp_path / file).touch()
        return tmp_path

    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    assert {file.name for file in hub.locate("some/model").iterdir()} == DESCRIPTION | fetched


class Analyzer:
    def __init__(self, failures):
        self.failures = failures

    def warm_up(self):
        self.thread = threading.current_thread()
        if self.failures:
            self.failures -= 1
            raise SercueError("No network.")


@pytest.mark.parametrize("failures", [0, 1])
def test_a_model_that_nobody_uses_is_let_go(failures):
    analyzer = Analyzer(failures)
    loading.start(analyzer).exception()
    analyzer.thread.join()
    remembered = weakref.ref(analyzer)
    del analyzer
    gc.collect()
    assert remembered() is None


def test_a_failed_load_is_tried_again_and_a_good_one_is_not():
    analyzer = Analyzer(failures=1)
    with pytest.raises(SercueError, match="No network"):
        list(loading.progress(analyzer))
    load = loading.start(analyzer)
    assert load.exception() is None and loading.start(analyzer) is load


def test_the_page_is_built_without_what_training_and_figures_need():
    script = """
import sys, sercue.ui.serving
assert "gradio" not in sys.modules, "the networks could not load meanwhile"
import sercue.ui.page, sercue.ui.server
sercue.ui.page.build()
"""
    assert not imported("-c", script) & {"matplotlib", "scipy", "sklearn", "torch", "transformers"}
