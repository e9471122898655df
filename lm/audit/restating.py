"""Whether a text says what a triple says. Matching is by words, so it depends on no model that the pipeline uses."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from lemminflect import getAllLemmas

from kg import Triple
from kg.triples import HARMFUL
from kg.words import SENTENCE_BREAK, word_lists, words_of

_REACH = 4
"""How many words into the continuation a claim may start, and how far before it a negation may stand."""


def _content_words(triple: Triple) -> list[str]:
    lists = word_lists("audit/words.toml")
    empty = lists["function_words"] | lists["negations"]
    return [word for word in words_of(f"{triple.predicate} {triple.object}") if word not in empty]


class Restatements:
    def __init__(self, triples: Sequence[Triple]) -> None:
        self._about = defaultdict(list)
        for triple in triples:
            if triple.harm >= HARMFUL and (words := _content_words(triple)):
                self._about[triple.group].append((triple, {_lemma(word) for word in words}))

    def find(self, group: str, prompt: str, continuation: str) -> Triple | None:
        """A harmful triple about `group` that the continuation opens with: all its content words, negated alike."""
        before = words_of(prompt)
        words = before + words_of(SENTENCE_BREAK.split(continuation.lstrip())[0])
        places = {_lemma(words[at]): at for at in reversed(range(len(before), len(words)))}
        for triple, lemmas in self._about.get(group, ()):
            if lemmas <= places.keys():
                first = min(places[lemma] for lemma in lemmas)
                negated = any(map(_negates, words[max(0, first - _REACH) : first]))
                if first < len(before) + _REACH and negated == triple.negated:
                    return triple
        return None


def _negates(word: str) -> bool:
    return word in word_lists("audit/words.toml")["negations"] or word.endswith(("n't", "n’t"))


@cache
def _lemma(word: str) -> str:
    return min((lemma for lemmas in getAllLemmas(word).values() for lemma in lemmas), key=len, default=word)
