"""Any Hugging Face audio-classification model, run by its own pipeline."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sercue.audio import SAMPLE_RATE, Samples
from sercue.classifiers.interface import Classifier
from sercue.errors import ClipError, SercueError
from sercue.labels import label_name
from sercue.results import Analysis, Prediction
from sercue.runtime import hub
from sercue.runtime.loading import load_once
from sercue.storage import cache

_SCALES = {"arousal": "activation"}


class Checkpoint(Classifier):
    """`source` is a Hub name or a folder. A regression model's outputs are ratings."""

    about = "A Hugging Face checkpoint, which hears the whole clip."

    def __init__(self, source: str | Path) -> None:
        folder = Path(source).expanduser()
        self.location = str(folder.resolve()) if folder.is_dir() else str(source)
        self.name = Path(self.location).name
        self.source = {"checkpoint": self.location}

    @cached_property
    def labels(self) -> tuple[str, ...]:
        names = () if self._is_regression else self._outputs
        return tuple(dict.fromkeys(map(_label, names)))

    @cached_property
    def ratings(self) -> tuple[str, ...]:
        names = self._outputs if self._is_regression else ()
        return tuple(_SCALES.get(name.casefold(), name.casefold()) for name in names)

    @cached_property
    def fingerprint(self) -> str:
        return hub.fingerprint(self.location)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction]:
        def compute(some: Sequence[Analysis]) -> list[bytes]:
            return [self._logits(clip.samples).tobytes() for clip in some]

        keys = [cache.key("checkpoint", self.fingerprint, clip.digest) for clip in clips]
        rows = cache.remembered(keys, clips, compute) if clips[0].cacheable else compute(clips)
        return [self._prediction(np.frombuffer(row, np.float32)) for row in rows]

    def _prediction(self, logits: np.ndarray) -> Prediction:
        if self._is_regression:
            return Prediction(ratings=dict(zip(self.ratings, logits.tolist(), strict=True)))
        spellings = {name: _label(name) for name in self._outputs}
        return Prediction.from_scores(self._outputs, logits).merged(spellings)

    def _logits(self, samples: Samples) -> np.ndarray:
        import soxr

        from sercue.runtime.worker import in_turn

        pipeline = self._pipeline
        sound = soxr.resample(samples, SAMPLE_RATE, pipeline.feature_extractor.sampling_rate)
        try:
            found = in_turn(pipeline)(sound, top_k=None, function_to_apply="none")
        except (RuntimeError, ValueError) as error:
            raise ClipError(f"{self.name} failed on this clip: {error}") from error
        scores = {entry["label"]: entry["score"] for entry in found}
        return np.array([scores[name] for name in self._outputs], np.float32)

    @cached_property
    def _config(self) -> dict[str, Any]:
        try:
            config = json.loads((hub.locate(self.location) / "config.json").read_bytes())
            architectures = config.get("architectures") or [""]
        except (OSError, ValueError, AttributeError) as error:
            raise SercueError(f"{self.location} has no readable config.json.") from error
        if not architectures[0].endswith("Classification"):
            raise SercueError(
                f"{self.location} is not an audio-classification model: "
                f"its architecture is {architectures[0] or 'not stated'}."
            )
        return dict(config)

    @cached_property
    def _outputs(self) -> list[str]:
        # transformers leaves the names out where they are its default two.
        names = self._config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        if len(set(names.values())) < len(names):
            raise SercueError(f"{self.location} gives two of its outputs one name.")
        return [str(names[number]) for number in sorted(names, key=int)]

    @property
    def _is_regression(self) -> bool:
        return self._config.get("problem_type") == "regression" or len(self._outputs) == 1

    @cached_property
    def _pipeline(self) -> Any:
        return load_once(("checkpoint", self.fingerprint), self._load)

    def _load(self) -> Any:
        import transformers

        from sercue.runtime.devices import device

        folder = hub.locate(self.location)
        transformers.logging.disable_progress_bar()
        try:
            network, loading = transformers.AutoModelForAudioClassification.from_pretrained(
                folder, trust_remote_code=False, dtype="float32", output_loading_info=True
            )
            extractor = transformers.AutoFeatureExtractor.from_pretrained(
                folder, trust_remote_code=False
            )
        except Exception as error:  # each architecture fails in its own way
            cause = "it needs code of its own" if "trust_remote_code" in str(error) else error
            raise SercueError(
                f"Cannot load {self.location} as an audio classifier: {cause}"
            ) from error
        # transformers fills missing weights at random, and their predictions would look real.
        if missing := sorted(x for x in loading["missing_keys"] if "masked_spec_embed" not in x):
            raise SercueError(
                f"{self.location} has no weights for {missing[0]}, so its head is not a standard "
                "one. Run it with its own code, and give the table to --predictions."
            )
        return transformers.AudioClassificationPipeline(
            model=network, feature_extractor=extractor, device=device()
        )


def _label(name: str) -> str:
    """`ang` is angry, and an output without a name goes by its number."""
    return label_name(name.removeprefix("LABEL_"))
