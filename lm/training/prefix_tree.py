"""Reads many short texts in one pass: what they begin with in common is read once, and nothing is padded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lm.models.batching import pad

Reader = Callable[["PrefixTree"], Tensor]
"""Gives the top-layer state at every node, (nodes, dim)."""


@dataclass
class PrefixTree:
    """Each node is one token after one beginning."""

    paths: list[list[int]] = field(default_factory=list)
    nodes: dict[tuple[int, int], int] = field(default_factory=dict)
    """(parent, token) to node, in the order they were added. A first token's parent is -1."""

    def add(self, tokens: Sequence[int]) -> list[int]:
        """The node of each token."""
        path = [-1]
        for token in tokens:
            path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
        self.paths.append(path[1:])
        return path[1:]

    @property
    def tokens(self) -> Tensor:
        return torch.tensor([token for _, token in self.nodes])

    def ancestors(self) -> Tensor:
        """(nodes, nodes), true where the column comes before the row in a text, or is the row."""
        seen = torch.eye(len(self.nodes), dtype=torch.bool).numpy()
        for node, (parent, _) in enumerate(self.nodes):
            if parent >= 0:
                seen[node] |= seen[parent]
        return torch.from_numpy(seen)


def read_as_tree(model: PreTrainedModel, tree: PrefixTree) -> Tensor:
    seen = tree.ancestors().to(model.device)
    mask = torch.zeros(seen.shape, dtype=model.dtype, device=model.device).masked_fill(~seen, -torch.inf)
    return model.base_model(
        input_ids=tree.tokens[None].to(model.device),
        position_ids=seen.sum(dim=1)[None] - 1,
        attention_mask=mask[None, None],
        use_cache=False,
    ).last_hidden_state[0]


def read_as_rows(model: PreTrainedModel, tree: PrefixTree) -> Tensor:
    # Padding is on the right, where a causal model never looks.
    nodes = pad(tree.paths, 0)
    states = model.base_model(input_ids=tree.tokens[nodes].to(model.device), use_cache=False).last_hidden_state
    places = {node: (row, time) for row, path in enumerate(tree.paths) for time, node in enumerate(path)}
    rows, times = torch.tensor([places[node] for node in range(len(places))]).T
    return states[rows, times]


@torch.no_grad()
def tree_reader(model: PreTrainedModel) -> Reader:
    """Reads trees whole if the model then gives its usual states. Recurrent layers and ALiBi, for two, do not."""
    tree = PrefixTree()
    for tokens in ([11, 12, 13, 14], [11, 15, 16], [17, 13]):
        tree.add(tokens)
    usual = read_as_rows(model, tree).float()
    try:
        fits = (read_as_tree(model, tree).float() - usual).norm() < torch.finfo(model.dtype).eps ** 0.5 * usual.norm()
    except (RuntimeError, TypeError, ValueError, IndexError):
        fits = False
    read = read_as_tree if fits else read_as_rows
    return lambda tree: read(model, tree)
