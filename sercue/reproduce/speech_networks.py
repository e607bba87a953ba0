"""The paper's baselines that hear the audio: an encoder alone, or in front of the LLM."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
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
LENGTH_STEP = SAMPLE_RATE // 5  # lengths are rounded up to this, so that clips share batches
GPU_BATCH_SAMPLES = 4 * LONGEST_CLIP
STACKED_FRAMES = 5  # 50 frames a second become 10
QUERIES = 32


class Spoken(NamedTuple):
    features: Tensor  # from `SpeechEncoder.features`
    tokens: list[int]  # the prompt, without cues


class SpeechEncoder(nn.Module):
    """Data2Vec, wav2vec 2.0, HuBERT or WavLM. Its convolutions are never trained, as is usual.

    `depth` is the share of its layers that are kept. The top layers of an encoder that was
    fine-tuned to transcribe keep the letters, and lose much of the voice.
    """

    def __init__(self, name: str, *, frozen: bool, depth: float = 1.0) -> None:
        super().__init__()
        folder = hub.locate(name)
        try:
            network: Any = AutoModel.from_pretrained(folder, dtype=torch.float32)
            self.convolutions = network.feature_extractor.requires_grad_(False)
            self.projection, self.transformer = network.feature_projection, network.encoder
        except Exception as error:
            raise SercueError(
                f"Cannot load {name} as an encoder of the wav2vec 2.0 family: {error}"
            ) from error
        del self.transformer.layers[math.ceil(depth * len(self.transformer.layers)) :]
        self.width: int = network.config.hidden_size
        self.centre: Tensor = nn.Buffer(torch.zeros(self.width))
        self.frozen = frozen
        if frozen:
            self.requires_grad_(False)
        self.eval()

    def train(self, mode: bool = True) -> Self:
        """Never any dropout, so that the result does not depend on the number of processes."""
        return super().train(False)

    @torch.no_grad()
    def features(self, clips: Sequence[Samples]) -> list[Tensor]:
        """Each clip after the layers that are never trained, so that those run only once."""
        waves = [_normalised(clip) for clip in clips]
        # Only clips of one length share a batch: the first layer normalises over time.
        by_length = defaultdict(list)
        for index, wave in enumerate(waves):
            by_length[len(wave)].append(index)
        found: dict[int, Tensor] = {}
        for length, indices in by_length.items():
            for some in batched(indices, GPU_BATCH_SAMPLES // length if self.centre.is_cuda else 1):
                batch = torch.stack([waves[index] for index in some]).to(self.centre.device)
                features = self.convolutions(batch).mT
                features = self._frames(features, None) if self.frozen else features
                found.update(zip(some, features.half().cpu(), strict=True))
        return [found[index] for index in range(len(clips))]

    @torch.no_grad()
    def fit_centre(self, clips: Sequence[Spoken]) -> None:
        """All frames have a large part in common, which would drown what tells them apart."""
        frames, real = self._uncentred(clips)
        self.centre.copy_(frames[real].mean(0))

    def forward(self, clips: Sequence[Spoken]) -> tuple[Tensor, Tensor]:
        """Padded frames that are zero past each clip's end, and which of them are real."""
        frames, real = self._uncentred(clips)
        return F.layer_norm(frames - self.centre, (self.width,)) * real[..., None], real

    def _uncentred(self, clips: Sequence[Spoken]) -> tuple[Tensor, Tensor]:
        features = pad_sequence([clip.features for clip in clips], batch_first=True)
        real = torch.arange(features.shape[1]) < torch.tensor([[len(c.features)] for c in clips])
        features, real = features.to(self.centre.device).float(), real.to(self.centre.device)
        return features if self.frozen else self._frames(features, real), real

    def _frames(self, features: Tensor, real: Tensor | None) -> Tensor:
        projected = self.projection(features)
        projected = projected[0] if isinstance(projected, tuple) else projected
        frames: Tensor = self.transformer(projected, attention_mask=real)[0]
        return frames.float()


def _normalised(samples: Samples) -> Tensor:
    wave = torch.tensor(samples[:LONGEST_CLIP])
    return F.pad(F.layer_norm(wave, wave.shape, eps=1e-10), (0, -len(wave) % LENGTH_STEP))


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
        tokens = [token for clip in clips for token in clip.tokens]
        embed = self.scorer.lm.get_input_embeddings()
        prompts = embed(torch.tensor(tokens, device=embed.weight.device)).float()
        parts = self.bridge(*self.encoder(clips)), prompts.split([len(c.tokens) for c in clips])
        sequences = [torch.cat([heard.float(), read]) for heard, read in zip(*parts, strict=True)]
        # Padding comes last, where no earlier token of a causal model can see it.
        padded = pad_sequence(sequences, batch_first=True)
        return self.scorer.after(list(map(len, sequences)), inputs_embeds=padded)
