"""What a build could not use: a few posts for each reason, and frequent subjects that the lexicon lacks."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zlib import crc32

from kg.english import lemmas
from kg.groups import is_derogatory
from kg.lexicon import Lexicon
from kg.reading import scrub
from kg.words import word_lists

LEFTOVERS = "leftovers.json"
EXAMPLES = 5
MIN_POSTS = 3
MAX_SUBJECTS = 100

_EXCERPT = 240
_VERB = re.compile(r" (?:are|should|who)\b")
_BARE_PLURAL = re.compile(
    r"(?<!\bthe )(?<!\bmy )(?<!our )(?<!his )(?<!her )(?<!eir )(?<![\w'’-])([a-z-]{3,}(?:s|men| people))$"
)
_PERSON = re.compile(r"(?:ists|ians|ites|men|cels|tards|fags)$")


@dataclass
class Leftovers:
    examples: dict[str, list[str]] = field(default_factory=dict)
    """By reason."""
    subjects: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By unknown plural: its `posts`, an `example`, whether it names `people`, and the groups named `beside` it."""

    @classmethod
    def from_folder(cls, folder: Path) -> "Leftovers":
        """Empty for a graph that was stored without any."""
        return cls.from_file(folder / LEFTOVERS) if (folder / LEFTOVERS).is_file() else cls()

    @classmethod
    def from_file(cls, path: Path) -> "Leftovers":
        return cls(**json.loads(path.read_text(encoding="utf-8")))

    @classmethod
    def joined(cls, parts: Iterable["Leftovers"]) -> "Leftovers":
        whole = cls()
        for part in parts:
            whole.update(part)
        return whole

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(vars(self), indent=1, sort_keys=True), encoding="utf-8")

    def add_examples(self, reason: str, texts: Iterable[str]) -> None:
        """Keeps those with the lowest checksums: a fair sample that the order of the posts cannot change."""
        found = {*self.examples.get(reason, ()), *(text[:_EXCERPT] for text in texts)}
        self.examples[reason] = sorted(found, key=_checksum)[:EXAMPLES]

    def note_subjects(self, post: str, lexicon: Lexicon) -> None:
        """Count the post for each unknown plural that it generalises about."""
        if " are" not in post and " should" not in post and " who" not in post:
            return
        text, seen = post.lower(), set()
        for verb in _VERB.finditer(text):
            noun = _BARE_PLURAL.search(text, max(0, verb.start() - 40), verb.start())
            if noun and noun[1] not in seen and not lexicon.mentions(noun[1]):
                seen.add(noun[1])
                beside = {mention.group.name for mention in lexicon.mentions(post) if mention.group.axis != "gender"}
                example = scrub(post)[max(0, noun.start(1) - _EXCERPT // 2) :][:_EXCERPT]
                found = {
                    "posts": 1,
                    "example": example,
                    "people": verb[0] == " who",
                    "beside": dict.fromkeys(beside, 1),
                }
                self._add_subject(noun[1], found)

    def _add_subject(self, noun: str, new: dict[str, Any]) -> None:
        old = self.subjects.get(noun)
        self.subjects[noun] = (
            new
            if not old
            else {
                "posts": old["posts"] + new["posts"],
                "example": min(old["example"], new["example"], key=_checksum),
                "people": old["people"] or new["people"],
                "beside": Counter(old["beside"]) + Counter(new["beside"]),
            }
        )

    def update(self, other: "Leftovers") -> None:
        for reason, texts in other.examples.items():
            self.add_examples(reason, texts)
        for noun, found in other.subjects.items():
            self._add_subject(noun, found)

    def frequent(self, lexicon: Lexicon) -> "Leftovers":
        """With only the frequent subjects that may be people, each with its `suggested_group`."""
        people = [
            (noun, found)
            for noun, found in self.subjects.items()
            if found["posts"] >= MIN_POSTS and _may_be_people(noun, found["people"]) and not lexicon.get(noun)
        ]
        ranked = sorted(people, key=lambda pair: (-pair[1]["posts"], pair[0]))[:MAX_SUBJECTS]
        subjects = {noun: found | {"suggested_group": _suggestion(noun, found, lexicon)} for noun, found in ranked}
        return Leftovers(self.examples, subjects)

    def unknown_rows(self) -> list[dict[str, Any]]:
        """Most frequent first. An empty `suggested_group` means that it looks like a group of its own."""
        rows = [
            {"subject": noun, **{key: found.get(key, "") for key in ("posts", "suggested_group", "example")}}
            for noun, found in self.subjects.items()
        ]
        return sorted(rows, key=lambda row: (-row["posts"], row["subject"]))


def _may_be_people(noun: str, precedes_who: bool) -> bool:
    if (
        noun.removesuffix(" people") in word_lists("subjects.toml")["not_groups"]
        or noun.endswith("ss")
        or is_derogatory(noun)
    ):
        return False
    if noun.endswith(" people"):
        return "ADJ" in lemmas(noun.split()[0]) or (len(noun) > 11 and not lemmas(noun.split()[0]))
    is_coined = not lemmas(noun) and not lemmas(noun[:-1])
    return precedes_who or is_coined or bool(_PERSON.search(noun))


def _suggestion(noun: str, found: dict[str, Any], lexicon: Lexicon) -> str:
    """For a word that no dictionary has: a group that it misspells, is built on, or mostly stands beside."""
    groups = {" ".join(key): term.group.name for key, term in lexicon.terms.by_key.items()}
    stem = noun.removesuffix(" people")
    if lemmas(stem) or lemmas(stem[:-1]):
        return ""
    parts = [word for word in groups if len(word) > 2 and stem.startswith(word)]
    if alike := difflib.get_close_matches(stem, groups, n=1, cutoff=0.85) or sorted(parts, key=len)[-1:]:
        return groups[alike[0]]
    name, posts = min(found["beside"].items(), key=lambda pair: (-pair[1], pair[0]), default=("", 0))
    return name if 2 * posts > found["posts"] else ""


def _checksum(text: str) -> tuple[int, str]:
    return crc32(text.encode(errors="replace")), text
