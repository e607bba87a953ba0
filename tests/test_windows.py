"""What Windows does differently, acted out on any system."""

import subprocess
from pathlib import Path

import pytest

from sercue import storage
from sercue.errors import SercueError

REPOSITORY = Path(__file__).parents[1]


def held_open(path, monkeypatch, *, attempts):
    """`path` has old content, and that many attempts to replace it fail as they do on Windows."""
    path.write_bytes(b"old")
    refusals, replace = list(range(attempts)), Path.replace

    def refusing(source, target):
        if target == path and refusals:
            refusals.pop()
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(storage.files, "_PAUSES_SECONDS", [0] * 9)
    return path


def test_a_file_is_replaced_once_its_reader_has_finished(tmp_path, monkeypatch):
    path = held_open(tmp_path / "run.parquet", monkeypatch, attempts=3)
    storage.write_bytes(path, b"new")
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_kept_and_the_cause_is_named(tmp_path, monkeypatch):
    path = held_open(tmp_path / "clips.csv", monkeypatch, attempts=100)
    with pytest.raises(SercueError, match="Close any program that has it open"):
        storage.write_bytes(path, b"new")
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a Git checkout")
def test_a_checkout_with_windows_line_endings_leaves_the_models_whole():
    files = list((storage.ASSETS / "models").glob("*/*/*.json"))
    assert files
    for file in files:
        name = file.relative_to(REPOSITORY).as_posix()
        checkout = ["git", "-c", "core.autocrlf=true", "cat-file", "--filters", f"HEAD:{name}"]
        assert b"\r" not in subprocess.check_output(checkout, cwd=REPOSITORY)
