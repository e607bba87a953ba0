"""Greedy transcription from a clip's encoded frames and the remembered padding after them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sercue.errors import SercueError
from sercue.whisper.attention import Memory, fuse, split_heads
from sercue.whisper.padding import Padding

# A strong accent or one shouted word is easily taken for another language.
ENGLISH_ADVANTAGE = 3.0  # in logits
# Ten tokens a second are more than anyone says: the decoder is looping. Under one, it has given up.
FEWEST_PER_FRAME, MOST_PER_FRAME = 0.02, 0.2
SPARE_TOKENS, SPARE_FRAMES = 12, 150
REFERENCE_WORDS = " It is on the table."


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str
    plausible: bool = True


class Decoder:
    def __init__(self, whisper: Any, tokenizer: Any, settings: Any) -> None:
        self.network, self.tokenizer, self.settings = whisper.model.decoder, tokenizer, settings
        self.parts = nn.ModuleDict({"layers": self.network, "output": whisper.proj_out})
        for layer in self.network.layers:
            fuse(layer.self_attn, "qkv")
            fuse(layer.encoder_attn, "kv")
        self.languages: dict[str, int] = getattr(settings, "lang_to_id", None) or {}
        self.padding: list[Padding] = []

    def remember(self, encoded_reference: Tensor) -> None:
        """Keep the reference clip's silence, and run every layer once on its words."""
        heard = self.keys_and_values(encoded_reference)
        self.padding = [Padding(layer) for layer in heard]
        words = self.tokenizer.encode(REFERENCE_WORDS, add_special_tokens=False)
        self.step(self.prompt("<|en|>") + words, [], self.padded(heard))

    def keys_and_values(self, encoded: Tensor) -> list[Tensor]:
        attentions = (layer.encoder_attn for layer in self.network.layers)
        return [split_heads(attention.kv(encoded), attention) for attention in attentions]

    def padded(self, own: list[Tensor]) -> list[Memory]:
        return [padding.after(layer) for padding, layer in zip(self.padding, own, strict=True)]

    def language(self, encoded: Tensor) -> str:
        sound = self.padded(self.keys_and_values(encoded))
        return self._likeliest(self.step(self.prompt("<|en|>")[:1], [], sound)[0]).strip("<|>")

    def transcribe(self, encoded: Tensor, language: str | None = None) -> Transcript:
        """`encoded` is one clip: (1, frames, width). Without a code, the language is detected."""
        token = language and f"<|{language}|>"
        if token and token not in (self.languages or ["<|en|>"]):
            raise SercueError(f"This model's Whisper does not know the language {language}.")
        frames = encoded.shape[1]
        fewest = int((frames - SPARE_FRAMES) * FEWEST_PER_FRAME)
        most = SPARE_TOKENS + int(frames * MOST_PER_FRAME)
        return self._greedy(self.padded(self.keys_and_values(encoded)), range(fewest, most), token)

    def prompt(self, language: str) -> list[int]:
        settings = self.settings
        task = (
            [self.languages[language], settings.task_to_id["transcribe"]] if self.languages else []
        )
        return [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]

    def step(self, tokens: list[int], past: list[Tensor], sound: list[Memory]) -> Tensor:
        """Logits after each of `tokens`, which follow those in `past` and are added to it."""
        network = self.network
        start = past[0].shape[3] if past else 0
        x = network.embed_tokens.weight[tokens].float()
        x = (x + network.embed_positions.weight[start : start + len(tokens)])[None]
        for index, layer in enumerate(network.layers):
            attention = layer.self_attn
            own = split_heads(attention.qkv(layer.self_attn_layer_norm(x)), attention)
            if start:
                past[index] = torch.cat([past[index], own[1:]], 3)
            else:
                past.append(own[1:])
            x += attention.out_proj(Memory(past[index]).attend(own[0], causal=not start))
            attention = layer.encoder_attn
            query = split_heads(attention.q_proj(layer.encoder_attn_layer_norm(x)), attention)[0]
            x += attention.out_proj(sound[index].attend(query))
            x += layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
        logits: Tensor = self.parts["output"](network.layer_norm(x))
        return logits[0]

    def _greedy(self, sound: list[Memory], expected: range, language: str | None) -> Transcript:
        past: list[Tensor] = []
        logits = self.step(self.prompt(language or "<|en|>"), past, sound)
        if language is None:
            language = self._likeliest(logits[0])
            if language != "<|en|>":
                past = []
                logits = self.step(self.prompt(language), past, sound)
        end, tokens = self.settings.eos_token_id, list[int]()
        logits[-1, self.settings.begin_suppress_tokens or []] = -torch.inf
        suppressed = [token for token in self.settings.suppress_tokens or [] if token < end]
        while len(tokens) < expected.stop:
            scores = logits[-1, : end + 1]  # everything after the end token is a control token
            scores[suppressed] = -torch.inf
            if (token := int(scores.argmax())) == end:
                break
            tokens.append(token)
            logits = self.step([token], past, sound)
        text = self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False).strip()
        return Transcript(text, language.strip("<|>"), plausible=len(tokens) in expected)

    def _likeliest(self, logits: Tensor) -> str:
        scores = dict(
            zip(self.languages, logits[list(self.languages.values())].tolist(), strict=True)
        )
        scores["<|en|>"] = scores.get("<|en|>", 0) + ENGLISH_ADVANTAGE
        return max(scores, key=scores.__getitem__)
