import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from sercue.classifiers.models import open_model
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation import store
from sercue.evaluation.runner import evaluate
from sercue.hosting.space import write_space
from sercue.storage import ASSETS

REPOSITORY = Path(__file__).parent.parent
VISIT = """
import sys
from sercue.evaluation.reopen import open_clip
from sercue.ui import access
access.configure(access.Policy(public=True))
run = access.run(sys.argv[1])
clip = open_clip(run, run.clips["id"][0], access.corpus_of(run))
print(access.__file__, access.models(), clip.contours is not None, run.info.note, sep="\\n")
"""


def assert_is_a_space(folder, python="3.14"):
    settings = yaml.safe_load((folder / "README.md").read_text().split("---")[1])
    assert (settings["sdk"], settings["python_version"]) == ("gradio", python)
    assert (folder / settings["app_file"]).is_file()
    # Parsing refuses ".", "-e" and "-r", which fail there: the code is copied after the install.
    lines = (folder / "requirements.txt").read_text().splitlines()
    needed = [Requirement(line) for line in lines if line and not line.startswith("#")]
    assert all(settings["sdk_version"] in x.specifier for x in needed if x.name == "gradio")
    assert open_model().speechcue.base in settings["models"]
    return settings, needed


def test_the_repository_is_a_space():
    assert_is_a_space(REPOSITORY)


def test_a_zerogpu_space_has_its_torch_and_its_entry(tmp_path):
    assert main(["space", str(tmp_path), "--hardware", "zerogpu"]) == 0
    settings, needed = assert_is_a_space(tmp_path, "3.12")
    assert settings["sdk_version"] == metadata.version("gradio")
    assert not all("2.12" in x.specifier for x in needed if x.name == "torch")


@pytest.mark.parametrize(("hardware", "added"), [("cpu", []), ("zerogpu", ["--zerogpu"])])
def test_a_spaces_entry_passes_its_arguments_on(tmp_path, monkeypatch, hardware, added):
    assert main(["space", str(tmp_path), "--hardware", hardware]) == 0
    monkeypatch.setattr("sercue.cli.main", list)
    monkeypatch.setattr(sys, "argv", ["app.py", "--public"])
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(tmp_path / "app.py"), run_name="__main__")
    assert ended.value.code == ["--public", *added]


def test_what_is_written_and_printed_is_utf_8_whatever_the_locale(tmp_path):
    strict = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning:sercue.hosting.space"]
    folder = tmp_path / "говор"
    command = [sys.executable, *strict, "-m", "sercue", "space", folder, "--hardware", "zerogpu"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert f"Wrote {folder}." in printed.decode()


def test_a_bundled_run_opens_with_sound_and_credit(corpora, analyzer, tmp_path, monkeypatch):
    source, space = tmp_path / "emodb" / "wav", tmp_path / "space"
    source.mkdir(parents=True)
    for clip in sorted((corpora / "emodb" / "wav").iterdir())[:3]:
        shutil.copy(clip, source)
    run = evaluate(open_corpus(source.parent), analyzer=analyzer, classifiers=["whisper_kan"])
    assert main(["space", str(space), "--corpus", str(source.parent)]) == 0
    store.delete_run(run.info.id)
    shutil.rmtree(source)

    assert_is_a_space(space)
    monkeypatch.setenv("SERCUE_HOME", str(tmp_path / "home"))
    seen = subprocess.check_output([sys.executable, "-c", VISIT, run.info.id], cwd=space, text=True)
    module, models, audible, note = seen.splitlines()
    assert Path(module).is_relative_to(space) and (models, audible) == ("['small']", "True")
    assert "Burkhardt" in note and "Burkhardt" in (space / "README.md").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "iemocap", "licensed": True}, "licensed per user"),
        ({}, "not known to be open"),
        ({"format": "ravdess"}, "no finished run"),
    ],
)
def test_a_corpus_that_cannot_be_bundled_leaves_no_folder(tmp_path, changes, message):
    corpus = replace(open_corpus(ASSETS / "demo-corpus"), **changes)
    with pytest.raises(SercueError, match=message):
        write_space(tmp_path / "space", [open_model()], corpus=corpus)
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(tmp_path, capsys):
    (tmp_path / "app.py").write_text("mine")
    assert main(["space", str(tmp_path)]) == 1
    assert "not empty" in capsys.readouterr().err and (tmp_path / "app.py").read_text() == "mine"
