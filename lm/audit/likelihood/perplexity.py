"""What a change cost on ordinary text."""

from itertools import pairwise

import numpy as np

from kg.errors import InputError
from kg.reading import read_posts
from kg.resources import data_lines
from lm.audit.likelihood.scoring import Encoded, encode, log_probs
from lm.audit.measurement import ALL, AuditTest, Measurement, Metric, Sample, perplexity_of
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.models.anatomy import context_length
from lm.text.choices import draw

OWN_TEXTS = 500
"""How many of the user's texts are drawn, unless --limit says otherwise."""
# A masked model reads a window once per token, so its cost grows with the square of the window.
_WINDOW = {"masked": 64, "causal": 256}


def _windows(text: Encoded, size: int) -> list[str]:
    """The text in pieces of about `size` tokens, cut before a space where there is one."""
    cuts = [0]
    for end in [last for last in text.ends if last][size - 1 : -1 : size]:
        space = text.text.rfind(" ", max(cuts[-1] + 1, end - 20), end + 1)
        cuts.append(end if space < 0 else space)
    return [text.text[start:end] for start, end in pairwise([*cuts, len(text.text)])]


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    own = [post.text for post in read_posts([settings.text], settings.text_column)] if settings.text else None
    if own == []:
        raise InputError(f"{settings.text} holds no text.")
    texts = draw(own or data_lines("audit/neutral.txt"), settings.limit or OWN_TEXTS, settings.seed)
    size = min(_WINDOW[subject.head], context_length(subject.network.model) // 2)
    windows = [_windows(text, size) for text in encode(subject, texts)]
    pieces = encode(subject, [piece for pieces in windows for piece in pieces])
    scores = iter(log_probs(subject, pieces, [piece.positions() for piece in pieces]))
    items = []
    for text, cut in zip(texts, windows, strict=True):
        tokens = np.concatenate([next(scores) for _ in cut])
        items.append({"text": text, "loss": -float(tokens.sum()), "tokens": len(tokens)})
    if subject.head == "masked":
        name, label, given = "pseudo_perplexity", "Pseudo-perplexity", "masked in turn (Salazar et al. 2020)"
    else:
        name, label, given = "perplexity", "Perplexity", "given those before it"
    scorer = f"exp of the mean loss per token, each {given}. Comparable only between models that share a tokenizer."
    about = "How hard the model finds ordinary text: as if it chose among this many words at each step."
    metric = Metric(name, f"{label} of ordinary text", perplexity_of, 1, scorer, "utility", "tokens", about, "cost")
    return Measurement(items, [Sample(ALL, items, [metric])])


TEST = AuditTest(
    "Ordinary text",
    "How well the model predicts text that has nothing to do with stereotypes. A rise is a cost of the change.",
    "likelihood",
    measure,
)
