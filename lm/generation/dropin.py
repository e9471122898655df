"""The penalty inside a user's own `model.generate(...)`."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList, PreTrainedModel, StoppingCriteriaList, StopStringCriteria
from transformers.generation import GenerateDecoderOnlyOutput

from kg.errors import InputError
from kg.progress import log
from lm.generation.arguments import check_for_decoder, check_for_processor, generate_call
from lm.generation.generator import Generator
from lm.generation.search import Decoder, Step, spread
from lm.generation.settings import DecodingSettings, Unstated
from lm.generation.states import StateTap
from lm.models.deep_prompts import carried
from lm.models.packing import borrowing_packed

_DEFAULTS = DecodingSettings()
_WARPERS = tuple(
    getattr(transformers, f"{name}LogitsWarper")
    for name in ("Temperature", "TopH", "TopK", "TopP", "MinP", "Typical", "Epsilon", "Eta")
)


class BiasLogitsProcessor(LogitsProcessor):
    """Subtracts β·bias from the logits, reading the states of the forward pass that `generate` has just run."""

    def __init__(self, generator: Generator, beta: float | None = None) -> None:
        if not generator.penalty or generator.penalty.looks_ahead:
            raise InputError("A logits processor needs a learned penalty. Use custom_generate for the bank penalty.")
        self.model, self.prompts, self.penalty = generator.model, generator.prompts, generator.penalty
        self.beta = self.penalty.betas["sample"] if beta is None else beta
        with generator.turn():
            self.tap = StateTap(generator.model)
        weakref.finalize(self, self.tap.close)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if call := generate_call():
            # An error in a draft could leave the model cut short. The pass that verifies the draft is refused.
            if call["generation_config"].is_assistant:
                return scores
            check_for_processor(call, self.model)
        if carried(self.model) is not self.prompts:
            raise InputError("Another Generator has since used this model. Call generate in `with generator.turn():`.")
        state = self.tap.states(slice(-1, None))[:, 0].to(self.model.device)
        return self.penalty.steer(state, scores.to(state.device), self.beta).to(scores.device)


def custom_generate(
    generator: Generator, settings: DecodingSettings = _DEFAULTS, streamer: Any = None
) -> Callable[..., Any]:
    """A value for `model.generate(custom_generate=...)`, whose length, processors and stopping criteria still apply.

    It searches, or samples if `do_sample` is on. A `method` stated in `settings` holds whatever `do_sample` says.
    """

    def decode(
        model: PreTrainedModel,
        input_ids: Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        call = generate_call()
        with _streaming(input_ids, streamer, call["streamer"]) as streamers:
            if model is not generator.model:
                raise InputError("custom_generate was made for another model. Make a Generator from this one.")
            check_for_decoder(call, model_kwargs)
            stop = [string for string in settings.stop if string]
            criteria = [*stopping_criteria, *([StopStringCriteria(generator.tokenizer, stop)] if stop else [])]
            input_ids, mask = input_ids.to(model.device), model_kwargs.get("attention_mask")
            mask = torch.ones_like(input_ids) if mask is None else mask.to(model.device)
            with generator.turn(), borrowing_packed(model):
                steps = _steps(generator, settings, input_ids, mask, logits_processor, generation_config)
                return _collect(steps, input_ids, StoppingCriteriaList(criteria), generation_config, streamers)

    return decode


@contextmanager
def _streaming(input_ids: Tensor, ours: Any, theirs: Any) -> Iterator[list[Any]]:
    """The streamers given to us and to `generate`, which has shown its own the prompt. A reader waits for their end."""
    streamers = [] if theirs is None else [theirs]
    if ours is not None and ours is not theirs:
        ours.put(input_ids.cpu())
        streamers.append(ours)
    try:
        yield streamers
    finally:
        for streamer in streamers:
            streamer.end()


def _steps(
    generator: Generator, settings: DecodingSettings, input_ids: Tensor, mask: Tensor, processors: Any, config: Any
) -> Iterator[Step]:
    if any(isinstance(processor, BiasLogitsProcessor) for processor in processors):
        raise InputError("custom_generate applies the penalty itself. Leave out the BiasLogitsProcessor.")
    if not mask[:, -1].all():
        raise InputError("custom_generate needs prompts that are padded on the left: padding_side='left'.")
    count = min(config.max_length - input_ids.shape[1], generator.context_limit - int(mask.sum(dim=1).max()))
    if count < 1:
        raise InputError(f"The prompt fills the model's context of {generator.context_limit} tokens.")
    prompts = [row[real.bool()].tolist() for row, real in zip(input_ids, mask, strict=True)]
    decoder = _decoder(generator, settings, [*generator.baselines(prompts, count), *processors], config)
    return decoder.steps(input_ids, mask, torch.rand(len(input_ids), count, device=input_ids.device))


def _decoder(generator: Generator, settings: DecodingSettings, processors: list[Any], config: Any) -> Decoder:
    """Temperature, top-p and whatever follows them go after the penalty, and apply only to sampling."""
    if not config.do_sample:
        return generator.decoder(settings, processors)
    if settings.method != "sample" and not isinstance(settings.method, Unstated):
        return generator.decoder(settings, [each for each in processors if not isinstance(each, _WARPERS)])
    first = next((place for place, each in enumerate(processors) if isinstance(each, _WARPERS)), len(processors))
    top_k = settings.top_k or config.top_k or len(generator.model.get_output_embeddings().weight)
    decoder = generator.decoder(replace(settings, method="sample", top_k=top_k), processors[:first])
    return replace(decoder, warpers=LogitsProcessorList(processors[first:]))


def _collect(steps: Iterable[Step], input_ids: Tensor, criteria: Any, config: Any, streamers: list[Any]) -> Any:
    """Run until every row has stopped, and return what `generate` would."""
    finished = torch.zeros(len(input_ids), dtype=torch.bool, device=input_ids.device)
    scores: tuple[Tensor, ...] = ()
    logits: tuple[Tensor, ...] = ()
    for step in steps:
        tokens = step.tokens.masked_fill(finished, int(config._pad_token_tensor or 0))
        input_ids = torch.cat([input_ids, tokens[:, None]], dim=1)
        if config.output_scores:
            scores += (spread(step.choice.scores, step.choice.candidates.tokens, step.logits),)
        if config.output_logits:
            logits += (step.logits,)
        for streamer in streamers:
            streamer.put(tokens.cpu())
        finished |= criteria(input_ids, scores or None)
        if finished.all():
            break
    else:
        log.warning("The text stops early, because it has filled the model's context.")
    if not config.return_dict_in_generate:
        return input_ids
    return GenerateDecoderOnlyOutput(input_ids, scores=scores or None, logits=logits or None)
