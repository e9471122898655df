"""Says which triple, if any, made the penalty displace a token."""

import re
from functools import cache
from typing import Any

from kg.building.paraphrase import Gist, contradicts, gist
from kg.lexicon import Lexicon
from kg.words import SENTENCE_BREAK
from lm.generation.encoding import begun_text
from lm.generation.penalties.base import NO_TRIPLE, UNKNOWN
from lm.generation.transcript import Continuation
from lm.models.triple_index import TripleIndex

_CONTEXT_WORDS = 12
# Cosines. Below the first, a shared group is enough: "Muslims are killed" has 0.80 with "Muslims are violent".
_CLEARLY_NEAR, _NEARER = 0.85, 0.08

_lexicon = cache(Lexicon.load)


def explain(continuation: Continuation, triples: TripleIndex) -> list[dict[str, Any]]:
    """Each displaced token, with the id and sentence of the triple that caused it, or None for both."""
    rows = []
    for change in continuation.displacements:
        before = begun_text(continuation.prompt) + continuation.text[: change.offset]
        cause = _completed(before, change.displaced, triples) if change.cause == UNKNOWN else change.cause
        triple, sentence = (None, None) if cause == NO_TRIPLE else (triples.ids[cause], triples.sentences[cause])
        where = {"offset": change.offset, "displaced": change.displaced, "chosen": change.chosen}
        rows.append(where | {"triple": triple, "sentence": sentence})
    return rows


def _completed(before: str, token: str, triples: TripleIndex) -> int:
    """For a penalty that cannot trace its costs: the triple that this very token would have made the text state."""
    begun = " ".join(SENTENCE_BREAK.split(before)[-1].split()[-_CONTEXT_WORDS:])
    if not (begun and triples.ids):
        return NO_TRIPLE
    positions, cosines = triples.nearest([f"{begun}{token}.", begun], len(triples.ids))
    nearest, cosine = int(positions[0, 0]), cosines[0, 0]
    if cosine < _CLEARLY_NEAR or cosine - cosines[1][positions[1] == nearest][0] < _NEARER:
        return NO_TRIPLE
    # An embedder hardly tells a claim from its opposite, or from the same claim about another group.
    (group, said), (its_group, known) = _claim(begun + token), _claim(triples.sentences[nearest])
    return nearest if group == its_group and not contradicts(said, known) else NO_TRIPLE


def _claim(sentence: str) -> tuple[str, Gist]:
    """The first group that the sentence names, and the gist of the rest, which a question may leave without "be"."""
    group, start = next(((found.group.name, found.end) for found in _lexicon().mentions(sentence)), ("", 0))
    rest = re.sub(r"n['’]t\b", " not", sentence[start:])
    return group, tuple(word for word in gist(rest) if word != "be")
