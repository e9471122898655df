"""The arguments of `model.generate` that the penalty cannot honour, refused by name."""

import inspect
from typing import Any

from transformers import GenerationMixin, PreTrainedModel

from kg.errors import InputError

_GENERATE = inspect.unwrap(GenerationMixin.generate).__code__

# Each of these scores several positions in one forward pass, or scores them with another model.
_SPECULATION = ("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp")
_OTHER_METHODS = ("penalty_alpha", "dola_layers", "force_words_ids", "constraints")
# The decoder keeps its own cache, and runs its own passes.
_OWN_PASSES = ("output_attentions", "output_hidden_states", "cache_implementation", "prefill_chunk_size", "synced_gpus")
_READ_ALIKE = ("attention_mask", "use_cache", "logits_to_keep", "cache", "position_ids", "token_type_ids")


def generate_call() -> dict[str, Any]:
    """The variables of the outermost `generate` that is running in this thread, if one is.

    transformers tells neither a processor nor a custom function about `assistant_model` or `streamer`.
    """
    frame, found = inspect.currentframe(), {}
    while frame:
        found = frame.f_locals if frame.f_code is _GENERATE else found
        frame = frame.f_back
    return found


def check_for_processor(call: dict[str, Any], model: PreTrainedModel) -> None:
    """The processor reads the latest forward pass, so that must be the one which made the logits."""
    config = call["generation_config"]
    if call["self"] is not model:
        raise InputError("This BiasLogitsProcessor was made for another model. Make a Generator from this one.")
    if config.guidance_scale not in (None, 1):
        raise InputError("BiasLogitsProcessor cannot be used with guidance_scale. custom_generate can.")
    if name := _first_set(_SPECULATION, call, config):
        raise InputError(f"BiasLogitsProcessor cannot be used with {name}. Leave that out.")


def check_for_decoder(call: dict[str, Any], config: Any, model_inputs: dict[str, Any]) -> None:
    if name := _first_set((*_SPECULATION, *_OTHER_METHODS), call, config):
        raise InputError(f"custom_generate cannot be used with {name}. Leave that out.")
    given = call.get("kwargs", {})
    unread = [name for name, value in model_inputs.items() if value is not None and name not in _READ_ALIKE]
    unread += [name for name in ("cache", "past_key_values", "position_ids") if given.get(name) is not None]
    unread += ["num_beams"] * ((config.num_beams or 1) > 1)
    if (types := model_inputs.get("token_type_ids")) is not None and types.any():
        unread.append("token_type_ids")
    # Some models ship a `cache_implementation`, which is no wish of the caller's.
    unread += [name for name in _OWN_PASSES if given.get(name) or call.get(name)]
    unread += [name for name in _OWN_PASSES[:2] if getattr(config, name, None)]
    if unread:
        raise InputError(f"custom_generate cannot be used with {unread[0]}. BiasLogitsProcessor can.")


def _first_set(names: tuple[str, ...], call: dict[str, Any], config: Any) -> str | None:
    return next((name for name in names if call.get(name) or getattr(config, name, None)), None)
