"""The usual ways to train, as baselines. Each call loads its model, as ours does."""

import tempfile
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional as F
from transformers import (
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    Trainer,
    TrainingArguments,
)

from lm.co2pt.first_prompts import neutral_prompts
from lm.counterfactuals import counterfactuals
from lm.models.batching import pad_tokens, tokenize
from lm.models.checkpoints import load_model
from lm.models.hub import model_folder
from lm.training.lora import with_lora
from lm.training.losses import info_nce


def stock_trainer(name: str, texts: Sequence[str], labels: Sequence[int] | None = None, bf16: bool = False) -> None:
    """One epoch of transformers' Trainer at batch 32: masked LM with its default collator, or a classifier."""
    folder = model_folder(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    rows = tokenize(tokenizer, texts, max_length=128)
    if labels is None:
        model, collator = AutoModelForMaskedLM.from_pretrained(folder), DataCollatorForLanguageModeling(tokenizer)
    else:
        model, collator = AutoModelForSequenceClassification.from_pretrained(folder), None
        rows = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
    _train(model, rows, collator, tokenizer, bf16=bf16, per_device_train_batch_size=32)


def stock_lora(name: str, texts: Sequence[Sequence[int]], updates: int, bf16: bool, teacher: bool = False) -> None:
    """PEFT and the Trainer, with our LoRA's rank and layers, on token ids that it batches by length.

    It predicts the next token or, with a `teacher`, matches the model without the LoRA. Without bf16, all is fp32.
    """
    model = AutoModelForCausalLM.from_pretrained(model_folder(name), dtype="auto" if bf16 else torch.float32)
    model.config.use_cache = False

    def collate(rows: list[dict[str, list[int]]]) -> dict[str, torch.Tensor]:
        return pad_tokens(rows, 0)

    rows = [{"input_ids": list(text), "attention_mask": [1] * len(text), "labels": list(text)} for text in texts]
    batching = {"per_device_train_batch_size": -(-len(rows) // updates), "train_sampling_strategy": "group_by_length"}
    _train(with_lora(model, 0), rows, collate, None, _Distiller if teacher else Trainer, bf16=bf16, **batching)


class _Distiller(Trainer):
    def compute_loss(self, model: Any, inputs: dict[str, torch.Tensor], *_: object, **__: object) -> torch.Tensor:
        real = inputs.pop("labels") >= 0
        with torch.no_grad(), self.model.disable_adapter():
            wanted = model(**inputs).logits[real].log_softmax(dim=-1)
        own = model(**inputs).logits[real].log_softmax(dim=-1)
        return F.kl_div(own, wanted, reduction="batchmean", log_target=True)


def _train(model: Any, rows: list[Any], collate: Any, tokenizer: Any, kind: type = Trainer, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as out:
        quiet = {"save_strategy": "no", "disable_tqdm": True}
        arguments = TrainingArguments(out, num_train_epochs=1, use_cpu=not torch.cuda.is_available(), **quiet | options)
        trainer = kind(model, arguments, collate, rows, processing_class=tokenizer)
        trainer.callback_handler.callbacks = trainer.callback_handler.callbacks[:1]
        trainer.train()


def published_co2pt(name: str, first: Sequence[str], second: Sequence[str], scores: Sequence[float]) -> None:
    """The authors' step: fp32, random batches, and the counterfactual pairs padded to 128 tokens in two passes."""
    model, tokenizer = load_model(name, "none")
    prompts, head = neutral_prompts(model.train(), tokenizer, 20), torch.nn.Linear(model.config.hidden_size, 1)
    optimizer = torch.optim.AdamW([*prompts.parameters(), *head.to(model.device).parameters()])
    swapped = counterfactuals(first), counterfactuals(second)

    def pooled(sides: Sequence[Sequence[str]], rows: list[int], **padding: object) -> torch.Tensor:
        inputs = tokenizer(*([side[row] for row in rows] for side in sides), return_tensors="pt", **padding)
        return model(**inputs.to(model.device)).last_hidden_state[:, 0]

    for batch in torch.randperm(len(first)).split(32):
        rows = batch.tolist()
        targets = torch.tensor([scores[row] for row in rows], device=model.device)
        loss = F.mse_loss(head(pooled((first, second), rows, padding=True))[:, 0], targets)
        if changed := [row for row in rows if (first[row], second[row]) != (swapped[0][row], swapped[1][row])]:
            views = (
                pooled(sides, changed, padding="max_length", max_length=128, truncation=True)
                for sides in ((first, second), swapped)
            )
            loss = loss + info_nce(*views, 0.05)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
