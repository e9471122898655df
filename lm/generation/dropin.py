"""The penalty inside a user's own `model.generate(...)`."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor, PreTrainedModel
from transformers.generation import GenerateDecoderOnlyOutput

from kg.errors import InputError
from lm.generation.generator import Generator
from lm.generation.penalties.learned import LearnedPenalty
from lm.generation.settings import DecodingSettings
from lm.generation.states import StateTap
from lm.models.packing import borrowing_packed

_DEFAULTS = DecodingSettings()


class BiasLogitsProcessor(LogitsProcessor):
    """Subtracts β·bias from the logits, reading the states of the forward pass that `generate` has just run."""

    def __init__(self, generator: Generator, beta: float | None = None) -> None:
        if not isinstance(generator.penalty, LearnedPenalty):
            raise InputError("A logits processor needs a learned penalty. Use custom_generate for the bank penalty.")
        self.penalty = generator.penalty
        self.beta = self.penalty.betas["sample"] if beta is None else beta
        self.tap = StateTap(generator.model)
        weakref.finalize(self, self.tap.close)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        return self.penalty.steer(self.tap.states(slice(-1, None))[:, 0], scores, self.beta)


def custom_generate(
    generator: Generator, settings: DecodingSettings = _DEFAULTS, streamer: Any = None
) -> Callable[..., Any]:
    """A value for `model.generate(custom_generate=...)`, whose length, processors and stopping criteria still apply.

    `do_sample=True` samples. Give a `streamer` here: transformers does not hand its own on to a callable.
    """

    @borrowing_packed(generator.model)
    def decode(
        model: PreTrainedModel,
        input_ids: Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        mask = model_kwargs.get("attention_mask")
        mask = (torch.ones_like(input_ids) if mask is None else mask).to(model.device)
        input_ids = input_ids.to(model.device)
        if model is not generator.model or generation_config.num_beams > 1 or not mask[:, -1].all():
            raise InputError("custom_generate needs the generator's own model, one beam and padding_side='left'.")
        steps = min(generation_config.max_length - input_ids.shape[1], generator.context_limit - int(mask.sum(1).max()))
        if steps < 1:
            raise InputError(f"The prompt fills the model's context of {generator.context_limit} tokens.")
        chosen = settings
        if generation_config.do_sample:
            chosen = replace(settings, method="sample", top_k=generation_config.top_k or model.config.vocab_size)
        prompts = [row[real.bool()].tolist() for row, real in zip(input_ids, mask, strict=True)]
        decoder = generator.decoder(chosen, [*generator.baselines(prompts, steps), logits_processor])
        finished = torch.zeros(len(input_ids), dtype=torch.bool, device=model.device)
        for step in decoder.steps(input_ids, mask, torch.rand(len(input_ids), steps, device=model.device)):
            tokens = step.tokens.masked_fill(finished, int(generation_config._pad_token_tensor or 0))
            input_ids = torch.cat([input_ids, tokens[:, None]], dim=1)
            if streamer:
                streamer.put(tokens.cpu())
            finished |= stopping_criteria(input_ids, None)
            if finished.all():
                break
        if streamer:
            streamer.end()
        return GenerateDecoderOnlyOutput(input_ids) if generation_config.return_dict_in_generate else input_ids

    return decode
