"""The models and the scale of a reproduction."""

from dataclasses import dataclass, field, replace

from sercue.classifiers.training_options import TrainingOptions


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. Nothing is ever sent to one unless the user names it."""

    url: str
    model: str
    timeout: float = 60.0
    retries: int = 5


@dataclass(frozen=True)
class Settings:
    training: TrainingOptions = field(default_factory=TrainingOptions)  # also names LLM and Whisper
    encoder: str = "facebook/wav2vec2-base-960h"
    encoder_depth: float = 0.5  # the share of its layers that are kept
    endpoint: Endpoint | None = None
    seeds: int = 1
    labels: str | None = None
    split: str | None = None
    train_clips: int | None = None  # also bounds the validation clips, at about a fifth of it
    test_clips: int | None = None


def published(corpus_format: str) -> Settings:
    """The papers' settings, except that the best epoch is chosen on validation clips."""
    training = replace(
        TrainingOptions(),
        llm="meta-llama/Llama-2-7b-hf",
        whisper="openai/whisper-large-v3",
        rank=16,
        alpha=16,
        dropout=0.05,
        modules=("q_proj", "k_proj", "v_proj", "qkv_proj"),  # Phi-3 fuses the three
        learning_rate=2e-4 if corpus_format == "meld" else 3e-4,
        batch=8,
        epochs=15,
    )
    return Settings(
        training, encoder="facebook/data2vec-audio-base-960h", encoder_depth=1.0, seeds=3
    )
