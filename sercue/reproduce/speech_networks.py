"""The paper's baselines that hear the audio: an encoder alone, or in front of the LLM."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from sercue.audio import SAMPLE_RATE, Samples
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.errors import SercueError
from sercue.runtime import hub

LONGEST_CLIP = 20 * SAMPLE_RATE  # attention over more would not fit a batch in memory
LENGTH_STEP = SAMPLE_RATE // 5  # a GPU plans its convolutions anew for every length it meets
STACKED_FRAMES = 5  # 50 frames a second become 10
QUERIES = 32


class Spoken(NamedTuple):
    samples: Samples
    tokens: list[int]  # the prompt, without cues
    label: int


class SpeechEncoder(nn.Module):
    """Data2Vec, wav2vec 2.0, HuBERT or WavLM. Its convolutions are never trained, as is usual."""

    def __init__(self, name: str, *, frozen: bool) -> None:
        super().__init__()
        folder = hub.locate(name)
        try:
            network: Any = AutoModel.from_pretrained(folder, dtype=torch.float32)
            self.convolutions = network.feature_extractor.requires_grad_(False)
            self.projection, self.layers = network.feature_projection, network.encoder
        except Exception as error:
            raise SercueError(
                f"Cannot load {name} as an encoder of the wav2vec 2.0 family: {error}"
            ) from error
        self.width: int = network.config.hidden_size
        if frozen:
            self.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Never any dropout, so that the result does not depend on the number of processes."""
        return super().train(False)

    def forward(self, clips: Sequence[Spoken]) -> tuple[Tensor, Tensor]:
        """Padded frames that are zero past each clip's end, and which of them are real."""
        # One clip at a time: the first layer normalises over time, so it would hear the padding.
        features = [self._features(clip.samples) for clip in clips]
        real = pad_sequence([x.new_ones(len(x), dtype=torch.bool) for x in features], True)
        projected = self.projection(pad_sequence(features, batch_first=True))
        projected = projected[0] if isinstance(projected, tuple) else projected
        frames = self.layers(projected, attention_mask=real)[0]
        return F.layer_norm(frames.float(), (self.width,)) * real[..., None], real

    def _features(self, samples: Samples) -> Tensor:
        wave = torch.tensor(samples[:LONGEST_CLIP], device=next(self.parameters()).device)
        wave = F.pad(F.layer_norm(wave, wave.shape, eps=1e-10), (0, -len(wave) % LENGTH_STEP))
        features: Tensor = self.convolutions(wave[None])[0].T
        return features


class EncoderAlone(nn.Module):
    def __init__(self, encoder: SpeechEncoder, label_count: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder, nn.Linear(encoder.width, label_count)

    def forward(self, clips: Sequence[Spoken]) -> Tensor:
        frames, real = self.encoder(clips)
        logits: Tensor = self.head(frames.sum(1) / real.sum(1, keepdim=True))
        return logits.float()


class Projector(nn.Module):
    """Stacks neighbouring frames and maps them to the LLM's width."""

    def __init__(self, width: int, llm_width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(STACKED_FRAMES * width, 2048), nn.ReLU(), nn.Linear(2048, llm_width)
        )

    def forward(self, frames: Tensor, real: Tensor) -> list[Tensor]:
        frames = F.pad(frames, (0, 0, 0, -frames.shape[1] % STACKED_FRAMES))
        tokens = self.layers(frames.unflatten(1, (-1, STACKED_FRAMES)).flatten(2))
        counts = real[:, ::STACKED_FRAMES].sum(1).tolist()
        return [row[:count] for row, count in zip(tokens, counts, strict=True)]


class QFormer(nn.Module):
    """Learned queries that attend to each other and to the frames (Li et al. 2023)."""

    def __init__(self, width: int, llm_width: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(0.02 * torch.randn(QUERIES, width))
        layer = nn.TransformerDecoderLayer(width, 8, dropout=0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerDecoder(layer, 2, nn.LayerNorm(width))
        self.out = nn.Linear(width, llm_width)

    def forward(self, frames: Tensor, real: Tensor) -> list[Tensor]:
        queries = self.queries.expand(len(frames), -1, -1)
        return list(self.out(self.layers(queries, frames, memory_key_padding_mask=~real)))


class EncoderWithLlm(nn.Module):
    """The bridge's tokens stand before the prompt, and the label words are scored as usual."""

    def __init__(self, encoder: SpeechEncoder, bridge: str, scorer: LabelScorer) -> None:
        super().__init__()
        kind = {"projector": Projector, "q-former": QFormer}[bridge]
        self.encoder, self.scorer = encoder, scorer
        self.bridge = kind(encoder.width, scorer.lm.get_input_embeddings().embedding_dim)

    def forward(self, clips: Sequence[Spoken]) -> Tensor:
        lm, words = self.scorer.lm, self.scorer.words
        sequences = []
        for clip, heard in zip(clips, self.bridge(*self.encoder(clips)), strict=True):
            prompt = lm.get_input_embeddings()(torch.tensor(clip.tokens, device=words.device))
            sequences.append(torch.cat([heard.float(), prompt.float()]))
        # Padding comes last, where no earlier token of a causal model can see it.
        padded = pad_sequence(sequences, batch_first=True)
        return self.scorer.after(list(map(len, sequences)), inputs_embeds=padded)
