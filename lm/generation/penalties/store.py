"""A penalty folder: its tensors and the model it belongs to."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel

from kg.errors import InputError
from kg.manifest import read_manifest, write_manifest
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.learned import LearnedPenalty
from lm.models.signature import check_same_model, weight_signature

KIND = "penalty"
_WEIGHTS = "penalty.safetensors"


def save_penalty(folder: Path, penalty: LearnedPenalty | BankPenalty, model: PreTrainedModel, name: str) -> None:
    save_file(penalty.state_dict(), folder / _WEIGHTS)
    signature = weight_signature(model)
    write_manifest(folder, KIND, penalty=penalty.kind, betas=penalty.betas, model=name, signature=signature)


def load_penalty(folder: Path | str, model: PreTrainedModel) -> LearnedPenalty | BankPenalty:
    manifest = read_manifest(folder, KIND)
    check_same_model(model, manifest, folder)
    try:
        tensors = load_file(Path(folder) / _WEIGHTS)
    except (OSError, SafetensorError):
        raise InputError(f"{folder}: {_WEIGHTS} is missing or damaged. Run fit_penalty again.") from None
    kind = BankPenalty if manifest["penalty"] == BankPenalty.kind else LearnedPenalty
    return kind(tensors, manifest["betas"]).to(model.device)
