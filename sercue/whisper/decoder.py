"""Greedy transcription of several clips together, from the encoder's last frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sercue.runtime.masks import UNSEEN, causal_bias
from sercue.whisper.engine import Array, Engine, on_cpu
from sercue.whisper.padding import attention_bias
from sercue.whisper.settings import Specification

# A strong accent or one shouted word is easily taken for another language.
ENGLISH_ADVANTAGE = 3.0  # in logits
# Ten tokens a second are more than anyone says: the decoder is looping. Under one, it has given up.
FEWEST_PER_FRAME, MOST_PER_FRAME = 0.02, 0.2
SPARE_TOKENS, SPARE_FRAMES = 12, 150


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str
    plausible: bool = True


class Decoding:
    """A row for each clip, and all rows at the same token."""

    def __init__(self, engine: Engine, states: Sequence[np.ndarray]) -> None:
        """Each state is (frames, width)."""
        lengths = list(map(len, states))
        padded = np.zeros((len(states), max(lengths), states[0].shape[1]), np.float32)
        for row, state in zip(padded, states, strict=True):
            row[: len(state)] = state
        self._engine, self._bias = engine, attention_bias(lengths)
        self.sound = engine.run("sound", padded)  # keys and values, layer by layer
        self.queries: list[Array] = []  # with which each layer listened in the last step
        self.restart()

    def restart(self) -> None:
        spec = self._engine.specification
        nothing = np.zeros((len(self._bias), spec.heads, 0, spec.head_width), np.float32)
        self._past = [nothing] * len(self.sound)

    def step(self, tokens: Sequence[Sequence[int]]) -> Array:
        """Logits after each token: (rows, tokens, vocabulary)."""
        known, layers = self._past[0].shape[2], len(self.sound) // 2
        total = known + len(tokens[0])
        positions, causal = np.arange(known, total), causal_bias(known, total)
        logits, *rest = self._engine.run(
            "step", np.array(tokens), positions, causal, self._bias, *self.sound, *self._past
        )
        self.queries, self._past = rest[:layers], rest[layers:]
        return logits

    def drop(self, row: int) -> None:
        """The last row takes its place, so that no other has to be copied."""
        arrays = [self._bias, *self.sound, *self._past]
        for array in arrays:
            array[row] = array[-1]
        self._bias, *memory = (array[:-1] for array in arrays)
        self.sound, self._past = memory[: len(self.sound)], memory[len(self.sound) :]


def prompt(spec: Specification, language: str) -> list[int]:
    assert spec.no_timestamps is not None
    named = [spec.languages[language]] if spec.languages else []
    return [spec.start, *named, *spec.task, spec.no_timestamps]


def language_of(engine: Engine, state: np.ndarray) -> str:
    spec = engine.specification
    return _likeliest(spec, on_cpu(Decoding(engine, [state]).step([[spec.start]]))[0, 0])


def transcribe(engine: Engine, clips: Sequence[tuple[np.ndarray, str | None]]) -> list[Transcript]:
    """Each clip is its state and its language's code. Without a code, it is detected."""
    spec, decoding = engine.specification, Decoding(engine, [state for state, _ in clips])
    assumed = [code or "en" for _, code in clips]
    logits = decoding.step([prompt(spec, code) for code in assumed])
    firsts = on_cpu(logits[:, 0])
    codes = [code or _likeliest(spec, row) for (_, code), row in zip(clips, firsts, strict=True)]
    if codes != assumed:
        decoding.restart()
        logits = decoding.step([prompt(spec, code) for code in codes])
    expected = [_expected_tokens(len(state)) for state, _ in clips]
    written = _greedy(spec, decoding, logits, [counts.stop for counts in expected])
    return [
        Transcript(engine.tokenizer.decode(tokens).strip(), code, len(tokens) in counts)
        for tokens, code, counts in zip(written, codes, expected, strict=True)
    ]


def _greedy(
    spec: Specification, decoding: Decoding, logits: Array, most: Sequence[int]
) -> list[list[int]]:
    written, going = [list[int]() for _ in most], list(range(len(most)))
    suppressed = [token for token in spec.suppressed if token < spec.end]
    logits[:, -1, spec.suppressed_first] = UNSEEN
    while True:
        scores = logits[:, -1, : spec.end + 1]  # everything after the end token is a control token
        scores[:, suppressed] = UNSEEN
        for row, token in reversed(list(enumerate(scores.argmax(1).tolist()))):
            tokens = written[going[row]]
            if token != spec.end:
                tokens.append(token)
            if token == spec.end or len(tokens) == most[going[row]]:
                going[row] = going[-1]
                going.pop()
                decoding.drop(row)
        if not going:
            return written
        logits = decoding.step([written[clip][-1:] for clip in going])


def _expected_tokens(frames: int) -> range:
    fewest = int((frames - SPARE_FRAMES) * FEWEST_PER_FRAME)
    return range(fewest, SPARE_TOKENS + int(frames * MOST_PER_FRAME))


def _likeliest(spec: Specification, logits: np.ndarray) -> str:
    scores = {code: float(logits[token]) for code, token in spec.languages.items()}
    scores["en"] = scores.get("en", 0) + ENGLISH_ADVANTAGE
    return max(scores, key=scores.__getitem__)
