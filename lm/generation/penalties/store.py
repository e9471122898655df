"""A penalty folder: its tensors and the model it belongs to."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel

from kg.errors import InputError
from kg.manifest import read_manifest, write_manifest
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.base import Penalty
from lm.generation.penalties.gated import GatedPenalty
from lm.generation.penalties.learned import LearnedPenalty
from lm.models.hub import portable_name
from lm.models.signature import check_same_model, weight_signature
from lm.models.spec import co2pt_digest

KIND = "penalty"
KINDS: dict[str, type[Penalty]] = {penalty.kind: penalty for penalty in (BankPenalty, GatedPenalty, LearnedPenalty)}
_WEIGHTS = "penalty.safetensors"


def save_penalty(folder: Path, penalty: Penalty, model: PreTrainedModel, name: str, co2pt: Path | None = None) -> None:
    """`name` is the base model, and `co2pt` the folder that was attached to it while fitting."""
    save_file(penalty.state_dict(), folder / _WEIGHTS)
    made_for = {"model": portable_name(name), "signature": weight_signature(model), "co2pt": co2pt_digest(co2pt)}
    write_manifest(folder, KIND, penalty=penalty.kind, betas=penalty.betas, **made_for)


def load_penalty(folder: Path | str, model: PreTrainedModel) -> Penalty:
    manifest = read_manifest(folder, KIND)
    check_same_model(model, manifest, folder)
    try:
        tensors = load_file(Path(folder) / _WEIGHTS)
    except (OSError, SafetensorError):
        raise InputError(f"{folder}: {_WEIGHTS} is missing or damaged. Run fit_penalty again.") from None
    if manifest["penalty"] not in KINDS:
        raise InputError(f"{folder} holds a {manifest['penalty']} penalty, which this version lacks. Upgrade Evenhand.")
    return KINDS[manifest["penalty"]](tensors, manifest["betas"]).to(model.device)
