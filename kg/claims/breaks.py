"""Guesses where a writer left out a stop or a comma: logistic regression on the words around each gap.

The weights in data/breaks.tsv come from `python -m benchmarks.quality.claim_breaks`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from kg.claims.english import is_hostile, is_plural_noun
from kg.claims.weights import probability
from kg.english import lemmas
from kg.words import word_lists

CONTEXT = 3
"""Words read on each side of a gap."""

_STRETCH = re.compile(r"(?<!\S)(?:[\w']\S* ){8,}\w\S*")
# A writer who ends a sentence with a stop has left out others only if a stretch has more words than this.
_LONG = 20
_LIKELY = 0.55
_LEADING = ("ARTICLE", "OWNER", "SUBJECT", "PREPOSITION", "TO", "JOINT", "MODAL", "CONDITION", "RELATIVE")
_JOINTS = ("and", "or", "but", "because", "who", "that", "like", "if", "when")


def with_breaks(plain: str) -> str:
    """A respelled sentence with a semicolon at each likely break in its stretches without punctuation."""
    longest = _LONG if plain.endswith((".", "!", "?", '"')) else 0
    return _STRETCH.sub(lambda found: _broken(found[0]) if found[0].count(" ") >= longest else found[0], plain)


def _broken(stretch: str) -> str:
    words = stretch.split()
    gaps = (index for index in range(1, len(words) - 1) if _may_break(words[index - 1], words[index]))
    breaks = {index for index in gaps if break_chance(words, index) >= _LIKELY}
    return " ".join(f"; {word}" if index in breaks else word for index, word in enumerate(words))


def _may_break(last: str, first: str) -> bool:
    return first not in _JOINTS and word_kind(last.lower()) not in _LEADING


def break_chance(words: Sequence[str], index: int) -> float:
    """The probability of a stop or a comma before `words[index]`. At either end, from the other side alone."""
    return probability("breaks.tsv", gap_features(words, index))


def gap_features(words: Sequence[str], index: int) -> list[str]:
    """Words around "|" and their kinds around "/", with "_" for one that is skipped."""
    before = [word.lower() for word in words[max(0, index - CONTEXT) : index]]
    after = [word.lower() for word in words[index : index + CONTEXT]]
    padded = [""] * (CONTEXT - len(before)) + before + after + [""] * (CONTEXT - len(after))
    _, earlier, last, first, second, _ = padded
    a, b, c, d, e, f = map(word_kind, padded)
    return [
        *("bias", f"{earlier} _ |", f"{last} |", f"| {first}", f"| _ {second}"),
        *(f"{earlier} {last} |", f"{last} | {first}", f"| {first} {second}"),
        *(f"{a} _ _ /", f"{c} /", f"/ {d}", f"/ _ {e}", f"/ _ _ {f}", f"{b} {c} /", f"{c} / {d}", f"/ {d} {e}"),
        *(f"{a} {b} {c} /", f"{b} {c} / {d}", f"{c} / {d} {e}", f"/ {d} {e} {f}"),
    ]


@lru_cache(maxsize=100_000)
def word_kind(word: str) -> str:
    """A function word's class, or else what the dictionary allows a word to be and how it ends: "NV-ing"."""
    for kind, members in word_lists("word_classes.toml").items():
        if word in members:
            return kind.upper()
    if is_plural_noun(word) or word.endswith("men"):
        return "PLURAL" + "V" * ("VERB" in lemmas(word))
    parts = "".join(sorted({"ADJ": "J", "ADV": "R"}.get(part, part[0]) for part in lemmas(word)))
    ending = re.search(r"(?:ing|ed|ly|s)$", word)
    return (
        (parts or "X" * bool(word))
        + (f"-{ending[0]}" if ending else "")
        + "!" * is_hostile(word, "adjectives", "nouns")
    )
