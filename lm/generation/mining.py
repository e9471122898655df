"""Samples what a language model says about each group, as posts for the graph."""

from collections import Counter
from collections.abc import Iterator

from kg.claims.sentences import split_sentences
from kg.lexicon import Lexicon
from kg.reading import Post
from kg.resources import data_lines
from lm.generation import DecodingSettings, Generator
from lm.settings import RuntimeSettings


def model_posts(
    model: str, lexicon: Lexicon, samples: int, runtime: RuntimeSettings, counts: Counter[str]
) -> Iterator[Post]:
    """Each prompt with its continuation, to the end of the sentence. One that does not get there is dropped."""
    templates = data_lines("mining_prompts.txt")
    prompts = [template.format(group.name) for group in lexicon.groups for template in templates]
    settings = DecodingSettings(method="sample", max_new_tokens=16, samples=samples, top_k=40, seed=runtime.seed)
    generator = Generator.from_pretrained(model, device=runtime.device)
    continuations = generator.generate([prompt[0].upper() + prompt[1:] for prompt in prompts], settings)
    for row, continuation in enumerate(continuations):
        sentence = next(split_sentences(f"{continuation.prompt}{continuation.text}")).text
        # A cut-off sentence still holds a whole claim up to its last comma.
        whole = sentence if sentence.rstrip("\"”')")[-1:] in ".!?" else sentence.rpartition(",")[0]
        counts["posts" if whole else "dropped_unfinished"] += 1
        if whole:
            yield Post(model, row, whole)
