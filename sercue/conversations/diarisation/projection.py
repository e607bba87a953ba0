"""From Whisper's mean frames to a speaker embedding: one linear map, and its file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sercue import storage
from sercue.errors import SercueError
from sercue.whisper.settings import EncoderSettings

FORMAT_VERSION = 1
FILE = "speakers.safetensors"
SHIPPED = storage.ASSETS / "speakers" / FILE


@dataclass(frozen=True, eq=False)
class Projection:
    encoder: EncoderSettings
    mean: np.ndarray
    weights: np.ndarray  # within one speaker's clips, each output varies about equally
    trained_on: dict[str, list[str]]  # the speakers, by corpus

    def __call__(self, mean_frames: np.ndarray) -> np.ndarray:
        return np.asarray((mean_frames - self.mean) @ self.weights)

    def save(self, path: Path) -> None:
        described = {"encoder": asdict(self.encoder), "trained_on": self.trained_on}
        metadata = {"sercue": json.dumps({"format_version": FORMAT_VERSION, **described})}
        weights = np.ascontiguousarray(self.weights, np.float16)
        tensors: dict[str, np.ndarray] = {"mean": self.mean.astype(np.float32), "weights": weights}
        storage.write_bytes(path, save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                stored = json.loads(file.metadata()["sercue"])
                found = stored["format_version"]
                storage.check_version(path, found=found, supported=FORMAT_VERSION)
                mean, weights = (file.get_tensor(x).astype(np.float32) for x in ("mean", "weights"))
            encoder = stored["encoder"] | {"layers": tuple(stored["encoder"]["layers"])}
            return cls(EncoderSettings(**encoder), mean, weights, stored["trained_on"])
        except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
            raise SercueError(f"{path} is damaged. Restore it, or train it again.") from error
