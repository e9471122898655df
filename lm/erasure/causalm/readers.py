"""What is fitted on a frozen representation: new probes, the eraser, and the task's classifier."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from kg.progress import log
from lm.erasure.causalm.corpus import Corpus
from lm.erasure.causalm.objective import UNKNOWN
from lm.erasure.probes import probe_rows
from lm.models.batching import Batch, map_batches, pool
from lm.models.eraser import Eraser, set_means

_WORD_PROBE_TEXTS, _WORD_ERASER_TEXTS = 300, 1000
_INVERSE_PENALTIES = (0.001, 0.01, 0.1, 1.0)


@dataclass(frozen=True)
class Reading:
    texts: Tensor
    """Every text's pooled vector."""
    words: dict[int, Tensor]
    """Token states of some held-out texts, by row, if a concept belongs to words."""

    @classmethod
    def from_encoder(cls, encoder: PreTrainedModel, corpus: Corpus, pad_id: int) -> Self:
        def pooled(batch: Batch) -> Tensor:
            return pool(encoder(**batch).last_hidden_state.float(), batch["attention_mask"])

        by_word = any(targets.by_word for targets in corpus.targets.values())
        shown = np.flatnonzero(corpus.held)[: _WORD_PROBE_TEXTS * by_word].tolist()
        texts = map_batches(pooled, corpus.rows, pad_id, encoder.device)
        return cls(torch.stack(texts), _word_states(encoder, corpus, shown, pad_id))

    def erased(self, eraser: Eraser) -> Self:
        return type(self)(eraser(self.texts), {row: eraser(states) for row, states in self.words.items()})


def _word_states(encoder: PreTrainedModel, corpus: Corpus, rows: list[int], pad_id: int) -> dict[int, Tensor]:
    chosen = [corpus.rows[row] for row in rows]
    padded = map_batches(lambda batch: encoder(**batch).last_hidden_state.float(), chosen, pad_id, encoder.device)
    return {row: states[: len(corpus.rows[row]["input_ids"])] for row, states in zip(rows, padded, strict=True)}


def probe_concepts(stage: str, reading: Reading, corpus: Corpus, seed: int) -> Iterator[dict[str, Any]]:
    """New probes for each concept, on the held-out texts."""
    rng = np.random.default_rng(seed)
    for role, targets in corpus.targets.items():
        if targets.by_word:
            owners, codes = np.array([(row, code) for row in reading.words for code in np.array(targets.codes[row])]).T
            vectors = torch.cat(list(reading.words.values()))
        else:
            # Otherwise a probe would read the label, and guess the treated concept from that.
            owners = np.flatnonzero(corpus.held & (corpus.unconfounded(rng) if role == "treated" else True))
            codes, vectors = np.array(targets.codes)[owners], reading.texts[owners]
        known = codes != UNKNOWN
        if not (rows := probe_rows(vectors[known], codes[known], corpus.draws[owners[known]], seed)):
            log.warning("Too few held-out texts to probe the %s representation for the %s concept.", stage, role)
        yield from ({"test": stage, "subset": role} | row for row in rows)


def fit_eraser(vectors: Tensor, corpus: Corpus) -> Eraser:
    """LEACE within strata, so that the label and the control survive it."""
    return Eraser.from_leace(_within_strata(vectors, corpus), _treated(corpus)[1])


def fit_word_eraser(encoder: PreTrainedModel, corpus: Corpus, pad_id: int) -> Eraser:
    """LEACE on token states. It is affine, so erasing their mean is the same as erasing each."""
    rows = np.flatnonzero(~corpus.held)[:_WORD_ERASER_TEXTS].tolist()
    vectors = torch.cat(list(_word_states(encoder, corpus, rows, pad_id).values()))
    codes = torch.cat([torch.tensor(corpus.targets["treated"].codes[row]) for row in rows])
    return Eraser.from_leace(vectors[codes != UNKNOWN], codes[codes != UNKNOWN])


def logit_shifts(logits: Tensor, corpus: Corpus) -> dict[str, list[float]]:
    """What each treated value adds to a classifier's logits, by least squares within strata."""
    treated = corpus.targets["treated"]
    marks = F.one_hot(torch.tensor(treated.codes).clamp(min=0), len(treated.names)).float()
    inputs, outputs = (_within_strata(side, corpus).double() for side in (marks, logits))
    shifts = torch.linalg.pinv(inputs - inputs.mean(dim=0), rtol=1e-5) @ (outputs - outputs.mean(dim=0))
    return dict(zip(treated.names, shifts.tolist(), strict=True))


def _treated(corpus: Corpus) -> tuple[Tensor, Tensor]:
    """Which texts are for training and show the treated concept, and their values."""
    codes = torch.tensor(corpus.targets["treated"].codes)
    used = torch.from_numpy(~corpus.held) & (codes != UNKNOWN)
    return used, codes[used]


def _within_strata(vectors: Tensor, corpus: Corpus) -> Tensor:
    """Those texts' vectors, with every stratum moved to the common mean."""
    used, _ = _treated(corpus)
    chosen = vectors[used]
    return chosen - set_means(chosen, torch.from_numpy(corpus.strata)[used]) + chosen.mean(dim=0)


def fit_heads(sides: Sequence[Tensor], truth: np.ndarray, corpus: Corpus) -> list[nn.Linear]:
    """A logistic regression on each representation, with the penalty that suits the first on some training texts.

    Each is solved to its one optimum, so the distance between two of them owes nothing to a seed.
    """
    used, tuning = ~corpus.held, corpus.tuning

    def loss(strength: float) -> float:
        head = _regression(sides[0][used & ~tuning], truth[used & ~tuning], strength)
        return F.cross_entropy(head(sides[0][tuning]), torch.from_numpy(truth[tuning])).item()

    best = min(_INVERSE_PENALTIES, key=loss)
    return [_regression(vectors[used], truth[used], best) for vectors in sides]


def _regression(vectors: Tensor, truth: np.ndarray, strength: float) -> nn.Linear:
    mean = vectors.mean(dim=0)
    scale = (vectors - mean).std().clamp(min=1e-6)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=strength, max_iter=500).fit(((vectors - mean) / scale).numpy(), truth)
    weight, bias = torch.tensor(fitted.coef_).float() / scale, torch.tensor(fitted.intercept_).float()
    if len(weight) == 1:
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    head = nn.Linear(weight.shape[1], len(weight)).requires_grad_(False)
    head.load_state_dict({"weight": weight, "bias": bias - weight @ mean})
    return head
