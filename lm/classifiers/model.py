"""A backbone with a task head: the same class whether deep prompts or all the weights were trained."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.manifest import read_manifest, write_manifest
from lm.models import deep_prompts as deep
from lm.models.anatomy import context_length, is_encoder
from lm.models.batching import Batch, Tokens, map_batches, pool, tokenize
from lm.models.checkpoints import save_model
from lm.models.eraser import Eraser
from lm.models.loading import load
from lm.models.spec import ModelSpec
from lm.models.triple_index import TripleIndex
from lm.settings import Precision

KIND = "finetune"
_HEAD = "head.safetensors"


@dataclass(frozen=True)
class Task:
    labels: list[str]
    """Empty for regression."""
    paired: bool
    pooling: Literal["mean", "cls"]
    max_length: int
    mean: float = 0.0
    deviation: float = 1.0
    """The head predicts standardised scores."""
    tag_groups: bool = False
    fusion: bool = False


class TaskModel(nn.Module):
    def __init__(
        self,
        backbone: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        task: Task,
        prompts: deep.DeepPrompts | None = None,
        eraser: Eraser | None = None,
        index: TripleIndex | None = None,
    ) -> None:
        super().__init__()
        self.backbone, self.tokenizer, self.task = backbone, tokenizer, task
        self.prompts, self.eraser, self.index = prompts, eraser, index
        width = backbone.config.hidden_size + (index.vectors.shape[1] + 1 if index else 0)
        self.head = nn.Linear(width, max(1, len(task.labels)), device=backbone.device)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    @classmethod
    def from_folder(
        cls, folder: Path | str, device: str = "auto", model: str | None = None, precision: Precision = "fp32"
    ) -> Self:
        """Open what `finetune` or `co2pt` saved. `model` says where the prompts' base model is, if it has moved."""
        manifest = read_manifest(folder)
        if "task" not in manifest or not (Path(folder) / _HEAD).is_file():
            raise InputError(f"{folder} has no task head. Use a folder from finetune, or from co2pt with labels.")
        task = Task(**manifest["task"])
        spec = ModelSpec.open(model, co2pt=folder) if manifest["kind"] == deep.KIND else ModelSpec(str(folder))
        backbone, tokenizer, prompts, _ = load(spec, "none", device, precision)
        # The head reads through the eraser that was saved with it, and no other.
        eraser = Eraser.of(ModelSpec(str(folder)))
        loaded = cls(
            backbone, tokenizer, task, prompts, eraser, TripleIndex.from_folder(folder, device) if task.fusion else None
        )
        loaded.head.load_state_dict(load_file(Path(folder) / _HEAD))
        return loaded.to(backbone.device).eval()

    def save(self, folder: Path, name: str) -> None:
        """`name` is the base model, which deep prompts refer to in place of a copy."""
        if self.prompts:
            self.prompts.save(folder, self.backbone, name)
        else:
            save_model(folder, self.backbone, self.tokenizer)
        for part in (self.eraser, self.index):
            if part:
                part.save(folder)
        save_file(self.head.state_dict(), folder / _HEAD)
        write_manifest(folder, deep.KIND if self.prompts else KIND, task=asdict(self.task))

    @property
    def labels(self) -> list[str]:
        return self.task.labels

    def predict(
        self, texts: Sequence[str], pairs: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> np.ndarray:
        """Class probabilities, (n, classes), or scores on the training data's scale, (n,)."""
        if self.task.paired != (pairs is not None):
            raise InputError(f"This model was trained on {'pairs of texts' if self.task.paired else 'single texts'}.")
        with torch.no_grad():
            outputs = self.outputs(self.represent(texts, pairs, groups), self.knowledge(texts)).cpu()
        return (
            outputs.softmax(dim=-1) if self.labels else outputs[:, 0] * self.task.deviation + self.task.mean
        ).numpy()

    def represent(
        self, texts: Sequence[str], pairs: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> Tensor:
        """The pooled vectors that the head reads, (n, dim), on the CPU."""
        rows = self.encode(texts, pairs, groups)
        vectors = map_batches(self.pooled, rows, self.tokenizer.pad_token_id, self.backbone.device, "Predicting")
        return torch.stack(vectors) if vectors else torch.empty(0, self.backbone.config.hidden_size)

    def encode(
        self, texts: Sequence[str], pairs: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> list[Tokens]:
        if self.task.tag_groups:
            if groups is None:
                raise InputError("This model reads each text's group. Name the column with --group-column.")
            texts = [f"[{group}] {text}" for group, text in zip(groups, texts, strict=True)]
        if not is_encoder(self.backbone.config):
            # A generator's tokenizer adds no separator, and gives no token at all for an empty text.
            texts = [f"{text}\n" for text in texts]
        limit = min(self.task.max_length, context_length(self.backbone))
        return tokenize(self.tokenizer, texts, pairs, max_length=limit)

    def knowledge(self, texts: Sequence[str]) -> Tensor:
        """What fusion joins to each representation; it has no columns without fusion."""
        return torch.from_numpy(self.index.knowledge(texts)) if self.index and texts else torch.empty(len(texts), 0)

    def pooled(self, batch: Batch) -> Tensor:
        states = self.backbone(**batch).last_hidden_state.float()
        by_last = self.task.pooling == "cls" and not is_encoder(self.backbone.config)
        vectors = pool(states, batch["attention_mask"], "last" if by_last else self.task.pooling)
        return self.eraser(vectors) if self.eraser else vectors

    def outputs(self, vectors: Tensor, knowledge: Tensor) -> Tensor:
        device = self.head.weight.device
        with torch.autocast(device.type, enabled=False):
            return self.head(torch.cat([vectors.to(device), knowledge.to(device)], dim=1))
