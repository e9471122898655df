"""The README that travels with each checkpoint, and says what it must not be taken for."""

import tomllib
from pathlib import Path

from kg.resources import DATA


def write_model_card(folder: Path, goal: str, base: str) -> None:
    card = tomllib.loads((DATA / "model_cards.toml").read_text(encoding="utf-8"))[goal]
    name = Path(base).name if Path(base).is_dir() else base
    text = f"# {card['title']}\n\nMade with Evenhand from `{name}`. `manifest.json` has the settings.\n\n{card['text']}"
    (folder / "README.md").write_text(text, encoding="utf-8")


def write_export_card(folder: Path, base: str, is_adapter: bool, audit: str) -> None:
    """With the header that the Hugging Face hub reads."""
    write_model_card(folder, "export", base)
    header = {
        "library_name": "peft" if is_adapter else "transformers",
        "pipeline_tag": "text-generation",
        "language": "en",
    }
    header |= {} if Path(base).is_dir() else {"base_model": base}
    lines = "".join(f"{key}: {value}\n" for key, value in header.items())
    card = folder / "README.md"
    card.write_text(f"---\n{lines}---\n\n{card.read_text(encoding='utf-8')}\n{audit}\n", encoding="utf-8")
