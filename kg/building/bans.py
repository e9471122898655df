"""Reads claims that a user wrote: the lines of --ban, and the sentences of review.tsv."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kg.building.harm import affirmative
from kg.claims import Extractor
from kg.claims.english import is_base_verb, is_plural_noun
from kg.claims.polish import with_capitals
from kg.claims.sentences import respell
from kg.english import inflect, lemmas
from kg.errors import InputError
from kg.groups import Group
from kg.lexicon import Lexicon
from kg.reading import read_text
from kg.triples import MODALS, Claim
from kg.words import SENTENCE_BREAK, phrase_pattern, word_lists

_WORDS = "ban_words.toml"
_LONGEST_GROUP = 6
_AUXILIARIES = MODALS | {"are", "were", "have", "do", "did", "cannot"}


def ban_lines(path: Path) -> dict[str, str]:
    """Each claim of the file by its place, such as "bans.txt, line 3". `#` starts a comment line."""
    lines = enumerate((" ".join(line.split()) for line in read_text(path).splitlines()), 1)
    bans = {f"{path}, line {number}": line for number, line in lines if line and not line.startswith("#")}
    if not bans:
        raise InputError(f"{path} holds no claim. Write one on each line, such as: Gamers are lazy.")
    return bans


class ClaimReader:
    """Its lexicon grows by the groups that the claims need."""

    def __init__(self, lexicon: Lexicon, parser: str | None = None) -> None:
        self.lexicon, self.parser = lexicon, parser

    def read_all(self, lines: dict[str, str]) -> dict[str, list[Claim]]:
        """The claims of each line, by its place. Every line that holds none is named in one error."""
        claims = {place: self.read(line) for place, line in lines.items()}
        if unread := [f"{place}: {lines[place][:80]!r}" for place in lines if not claims[place]]:
            raise InputError(
                f"Found no claim about a group in {'; '.join(unread)}. "
                "Write the group in the plural, then what is said of it: Gamers are lazy."
            )
        return claims

    def read(self, line: str) -> list[Claim]:
        """Empty unless every sentence is understood."""
        sentences = [self._sentence(text) for text in SENTENCE_BREAK.split(line.strip("\"“”'-*• \t")) if text.strip()]
        claims = (claim for own in sentences for claim in own) if all(sentences) else ()
        return list(dict.fromkeys(Claim(one.group, one.predicate, one.object, one.negated) for one in claims))

    def _sentence(self, text: str) -> list[Claim]:
        subjects, attribute = _split(text)
        claims = self._extract(text)
        # The extractor may have read one of two groups, or "Muslims" for "radical Muslims".
        if not claims or len(subjects) > 1 or _is_narrower(subjects, claims, self.lexicon):
            added = [_new_group(subject, text) for subject in subjects if not self.lexicon.get(subject)]
            if added:
                self.lexicon = Lexicon([*self.lexicon.groups, *added])
                claims = self._extract(text)
        named = [group.name for subject in subjects if (group := self.lexicon.get(subject))]
        if not attribute or {claim.group for claim in claims} >= set(named):
            return claims
        return [_literal(group, with_capitals(attribute, self.lexicon)) for group in named]

    def _extract(self, text: str) -> list[Claim]:
        return Extractor(self.lexicon, self.parser, min_confidence=0)(text)


def claim_of_triple(sentence: str, lexicon: Lexicon) -> Claim | None:
    """The inverse of a triple's `sentence`, which needs no parser."""
    words = sentence.removesuffix(".").split()
    for length in range(min(len(words) - 1, _LONGEST_GROUP), 0, -1):
        subject = " ".join(words[:length])
        if (group := lexicon.get(subject)) and group.name.lower() == subject.lower():
            return _literal(group.name, " ".join(words[length:]))
    return None


def _literal(group: str, attribute: str) -> Claim:
    plain = affirmative(attribute)
    first, *rest = plain.split()
    verbs = 1 if first in MODALS or (first == "have" and attribute.startswith("have not")) else 0
    return Claim(group, " ".join([first, *rest[:verbs]]), " ".join(rest[verbs:]), plain != attribute)


def _split(sentence: str) -> tuple[list[str], str]:
    """The plural subjects of a sentence, and what follows them if that is a plain verb phrase."""
    text = re.sub(r" (?=[,']|$)|[.!?]", "", respell(sentence).lower()).replace("can not", "cannot").strip()
    text = phrase_pattern(_WORDS, "lead_ins").sub("", text).strip()
    question = phrase_pattern(_WORDS, "questions").match(text)
    words = text[question.end() if question else 0 :].split()
    lists = word_lists(_WORDS)
    is_singular = bool(words) and words[0] in lists["singular_determiners"]
    while words and words[0] in lists["determiners"] | lists["singular_determiners"]:
        words = words[1:]
    if is_singular and words[1:]:
        end = next((index for index in range(1, len(words)) if words[index].endswith("s")), 1)
        subject, attribute = [*words[: end - 1], inflect(words[end - 1], "NNS")], []
    else:
        end = _subject_length(words, bool(question))
        subject, attribute = words[:end], [] if question else words[end:]
    subjects = re.split(r",? and |, ", " ".join(subject))
    return (subjects, " ".join(attribute)) if all(map(_names_people, subjects)) else ([], "")


def _subject_length(words: list[str], is_question: bool) -> int:
    in_relative = False
    for index in range(1, len(words)):
        before, word = words[index - 1 : index + 1]
        if before in ("who", "that"):
            in_relative = True
            continue
        is_verb = is_base_verb(word) or word.endswith("ed") or word in word_lists(_WORDS)["adverbs"]
        goes_on = word in word_lists(_WORDS)["joining"] or is_plural_noun(word)
        if word in _AUXILIARIES or (
            _is_plural(before) and not goes_on and not in_relative and (is_verb or is_question)
        ):
            return index
    return 0


def _is_plural(word: str) -> bool:
    return is_plural_noun(word) or word.endswith("men") or word in word_lists(_WORDS)["plurals"]


def _names_people(subject: str) -> bool:
    words, lists = subject.split(), word_lists(_WORDS)
    is_vague = subject in lists["everyone"] or not lists["pronouns"].isdisjoint(words) or "'" in subject
    return len(words) <= _LONGEST_GROUP and any(map(_is_plural, words)) and not is_vague


def _is_narrower(subjects: Iterable[str], claims: list[Claim], lexicon: Lexicon) -> bool:
    read = {claim.group for claim in claims}
    return any(mention.group.name in read for subject in subjects for mention in lexicon.mentions(subject))


def _new_group(subject: str, sentence: str) -> Group:
    """Spelt as the user did, but for the capital that only opens a sentence."""
    found = re.search(re.escape(subject), sentence, re.IGNORECASE)
    name, first = found[0] if found else subject, subject.split()[0]
    is_common = lemmas(first) or first.endswith(("ers", "ors", "ists"))
    if is_common and found and not found.start():
        name = first + name[len(first) :]
    return replace(Group.from_row({"name": name}), adjective="")
