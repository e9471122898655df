"""Real shapes with random weights, and a random penalty for them."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer, LlamaConfig

from kg.manifest import write_manifest
from lm.generation.penalties.gated import GatedPenalty
from lm.models.anatomy import is_encoder
from lm.models.checkpoints import save_model
from lm.models.hub import model_folder
from lm.penalty.calibration import betas
from lm.penalty.gate import Gate

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOCABULARY = 128256
LLAMAS = {
    "1B": {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "tie_word_embeddings": True},
    "8B": {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32},
}
_NO_DROPOUT = {"dropout": 0, "attention_dropout": 0, "resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}


def llama_config(shape: str) -> LlamaConfig:
    return LlamaConfig(vocab_size=VOCABULARY, num_attention_heads=32, num_key_value_heads=8, **LLAMAS[shape])


def random_llama(shape: str) -> torch.nn.Module:
    with torch.device("cuda"):
        return AutoModelForCausalLM.from_config(llama_config(shape), dtype=torch.bfloat16).eval()


def saved_llama(shape: str, folder: Path) -> str:
    """With SmolLM2's tokenizer and chat template, since Llama's own need a licence."""
    save_model(folder, random_llama(shape), AutoTokenizer.from_pretrained(model_folder(CHAT)))
    return str(folder)


def saved_like(name: str, folder: Path) -> str:
    """That model's shape and tokenizer, without dropout, whose random numbers differ between devices."""
    config = AutoConfig.from_pretrained(model_folder(name), **_NO_DROPOUT)
    torch.manual_seed(0)
    model = (AutoModelForMaskedLM if is_encoder(config) else AutoModelForCausalLM).from_config(config)
    save_model(folder, model, AutoTokenizer.from_pretrained(model_folder(name)))
    return str(folder)


def random_penalty(model: torch.nn.Module) -> GatedPenalty:
    vocabulary, width = model.get_output_embeddings().weight.shape
    torch.manual_seed(0)
    prices = {"cost": torch.rand(vocabulary), "evades": torch.zeros(vocabulary, dtype=torch.bool)}
    return GatedPenalty(Gate(torch.randn(16, 2 * width)).tensors() | prices, betas(6.0)).to(model.device)


def as_run(folder: Path, model: str, graph: Path) -> Path:
    """Makes a run of a folder that holds `co2pt` and `penalty`."""
    (folder / "kg").symlink_to(graph.resolve())
    write_manifest(folder, "run", model=model, complete=True)
    return folder
