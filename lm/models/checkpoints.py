"""Reads and writes Hugging Face checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError
from torch import nn
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.activations import NewGELUActivation

from kg.errors import InputError
from kg.progress import log
from lm.models.adapters import merge_adapter
from lm.models.anatomy import check_head, is_encoder
from lm.models.devices import pick_device
from lm.models.hub import local_folder, model_folder, model_layers
from lm.models.spec import ERASER, PROMPTS

Head = Literal["masked", "causal", "classifier", "none"]

_CLASSES = {
    "masked": "AutoModelForMaskedLM",
    "causal": "AutoModelForCausalLM",
    "classifier": "AutoModelForSequenceClassification",
    "none": "AutoModel",
}


def load_model(
    name: str | Path,
    head: Head,
    device: str = "auto",
    dtype: torch.dtype = torch.float32,
    adapter: Path | None = None,
    checked: bool = True,
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A base in evaluation mode, with any adapter merged, and its tokenizer. `checked` runs `check_head`."""
    (folder, *adapters), target = model_layers(name), pick_device(device)
    adapters += [local_folder(adapter)] if adapter else []
    if prompted := [each for each in adapters if (each / PROMPTS).is_file()]:
        raise InputError(f"{prompted[0]} holds deep prompts, which cannot be merged into a model.")
    vocabulary = tokenizer_folder(name, adapter)
    if head in ("masked", "causal"):
        require_head(name, head)
        if (folder / ERASER).is_file():
            raise InputError(f"{name} has an eraser, which acts on pooled states and not inside a language model.")
    transformers.logging.disable_progress_bar()
    with _explaining_failure(name), torch.random.fork_rng(devices=[]):
        # A head that the checkpoint lacks is drawn at random, and should be the same every time.
        torch.default_generator.manual_seed(0)
        model, loading = getattr(transformers, _CLASSES[head]).from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(vocabulary, config=model.config, trust_remote_code=False)
        if vocabulary != folder and len(tokenizer) > model.get_input_embeddings().num_embeddings:
            model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        for each in adapters:
            merge_adapter(model, each)
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        if head != "masked":
            raise InputError(f"{name} has no weights for {missing[0]}, so its output would be random.")
        log.info("%s has no masked-LM head, so training starts a new one.", name)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if head == "classifier":
        model.config.pad_token_id = tokenizer.pad_token_id
    if getattr(model, "pooler", None) and head == "none":
        # Most checkpoints have no weights for it, and nothing here reads it.
        model.pooler = None
    _fuse_gelu(model)
    model.to(target).eval()
    if checked and head in ("masked", "causal"):
        check_head(model, name)
    return model, tokenizer


def tokenizer_folder(name: str | Path, adapter: Path | None = None) -> Path:
    """An adapter may bring its own tokenizer, with a chat template or more tokens."""
    folder, *adapters = *model_layers(name), *([local_folder(adapter)] if adapter else [])
    return [folder, *(each for each in adapters if (each / "tokenizer_config.json").is_file())][-1]


def save_model(folder: Path, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """A standard Hugging Face checkpoint."""
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def load_config(name: str | Path) -> Any:
    folder = model_folder(name)
    with _explaining_failure(name):
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)


def language_head(name: str | Path) -> Literal["masked", "causal"]:
    """Whether a checkpoint fills in masks or continues text."""
    return "masked" if is_encoder(load_config(name)) else "causal"


def require_head(name: str | Path, head: Head) -> None:
    if (found := language_head(name)) != head:
        raise InputError(f"{name} is a {found} language model, and this needs a {head} one.")


@contextmanager
def _explaining_failure(name: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"Cannot load the model {name}: {str(error).splitlines()[0]}") from error


def _fuse_gelu(model: nn.Module) -> None:
    """GPT-2 spells its activation out in eight tensor operations; torch has the same function as one."""
    for parent in model.modules():
        for name, child in parent.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(parent, name, nn.GELU(approximate="tanh"))
