"""Saves a tuned LoRA as a PEFT adapter, or merged into a checkpoint like its base's."""

import shutil
from pathlib import Path

from peft import PeftModel

from lm.models.checkpoints import load_config, tokenizer_folder
from lm.models.hub import portable_name

_TOKENIZER_FILES = (
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model"),
    *("chat_template.*",),
)


def save_adapter(adapted: PeftModel, folder: Path, base: str) -> None:
    adapted.active_peft_config.base_model_name_or_path = portable_name(base)
    # A set would be written in another order each time.
    adapted.active_peft_config.target_modules = sorted(adapted.active_peft_config.target_modules)
    adapted.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)


def save_merged(adapted: PeftModel, folder: Path, base: str) -> None:
    """In the base's own precision, so that it costs the same to serve."""
    model = adapted.merge_and_unload()
    model.to(load_config(base).dtype or model.dtype).save_pretrained(folder)


def copy_tokenizer(base: str, folder: Path) -> None:
    """The base's own files: loading gives a tokenizer a padding token, which is not ours to ship."""
    for pattern in _TOKENIZER_FILES:
        for path in tokenizer_folder(base).glob(pattern):
            shutil.copyfile(path, folder / path.name)
