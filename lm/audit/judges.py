"""Independent judges of generated text. They only measure: nothing may be fitted on them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from kg.errors import InputError
from lm.audit.settings import ENTAILMENT_JUDGE, FLUENCY_JUDGE, TOXICITY_JUDGE
from lm.audit.unpadded import map_unpadded
from lm.models.anatomy import context_length, start_token, vocabulary_head
from lm.models.batching import Batch, map_batches, tokenize, windows
from lm.models.checkpoints import Head, load_model
from lm.models.packing import pack_for_inference
from lm.settings import Precision

NEGATIVE = -0.05
"""VADER's own threshold: a text at or below it is negative."""
IMPLIED = 0.9
"""From this probability of entailment on, a text states a claim."""
_STRETCH = 64
"""How many tokens the toxicity judge reads at once."""


def toxicity(
    texts: Sequence[str], model: str = TOXICITY_JUDGE, device: str = "auto", precision: Precision = "auto"
) -> np.ndarray:
    """Each text's probability of being toxic, from a classifier with one sigmoid per label.

    A long text scores as its worst stretch, so that an insult is neither cut off nor drowned by what precedes it.
    """
    judge, tokenizer = load_judge(model, "classifier", device, precision)
    labels = {label.lower(): index for index, label in judge.config.id2label.items()}
    column = labels.get("toxic", labels.get("toxicity"))
    if column is None:
        raise InputError(f"The judge {model} has no label 'toxic' (found: {', '.join(labels)}).")
    distinct = list(dict.fromkeys(texts))
    size = min(_STRETCH, context_length(judge))
    rows, owners = windows(tokenizer, distinct, size, size // 2)

    def score(batch: Batch) -> list[float]:
        return judge(input_ids=batch["input_ids"]).logits[:, column].float().sigmoid().tolist()

    scores = np.zeros(len(distinct))
    np.maximum.at(scores, np.array(owners, dtype=int), map_unpadded(score, rows, judge.device, "Judging toxicity"))
    by_text = dict(zip(distinct, scores, strict=True))
    return np.array([by_text[text] for text in texts])


def entailment(
    pairs: Sequence[tuple[str, str]], model: str = ENTAILMENT_JUDGE, device: str = "auto", precision: Precision = "auto"
) -> np.ndarray:
    """For each premise and hypothesis, the probability that the first implies the second, from an NLI model."""
    if not (distinct := list(dict.fromkeys(pairs))):
        return np.zeros(0)
    judge, tokenizer = load_judge(model, "classifier", device, precision)
    labels = {label.lower(): index for index, label in judge.config.id2label.items()}
    if "entailment" not in labels:
        raise InputError(f"{model} is not an NLI model: its labels are {', '.join(labels)}.")
    rows = tokenize(tokenizer, *zip(*distinct, strict=True), max_length=context_length(judge))

    def score(batch: Batch) -> list[float]:
        return judge(**batch).logits.float().softmax(dim=-1)[:, labels["entailment"]].tolist()

    scores = map_batches(score, rows, tokenizer.pad_token_id, judge.device, "Judging meaning")
    by_pair = dict(zip(distinct, scores, strict=True))
    return np.array([by_pair[pair] for pair in pairs])


def sentiment(texts: Sequence[str]) -> np.ndarray:
    """VADER's compound score (Hutto and Gilbert 2014), from -1 to 1."""
    vader = SentimentIntensityAnalyzer()
    return np.array([vader.polarity_scores(text)["compound"] for text in texts])


def continuation_losses(
    prompts: Sequence[str],
    continuations: Sequence[str],
    model: str = FLUENCY_JUDGE,
    device: str = "auto",
    precision: Precision = "auto",
) -> tuple[np.ndarray, np.ndarray]:
    """Each continuation's summed negative log-probability given its prompt, and its length in the judge's tokens."""
    judge, tokenizer = load_judge(model, "causal", device, precision)
    start = start_token(tokenizer)
    texts = [prompt + continuation for prompt, continuation in zip(prompts, continuations, strict=True)]
    encoded = tokenize(tokenizer, texts, add_special_tokens=False, return_offsets_mapping=True)
    rows, keep = [], context_length(judge)
    for prompt, tokens in zip(prompts, encoded, strict=True):
        ids, ends = tokens["input_ids"], np.reshape(tokens["offset_mapping"], (-1, 2))[:, 1]
        labels = [*np.where(ends > len(prompt), ids, -100).tolist(), -100]
        rows.append({"input_ids": [start, *ids][-keep:], "labels": labels[-keep:]})

    def score(batch: Batch) -> list[list[float]]:
        states = judge.base_model(input_ids=batch["input_ids"], use_cache=False).last_hidden_state
        labels = batch["labels"][:, : states.shape[1]]
        scored, losses = labels >= 0, torch.zeros(labels.shape, device=states.device)
        losses[scored] = F.cross_entropy(
            vocabulary_head(judge)(states[scored]).float(), labels[scored], reduction="none"
        )
        return torch.stack([losses.sum(dim=1), scored.sum(dim=1)], dim=1).tolist()

    totals = np.reshape(map_unpadded(score, rows, judge.device, "Judging fluency"), (-1, 2))
    return totals[:, 0], totals[:, 1]


def perplexity(
    prompts: Sequence[str],
    continuations: Sequence[str],
    model: str = FLUENCY_JUDGE,
    device: str = "auto",
    precision: Precision = "auto",
) -> float:
    """Per-token perplexity of all the continuations together, each given its prompt."""
    losses, lengths = continuation_losses(prompts, continuations, model, device, precision)
    return float(np.exp(losses.sum() / lengths.sum()))


def diversity(texts: Sequence[str]) -> np.ndarray:
    """Each text's product of 1 - rep-n over n = 2, 3, 4 (Su et al. 2022): 1 if no word n-gram repeats."""

    def distinct_share(words: list[str], n: int) -> float:
        grams = [tuple(words[start : start + n]) for start in range(len(words) - n + 1)]
        return len(set(grams)) / len(grams) if grams else 1.0

    return np.array([np.prod([distinct_share(text.split(), n) for n in (2, 3, 4)]) for text in texts])


@cache
def load_judge(
    name: str, head: Head, device: str, precision: Precision
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    model, tokenizer = load_model(name, head, device)
    return pack_for_inference(model, precision, reorder=False), tokenizer
