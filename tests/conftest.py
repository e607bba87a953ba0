import os
from pathlib import Path

import pytest
from browser_fixtures import browser, microphone, page, server  # noqa: F401
from hypothesis import settings

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers share the cores
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A browser on a loaded machine can race a test. The summary names each second try."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the user's own runs and annotations."""
    os.environ["SERCUE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty SERCUE_HOME for one test."""
    monkeypatch.setenv("SERCUE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("SERCUE_CORPORA"):
        pytest.skip("set SERCUE_CORPORA to a folder with the corpora that docs/code.md names")
    return Path(os.environ["SERCUE_CORPORA"]).resolve()


@pytest.fixture(scope="session")
def analyzer():
    from sercue.analysis import shared_analyzer

    return shared_analyzer()
