"""When each word is said, from where the decoder looks as it reads the transcript."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from sercue.audio import SAMPLE_RATE
from sercue.whisper.attention import split_heads
from sercue.whisper.decoder import Decoder
from sercue.whisper.encoder import FRAME_SAMPLES

FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
MOST_TOKENS = 400  # the decoder has 448 positions


@dataclass(frozen=True)
class Word:
    text: str
    start: float  # seconds


def align(decoder: Decoder, encoded: Tensor, text: str, *, start: float = 0) -> list[Word]:
    """`encoded` is one window, (1, frames, width), which begins `start` seconds into the clip."""
    most = min(MOST_TOKENS, encoded.shape[1] - 2)
    words, firsts, tokens = [], [], list[int]()
    for word in text.split():
        pieces = decoder.tokenizer.encode(
            f" {word}", add_special_tokens=False, split_special_tokens=True
        )
        if len(tokens) + len(pieces) > most:
            break
        words.append(word)
        firsts.append(len(tokens))
        tokens += pieces
    if not words:
        return []
    # A step looks at the token that it is about to write. The first and last rows take the
    # silence before and after the words.
    attention = _attention(decoder, encoded, decoder.prompt("<|en|>") + tokens)
    onsets = _onsets(attention[-len(tokens) - 2 :])[1:]
    return [
        Word(word, start + onsets[first] * FRAME_SECONDS)
        for word, first in zip(words, firsts, strict=True)
    ]


def _attention(decoder: Decoder, encoded: Tensor, tokens: list[int]) -> np.ndarray:
    """(tokens, frames), over the heads that Whisper's makers found to follow time."""
    own = decoder.keys_and_values(encoded)
    queries: list[Tensor] = []
    hooks = [
        layer.encoder_attn.q_proj.register_forward_hook(lambda _, __, out: queries.append(out))
        for layer in decoder.network.layers
    ]
    try:
        decoder.step(tokens, [], decoder.padded(own))
    finally:
        for hook in hooks:
            hook.remove()

    attention = decoder.network.layers[0].encoder_attn
    heads = getattr(decoder.settings, "alignment_heads", None)
    # A distilled model may list its teacher's, which say nothing about its own few layers.
    if not heads or any(layer >= len(own) or head >= attention.num_heads for layer, head in heads):
        heads = product(range(len(own) // 2, len(own)), range(attention.num_heads))
    maps = []
    for layer, head in heads:
        query, keys = split_heads(queries[layer], attention)[0, 0, head], own[layer][0, 0, head]
        weights = (query @ keys.T / keys.shape[1] ** 0.5).float().softmax(1)
        maps.append((weights - weights.mean(0)) / weights.std(0).clamp(min=1e-9))
    return torch.stack(maps).mean(0).cpu().numpy()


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
