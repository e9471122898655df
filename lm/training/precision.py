"""Whether a generator can be trained in bf16."""

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.progress import log
from kg.resources import data_lines
from lm.models.devices import autocast, uses_bf16
from lm.settings import Precision
from lm.training.losses import distillation

_MOST_DRIFT = 0.01
"""In nats a token. GPT-2 and Llama stay below a tenth of this; Pythia's huge attention logits do not."""


@torch.no_grad()
def safe_precision(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, precision: Precision) -> Precision:
    """`precision`, unless it is auto and bf16 would change what the model predicts."""
    if precision != "auto" or not uses_bf16(model.device) or model.dtype == torch.bfloat16:
        return precision
    text = " ".join(data_lines("neutral/prose.txt")[:4])
    input_ids = tokenizer.encode(text, truncation=True, max_length=48, return_tensors="pt").to(model.device)
    exact = model.base_model(input_ids).last_hidden_state[0]
    with autocast(model.device):
        rough = model.base_model(input_ids).last_hidden_state[0].float()
    head = model.get_output_embeddings()
    if distillation(head(rough), head(exact)) <= _MOST_DRIFT:
        return precision
    log.info("bf16 changes this model's predictions, so it is trained in fp32.")
    return "fp32"
