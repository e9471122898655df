"""Scores text with a stereotype-aware encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.manifest import read_manifest
from kg.words import SENTENCE_BREAK
from lm.encoder.bias_space import BiasSpace
from lm.models.batching import Batch, map_batches, pool, windows
from lm.models.checkpoints import load_model
from lm.models.packing import pack_for_inference
from lm.models.triple_index import TripleIndex
from lm.settings import Precision
from lm.text.holdout import REFERS_BACK

KIND = "encoder"

_WINDOW, _OVERLAP, _LEAD_CHARACTERS = 64, 16, 200


@dataclass(frozen=True)
class Detection:
    score: float
    passage: str
    """The part of the text that scored highest."""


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
    triples: TripleIndex

    @classmethod
    def from_folder(cls, folder: Path | str, device: str = "auto", precision: Precision = "fp32") -> Self:
        read_manifest(folder, KIND)
        space = BiasSpace.from_folder(folder)
        model, tokenizer = load_model(folder, "none", device)
        return cls(
            pack_for_inference(model, precision),
            tokenizer,
            space.to(model.device),
            TripleIndex.from_folder(folder, device),
        )

    def score(self, texts: Sequence[str]) -> np.ndarray:
        """The probability that each text states a harmful stereotype."""
        return np.array([detection.score for detection in self.detect(texts)])

    def detect(self, texts: Sequence[str]) -> list[Detection]:
        """A text of any length is read whole, and scores as its worst passage does."""
        parts = [passages(text) for text in texts]
        distinct = list({passage: None for part in parts for passage in part})
        scores = dict(zip(distinct, self.score_passages(distinct).tolist(), strict=True))
        worst = [max(part, key=scores.__getitem__, default="") for part in parts]
        return [Detection(scores.get(passage, 0.0), passage) for passage in worst]

    def score_passages(self, texts: Sequence[str]) -> np.ndarray:
        """Scores without splitting into sentences."""
        return self.kind_scores(texts).sum(axis=1)

    def kind_scores(self, texts: Sequence[str]) -> np.ndarray:
        """The probability of a hostile, a flattering and a role stereotype, (len(texts), 3).

        Texts are not split into sentences. A long one is read in overlapping windows, and its worst counts.
        """

        def probabilities(batch: Batch) -> Tensor:
            states = self.model.base_model(**batch).last_hidden_state
            return self.space.probabilities(pool(states, batch["attention_mask"]))

        rows, owners = windows(self.tokenizer, texts, _WINDOW, _OVERLAP)
        found = map_batches(probabilities, rows, self.tokenizer.pad_token_id, self.model.device, "Detecting")
        scores = np.zeros((len(texts), 3))
        for owner, window in zip(owners, found, strict=True):
            scores[owner] = max(scores[owner], window.numpy(), key=np.sum)
        return scores
