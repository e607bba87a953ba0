"""The rows of the papers' tables, and the figures that were published for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sercue.classifiers.speechcue.prompt import CONTEXT_TURNS
from sercue.cues import CUES
from sercue.errors import SercueError

TABLES = {
    "zero-shot": "SpeechCueLLM, zero-shot",
    "endpoint": "SpeechCueLLM, zero-shot through an endpoint",
    "lora": "SpeechCueLLM with LoRA",
    "context": "LoRA with the description and the cues of earlier turns",
    "classes": "LoRA with the description in other numbers of classes",
    "cues-only": "LoRA without the words",
    "classical": "Classical models on the five cues",
    "encoders": "Speech encoder baselines",
    "heads": "Whisper-KAN",
}


@dataclass(frozen=True)
class Row:
    name: str
    table: str
    title: str
    variant: str = "description"
    words: bool = True
    classes: int = 5
    context_cues: tuple[str, ...] = ()
    context_cue_turns: int = 3
    numeric: bool = False  # classical: the cues' values instead of their categories
    bridge: str | None = None  # encoders: what leads into the LLM; None for no LLM
    frozen: bool = False  # encoders
    as_paper: bool = False  # heads: padded input, the last layer, every dimension
    random_split: bool = False

    @property
    def method(self) -> str:
        return "lora" if self.table in ("context", "classes", "cues-only") else self.table

    @property
    def seeded(self) -> bool:
        return self.method not in ("zero-shot", "endpoint")


def _rows() -> Iterator[Row]:
    prompts = {"text": "text only", "description": "+ description", "impression": "+ impression"}
    for table in ("zero-shot", "endpoint", "lora"):
        for variant, title in prompts.items():
            yield Row(f"{table}-{variant}", table, title, variant)
        if table != "lora":
            yield Row(f"{table}-cues", table, "cues only", "cues")
    spans = {"three": ("the last three", 3), "all": ("all", CONTEXT_TURNS)}
    for kind in ("pitch", "volume", "all"):
        cues = tuple(cue for cue in CUES if kind == "all" or cue.startswith(kind))
        for span, (which, turns) in spans.items():
            yield Row(
                f"context-{kind}-{span}", "context", f"{kind} cues on {which} turns",
                context_cues=cues, context_cue_turns=turns,
            )  # fmt: skip
    for n in (3, 4, 6):
        yield Row(f"classes-{n}", "classes", f"{n} classes", classes=n)
    for n in (3, 4, 5, 6):
        yield Row(f"cues-only-{n}", "cues-only", f"description, {n} classes", "cues", classes=n)
    yield Row("cues-only-impression", "cues-only", "impression", "impression", words=False)
    yield Row("classical-numeric", "classical", "numeric", numeric=True)
    for n in (3, 4, 5, 6):
        yield Row(f"classical-{n}", "classical", f"{n} classes", classes=n)
    yield Row("encoder-alone", "encoders", "encoder alone, fine-tuned", "text")
    for bridge, title in {"projector": "feed-forward projector", "q-former": "Q-Former"}.items():
        for state in ("frozen", "trained"):
            yield Row(
                f"encoder-{bridge}-{state}", "encoders", f"{state} encoder + {title} + LLM", "text",
                bridge=bridge, frozen=state == "frozen",
            )  # fmt: skip
    yield Row(
        "heads-paper", "heads", "paper's settings, random 80/20", as_paper=True, random_split=True
    )
    yield Row("heads-paper-held-out", "heads", "paper's settings", as_paper=True)
    yield Row("heads-ours", "heads", "sercue's settings")


ROWS = tuple(_rows())

# Weighted F1 on IEMOCAP's six classes and MELD's seven, by row or by "row classifier".
# LoRA rows are LLaMA-2-7B's, zero-shot rows LLaMA-3-8B-instruct's, encoder rows Data2Vec's.
PUBLISHED: dict[str, tuple[float, float | None]] = {
    "zero-shot-text": (35.14, None),
    "zero-shot-description": (44.18, None),
    "zero-shot-impression": (45.05, None),
    "endpoint-text": (58.99, None),
    "endpoint-description": (59.23, None),
    "endpoint-impression": (59.11, None),
    "lora-text": (70.11, 67.44),
    "lora-description": (72.02, 67.07),
    "lora-impression": (71.54, 67.60),
    "context-pitch-three": (72.60, 67.09),
    "context-pitch-all": (71.28, None),
    "context-volume-three": (71.49, None),
    "context-volume-all": (71.23, None),
    "context-all-three": (71.46, None),
    "cues-only-3": (27.60, None),
    "cues-only-5": (27.90, None),
    "cues-only-impression": (27.79, None),
    "classical-numeric rf": (33, 37),
    "classical-numeric svm": (33, 34),
    "classical-numeric mlp": (30, 38),
    "classical-3 mean": (31.0, 36.7),
    "classical-4 mean": (29.7, 35.7),
    "classical-5 mean": (31.3, 35.7),
    "classical-6 mean": (30.0, 35.3),
    "encoder-alone": (52.31, 47.92),
    "encoder-projector-frozen": (70.22, 67.40),
    "encoder-projector-trained": (70.64, 66.16),
    "encoder-q-former-frozen": (70.24, 67.19),
}
# On IEMOCAP's four classes, by "row classifier".
PUBLISHED_ON_FOUR = {"heads-paper whisper_kan": "accuracy 71.36, kappa 61.26"}


def choose(patterns: Sequence[str]) -> list[Row]:
    """The rows with these names, in these tables, or matching these patterns; none means all."""
    chosen: set[Row] = set()
    for pattern in patterns or ["*"]:
        if not (found := {r for r in ROWS if pattern == r.table or fnmatchcase(r.name, pattern)}):
            raise SercueError(
                f"No row or table is called {pattern[:40]!r}. The tables are {', '.join(TABLES)}; "
                "--dry-run lists their rows."
            )
        chosen |= found
    return [row for row in ROWS if row in chosen]
