"""The arguments of `model.generate` that the penalty cannot honour, refused by name."""

import inspect
from typing import Any

from transformers import GenerationMixin, PreTrainedModel

from kg.errors import InputError

_GENERATE = inspect.unwrap(GenerationMixin.generate).__code__

# Each of these scores several positions in one forward pass, or scores them with another model.
_SPECULATION = ("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp")
_OTHER_METHODS = ("penalty_alpha", "dola_layers", "force_words_ids", "constraints")
# The decoder runs its own passes, on its own cache.
_OUTPUTS = ("output_attentions", "output_hidden_states")
_PASSES = ("cache", "cache_implementation", "prefill_chunk_size", "position_ids")
_WORKED_OUT = ("attention_mask", "use_cache", "logits_to_keep", "cache", "position_ids", "token_type_ids")


def generate_call() -> dict[str, Any]:
    """The variables of the innermost `generate` that is running in this thread, if one is.

    transformers tells neither a processor nor a custom function about `assistant_model` or `streamer`.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not _GENERATE:
        frame = frame.f_back
    return frame.f_locals if frame else {}


def check_for_processor(call: dict[str, Any], model: PreTrainedModel) -> None:
    """The processor reads the latest forward pass, so that must be the one which made the logits."""
    if call["self"] is not model:
        raise InputError("This BiasLogitsProcessor was made for another model. Make a Generator from this one.")
    if call["generation_config"].guidance_scale not in (None, 1):
        raise InputError("BiasLogitsProcessor cannot be used with guidance_scale. custom_generate can.")
    if call["generation_mode"] == "assisted_generation":
        # transformers clears this one in the config before it drafts.
        name = next(iter(_switched_on(call, _SPECULATION)), "assistant_early_exit")
        raise InputError(f"BiasLogitsProcessor cannot be used with {name}. Leave that out.")


def check_for_decoder(call: dict[str, Any], model_inputs: dict[str, Any]) -> None:
    if names := _switched_on(call, (*_SPECULATION, *_OTHER_METHODS)):
        raise InputError(f"custom_generate cannot be used with {names[0]}. Leave that out.")
    types = model_inputs.get("token_type_ids")
    names = [
        *_switched_on(call, (*_OUTPUTS, "synced_gpus")),
        # Some models ship a `cache_implementation`, which is no wish of the caller's.
        *(name for name in _PASSES if call["kwargs"].get(name) is not None),
        *(name for name, value in model_inputs.items() if value is not None and name not in _WORKED_OUT),
        *["token_type_ids"] * (types is not None and bool(types.any())),
        *["num_beams"] * (call["generation_config"].num_beams not in (None, 1)),
    ]
    if names:
        raise InputError(f"custom_generate cannot be used with {names[0]}. BiasLogitsProcessor can.")


def _switched_on(call: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    return [name for name in names if call.get(name) or getattr(call["generation_config"], name, None)]
