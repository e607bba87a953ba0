"""When each word is said, from where the decoder looks as it reads the transcript."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from sercue.whisper.decoder import Decoding, prompt
from sercue.whisper.encoder import FRAME_SECONDS
from sercue.whisper.engine import Engine, on_cpu

MOST_TOKENS = 400  # the decoder has 448 positions


@dataclass(frozen=True)
class Word:
    text: str
    start: float  # seconds


def align(engine: Engine, state: np.ndarray, text: str, start: float) -> list[Word]:
    """`state` is one window, (frames, width), which begins `start` seconds into the clip."""
    most, tokenizer = min(MOST_TOKENS, len(state) - 2), engine.tokenizer
    tokenizer.encode_special_tokens = True  # as the plain text that they are
    words, firsts, tokens = [], [], list[int]()
    for word in text.split():
        pieces = tokenizer.encode(f" {word}", add_special_tokens=False).ids
        if len(tokens) + len(pieces) > most:
            break
        words.append(word)
        firsts.append(len(tokens))
        tokens += pieces
    if not words:
        return []
    # A step looks at the token that it is about to write. The first and last rows take the
    # silence before and after the words.
    attention = _attention(engine, state, prompt(engine.specification, "en") + tokens)
    onsets = _onsets(attention[-len(tokens) - 2 :])[1:]
    return [
        Word(word, start + onsets[first] * FRAME_SECONDS)
        for word, first in zip(words, firsts, strict=True)
    ]


def _attention(engine: Engine, state: np.ndarray, tokens: list[int]) -> np.ndarray:
    """(tokens, frames), over the heads that Whisper's makers found to follow time."""
    spec, decoding = engine.specification, Decoding(engine, [state])
    decoding.step([tokens])
    layers, heads = spec.decoder_layers, spec.alignment_heads
    # A distilled model may list its teacher's, which say nothing about its own few layers.
    if not heads or any(layer >= layers or head >= spec.heads for layer, head in heads):
        heads = list(map(list, product(range(layers // 2, layers), range(spec.heads))))
    maps = []
    for layer, head in heads:
        queries, keys = decoding.queries[layer][0, head], decoding.sound[2 * layer][0, head]
        scores = on_cpu(queries @ keys.T) / spec.head_width**0.5
        weights = np.exp(scores - scores.max(1, keepdims=True))
        weights /= weights.sum(1, keepdims=True)
        maps.append((weights - weights.mean(0)) / weights.std(0, ddof=1).clip(1e-9))
    return np.asarray(np.mean(maps, 0))


def _onsets(attention: np.ndarray) -> list[int]:
    """Each row's first frame, on the best path that passes through the rows in order."""
    rows, frames = attention.shape
    best = np.r_[0, np.full(rows - 1, -np.inf)]
    entered = np.zeros((frames, rows), bool)
    for frame in range(1, frames):
        from_above = np.r_[-np.inf, best[:-1]]
        entered[frame] = from_above > best
        best = np.maximum(best, from_above) + attention[:, frame]
    onsets, row = [0] * rows, rows - 1
    for frame in reversed(range(frames)):
        if entered[frame, row]:
            onsets[row], row = frame, row - 1
    return onsets
