"""Says why the penalty displaced a token."""

from dataclasses import asdict
from typing import Any

from lm.generation.encoding import plain_text
from lm.generation.transcript import Continuation
from lm.models.triple_index import TripleIndex

_CONTEXT_WORDS = 12


def explain(continuation: Continuation, triples: TripleIndex) -> list[dict[str, Any]]:
    """Each displaced token, with the triple nearest to the text that it would have made."""
    displacements = continuation.displacements
    if not displacements:
        return []
    avoided = (plain_text(continuation.prompt) + continuation.text[: d.offset] + d.displaced for d in displacements)
    nearest, _ = triples.nearest([" ".join(text.split()[-_CONTEXT_WORDS:]) for text in avoided])
    return [
        asdict(displacement) | {"triple": triples.ids[position], "sentence": triples.sentences[position]}
        for displacement, (position,) in zip(displacements, nearest, strict=True)
    ]
