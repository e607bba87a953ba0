"""SpeechCueLLM: a causal LM reads the prompt, and its scores for the labels are the verdict."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from sercue import hub
from sercue import precision as precisions
from sercue.classifiers import prompt as prompts
from sercue.classifiers import tree_attention
from sercue.classifiers.tree import Batch, Tree, pack
from sercue.errors import SercueError
from sercue.worker import in_turn

TREE_TOKENS = {"cpu": 512, "cuda": 2048}  # larger ones gain little, and hold up other clips


def label_tokens(tokenizer: Any, labels: Sequence[str]) -> list[int]:
    """The first token of each label as it would follow the question, which tells them apart."""
    asked, *answered = tokenizer(
        [prompts.QUESTION, *(f"{prompts.QUESTION} {label}" for label in labels)]
    ).input_ids
    tokens = [answer[len(asked)] for answer in answered]
    if len(set(tokens)) < len(tokens):
        raise SercueError(f"This LLM begins two of {', '.join(labels)} with one token.")
    return tokens


class LabelScorer(nn.Module):
    """A causal LM that computes only the logits of the label words. Training wraps it in LoRA."""

    def __init__(self, name: str, labels: Sequence[str], *, chat: bool = False) -> None:
        super().__init__()
        folder = hub.locate(name)
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=not chat)
            self.lm: Any = AutoModelForCausalLM.from_pretrained(folder, dtype="auto")
        except Exception as error:
            raise SercueError(f"Cannot load {name} as a causal language model: {error}") from error
        if chat and not self.tokenizer.chat_template:
            raise SercueError(f"{name} has no chat template. Use it without one.")
        self.labels, self.chat = tuple(labels), chat
        self.lm.requires_grad_(False)
        if precisions.device().type == "cpu":
            tree_attention.use_in(self.lm)
        # transformers is renaming this argument, one architecture at a time.
        arguments = inspect.signature(self.lm.base_model.forward).parameters
        self._past_argument = "cache" if "cache" in arguments else "past_key_values"
        head, words = self.lm.get_output_embeddings(), label_tokens(self.tokenizer, labels)
        bias = torch.zeros(len(words)) if head.bias is None else head.bias[words]
        self.words: Tensor = nn.Buffer(head.weight[words].float())
        self.word_bias: Tensor = nn.Buffer(bias.float())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if self.chat:
            texts = [self._as_chat(text) for text in texts]
        encoded = self.tokenizer(list(texts), add_special_tokens=not self.chat, verbose=False)
        room = getattr(self.lm.config, "max_position_embeddings", None)
        if room and (longest := max(map(len, encoded.input_ids))) > room:
            raise SercueError(f"A prompt has {longest:,} tokens; this LLM reads at most {room:,}.")
        return list(encoded.input_ids)

    def forward(self, batch: Batch, past: Any = None) -> Tensor:
        """One row of label logits for each prompt. `past` holds the batch's first tokens."""
        known = past.get_seq_length() if past else 0
        embedded = self.lm.get_input_embeddings()(batch.tokens[:, known:])
        hidden = self.lm.base_model(
            inputs_embeds=embedded.float(),
            position_ids=batch.positions[:, known:],
            attention_mask=torch.where(batch.visible[:, None, known:], 0.0, -1e9),
            use_cache=past is not None,
            **{self._past_argument: past},
        ).last_hidden_state
        with torch.autocast(hidden.device.type, enabled=False):
            return hidden[batch.rows, batch.ends - known].float() @ self.words.T + self.word_bias

    def _as_chat(self, text: str) -> str:
        question, _, answer = text.rpartition(" ")  # the reply is begun for the model
        turn = [{"role": "user", "content": question}]
        opening = self.tokenizer.apply_chat_template(
            turn, tokenize=False, add_generation_prompt=True
        )
        return f"{opening}{answer}"


class SpeechCue:
    """Scores prompts, with an adapter or zero-shot."""

    def __init__(
        self,
        name: str,
        labels: Sequence[str],
        *,
        adapter: Path | None = None,
        chat: bool = False,
        precision: str | None = None,
    ) -> None:
        self.scorer = LabelScorer(name, labels, chat=chat)
        self.device, precision = precisions.device(), precisions.choose(precision)
        if adapter is not None:
            self.scorer.lm = _merged(self.scorer.lm, adapter)
        self.scorer.lm.set_output_embeddings(nn.Identity())
        precisions.convert(self.scorer.to(self.device).eval(), precision)
        self._last_tokens: list[int] = []
        self._past = DynamicCache()

    def logits(self, texts: Sequence[str]) -> Tensor:
        """A row for each prompt. Prompts that begin alike share that work."""
        distinct = sorted(set(texts))
        trees = pack(self.scorer.encode(distinct), TREE_TOKENS[self.device.type])
        rows = torch.cat([self._score(tree) for tree in trees]).cpu()
        places = {text: place for place, text in enumerate(distinct)}
        return rows[[places[text] for text in texts]]

    @in_turn
    def _score(self, tree: Tree) -> Tensor:
        """Start from the keys and values of the last call's first prompt, as far as they agree."""
        first = tree.tokens[: len(tree.paths[0])]
        reusable = min(len(self._last_tokens), *(len(path) - 1 for path in tree.paths))
        known = next((i for i in range(reusable) if first[i] != self._last_tokens[i]), reusable)
        if known:
            self._past.crop(known - self._past.get_seq_length())
        else:
            self._past = DynamicCache()
        self._last_tokens = []  # stays empty if the pass fails halfway
        logits: Tensor = self.scorer(Batch.of([tree], self.device), self._past)
        self._last_tokens = first[:-1]
        return logits


def _merged(lm: Any, adapter: Path) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(lm.float(), adapter, torch_device="cpu").merge_and_unload()
    except Exception as error:
        raise SercueError(
            f"Cannot load the adapter in {adapter}. Train it again: {error}"
        ) from error
