"""Whisper's layers, as stages that torch can run and a recorder can write down.

Whisper relies on attending to its padding, so the padding cannot simply be dropped. Each layer
remembers it instead from the first clip that it sees, the reference clip. A later clip computes
only its own frames, which attend to themselves and to the remembered ones.
"""

import hashlib
import math
from collections.abc import Callable
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig
from transformers import WhisperForConditionalGeneration as Checkpoint
from transformers.audio_utils import mel_filter_bank

from sercue.audio import SAMPLE_RATE
from sercue.runtime.operations import Linear, Operations
from sercue.whisper.encoder import FFT_SAMPLES, LAYERS_PER_STAGE
from sercue.whisper.padding import SILENT_FRAMES
from sercue.whisper.settings import Specification


class Network:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype | None) -> None:
        """Linear layers take `dtype`, or else stay as they were stored."""
        if AutoConfig.from_pretrained(folder).model_type != "whisper":
            raise ValueError("it is another kind of model")
        whisper = Checkpoint.from_pretrained(folder, dtype="auto").requires_grad_(False)
        self.specification = _specification(whisper)
        self.encoder, self.decoder = whisper.model.encoder, whisper.model.decoder
        whisper.to(device)
        for module in whisper.modules():
            if isinstance(module, nn.Linear) and dtype:
                module.to(dtype)
        for layer in (*self.encoder.layers, *self.decoder.layers):
            _fuse(layer.self_attn, "qkv")
        for layer in self.decoder.layers:
            _fuse(layer.encoder_attn, "q")
            _fuse(layer.encoder_attn, "kv")
        self._output = whisper.proj_out
        filters = mel_filter_bank(
            FFT_SAMPLES // 2 + 1, whisper.config.num_mel_bins, 0, SAMPLE_RATE / 2, SAMPLE_RATE,
            norm="slaney", mel_scale="slaney",
        )  # fmt: skip
        self._filters = torch.tensor(filters, dtype=torch.float32, device=device)
        self._silence: dict[nn.Module, list[Tensor]] = {}  # keys and values, by attention layer

    def stages(self) -> dict[str, Callable[..., list[Tensor]]]:
        """Each takes `Operations` and then tensors."""
        groups = enumerate(batched(self.encoder.layers, LAYERS_PER_STAGE))
        layers = {f"layers-{n}": partial(self._encode, group) for n, group in groups}
        return {"stem": self._stem, **layers, "sound": self._sound, "step": self._step}

    def _stem(self, ops: Operations, power: Tensor, positions: Tensor) -> list[Tensor]:
        """From power spectra, (clips, 10 ms steps, frequencies), to the first layer's input."""
        mel = ops.log(ops.at_least(ops.matmul(power, self._filters), 1e-10))
        mel = ops.multiply(mel, 1 / math.log(10))
        mel = ops.at_least(mel, ops.add(ops.largest(mel, (1, 2)), -8.0))
        x = ops.permute(ops.multiply(ops.add(mel, 4.0), 0.25), 0, 2, 1)
        x = ops.gelu(ops.convolve(x, self.encoder.conv1))
        x = ops.permute(ops.gelu(ops.convolve(x, self.encoder.conv2)), 0, 2, 1)
        return [ops.add(x, ops.rows(self.encoder.embed_positions.weight, positions))]

    def _encode(self, layers: Any, ops: Operations, x: Tensor, bias: Tensor) -> list[Tensor]:
        """The frames after each of `layers`. A recorded graph takes one clip at a time."""
        states = []
        for layer in layers:
            attention = layer.self_attn
            normed = ops.layer_norm(x, layer.self_attn_layer_norm)
            queries, *own = _projected(ops, normed, attention, "qkv")
            keys, values = (
                ops.concat([silence.expand(len(x), -1, -1, -1), part], 2)
                for silence, part in zip(self._remembered(attention, own), own, strict=True)
            )
            x = _added(ops, x, attention, ops.attend(queries, keys, values, bias))
            states.append(x := _fed_forward(ops, x, layer))
        return states

    def _sound(self, ops: Operations, state: Tensor) -> list[Tensor]:
        """From the encoder's last frames to the keys and the values of each decoder layer."""
        encoded, sound = ops.layer_norm(state, self.encoder.layer_norm), []
        for layer in self.decoder.layers:
            sound += _projected(ops, encoded, layer.encoder_attn, "kv")
            self._remembered(layer.encoder_attn, sound[-2:])
        return sound

    def _step(
        self,
        ops: Operations,
        tokens: Tensor,
        positions: Tensor,
        causal_bias: Tensor,
        sound_bias: Tensor,
        *memory: Tensor,
    ) -> list[Tensor]:
        """`memory` is the sound and then the past. Gives logits, all queries, and the new past."""
        decoder, pairs = self.decoder, list(batched(memory, 2))
        x = ops.rows(decoder.embed_tokens.weight, tokens)
        x = ops.add(x, ops.rows(decoder.embed_positions.weight, positions))
        asked, present = [], list[Tensor]()
        sounds, pasts = pairs[: len(decoder.layers)], pairs[len(decoder.layers) :]
        for layer, sound, past in zip(decoder.layers, sounds, pasts, strict=True):
            normed = ops.layer_norm(x, layer.self_attn_layer_norm)
            queries, *own = _projected(ops, normed, layer.self_attn, "qkv")
            keys, values = (ops.concat(parts, 2) for parts in zip(past, own, strict=True))
            present += keys, values
            x = _added(ops, x, layer.self_attn, ops.attend(queries, keys, values, causal_bias))

            attention = layer.encoder_attn
            normed = ops.layer_norm(x, layer.encoder_attn_layer_norm)
            asked += _projected(ops, normed, attention, "q")
            heard = _listened(ops, asked[-1], self._silence[attention], sound, sound_bias)
            x = _fed_forward(ops, _added(ops, x, attention, heard), layer)
        logits = ops.linear(ops.layer_norm(x, decoder.layer_norm), self._output)
        return [logits, *asked, *present]

    def _remembered(self, attention: nn.Module, own: list[Tensor]) -> list[Tensor]:
        if attention not in self._silence:
            self._silence[attention] = [part[:, :, SILENT_FRAMES] for part in own]
        return self._silence[attention]


