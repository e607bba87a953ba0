"""What to train and how. The model card has the settings of the shipped models."""

from dataclasses import dataclass
from pathlib import Path

from sercue.corpora import Corpus
from sercue.corpora.splits import Split
from sercue.errors import SercueError

CorpusSplit = tuple[Corpus, Split]
QUICK_TO_TRAIN = ("whisper_kan",)


@dataclass(frozen=True)
class TrainingOptions:
    classifiers: tuple[str, ...] | None = None  # None: all that can learn from the corpora
    seed: int = 0
    precision: str | None = None
    most_clips: tuple[int, ...] | None = None  # to train on, for each corpus; None: all
    replace: bool = False  # train into a folder that holds a model, keeping its other classifier
    everyday: tuple[Path, ...] = ()  # corpora of people who just talk; none: the shipped ones
    most_everyday: int | None = None  # clips of each of those

    whisper: str = "openai/whisper-small"
    layers: tuple[int, ...] | None = None  # None: the middle ones, which know most about emotion
    exact: bool = False  # pad every clip to 30 s
    copies: int = 0  # altered copies of each training clip, as other rooms and microphones give
    weights: tuple[float, ...] | None = None  # of each corpus's clips; None: all the same
    plain: bool = False  # the paper's head: every dimension into the KAN, and no transfer

    llm: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    chat: bool = False
    lines: tuple[Path, ...] = ()  # tables of labelled text without audio
    epochs: int = 3
    learning_rate: float = 6e-4
    batch: int = 32  # targets in a step
    blend: float = 0.0  # the share of the adapter that is being replaced, mixed into the new one
    rank: int = 16
    alpha: int = 32
    dropout: float = 0.0
    modules: tuple[str, ...] | None = None  # the layers that get LoRA; None: all linear ones
    frozen_layers: int = 0  # the lowest get no LoRA, which spares their backward pass
    protocol: str = "alone"  # how the training clips' cues are read; a cue table is always "corpus"
    variant: str | None = None  # None: every variant, so that one adapter serves them all
    classes: int = 5
    context_cues: tuple[str, ...] = ()
    context_cue_turns: int = 3

    def __post_init__(self) -> None:
        if self.blend and "speechcue" not in (self.classifiers or ("speechcue",)):
            raise SercueError("--blend mixes two adapters, so it needs --classifier speechcue.")
