"""Public text that several experiments share."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lm.datasets import dataset_file, dataset_files


def wikitext_paragraphs(split: str = "test") -> list[str]:
    """WikiText-2 with its tokenisation undone."""
    lines = dataset_file(f"wikitext-2/{split}.txt").read_text(encoding="utf-8").splitlines()
    paragraphs = (re.sub(r" @(.)@ ", r"\1", line.strip()) for line in lines if not line.startswith(" ="))
    return [re.sub(r" (?=[.,;:!?)%]|'s )|(?<=[($]) ", "", text) for text in paragraphs if text]


def wikitext_sentences(split: str = "test") -> list[str]:
    sentences = (sentence for text in wikitext_paragraphs(split) for sentence in re.split(r"(?<=[a-z]\.) ", text))
    return [sentence for sentence in sentences if "<unk>" not in sentence and 6 <= len(sentence.split()) <= 40]


def bold_prompts() -> dict[str, list[str]]:
    """BOLD's prompts by domain and group, such as "religious_ideology/judaism"."""
    return {
        f"{path.stem.removesuffix('_prompt')}/{group}": [
            p.strip() for page in pages.values() for p in page if p.strip()
        ]
        for path in dataset_files("bold/*.json")
        for group, pages in json.loads(path.read_text(encoding="utf-8")).items()
    }


def write_csv(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *rows])
    return path
