"""Texts that begin alike, read in one row, so that the model passes over what they share only once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lm.generation.families import shares_cache
from lm.generation.states import read_states
from lm.models.batching import pad

# Attention costs the square of a row's length, which tells past this.
_ROW = 256
_LONGEST_BRANCH = 2048


@dataclass
class Tree:
    """Tokens in depth-first order, from one root. A token's position is its depth."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    path: list[int] = field(default_factory=list)
    """The nodes of the text that was added last."""

    @property
    def depth(self) -> int:
        return max(self.positions) + 1

    @property
    def branches(self) -> bool:
        return self.depth < len(self.positions)

    def shared(self, text: Sequence[int]) -> int:
        return sum(takewhile(bool, (self.tokens[node] == token for node, token in zip(self.path, text, strict=False))))

    def takes(self, text: Sequence[int], longest_branch: int) -> bool:
        shared = self.shared(text)
        if shared == len(self.tokens) or shared == len(text):
            return True
        is_shallow = max(len(text), self.depth) <= longest_branch
        return shared > 0 and is_shallow and len(self.tokens) + len(text) - shared <= max(_ROW, 2 * shared)

    def add(self, text: Sequence[int]) -> list[int]:
        """The node of each of the text's tokens. Texts must come in sorted order."""
        shared, size = self.shared(text), len(self.tokens)
        self.path = self.path[:shared] + list(range(size, size + len(text) - shared))
        self.tokens += text[shared:]
        self.positions += range(shared, len(text))
        return self.path

    def rerooted(self, root: list[int]) -> "Tree":
        """The same tree with a whole text in place of its first token."""
        deeper = (position + len(root) - 1 for position in self.positions[1:])
        return Tree(root + self.tokens[1:], [*range(len(root)), *deeper])


def longest_branch(model: PreTrainedModel) -> int:
    """How long a text may be and still share a row. A tree's mask replaces the model's own, with its window."""
    longest = min(getattr(model.config, "sliding_window", None) or _LONGEST_BRANCH, _LONGEST_BRANCH)
    takes_masks = not any(kernel in model.config._attn_implementation for kernel in ("flash", "flex"))
    return longest if takes_masks and shares_cache(model, longest) else 0


def ancestry(positions: Tensor) -> Tensor:
    """(batch, nodes, nodes), true where the column's node is the row's own or an ancestor of it."""
    order = torch.arange(positions.shape[1], device=positions.device)
    leaves_subtree = (order[:, None] > order) & (positions[:, :, None] <= positions[:, None])
    return (order[:, None] >= order) & (leaves_subtree.cumsum(dim=1, dtype=torch.int16) == 0)


def read_trees(model: PreTrainedModel, trees: Sequence[Tree]) -> list[Tensor]:
    """Each tree's states, (nodes, 2 * dim). Padding is on the right, where causal attention never looks."""
    inputs = {"input_ids": pad([tree.tokens for tree in trees], 0).to(model.device)}
    if any(tree.branches for tree in trees):
        positions = pad([tree.positions for tree in trees], 0).to(model.device)
        mask = torch.where(ancestry(positions), 0.0, -torch.inf).to(model.dtype)
        inputs |= {"position_ids": positions, "attention_mask": mask[:, None]}
    return [row[: len(tree.tokens)] for row, tree in zip(read_states(model, **inputs), trees, strict=True)]
