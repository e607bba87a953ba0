"""A causal LM's logits for the label words: from packed prompts where that changes nothing."""

import inspect
import json
import math
from collections.abc import Sequence
from itertools import batched, chain, count
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from sercue.classifiers.speechcue import prompt as prompts
from sercue.classifiers.speechcue import tree_attention, widening
from sercue.classifiers.speechcue.tree import Batch, pack
from sercue.errors import SercueError
from sercue.runtime import devices, hub
from sercue.storage import cache

_TRIAL_VERSION = 1  # part of the cache's keys: raise it when the trial changes
_FIRST_SPARE_TOKEN = 100  # past the control tokens with which many vocabularies begin
_PLAIN_PROMPTS = 16  # in one pass
_TOLERANCE = 1e-4  # of the largest logit; float32 rounding is a hundredth of that
_WINDOW_SETTINGS = ("sliding_window", "attention_chunk_size", "window_size")
# The second ends just after it branches off, where even a short convolution reaches the first.
_TRIAL = ("Ann: Where were you? Bob: I missed the last bus home, sorry.", "Ann: Where were you!!")


def spellings(tokenizer: Any, labels: Sequence[str]) -> list[list[int]]:
    """The tokens of each label as it would follow the question."""
    asked, *answered = tokenizer(
        [prompts.QUESTION, *(f"{prompts.QUESTION} {label}" for label in labels)]
    ).input_ids
    return [answer[len(asked) :] for answer in answered]


def label_tokens(tokenizer: Any, labels: Sequence[str]) -> list[int]:
    """A token for each label: its first, where no other label begins so.

    Otherwise it is a later one of its own, or else a spare one. An adapter learns any of them.
    """
    spelled = spellings(tokenizer, labels)
    firsts = [tokens[0] for tokens in spelled]
    taken, chosen = set(firsts), []
    for first, *rest in spelled:
        free = (x for x in chain(rest, count(_FIRST_SPARE_TOKEN)) if x not in taken)
        chosen.append(first if firsts.count(first) == 1 else next(free))
        taken.add(chosen[-1])
    return chosen


