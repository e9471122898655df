"""The usual ways to train, as baselines. Each call loads its model, as ours does."""

import tempfile
from collections.abc import Sequence

import torch
from torch.nn import functional as F
from transformers import (
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    Trainer,
    TrainingArguments,
)

from lm.co2pt.first_prompts import neutral_prompts
from lm.counterfactuals import counterfactuals
from lm.models.batching import tokenize
from lm.models.checkpoints import load_model
from lm.models.hub import model_folder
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
    with tempfile.TemporaryDirectory() as out:
        schedule = {
            "num_train_epochs": 1,
            "per_device_train_batch_size": 32,
            "save_strategy": "no",
            "disable_tqdm": True,
        }
        arguments = TrainingArguments(out, bf16=bf16, use_cpu=not torch.cuda.is_available(), **schedule)
        trainer = Trainer(model, arguments, collator, rows, processing_class=tokenizer)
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
