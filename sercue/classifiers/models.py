"""A trained model on disk: `model.json`, and the weights that it names.

Weights are named after their content and `model.json` is replaced last, so a folder always holds
one whole model, and a damaged file is noticed.
"""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from sercue import storage
from sercue.classifiers.training_record import TrainingData
from sercue.cues import CUES_VERSION, Thresholds
from sercue.errors import SercueError
from sercue.labels import LABELS, merged_labels, ordered, parse_labels
from sercue.storage import cache
from sercue.whisper.settings import EncoderSettings

FORMAT_VERSION = 3
DEFAULT_MODEL = "small"
MANIFEST = "model.json"
HEAD_FILE, EVERYDAY_FILE = "head.safetensors", "everyday.safetensors"
RATINGS_FILE = "ratings.safetensors"
ADAPTER_CONFIG, ADAPTER_FILE = "adapter_config.json", "adapter_model.safetensors"
SHIPPED = storage.ASSETS / "models"
WORDS_SHARE = 0.5  # of the combined prediction, when the words are wholly telling
_ENGLISH_FORMATS = {"iemocap", "meld", "crema-d", "ravdess"}


@dataclass(frozen=True)
class KanPart:
    weights: str
    labels: tuple[str, ...]
    encoder: EncoderSettings
    data: tuple[TrainingData, ...]
    temperature: float = 1.0
    ratings: tuple[str, ...] = ()


@dataclass(frozen=True)
class LlmPart:
    weights: str | None  # the adapter's folder; None for zero-shot
    labels: tuple[str, ...]
    base: str
    data: tuple[TrainingData, ...] = ()
    temperature: float = 1.0
    chat: bool = False
    languages: tuple[str, ...] = ()  # those that it was trained on; none: it is asked in any
    listed: tuple[str, ...] = ()  # the labels that a zero-shot prompt offers by default


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    thresholds: Thresholds
    whisper_kan: KanPart
    speechcue: LlmPart
    # Each classifier's weight in the product, and the share of "words". Empty: not fitted.
    combined: Mapping[str, float] = field(default_factory=dict)
    borrows_thresholds: bool = False  # its own were fitted on earlier measurements

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def fingerprint(self) -> str:
        return cache.key(self.thresholds, self.whisper_kan, self.speechcue, self.combined)

    @property
    def is_listed(self) -> bool:
        """Whether its name alone opens it."""
        return list_models().get(self.name) == self.folder

    @property
    def encoder(self) -> EncoderSettings:
        return self.whisper_kan.encoder

    @property
    def parts(self) -> dict[str, KanPart | LlmPart]:
        return {"whisper_kan": self.whisper_kan, "speechcue": self.speechcue}

    @property
    def base_models(self) -> tuple[str, str]:
        return self.encoder.name, self.speechcue.base

    def weights(self, part: KanPart | LlmPart) -> Path:
        """Where a part's weights are. Shipped models share theirs."""
        name = Path(part.weights or "").name
        found = [path for path in (self.folder / name, *SHIPPED.glob(f"*/{name}")) if path.exists()]
        for path in found:
            if _digest(read_files(path)) in name:
                return path
        fault = f"{found[0]} is damaged" if found else f"{self.folder / name} is missing"
        raise SercueError(f"{fault}. Restore it, or train the model again.")

    def zero_shot(self, llm: str, labels: str | None = None, *, chat: bool = False) -> Model:
        """With `llm` in the adapter's place, choosing among `labels`, as `--labels` gives them."""
        known, listed = LABELS, self.speechcue.listed or self.speechcue.labels
        if labels:
            merges = merged_labels(labels)
            # It is asked for the emotions that were merged, and not for the name of their group.
            own = (x for x in parse_labels(labels) if x in LABELS or x not in merges.values())
            known = listed = ordered({*own, *merges})
        part = LlmPart(None, known, llm, chat=chat, listed=listed)
        return replace(self, speechcue=part, combined={})

    def save(self) -> None:
        if self.folder.parent != SHIPPED.resolve():
            self._copy_borrowed_weights()
        content = {
            "whisper_kan": asdict(self.whisper_kan),
            "speechcue": asdict(self.speechcue),
            "combined": dict(self.combined),
            "thresholds": self.thresholds.to_dict(),
        }
        storage.write_json(self.folder / MANIFEST, content, version=FORMAT_VERSION)
        for name, part in self.parts.items():
            for path in self.folder.glob(f"{name}-{'[0-9a-f]' * 8}"):
                if path.name != part.weights:
                    shutil.rmtree(path, ignore_errors=True)  # on Windows, it may be in use

    def _copy_borrowed_weights(self) -> None:
        """A later release may replace the shipped classifier that this model took over."""
        for name, part in self.parts.items():
            if part.weights and (source := self.weights(part)).parent != self.folder:
                write_weights(self.folder, name, read_files(source))


