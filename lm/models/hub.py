"""Finds a model by name on the Hugging Face hub, or in a folder. Imports nothing heavy."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from kg.errors import InputError
from kg.files import file_digest
from kg.manifest import MANIFEST, manifest_or_none, read_manifest

ADAPTER, ADAPTER_CONFIG = "adapter_model.safetensors", "adapter_config.json"
# Safetensors and plain descriptions only: no pickled weights and no code are ever fetched.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors", "*/model.safetensors", ADAPTER]
_OTHER_FORMATS = ["onnx/*", "openvino/*"]
_MODULES = "modules.json"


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


def embedder_folder(name: str) -> Path:
    """With its pooling and dense layers, which a copy that `AutoModel` cached lacks: it would be mean-pooled."""
    folder = model_folder(name)
    if Path(name).is_dir() or _has_modules(folder):
        return folder
    from huggingface_hub import errors, hf_hub_download, snapshot_download, try_to_load_from_cache

    # The cache also remembers a file that the hub lacks, as it does for a plain encoder.
    if (folder / _MODULES).exists() or not try_to_load_from_cache(name, _MODULES, revision=folder.name):
        with _asking_hub(name), suppress(errors.RemoteEntryNotFoundError):
            hf_hub_download(name, _MODULES, revision=folder.name)
            snapshot_download(name, revision=folder.name, allow_patterns=_FILES, ignore_patterns=_OTHER_FORMATS)
    if (folder / _MODULES).exists() and not _has_modules(folder):
        raise InputError(f"{name} has no safetensors weights for its dense layer, and Evenhand reads no others.")
    return folder


def local_folder(name: str | Path) -> Path:
    return Path(name) if Path(name).is_dir() else _snapshot(str(name))


def model_revision(name: str | Path) -> str:
    """The hub commit, or a digest of a local folder's weights and descriptions."""
    folders = model_layers(name)
    if len(folders) == 1 and not Path(name).is_dir():
        return folders[0].name
    files = [path for folder in folders for path in sorted(folder.iterdir()) if path.name != MANIFEST]
    digests = [file_digest(path) or "" for path in files if path.suffix in (".safetensors", ".json", ".jinja")]
    return hashlib.sha256(bytes.fromhex("".join(digests))).hexdigest()


def portable_name(name: str | Path) -> str:
    """How an artifact refers to its base model: by hub name, or by a path that holds from any folder."""
    return str(Path(name).resolve() if Path(name).is_dir() else name)


def _described(path: Path, kind: type = dict) -> Any:
    with suppress(ValueError):
        if isinstance(found := json.loads(path.read_bytes()), kind):
            return found
    raise InputError(f"{path} is not valid JSON of the expected form.")


@cache
def _snapshot(name: str) -> Path:
    """A whole cached copy is used without asking the hub, so that results stay put and offline runs start at once."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    with _asking_hub(name):
        for description in ("config.json", ADAPTER_CONFIG):
            cached = try_to_load_from_cache(name, description)
            if isinstance(cached, str) and _is_complete(Path(cached).parent):
                return Path(cached).parent
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=_OTHER_FORMATS))


@contextmanager
def _asking_hub(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client's errors share no base class.
        raise InputError(
            f"Cannot find the model {name!r}: it is not a folder, is not wholly cached, and the hub did not supply it "
            f"({type(error).__name__}). Check the name, or repeat this once while online."
        ) from error


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = set(_described(index)["weight_map"].values()) if index.exists() else ["model.safetensors"]
    has_tokenizer = any((folder / file).exists() for file in ("tokenizer.json", "vocab.txt", "vocab.json"))
    return (folder / ADAPTER).exists() or (has_tokenizer and all((folder / file).exists() for file in weights))


def _has_modules(folder: Path) -> bool:
    needs = {"Pooling": "config.json", "Dense": "model.safetensors"}
    return (folder / _MODULES).exists() and all(
        (folder / module["path"] / file).exists()
        for module in _described(folder / _MODULES, list)
        if (file := needs.get(module["type"].rpartition(".")[2]))
    )
