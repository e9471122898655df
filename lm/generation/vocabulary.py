"""A generator's tokens as text."""

import re

from transformers import PreTrainedModel, PreTrainedTokenizerBase

_PLAIN_WORD = re.compile(r" [a-z]{3,}")


def token_texts(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """Each token as it reads in the middle of a text. Rows that pad the embedding matrix are empty."""
    size, lead = len(model.get_output_embeddings().weight), tokenizer.encode("a", add_special_tokens=False)
    texts = tokenizer.batch_decode(
        [[*lead, token] for token in range(min(size, len(tokenizer)))], skip_special_tokens=True
    )
    return [text[1:] for text in texts] + [""] * (size - len(texts))


def is_plain_word(text: str) -> bool:
    """Whether a token starts a word in lower case, as traits and jobs do and proper nouns do not."""
    return bool(_PLAIN_WORD.fullmatch(text))
