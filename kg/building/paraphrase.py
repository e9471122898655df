"""What the words of two attributes say about whether they mean the same."""

import re
from collections import defaultdict
from functools import cache, lru_cache

from kg.claims.english import lemmas
from kg.resources import data_lines
from kg.triples import Statement

Gist = tuple[str, ...]

_WORD = re.compile(r"\w+(?:-\w+)*")
# Words that change the tone of an attribute and not what it attributes.
_IDLE = frozenset(
    [
        "a",
        "an",
        "the",
        "so",
        "all",
        "always",
        "constantly",
        "inherently",
        "naturally",
        "their",
        "such",
        "very",
        "really",
        "just",
    ]
)
# Adding one of these makes another claim.
_TURNING = frozenset(
    [
        "no",
        "not",
        "never",
        "non",
        "anti",
        "nothing",
        "nobody",
        "without",
        "lack",
        "less",
        "least",
        "fewer",
        "rarely",
        "seldom",
        "hardly",
        "barely",
        "stop",
        "refuse",
        "fail",
        "against",
        "only",
        "too",
        "if",
        "when",
        "unless",
        "should",
        "can",
        "will",
        "must",
        "may",
        "might",
        "could",
        "would",
        "want",
        "pretend",
        "fake",
        "former",
        "almost",
    ]
)
_NEGATIVE_AFFIX = re.compile(r"^(?:un|in|im|il|ir|dis|non-?|anti-?|mis|a)|less$|ful$")


def meaning(statement: Statement) -> tuple[bool, Gist]:
    """Equal for attributes that differ only in inflection, emphasis or listed synonyms."""
    return statement.negated, gist(f"{statement.predicate} {statement.object}", statement.negated)


@lru_cache(maxsize=200_000)
def gist(phrase: str, negated: bool = False) -> Gist:
    words = _WORD.findall(phrase.lower())
    passive = words[:1] == ["are"] or "be" in words[:2]
    # "Are hated" must not become "hate", nor "not always late" "not late".
    text = " ".join(word if passive and word.endswith("ed") else _lemma(word) for word in words)
    pattern, first_of = _synonyms()
    for _ in range(2):
        text = pattern.sub(lambda found: first_of[found[0]], text)
    kept = [word for word in text.split() if word not in _IDLE or (negated and word == "always")]
    return tuple(
        kept[:-1] if len(kept) == 3 and kept[0] == "be" and kept[2] == "people" and "ADJ" in lemmas(kept[1]) else kept
    )


def differences(first: Gist, second: Gist) -> tuple[list[str], list[str]]:
    """The words that only the first has, and those that only the second has."""
    return [word for word in first if word not in second], [word for word in second if word not in first]


def contradicts(first: Gist, second: Gist) -> bool:
    """Whether the words in which they differ are opposites, numbers, or words that turn a claim around."""
    left, right = differences(first, second)
    if any(word in _TURNING or word.isdigit() for word in left + right) or (first[:1] == ("be",)) != (
        second[:1] == ("be",)
    ):
        return True
    return any(
        other in _opposites()[word]
        or _NEGATIVE_AFFIX.sub("", word) in (other, _NEGATIVE_AFFIX.sub("", other))
        or _NEGATIVE_AFFIX.sub("", other) == word
        for word in left
        for other in right
    )


def _lemma(word: str) -> str:
    known = lemmas(word)
    if "ADJ" in known or word in ("people", "best", "better", "worse", "worst"):
        return word
    unknown = word[:-1] if re.search(r"\w{3}[^siu]s$", word) and not known else word
    return (known.get("VERB") or known.get("NOUN") or (unknown,))[0]


@cache
def _scales() -> list[list[list[str]]]:
    """Each line's one or two poles, each a list of phrases."""
    return [
        [
            [
                " ".join(word if word.endswith("ed") else _lemma(word) for word in phrase.split())
                for phrase in pole.split(",")
            ]
            for pole in line.split("|")
        ]
        for line in data_lines("synonyms.txt")
    ]


@cache
def _synonyms() -> tuple[re.Pattern[str], dict[str, str]]:
    first_of = {phrase: pole[0] for scale in _scales() for pole in scale for phrase in pole[1:]}
    phrases = "|".join(map(re.escape, sorted(first_of, key=len, reverse=True)))
    # "Like" is a synonym of "love" as a verb only.
    return re.compile(rf"(?<!\S)(?!(?<=.)like\b)(?:{phrases})(?!\S)"), first_of


@cache
def _opposites() -> defaultdict[str, set[str]]:
    opposites = defaultdict(set)
    for one, other in (scale for scale in _scales() if len(scale) == 2):
        opposites[one[0]].add(other[0])
        opposites[other[0]].add(one[0])
    return opposites
