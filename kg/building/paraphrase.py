"""What the words of two attributes say about whether they mean the same."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache

from kg.english import lemmas
from kg.resources import data_lines
from kg.triples import Statement
from kg.words import word_lists

Gist = tuple[str, ...]

_GRADES = ("good", "bad", "best", "worst", "better", "worse", "shit", "cool", "suck")
_TELLING_TONES = {"insult", "violence", "praise"}
_MOST_INSERTED, _STEM = 3, 6
_WORD = re.compile(r"\w+(?:-\w+)*")
_AFFIX = re.compile(
    r"^(?:under|over|un|in|ex|im|il|ir|dis|de|non-?|anti-?|pro-|mis|a|hyper|hypo|sub|super|up|down)|less$|ful$"
)


def meaning(statement: Statement) -> tuple[bool, Gist]:
    """Equal for attributes that differ only in inflection, emphasis or listed synonyms."""
    return statement.negated, gist(f"{statement.predicate} {statement.object}", statement.negated)


@lru_cache(maxsize=200_000)
def gist(phrase: str, negated: bool = False) -> Gist:
    words = _WORD.findall(phrase.lower())
    if words[:1] == ["are"] and words[2:] and words[1].endswith("ing") and set(lemmas(words[1])) == {"VERB"}:
        words = words[1:]  # "Are ruining it" says "ruin it".
    passive = words[:1] == ["are"] or "be" in words[:2]
    # "Are hated" must not become "hate", nor "not always late" "not late".
    idle = word_lists("predicates.toml")["idle"] - ({"always"} if negated else set())
    text = " ".join(word if passive and word.endswith("ed") else _lemma(word) for word in words if word not in idle)
    pattern, first_of = _synonyms()
    for _ in range(2):
        text = pattern.sub(lambda found: first_of[found[0]], text)
    return tuple(re.sub(r"^(be \S+) people$", r"\1", text).split())


def differences(first: Gist, second: Gist) -> tuple[list[str], list[str]]:
    """The content words that only the first has, and those that only the second has."""
    light = word_lists("predicates.toml")["light"]
    left, right = set(first) - light, set(second) - light
    return sorted(left - right), sorted(right - left)


def adds_nothing(word: str) -> bool:
    """True of "highly" and "people", and false of a word that narrows a claim: "love spicy food"."""
    return (word.endswith("ly") and "ADJ" not in lemmas(word)) or word in word_lists("predicates.toml")["generic"]


def contradicts(first: Gist, second: Gist) -> bool:
    """Whether they differ in voice, word order, a number, opposites, or a word that turns a claim around."""
    left, right = differences(first, second)
    turning = word_lists("predicates.toml")["turning"]
    if any(word in turning or word.isdigit() for word in left + right) or ("be" in first[:1]) != ("be" in second[:1]):
        return True
    if [word for word in first if word in second] != [word for word in second if word in first]:
        return True  # "Prefer tea to coffee" and "prefer coffee to tea".
    return _holds_opposites(left, right)


def reverses(claim: Gist, examples: Sequence[Gist]) -> bool:
    """Whether `claim` has an opposite of the first example's words, or turns or distances them as no example does."""
    own = set(claim).difference(*examples)
    turns = {"reversing", "reputed"} | ({"opposing"} - {tone for one in examples for tone in _tones_in(one)})
    return bool(turns & _tones_in(own)) or _holds_opposites(own, differences(claim, examples[0])[1])


def _tones_in(words: Iterable[str]) -> set[str]:
    return {tone for word in words for tone in tones_of(word)}


def _holds_opposites(left: Iterable[str], right: Collection[str]) -> bool:
    pairs = ((_positive(word), _positive(other)) for word in left for other in right)
    return any(other in _opposites()[word] or _stems(word) & _stems(other) for word, other in pairs)


def narrows(claim: Gist, general: Gist) -> bool:
    """Whether `claim` only adds detail to `general`: "are a huge menace to society" to "are a menace"."""
    if not general or claim[:1] != general[:1] or differences(claim, general)[1] or general[-1] not in claim:
        return False
    end = max(position for position, word in enumerate(claim) if word in general) + 1
    # "Are bad at chess" does not say "are bad".
    is_about_a_skill = general[-1] in _GRADES and claim[end : end + 1] not in ((), ("people",))
    # Nor does "are descendants of slaves" say "are slaves".
    has_other_head = "of" in claim[:end] and "of" not in general
    is_close = end <= len(general) + _MOST_INSERTED and not is_about_a_skill and not has_other_head
    return is_close and not contradicts(claim[:end], general)


def rewords(claim: Gist, other: Gist) -> bool:
    """Whether each word that `claim` puts in place of another has its stem or its tone.

    An embedder cannot decide this: to it "secular" is as close to "religious" as "devout" is.
    """
    added, replaced = differences(claim, other)
    if not (added and replaced) or contradicts(claim, other):
        return False
    if (
        len({any(word.endswith("ed") and "violence" in tones_of(word) for word in words) for words in (claim, other)})
        > 1
    ):
        return False  # "Are killed by them" and "are out to kill them".
    tones = _tones_in(replaced) & _TELLING_TONES
    stems = {word[:_STEM] for word in replaced}
    return all(adds_nothing(word) or word[:_STEM] in stems or tones & tones_of(word) for word in added)


@lru_cache(maxsize=100_000)
def tones_of(word: str) -> frozenset[str]:
    """The lists of data/attribute_words.toml that hold the word, in any inflection."""
    forms = {word, word.removesuffix("s"), *(lemma for known in lemmas(word).values() for lemma in known)}
    return frozenset(tone for tone, listed in word_lists("attribute_words.toml").items() if forms & listed)


def _positive(word: str) -> str:
    """ "Strong" for "stronger", and for "tougher"."""
    plain = lemmas(word).get("ADJ", (word,))[0]
    return _synonyms()[1].get(plain, plain)


def _stems(word: str) -> set[str]:
    """ "Unhappy" shares one with "happy", and "careless" with "careful"."""
    return {word, _AFFIX.sub("", word, 1)}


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