def _listened(ops: Operations, queries: Tensor, silence: Any, own: Any, bias: Tensor) -> Tensor:
    """One softmax over two memories, so that all clips read the same copy of the silence."""
    scores = ops.concat([ops.scores(queries, keys) for keys, _ in (silence, own)], 3)
    shares, count = ops.softmax(ops.add(scores, bias)), len(SILENT_FRAMES)
    of_silence = ops.matmul(ops.slice(shares, 3, 0, count), silence[1])
    return ops.add(of_silence, ops.matmul(ops.slice(shares, 3, count), own[1]))


def _fuse(attention: Any, letters: str) -> None:
    """Replace projections of one input by a single wider one: "kv" makes `attention.kv`."""
    parts = [attention._modules.pop(f"{letter}_proj") for letter in letters]
    weight = torch.cat([part.weight for part in parts])
    biases = [weight.new_zeros(len(x.weight)) if x.bias is None else x.bias for x in parts]
    setattr(attention, letters, Linear(weight, torch.cat(biases)))


def _projected(ops: Operations, x: Tensor, attention: Any, letters: str) -> list[Tensor]:
    """The projections that `letters` name, split into heads."""
    heads = ops.split_heads(ops.linear(x, getattr(attention, letters)), attention.head_dim)
    count = attention.num_heads
    return [ops.slice(heads, 1, n * count, (n + 1) * count) for n in range(len(letters))]


def _added(ops: Operations, x: Tensor, attention: Any, heard: Tensor) -> Tensor:
    return ops.add(x, ops.linear(ops.join_heads(heard), attention.out_proj))


def _fed_forward(ops: Operations, x: Tensor, layer: Any) -> Tensor:
    hidden = ops.gelu(ops.linear(ops.layer_norm(x, layer.final_layer_norm), layer.fc1))
    return ops.add(x, ops.linear(hidden, layer.fc2))


def _specification(whisper: Any) -> Specification:
    encoder, config, settings = whisper.model.encoder, whisper.config, whisper.generation_config
    digest, fingerprints = hashlib.sha256(), []
    for part in (encoder.conv1, *encoder.layers):
        digest.update(b"".join(weight[:4].half().numpy().tobytes() for weight in part.parameters()))
        fingerprints.append(digest.hexdigest()[:16])
    languages = getattr(settings, "lang_to_id", None) or {}
    return Specification(
        fingerprints,
        config.decoder_layers,
        config.decoder_attention_heads,
        config.d_model // config.decoder_attention_heads,
        languages={token.strip("<|>"): number for token, number in languages.items()},
        start=settings.decoder_start_token_id,
        task=[settings.task_to_id["transcribe"]] if languages else [],
        no_timestamps=getattr(settings, "no_timestamps_token_id", None),
        end=settings.eos_token_id,
        suppressed=settings.suppress_tokens or [],
        suppressed_first=settings.begin_suppress_tokens or [],
        alignment_heads=getattr(settings, "alignment_heads", None) or [],
    )
