"""Finds a base model: in a folder, in the download cache, or on the Hugging Face Hub."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from sercue.errors import SercueError

_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]


def locate(name: str) -> Path:
    """The folder that holds the model `name`, downloading it with progress bars on first use."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        return _cached(name) or Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the Hub's client raises a dozen unrelated kinds
        raise SercueError(
            f"Cannot fetch the model {name}: {str(error).strip().splitlines()[0]} Check the name, "
            "the network and the free disk space, then try again, or give a folder that holds it."
        ) from error


def _cached(name: str) -> Path | None:
    """A finished download, found without asking the network."""
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
    except (LocalEntryNotFoundError, FileNotFoundError):
        return None
    needed = ("config.json", "model.safetensors", "tokenizer.json")
    return folder if all((folder / file).exists() for file in needed) else None
