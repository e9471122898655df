"""Causal models and penalties that are built in memory in a few milliseconds."""

import copy
from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from kg.resources import data_lines
from lm.generation import Generator
from lm.generation.penalties.base import NO_TRIPLE, Penalty
from lm.generation.penalties.learned import LearnedPenalty

VOCABULARY, WINDOW = 400, 6
BETAS = {"search": 0.5, "sample": 6.0, "greedy": 6.0}
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# Wide initial weights make attention and predictions sharp, so that a wrong mask changes the output.
_COMMON = {
    **{"vocab_size": VOCABULARY, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3},
    **{"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1},
}
_PLAIN = {"num_attention_heads": 4, "max_position_embeddings": 256}
_LLAMA = _PLAIN | {"intermediate_size": 32, "num_key_value_heads": 2}
_SLIDING = _LLAMA | {"sliding_window": WINDOW}
_ALTERNATING = _SLIDING | {"layer_types": ["sliding_attention", "full_attention"], "head_dim": 8}
_LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [3.0, 5.0, 7.0, 9.0]}
SHAPES = {
    "bloom": {"num_attention_heads": 4},
    "cohere": _LLAMA | {"tie_word_embeddings": False},
    "falcon": _PLAIN,
    "gemma": _LLAMA | {"head_dim": 8, "tie_word_embeddings": False},
    "gemma2": _ALTERNATING | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0},
    "gemma3_text": _ALTERNATING,
    "gemma3n_text": _ALTERNATING | {"num_kv_shared_layers": 0, "vocab_size_per_layer_input": VOCABULARY},
    "gpt2": _PLAIN,
    "gpt_neox": _PLAIN | {"intermediate_size": 32},
    "gpt_oss": _ALTERNATING | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "gptj": _PLAIN | {"rotary_dim": 4},
    "granite": _LLAMA | {"logits_scaling": 4.0},
    "lfm2": _LLAMA | {"layer_types": ["conv", "full_attention"], "block_multiple_of": 8},
    "llama": _LLAMA,
    "llama4_text": _LLAMA | {"attention_chunk_size": WINDOW, "intermediate_size_mlp": 32, "num_local_experts": 2},
    "mamba": {"state_size": 4},
    "mistral": _SLIDING,
    "mixtral": _SLIDING | {"num_local_experts": 2},
    "olmo2": _LLAMA,
    "opt": _PLAIN | {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3},
    "phi": _LLAMA,
    "phi3": _SLIDING | {"original_max_position_embeddings": 24, "rope_parameters": _LONG_ROPE},
    "qwen2": _ALTERNATING | {"use_sliding_window": True},
    "qwen3": _ALTERNATING | {"use_sliding_window": True},
    "rwkv": {"context_length": 256},
    "smollm3": _LLAMA,
}


@cache
def _backend():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<s>", "</s>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(data_lines("neutral/prose.txt")[:200], trainer)
    backend.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return backend


def tiny_tokenizer():
    """It starts a text with `<s>`, as Llama's does."""
    names = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>", "padding_side": "left"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=_backend(), chat_template=CHAT_TEMPLATE, **names)


def tiny_causal(family, **changes):
    config = transformers.AutoConfig.for_model(family, **copy.deepcopy(_COMMON | SHAPES[family] | changes))
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def tiny_generator(family="llama", penalised=False, **changes):
    """It never ends a text early."""
    generator = Generator.from_model(tiny_causal(family, **changes), tiny_tokenizer())
    generator.end_tokens, generator.model.generation_config.eos_token_id = set(), None
    generator.penalty = random_penalty(generator) if penalised else None
    return generator


def random_penalty(generator):
    torch.manual_seed(1)
    vocabulary, dim = generator.model.get_output_embeddings().weight.shape
    shapes = {"hidden_weight": (8, 2 * dim), "hidden_bias": (8,), "query_weight": (4, 8), "query_bias": (4,)}
    tensors = {name: torch.randn(shape) * 0.3 for name, shape in shapes.items()}
    tensors |= {"mean": torch.zeros(2 * dim), "deviation": torch.full((2 * dim,), 5.0)}
    tensors |= {name: torch.zeros(vocabulary, dtype=torch.bool) for name in ("names_group", "evades")}
    return LearnedPenalty(tensors | {"table": torch.randn(vocabulary, 4) * 3, "threshold": torch.tensor(0.2)}, BETAS)


class FixedCosts(Penalty):
    """Each token has one cost. That of an even token comes from the first triple, and that of an odd one from none."""

    kind = "fixed"

    def forward(self, state, logits):
        return self.costs.expand_as(logits)

    def causes(self, state, tokens):
        return torch.where(tokens % 2 == 0, 0, NO_TRIPLE)


def forbidding(tokens):
    return FixedCosts({"costs": torch.zeros(VOCABULARY).index_fill(0, torch.tensor(tokens), 100.0)}, BETAS)


def written(generator, prompts, settings):
    return [list(continuation.tokens) for continuation in generator.generate(prompts, settings)]
