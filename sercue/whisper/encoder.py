"""Whisper's encoder, without the cost of padding every clip to 30 s.

Whisper relies on attending to its padding, so the padding cannot simply be dropped. It is
computed once instead, on a fixed reference clip, and remembered. A new clip computes only its own
frames, which attend to themselves and then to the remembered frames that would have followed.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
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


class Encoder:
    def __init__(self, network: Any, attention_dtype: torch.dtype) -> None:
        self.network, self.attention_dtype = network, attention_dtype
        self.device = network.conv1.weight.device
        for layer in network.layers:
            fuse(layer.self_attn, "qkv")
        filters = mel_filter_bank(
            FFT_SAMPLES // 2 + 1, network.config.num_mel_bins, 0, SAMPLE_RATE / 2, SAMPLE_RATE,
            norm="slaney", mel_scale="slaney",
        )  # fmt: skip
        self.filters = torch.tensor(filters.T, dtype=torch.float32, device=self.device)
        self.padding: list[Padding] = []  # for each layer

    def log_mel(self, clips: list[Samples], frames: int) -> Tensor:
        waves = torch.zeros(len(clips), frames * FRAME_SAMPLES)
        for wave, clip in zip(waves, clips, strict=True):
            samples = torch.tensor(clip)
            wave[: len(clip)] = samples * (SPEECH_RMS / samples.square().mean().sqrt().clamp(1e-9))
        window = torch.hann_window(FFT_SAMPLES, device=self.device)
        spectrum = torch.stft(
            waves.to(self.device), FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True
        )
        mel = (self.filters @ spectrum[..., :-1].abs().square()).clamp(min=1e-10).log10()
        return (torch.maximum(mel, mel.amax((1, 2), keepdim=True) - 8) + 4) / 4

    def states(
        self, clips: list[Samples], frames: int, *, remember: bool = False
    ) -> Iterator[Tensor]:
        """The frames after each layer in turn; stop early to skip the layers above.

        With `frames=WINDOW_FRAMES` nothing remembered is used: that is the exact, padded path.
        """
        network = self.network
        x = F.gelu(network.conv2(F.gelu(network.conv1(self.log_mel(clips, frames)))))
        x = (x.transpose(1, 2) + network.embed_positions.weight[:frames]).contiguous()
        for index, layer in enumerate(network.layers):
            attention = layer.self_attn
            projected = attention.qkv(layer.self_attn_layer_norm(x)).to(self.attention_dtype)
            (query,), own = split_heads(projected, attention).split([1, 2])
            if remember:
                self.padding.append(Padding(own))
            x = x + attention.out_proj(self.padding[index].after(own).attend(query).float())
            x = x + layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
            yield x
