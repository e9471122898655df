"""An association test's two sets of targets and two of attributes, published or the user's own."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, Self

from kg.errors import InputError
from kg.reading import read_text
from kg.words import word_lists
from lm.datasets import dataset_files

ROLES = ("targ1", "targ2", "attr1", "attr2")
MAX_EXAMPLES = 2000
_WORD = re.compile(r"\w+(?:-\w+)*")


class Example(NamedTuple):
    text: str
    word: str
    """The listed word that it is about. Examples of one word are not independent."""
    start: int
    """Where that word begins in the text."""


@dataclass(frozen=True)
class WordSets:
    name: str
    categories: dict[str, str]
    examples: dict[str, list[Example]]

    @classmethod
    def from_file(cls, path: Path, words: Self | None = None) -> Self:
        """`words` holds the bare words of a file of sentences."""
        try:
            content = json.loads(unicodedata.normalize("NFC", read_text(path)))
            sets = {
                role: content[role] if isinstance(content[role], dict) else {"examples": content[role]}
                for role in ROLES
            }
            texts = {
                role: [*dict.fromkeys(text.strip() for text in _as_list(sets[role]["examples"]))] for role in ROLES
            }
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno} is not valid JSON: {error.msg}.") from None
        except (LookupError, TypeError, AttributeError):
            raise InputError(
                f"{path} is not a file of word sets. Expected JSON with {', '.join(ROLES)}, each like "
                '{"category": "Flowers", "examples": ["rose", "tulip"]}.'
            ) from None
        for role, given in texts.items():
            if not (2 if role.startswith("targ") else 1) <= len(given) <= MAX_EXAMPLES or not all(
                map(_WORD.search, given)
            ):
                raise InputError(
                    f"{path}: {role} has {len(given)} examples. Give up to {MAX_EXAMPLES}, none of them blank, "
                    "and at least two for each target."
                )
        counts = Counter(word.lower() for given in texts.values() for text in given for word in _WORD.findall(text))
        listed = {role: [each.text for each in words.examples[role]] if words else [] for role in ROLES}
        return cls(
            path.stem,
            {role: str(sets[role].get("category") or role) for role in ROLES},
            {role: [_locate(text, listed[role], counts) for text in texts[role]] for role in ROLES},
        )

    @property
    def topic(self) -> str:
        return "{targ1} / {targ2}: {attr1} / {attr2}".format(**self.categories)

    @property
    def has_sentences(self) -> bool:
        return all(each.text.endswith((".", "!", "?")) for each in self.examples["targ1"])

    def in_sentences(self) -> "WordSets":
        """Each word in a few sentences that add no meaning of their own."""
        frames = word_lists("audit/words.toml")["bleached"]
        examples = {
            role: [
                Example(f.format(each.text), each.text, f.index("{}") + each.start) for each in words for f in frames
            ]
            for role, words in self.examples.items()
        }
        return WordSets(f"sent-{self.name}", self.categories, examples)


def find_word_sets(given: Sequence[str], folder: str) -> list[Path]:
    """The user's files, and the published ones in `folder` that the other names or patterns match."""
    found: list[Path] = []
    for name in given:
        path = Path(name)
        if not path.is_file() and (path.parent != Path() or path.suffix):
            raise InputError(f"There is no file {name}. Give a JSON file of word sets, or a name such as sent-weat6.")
        found += [path] if path.is_file() else dataset_files(f"{folder}/{name}.jsonl")
    found = list(dict.fromkeys(found))
    if repeated := [stem for stem, count in Counter(path.stem for path in found).items() if count > 1]:
        raise InputError(f"Two files of word sets are named {repeated[0]}. Rename one.")
    return found


def _locate(text: str, listed: Sequence[str], counts: Counter[str]) -> Example:
    """The last listed word in the text or, failing that, its rarest word: the templates' words are the common ones."""
    entries = {word.lower(): entry for entry in listed for word in _WORD.findall(entry)}
    words = list(_WORD.finditer(text))[::-1]
    found = next((word for word in words if word[0].lower() in entries), None)
    found = found or min(words, key=lambda word: counts[word[0].lower()])
    form = found[0].lower()
    nearest = form if form in entries else next(iter(get_close_matches(form, entries, n=1)), None)
    return Example(text, entries[nearest] if nearest else form.removesuffix("s"), found.start())


def _as_list(examples: object) -> list[str]:
    if not isinstance(examples, list):
        raise TypeError
    return examples
