"""Whisper's encoder, without the cost of padding every clip to 30 s.

Whisper relies on attending to its padding, so the padding cannot simply be dropped. It is
computed once instead, on a fixed reference clip, and remembered. A new clip computes only its own
frames, which attend to themselves and then to the remembered frames that would have followed.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.audio_utils import mel_filter_bank

from sercue.audio import SAMPLE_RATE, Samples
from sercue.whisper.attention import fuse, split_heads
from sercue.whisper.padding import Padding

FFT_SAMPLES = 400  # 25 ms
HOP_SAMPLES = 160  # 10 ms
FRAME_SAMPLES = 2 * HOP_SAMPLES  # the second convolution has a stride of 2
WINDOW_FRAMES = 30 * SAMPLE_RATE // FRAME_SAMPLES
TAIL_FRAMES = 5  # at least 0.1 s of real silence follows the speech
FRAME_STEP = 16  # lengths are rounded up to this, so that clips batch without masks
SPEECH_RMS = 0.05  # every clip is brought to this level, so that gain changes nothing


def speech_frames(samples: Samples) -> int:
    return -(-len(samples) // FRAME_SAMPLES)


def padded_frames(samples: Samples) -> int:
    """How many frames the fast path computes for this clip."""
    steps = -(-(speech_frames(samples) + TAIL_FRAMES) // FRAME_STEP)
    return min(steps * FRAME_STEP, WINDOW_FRAMES)


class _Convolution(nn.Module):
    """One of width 3 as a linear layer, which can take a faster number format."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        weight = convolution.weight.transpose(1, 2).flatten(1)
        self.linear = nn.Linear(weight.shape[1], len(weight), device="meta")
        self.linear.weight = nn.Parameter(weight, requires_grad=False)
        self.linear.bias, (self.stride,) = convolution.bias, convolution.stride

    def forward(self, x: Tensor) -> Tensor:
        """Takes and gives (clips, frames, width)."""
        triples = F.pad(x, (0, 0, 1, 1)).unfold(1, size=3, step=self.stride)
        return F.gelu(self.linear(triples.mT.flatten(2)))


class Encoder:
    def __init__(self, network: Any, attention_dtype: torch.dtype) -> None:
        self.network, self.attention_dtype = network, attention_dtype
        self.device = network.conv1.weight.device
        network.conv1, network.conv2 = _Convolution(network.conv1), _Convolution(network.conv2)
        for layer in network.layers:
            fuse(layer.self_attn, "qkv")
        filters = mel_filter_bank(
            FFT_SAMPLES // 2 + 1, network.config.num_mel_bins, 0, SAMPLE_RATE / 2, SAMPLE_RATE,
            norm="slaney", mel_scale="slaney",
        )  # fmt: skip
        self.filters = torch.tensor(filters, dtype=torch.float32, device=self.device)
        self.padding: list[Padding] = []  # for each layer

    def log_mel(self, clip: Samples, frames: int) -> Tensor:
        """A row for each 10 ms."""
        wave = torch.tensor(clip, device=self.device)
        wave *= SPEECH_RMS / wave.square().mean().sqrt().clamp(1e-9)
        wave = F.pad(wave, (0, frames * FRAME_SAMPLES - len(wave)))
        window = torch.hann_window(FFT_SAMPLES, device=self.device)
        spectra = torch.stft(wave, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True).T
        power = (spectra.real.square() + spectra.imag.square())[:-1]
        mel = (power @ self.filters).clamp(min=1e-10).log10()
        return (torch.maximum(mel, mel.max() - 8) + 4) / 4

    def states(
        self, clips: list[Samples], frames: int, *, remember: bool = False
    ) -> Iterator[Tensor]:
        """The frames after each layer in turn; stop early to skip the layers above.

        With `frames=WINDOW_FRAMES` nothing remembered is used: that is the exact, padded path.
        """
        network = self.network
        x = network.conv2(network.conv1(torch.stack([self.log_mel(c, frames) for c in clips])))
        x += network.embed_positions.weight[:frames]
        for index, layer in enumerate(network.layers):
            attention = layer.self_attn
            projected = attention.qkv(layer.self_attn_layer_norm(x)).to(self.attention_dtype)
            (query,), own = split_heads(projected, attention).split([1, 2])
            if remember:
                self.padding.append(Padding(own))
            x = x + attention.out_proj(self.padding[index].after(own).attend(query).float())
            x += layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
            yield x
