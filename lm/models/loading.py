"""The one loader: a specification becomes a model with its parts attached, once they are known to belong together."""

from typing import NamedTuple

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lm.models.checkpoints import Head, load_config, load_model
from lm.models.deep_prompts import DeepPrompts
from lm.models.devices import pick_device, uses_bf16
from lm.models.eraser import Eraser
from lm.models.packing import pack_for_inference
from lm.models.spec import ModelSpec
from lm.settings import Precision


class Loaded(NamedTuple):
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    prompts: DeepPrompts | None
    eraser: Eraser | None
    """For the caller to apply to pooled states."""


def load(spec: ModelSpec, head: Head, device: str = "auto", precision: Precision = "fp32", pack: bool = True) -> Loaded:
    """For inference. `auto` is bf16 for a generator on a GPU, unless it was saved in fp32, and fp32 elsewhere.

    A LoRA is merged, so it costs no time. Without `pack`, the model can still be saved or trained.
    """
    spec.check()
    target = pick_device(device)
    half = head == "causal" and target.type != "cpu" and uses_bf16(target, precision)
    if half and precision == "auto":
        # bf16 moves GPT-2's log-probabilities by 0.17 on average: as much as the gaps that an audit measures.
        half = load_config(spec.model).dtype not in (None, torch.float32)
    dtype = torch.bfloat16 if half else torch.float32
    model, tokenizer = load_model(spec.model, head, device, dtype, spec.adapter, checked=False)
    prompts = DeepPrompts.from_folder(spec.co2pt, model, merge=True) if spec.co2pt else None
    if pack:
        pack_for_inference(model, "bf16" if precision == "bf16" else "fp32")
    return Loaded(model, tokenizer, prompts, Eraser.of(spec))