def write_weights(folder: Path, part: str, files: Mapping[str, bytes]) -> str:
    """Store a part's files, and return the name under which a model finds them."""
    name = f"{part}-{_digest(files)}"
    for file, content in files.items():
        storage.write_bytes(folder / name / file, content)
    return name


def list_models() -> dict[str, Path]:
    """The shipped models, the default first, and then the user's own.

    A user's model keeps its name when a later release ships another one that is called the same.
    """
    shipped, own = (
        {manifest.parent.name: manifest.parent for manifest in sorted(folder.glob(f"*/{MANIFEST}"))}
        for folder in (SHIPPED, storage.home() / "models")
    )
    default = {DEFAULT_MODEL: shipped[DEFAULT_MODEL]} if DEFAULT_MODEL in shipped else {}
    return default | shipped | own | default


def open_model(model: str | Path = DEFAULT_MODEL) -> Model:
    """Open a model by its name or its folder. No network is loaded."""
    known = list_models()
    folder = known.get(str(model)) or Path(model).expanduser().resolve()
    if not (folder / MANIFEST).is_file():
        raise SercueError(
            f"There is no model {model}. Give a folder written by `sercue train`, "
            f"or one of {', '.join(known)}."
        )
    stored = storage.read_json(folder / MANIFEST, version=FORMAT_VERSION)
    try:
        kan = _fields(stored["whisper_kan"])
        encoder = {**kan["encoder"], "layers": tuple(kan["encoder"]["layers"])}
        llm = _fields(stored["speechcue"])
        # Before version 3, only a corpus's format tells its language.
        english = llm["data"] and all(x.format in _ENGLISH_FORMATS for x in llm["data"])
        llm["languages"] = tuple(llm.get("languages", ["en"] if english else []))
        outdated = stored["thresholds"].get("cues_version") != CUES_VERSION
        return Model(
            folder,
            _shipped_thresholds() if outdated else Thresholds.from_dict(stored["thresholds"]),
            KanPart(**{**kan, "encoder": EncoderSettings(**encoder)}),
            LlmPart(**llm),
            {"words": WORDS_SHARE, **stored["combined"]} if stored["combined"] else {},
            borrows_thresholds=outdated,
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise SercueError(f"{folder / MANIFEST} is damaged. Restore it or train again.") from error


def _shipped_thresholds() -> Thresholds:
    stored = storage.read_json(SHIPPED / DEFAULT_MODEL / MANIFEST, version=FORMAT_VERSION)
    return Thresholds.from_dict(stored["thresholds"])


def _fields(part: Mapping[str, Any]) -> dict[str, Any]:
    data = tuple(TrainingData(**source) for source in part["data"])
    lists = {name: tuple(value) for name, value in part.items() if isinstance(value, list)}
    return {**part, **lists, "labels": tuple(part["labels"]), "data": data}


def read_files(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*")}


def _digest(files: Mapping[str, bytes]) -> str:
    return cache.key(*(files[name] for name in sorted(files)))[:8]