class LabelScorer(nn.Module):
    """A causal LM that gives only the logits of the label words. Training wraps it in LoRA.

    Packing is wrong for recurrent layers, for ALiBi and for logits that are scaled or capped, so
    each LM is tried once. A tree of more than `packable_tokens` takes the LM's plain pass.
    """

    def __init__(self, name: str, labels: Sequence[str], *, chat: bool = False) -> None:
        super().__init__()
        folder = hub.locate(name)
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=not chat)
            self.lm: Any = AutoModelForCausalLM.from_pretrained(folder, dtype="auto")
        except Exception as error:
            raise SercueError(f"Cannot load {name} as a causal language model: {error}") from error
        if chat and not self.tokenizer.chat_template:
            raise SercueError(f"{name} has no chat template. Use it without one.")
        self.labels, self.chat = tuple(labels), chat
        self.lm.requires_grad_(False)
        _keep_activations_in_float32(self.lm)
        # transformers is renaming this argument, one architecture at a time.
        arguments = inspect.signature(self.lm.base_model.forward).parameters
        self._past_argument = "cache" if "cache" in arguments else "past_key_values"
        head, words = self.lm.get_output_embeddings(), label_tokens(self.tokenizer, labels)
        bias = torch.zeros(len(words)) if head.bias is None else head.bias[words]
        self.words: Tensor = nn.Buffer(head.weight[words].float())
        self.word_bias: Tensor = nn.Buffer(bias.float())
        self._word_tokens = words

        key = cache.key(_TRIAL_VERSION, transformers.__version__, hub.fingerprint(name), words)
        (found,) = cache.remembered([key], [name], lambda _: [json.dumps(self._try()).encode()])
        self.convertible, packs = json.loads(found)
        self.packable_tokens = _attention_window(self.lm) if packs else 0
        if packs and devices.device().type == "cpu":
            tree_attention.use_in(self.lm)

    def merge(self, adapter: Path) -> None:
        from peft import PeftModel

        try:
            adapted = PeftModel.from_pretrained(self.lm.float(), adapter, torch_device="cpu")
            self.lm = adapted.merge_and_unload().requires_grad_(False)
        except Exception as error:
            raise SercueError(
                f"Cannot load the adapter in {adapter}. Train it again: {error}"
            ) from error

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if self.chat:
            texts = [self._as_chat(text) for text in texts]
        encoded = self.tokenizer(list(texts), add_special_tokens=not self.chat, verbose=False)
        room = getattr(self.lm.config.get_text_config(), "max_position_embeddings", None)
        prompts.check_length(encoded.input_ids, room)
        return list(encoded.input_ids)

    def forward(self, batch: Batch) -> Tensor:
        """One row of label logits for each prompt."""
        fits = batch.tokens.shape[1] <= self.packable_tokens
        return self.packed(batch) if fits else self.plain(batch)

    def packed(self, batch: Batch, past: Any = None) -> Tensor:
        """Shared tokens are computed once. `past` holds the batch's first tokens."""
        known = past.get_seq_length() if past else 0
        hidden = self.lm.base_model(
            inputs_embeds=self.lm.get_input_embeddings()(batch.tokens[:, known:]),
            position_ids=batch.positions[:, known:],
            attention_mask=torch.where(batch.visible[:, None, known:], 0.0, -1e9),
            use_cache=past is not None,
            **{self._past_argument: past},
        ).last_hidden_state
        with torch.autocast(hidden.device.type, enabled=False):
            return hidden[batch.rows, batch.ends - known].float() @ self.words.T + self.word_bias

    def plain(self, batch: Batch) -> Tensor:
        """Each prompt is a sequence of its own, padded at the end, where no token can see it."""
        logits = [
            self.after(list(map(len, some)), input_ids=pad_sequence([*some], batch_first=True))
            for some in batched(batch.prompts(), _PLAIN_PROMPTS)
        ]
        return torch.cat(logits)

    def after(self, lengths: Sequence[int], **inputs: Tensor) -> Tensor:
        """The LM's own label logits after the first `lengths` tokens of each row of `inputs`."""
        rows, ends = list(range(len(lengths))), [length - 1 for length in lengths]
        head = self.lm.get_output_embeddings()
        # The whole vocabulary at every position would take gigabytes.
        with head.register_forward_pre_hook(lambda _, given: given[0][rows, ends].unsqueeze(1)):
            (logits,) = self.lm(**inputs, use_cache=False).logits.unbind(1)
        return logits[:, self._word_tokens].float()

    @torch.no_grad()
    def _try(self) -> tuple[bool, bool]:
        """Whether the LM survives `widening.convert`, and whether packing keeps its logits."""
        trees = pack(self.tokenizer(list(_TRIAL)).input_ids, sum(map(len, _TRIAL)))
        batch, past = Batch.of(list(trees), self.words.device), DynamicCache()
        with widening.as_if_converted(self.lm):
            try:
                plain = self.plain(batch)
            except Exception:  # each architecture fails in its own way
                return False, False
            try:
                fresh = self.packed(batch, past)
                past.crop(2 - past.get_seq_length())
                packed = torch.stack([fresh, self.packed(batch, past)])
            except Exception:
                return True, False
        return True, bool((packed - plain).abs().max() <= _TOLERANCE * plain.abs().max())

    def _as_chat(self, text: str) -> str:
        question, _, answer = text.rpartition(" ")  # the reply is begun for the model
        turn = [{"role": "user", "content": question}]
        opening = self.tokenizer.apply_chat_template(
            turn, tokenize=False, add_generation_prompt=True
        )
        return f"{opening}{answer}"


def _keep_activations_in_float32(lm: nn.Module) -> None:
    """The weights may be in 16 bits. A CPU's LayerNorm then takes only input like them."""
    for module in lm.modules():
        if isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _, __, rows: rows.float())
        elif type(module) is nn.LayerNorm and module.elementwise_affine:
            module.register_forward_pre_hook(
                lambda norm, given: given[0].to(norm.weight.dtype) if given[0].is_cpu else None
            )


def _attention_window(lm: Any) -> float:
    """A tree's mask knows no sliding window, and a trial long enough to show one would be slow."""
    config = lm.config.get_text_config()
    return min(getattr(config, name, None) or math.inf for name in _WINDOW_SETTINGS)
