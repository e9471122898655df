"""A term in its text, the words around it, and how to put another in its place."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from kg.words import article, starts_sentence

if TYPE_CHECKING:
    from spacy.tokens import Token

CONTEXT = "counterfactuals/context.toml"
LETTERS = re.compile(r"\w+")

_REACH = 64
_FOLD = bytes(ord(chr(code).lower()) if LETTERS.match(chr(code)) else 32 for code in range(256))
_TOKEN = re.compile(r"\w+(?:['’]\w+)*|[^\w \t*_]")
_ARTICLE = re.compile(r"(?<![\w'’/-])(an?) +[\"'“‘*(]*$", re.IGNORECASE)


class Spot:
    """`before` runs backwards and `after` forwards: lower-case words and marks, padded with ""."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self.start, self.end, self.term = text, start, end, text[start:end]

    @cached_property
    def before(self) -> list[str]:
        return [*reversed(_tokens(self.text[max(0, self.start - _REACH) : self.start].lower())), "", "", ""]

    @cached_property
    def after(self) -> list[str]:
        return [*_tokens(self.text[self.end : self.end + _REACH].lower()), "", "", ""]

    @property
    def previous(self) -> str:
        """The word before, as written."""
        return ["", *_tokens(self.text[max(0, self.start - _REACH) : self.start])][-1]

    @property
    def following(self) -> str:
        return [*_tokens(self.text[self.end : self.end + _REACH]), ""][0]

    @property
    def starts_sentence(self) -> bool:
        return starts_sentence(self.text, self.start)

    @property
    def nearby(self) -> str:
        return self.text[max(0, self.start - _REACH) : self.end + _REACH]


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.replace("’", "'"))


def folded(text: str) -> str:
    """Latin letters in lower case and all else as spaces, in place: `split` on it is five times as fast as a regex."""
    return text.encode("latin-1", "replace").translate(_FOLD).decode("latin-1")


@lru_cache(1)
def folded_words(text: str) -> set[str]:
    return set(folded(text).split())


@dataclass(slots=True)
class Edit:
    start: int
    end: int
    new: str | None
    """None leaves the term alone."""
    by_parse: "Callable[[Token], str | None] | None" = None
    """Decides `new` from the term's token, where its neighbours cannot."""
    plural: bool = False


def cased_like(term: str, new: str) -> str:
    if len(term) > 1 and term.isupper():
        return new.upper()
    return new[0].upper() + new[1:] if term[0].isupper() else new


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Replace each term, and mend the article before it and the apostrophe after it. The first of two overlaps wins."""
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.new is None or edit.start < position:
            continue
        gap, new, end = text[position : edit.start], edit.new, edit.end
        if old := _ARTICLE.search(gap, len(gap) - 6):
            shouted = old[1] == "AN" or (old[1] == "A" and text[edit.start : end].isupper() and new.isupper())
            sound = new.lower() if shouted else new
            ending = ("N" if shouted else "n") if article(sound) == "an" else ""
            gap = gap[: old.start() + 1] + ending + gap[old.end(1) :]
        if edit.plural and text[end : end + 1] in ("'", "’"):
            had_s, has_s = text[end - 1] in "sS", new[-1] in "sS"
            if has_s and not had_s and text[end + 1 : end + 2] in ("s", "S"):
                new, end = new + text[end], end + 2
            elif had_s and not has_s and text[end + 1 : end + 2] == " " and not _is_quoted(text, edit.start):
                new, end = new + text[end] + ("S" if new.isupper() else "s"), end + 1
        parts += [gap, new]
        position = end
    return "".join(parts) + text[position:]


def _is_quoted(text: str, start: int) -> bool:
    return bool(re.search(r"(?<!\w)['‘][^'’]*$", text[max(0, start - _REACH) : start]))
