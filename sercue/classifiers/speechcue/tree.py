"""Packs prompts into one sequence in which shared beginnings are computed once.

Each token attends only to the tokens before it in its own prompt, at its own position, so the
result is the same as running every prompt alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor


@dataclass
class Tree:
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)  # each prompt's places in `tokens`
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, *prompts: Sequence[int]) -> None:
        for prompt in prompts:
            path = self._shared(prompt)
            for position in range(len(path), len(prompt)):
                self._children[path[-1] if path else -1, prompt[position]] = len(self.tokens)
                path.append(len(self.tokens))
                self.tokens.append(prompt[position])
                self.positions.append(position)
            self.paths.append(path)

    def size_with(self, prompt: Sequence[int]) -> int:
        return len(self.tokens) + len(prompt) - len(self._shared(prompt))

    def _shared(self, prompt: Sequence[int]) -> list[int]:
        path: list[int] = []
        for token in prompt:
            if (place := self._children.get((path[-1] if path else -1, token))) is None:
                break
            path.append(place)
        return path


@dataclass(frozen=True)
class Batch:
    """Trees side by side, padded to one length."""

    tokens: Tensor
    positions: Tensor
    visible: Tensor  # (trees, tokens, tokens)
    rows: Tensor  # for each prompt, its tree...
    ends: Tensor  # ...and the place of its last token

    @classmethod
    def of(cls, trees: Sequence[Tree], device: torch.device) -> "Batch":
        length = max(len(tree.tokens) for tree in trees)
        tokens, positions = np.zeros((2, len(trees), length), np.int64)
        visible = np.zeros((len(trees), length, length), bool)
        for row, tree in enumerate(trees):
            tokens[row, : len(tree.tokens)] = tree.tokens
            positions[row, : len(tree.tokens)] = tree.positions
            for (parent, _), place in tree._children.items():
                if parent >= 0:
                    visible[row, place] = visible[row, parent]
                visible[row, place, place] = True
        visible |= np.eye(length, dtype=bool)  # padding must attend to something
        rows = [row for row, tree in enumerate(trees) for _ in tree.paths]
        ends = [path[-1] for tree in trees for path in tree.paths]
        parts = (tokens, positions, visible, rows, ends)
        return cls(*(torch.as_tensor(part, device=device) for part in parts))

    def prompts(self) -> list[Tensor]:
        """The tokens of each prompt, unpacked."""
        places = zip(self.rows.tolist(), self.ends.tolist(), strict=True)
        return [self.tokens[row, self.visible[row, end]] for row, end in places]


def pack(prompts: Sequence[Sequence[int]], most_tokens: int) -> Iterator[Tree]:
    """Trees that hold the prompts in order. Only a single long prompt can exceed the size."""
    tree = Tree()
    for prompt in prompts:
        if tree.paths and tree.size_with(prompt) > most_tokens:
            yield tree
            tree = Tree()
        tree.add(prompt)
    if tree.paths:
        yield tree
