"""Finds a base model: in a folder, in the download cache, or on the Hugging Face Hub."""

from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tqdm.auto import tqdm

from sercue.errors import SercueError

_SAFETENSORS, _PICKLED = "model*.safetensors", "pytorch_model*.bin"
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", _SAFETENSORS]
_running: dict[str, tqdm] = {}


def locate(name: str) -> Path:
    """The folder that holds the model `name`, downloading it with progress bars on first use."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        return _cached(name) or _download(name)
    except Exception as error:  # the Hub's client raises a dozen unrelated kinds
        cause = str(error).strip().partition("\n")[0]
        raise SercueError(
            f"Cannot fetch the model {name}: {cause} Check the name, "
            "the network and the free disk space, then try again, or give a folder that holds it."
        ) from error


def downloads() -> dict[str, tuple[int, int]]:
    """The bytes fetched and expected of each model that is being downloaded."""
    return {name: (bar.n, bar.total) for name, bar in _running.copy().items()}


def _download(name: str) -> Path:
    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            if self.unit == "B":
                _running[name] = self

    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, tqdm_class=Bar))
        if not any(folder.glob(_SAFETENSORS)):  # many models have both, and one is enough
            snapshot_download(name, allow_patterns=[_PICKLED], tqdm_class=Bar)
        return folder
    finally:
        _running.pop(name, None)


def _cached(name: str) -> Path | None:
    """A finished download, found without asking the network."""
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
    except (LocalEntryNotFoundError, FileNotFoundError):
        return None
    weighted = any((folder / file).exists() for file in ("model.safetensors", "pytorch_model.bin"))
    described = all(any(folder.glob(file)) for file in ("config.json", "tokenizer*.json"))
    return folder if weighted and described else None
