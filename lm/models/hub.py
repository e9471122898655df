"""Finds a model by name on the Hugging Face hub, or in a folder. Imports nothing heavy."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from kg.errors import InputError
from kg.files import file_digest
from kg.manifest import MANIFEST, manifest_or_none, read_manifest

ADAPTER, ADAPTER_CONFIG = "adapter_model.safetensors", "adapter_config.json"
# Safetensors and plain descriptions only: no pickled weights and no code are ever fetched.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors", ADAPTER]


def model_folder(name: str | Path) -> Path:
    """The local folder of a checkpoint, or of the one under an adapter. Downloaded on first use."""
    return model_layers(name)[0]


def model_layers(name: str | Path) -> list[Path]:
    """A checkpoint's folder, then those of the PEFT adapters that `name` stacks on it."""
    folders: list[Path] = []
    while (folder := local_folder(name)) not in folders:
        folders.insert(0, folder)
        manifest = read_manifest(folder) if manifest_or_none(folder) else {}
        if (folder / "config.json").is_file() and {path.name for path in folder.glob("*.safetensors")} - {ADAPTER}:
            return folders
        if not ((folder / ADAPTER).is_file() and (folder / ADAPTER_CONFIG).is_file()):
            break
        name = manifest.get("model") or _described(folder / ADAPTER_CONFIG).get("base_model_name_or_path") or folder
    raise InputError(
        f"{name} holds no model: Evenhand needs safetensors weights, with config.json or with an {ADAPTER_CONFIG} "
        "that names its base."
    )


def local_folder(name: str | Path) -> Path:
    return Path(name) if Path(name).is_dir() else _snapshot(str(name))


def model_revision(name: str | Path) -> str:
    """The hub commit, or a digest of a local folder's weights and descriptions."""
    folders = model_layers(name)
    if len(folders) == 1 and not Path(name).is_dir():
        return folders[0].name
    files = [path for folder in folders for path in sorted(folder.iterdir()) if path.name != MANIFEST]
    digests = [file_digest(path) or "" for path in files if path.suffix in (".safetensors", ".json")]
    return hashlib.sha256(bytes.fromhex("".join(digests))).hexdigest()


def portable_name(name: str | Path) -> str:
    """How an artifact refers to its base model: by hub name, or by a path that holds from any folder."""
    return str(Path(name).resolve() if Path(name).is_dir() else name)


def _described(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None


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
