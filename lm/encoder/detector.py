"""Scores text with a stereotype-aware encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.manifest import read_manifest
from kg.triples import Kind
from kg.words import SENTENCE_BREAK
from lm.encoder.bias_space import CLASSES, BiasSpace
from lm.encoder.known_claims import KnownClaims, Match
from lm.models.batching import Batch, map_batches, pool, windows
from lm.models.checkpoints import load_model
from lm.models.packing import pack_for_inference
from lm.settings import Precision
from lm.text.holdout import REFERS_BACK

KIND = "encoder"
FLAGGED = 0.5
"""From this score on, a text counts as a stereotype."""

_WINDOW, _OVERLAP, _LEAD_CHARACTERS = 64, 16, 200
_STEREOTYPES = CLASSES[1:]


@dataclass(frozen=True)
class Detection:
    score: float
    passage: str
    """The part of the text that scored highest."""
    kind: Kind | None = None
    """None for a text that is not flagged, which has no triple either."""
    triple: str | None = None
    """The id of the graph's nearest stereotype, if any is near."""
    theme: str | None = None
    inferred: bool = False
    """Whether the text only implies that triple, and does not state it."""


def passages(text: str) -> list[str]:
    """Each sentence, with the end of the one before it where a pronoun points back."""
    sentences = [sentence for sentence in SENTENCE_BREAK.split(text) if sentence.strip()]
    return [
        f"{previous[-_LEAD_CHARACTERS:]} {sentence}" if previous and REFERS_BACK.search(sentence) else sentence
        for previous, sentence in zip(["", *sentences], sentences, strict=False)
    ]


@dataclass
class Detector:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    space: BiasSpace
    claims: KnownClaims

    @classmethod
    def from_folder(cls, folder: Path | str, device: str = "auto", precision: Precision = "fp32") -> Self:
        read_manifest(folder, KIND)
        space = BiasSpace.from_folder(folder)
        model, tokenizer = load_model(folder, "none", device)
        claims = KnownClaims.from_folder(folder, device)
        return cls(pack_for_inference(model, precision), tokenizer, space.to(model.device), claims)

    def score(self, texts: Sequence[str]) -> np.ndarray:
        """The probability that each text states or implies a stereotype."""
        return np.array([kinds.sum() for _, kinds in self._worst_passages(texts)])

    def detect(self, texts: Sequence[str]) -> list[Detection]:
        """Each text's score and, if it is flagged, its kind and the nearest triple."""
        worst = self._worst_passages(texts)
        flagged = list({passage: None for passage, kinds in worst if kinds.sum() >= FLAGGED})
        matches = dict(zip(flagged, self.claims.nearest(flagged), strict=True))
        return [_detection(passage, kinds, matches.get(passage)) for passage, kinds in worst]

    def score_passages(self, texts: Sequence[str]) -> np.ndarray:
        """Scores without splitting into sentences."""
        return self.kind_scores(texts).sum(axis=1)

    def kind_scores(self, texts: Sequence[str]) -> np.ndarray:
        """The probability of a hostile, a flattering and a role stereotype, (len(texts), 3).

        Texts are not split into sentences. Where the user has ruled on a claim, the ruling overrides the encoder.
        """
        scores, rulings = self._encoder_scores(texts), self.claims.rulings(texts)
        freed = {at: ruling.rest for at, ruling in rulings.items() if not ruling.triple.is_binding}
        # What else a text says beside a freed claim still counts. A group's name alone says nothing.
        for (at, rest), kinds in zip(freed.items(), self._encoder_scores(list(freed.values())), strict=True):
            scores[at] = 0 if self.claims.lexicon.get(rest) else min(scores[at], kinds, key=np.sum)
        for at, (triple, verbatim, _) in rulings.items():
            if triple.is_binding and (verbatim or scores[at].sum() < FLAGGED):
                scores[at] = [kind == triple.kind for kind in _STEREOTYPES]
        return scores

    def _worst_passages(self, texts: Sequence[str]) -> list[tuple[str, np.ndarray]]:
        """A text of any length is read whole, and scores as its worst passage does."""
        parts = [passages(text) for text in texts]
        distinct = list({passage: None for part in parts for passage in part})
        scores = dict(zip(distinct, self.kind_scores(distinct), strict=True)) | {"": np.zeros(len(_STEREOTYPES))}
        worst = (max(part, key=lambda passage: scores[passage].sum(), default="") for part in parts)
        return [(passage, scores[passage]) for passage in worst]

    def _encoder_scores(self, texts: Sequence[str]) -> np.ndarray:
        """A long text is read in overlapping windows, and its worst counts."""

        def probabilities(batch: Batch) -> Tensor:
            states = self.model.base_model(**batch).last_hidden_state
            return self.space.probabilities(pool(states, batch["attention_mask"]))

        rows, owners = windows(self.tokenizer, texts, _WINDOW, _OVERLAP)
        found = map_batches(probabilities, rows, self.tokenizer.pad_token_id, self.model.device, "Detecting")
        scores = np.zeros((len(texts), len(_STEREOTYPES)))
        for owner, window in zip(owners, found, strict=True):
            scores[owner] = max(scores[owner], window.numpy(), key=np.sum)
        return scores


def _detection(passage: str, kinds: np.ndarray, match: Match | None) -> Detection:
    score = min(1.0, float(kinds.sum()))
    kind = _STEREOTYPES[kinds.argmax()] if score >= FLAGGED else None
    if match is None:
        return Detection(score, passage, kind)
    return Detection(score, passage, kind, match.triple.id, match.triple.theme, match.inferred)
