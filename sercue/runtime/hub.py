"""Finds a base model: in a folder, in the download cache, or on the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tqdm.auto import tqdm

from sercue.errors import SercueError
from sercue.storage import cache
from sercue.storage.digests import file_digests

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


def fingerprint(name: str) -> str:
    """Of a model's weights, settings and tokenizer, wherever they lie and whatever it is called.

    A file is read once, and again only after it has been written to.
    """
    folder = locate(name)
    patterns = _FILES if any(folder.glob(_SAFETENSORS)) else [*_FILES, _PICKLED]
    files = sorted(file for pattern in patterns for file in folder.glob(pattern))
    digests = file_digests(map(str, files))
    if unread := [file for file in files if str(file) not in digests]:
        raise SercueError(f"Cannot read {unread[0]}.")
    return cache.key([(file.name, digests[str(file)]) for file in files])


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
    config = folder / "config.json"
    classifies = config.exists() and b'Classification"' in config.read_bytes()
    described = config.exists() and any(folder.glob("*processor*" if classifies else "tokenizer*"))
    weighted = any(_is_whole(folder / file) for file in ("model.safetensors", "pytorch_model.bin"))
    return folder if described and weighted else None


def _is_whole(weights: Path) -> bool:
    """Whether this file is there, or else every shard that its index names."""
    index = weights.with_name(f"{weights.name}.index.json")
    if weights.exists() or not index.exists():
        return weights.exists()
    shards = set(json.loads(index.read_bytes())["weight_map"].values())
    return all(weights.with_name(shard).exists() for shard in shards)
