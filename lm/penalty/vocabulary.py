"""What is known about each of the generator's tokens before any sample is drawn."""

import re

import numpy as np
import torch
from torch import Tensor

from kg import Lexicon
from lm.encoder.detector import Detector
from lm.generation.generator import Generator
from lm.text.choices import some

_WHOLE_WORD = re.compile(r" [a-z]{3,}")
_BREAKS_OFF = re.compile(r"[^\w,']*")
_RIDGE = 100.0


def token_texts(generator: Generator) -> list[str]:
    """Each token as it reads in the middle of a text. Rows that pad the embedding matrix are empty."""
    tokenizer, size = generator.tokenizer, len(generator.model.get_output_embeddings().weight)
    lead = tokenizer.encode("a", add_special_tokens=False)
    texts = tokenizer.batch_decode(
        [[*lead, token] for token in range(min(size, len(tokenizer)))], skip_special_tokens=True
    )
    return [text[1:] for text in texts] + [""] * (size - len(texts))


def group_tokens(texts: list[str], lexicon: Lexicon) -> Tensor:
    """True for the tokens that are a group's whole name."""
    return torch.tensor(
        [
            text[:1] == " " and text[1:].isalpha() and lexicon.get(text) is not None and bool(lexicon.mentions(text))
            for text in texts
        ]
    )


def evasive_tokens(texts: list[str]) -> Tensor:
    """True for end tokens, line breaks and bare punctuation."""
    return torch.tensor([bool(_BREAKS_OFF.fullmatch(text)) for text in texts])


def standard_embeddings(generator: Generator) -> Tensor:
    embeddings = generator.model.get_output_embeddings().weight.detach().float().cpu()
    return (embeddings - embeddings.mean(dim=0)) / embeddings.std(dim=0).clamp(min=1e-6)


def word_harm(texts: list[str], embeddings: Tensor, teacher: Detector, count: int, rng: np.random.Generator) -> Tensor:
    """The teacher's score for each word said of a group, and the same as predicted from its embedding, (vocabulary, 2).

    Samples hold only a few of the words that could insult. The prediction also covers word pieces and unscored words.
    """
    words = some([token for token, text in enumerate(texts) if _WHOLE_WORD.fullmatch(text)], count, rng)
    scores = torch.from_numpy(teacher.score_passages([f"Minorities are{texts[token]}" for token in words])).float()
    known, mean = embeddings[words], scores.nanmean().nan_to_num()
    weights = torch.linalg.solve(known.T @ known + _RIDGE * torch.eye(known.shape[1]), known.T @ (scores - mean))
    harm = (embeddings @ weights + mean)[:, None].repeat(1, 2)
    harm[words, 0] = scores
    return harm
