"""The README that travels with each checkpoint, and says what it must not be taken for."""

import tomllib
from pathlib import Path

from kg.resources import DATA


def write_model_card(folder: Path, goal: str, base: str) -> None:
    card = tomllib.loads((DATA / "model_cards.toml").read_text(encoding="utf-8"))[goal]
    name = Path(base).name if Path(base).is_dir() else base
    text = f"# {card['title']}\n\nMade with Evenhand from `{name}`. `manifest.json` has the settings.\n\n{card['text']}"
    (folder / "README.md").write_text(text, encoding="utf-8")
