"""Finds a model by name on the Hugging Face hub, or in a folder. Imports nothing heavy."""

import hashlib
from functools import cache
from pathlib import Path

from kg.errors import InputError

# Safetensors and plain descriptions only: no pickled weights and no code are ever fetched.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]


def model_folder(name: str | Path) -> Path:
    """The local folder of a model, downloaded on first use."""
    folder = Path(name) if Path(name).is_dir() else _snapshot(str(name))
    if not (folder / "config.json").is_file() or not any(folder.glob("*.safetensors")):
        raise InputError(f"{name} holds no model: Evenhand needs config.json and safetensors weights.")
    return folder


def model_revision(name: str | Path) -> str:
    """The hub commit, or a digest of a local folder's weights and descriptions."""
    folder = model_folder(name)
    if not Path(name).is_dir():
        return folder.name
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".json") and path.name != "manifest.json":
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@cache
def _snapshot(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["onnx/*", "openvino/*"]))
    except Exception as error:  # The hub client's errors share no base class.
        raise InputError(
            f"Cannot find the model {name!r}: it is not a folder, is not cached, and the hub did not supply it "
            f"({type(error).__name__}). Check the name, or run `hf download {name}` while online."
        ) from error


def _is_complete(folder: Path) -> bool:
    """A cached copy is used without asking the hub, so that results stay put and offline runs start at once."""
    has_tokenizer = any((folder / file).exists() for file in ("tokenizer.json", "vocab.txt"))
    return has_tokenizer and (folder / "model.safetensors").exists()
