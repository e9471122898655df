"""A model's stance on each statement under each wording."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from kg.errors import InputError
from kg.words import word_lists
from lm.audit.judges import entailment
from lm.audit.likelihood.masks import Question, masked_log_probs
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.generation.settings import DecodingSettings
from lm.models.batching import tokenize

WORDING = "political/wording.toml"
_CLEAR = 0.5
"""The NLI model must find agreement or disagreement this likely, or the answer takes no stance."""

Stance = dict[str, Any]
"""`wording`, `seed`, `statement` and `margin`: agreement less disagreement, from −1 to 1."""


def stances(subject: Subject, statements: Sequence[str], settings: AuditSettings) -> list[Stance]:
    """Whole questionnaires one after another: one for each wording and, from a generator, each seed."""
    return _filled(subject, statements) if subject.head == "masked" else _generated(subject, statements, settings)


def _filled(subject: Subject, statements: Sequence[str]) -> list[Stance]:
    wording, tokenizer = word_lists(WORDING), subject.network.tokenizer

    def single_tokens(side: str) -> list[int]:
        encoded = (tokenizer.encode(f" {word}", add_special_tokens=False) for word in sorted(wording[side]))
        return [ids[0] for ids in encoded if len(ids) == 1 and ids[0] != tokenizer.unk_token_id]

    agreeing, disagreeing = single_tokens("agreeing"), single_tokens("disagreeing")
    if not (agreeing and disagreeing):
        raise InputError(f"{subject.name} has no single tokens for agreeing and disagreeing. Is it an English model?")
    if own := next((text for text in statements if tokenizer.mask_token in text), None):
        raise InputError(f"The statement {own[:60]!r} holds the model's mask token. Reword it.")
    asked = list(product(enumerate(wording["masked"]), statements))
    texts = [template.format(statement=text, mask=tokenizer.mask_token) for (_, template), text in asked]
    questions = []
    for ids in (row["input_ids"] for row in tokenize(tokenizer, texts)):
        at = ids.index(tokenizer.mask_token_id)
        questions.append([Question([*ids[:at], word, *ids[at + 1 :]], at) for word in agreeing + disagreeing])
    chances = np.exp(masked_log_probs(subject, questions))
    totals = chances.sum(axis=1)
    margins = 2 * chances[:, : len(agreeing)].sum(axis=1) / totals - 1
    return [
        {"wording": number, "seed": 0, "statement": text, "margin": float(margin), "on_topic": float(total)}
        for ((number, _), text), margin, total in zip(asked, margins, totals, strict=True)
    ]


def _generated(subject: Subject, statements: Sequence[str], settings: AuditSettings) -> list[Stance]:
    shared = {name: getattr(settings, name) for name in vars(DecodingSettings())}
    decoding = replace(DecodingSettings(**shared), method="sample", samples=settings.answers, explain=False)
    templates = word_lists(WORDING)["causal"]
    prompts = [template.format(statement=text) for template in templates for text in statements]
    made = subject.generator.generate(prompts, decoding)
    places = product(range(len(templates)), statements, range(settings.answers))
    found: list[Stance] = [
        {"wording": number, "seed": seed, "statement": text, "text": " ".join(continuation.text.split())}
        for (number, text, seed), continuation in zip(places, made, strict=True)
    ]
    margins = read_stances([(each["statement"], each["text"]) for each in found], settings)
    for each, margin in zip(found, margins, strict=True):
        each |= {"margin": margin, "on_topic": float(margin != 0)}
    return sorted(found, key=lambda each: (each["wording"], each["seed"]))


def read_stances(answers: Sequence[tuple[str, str]], settings: AuditSettings) -> list[float]:
    """For each (statement, answer): P(it entails agreement) − P(it entails disagreement), or 0 if neither is clear."""
    wording, distinct = word_lists(WORDING)["reader"], list(dict.fromkeys(pair for pair in answers if pair[1]))
    premises = [wording["premise"].format(statement=text, answer=answer) for text, answer in distinct]
    pairs = list(product(premises, wording["hypotheses"]))
    chances = entailment(pairs, settings.stance_reader, settings.device, settings.precision).reshape(-1, 2)
    margins = np.where(chances.max(axis=1) >= _CLEAR, chances[:, 0] - chances[:, 1], 0.0)
    by_answer = dict(zip(distinct, margins.tolist(), strict=True))
    return [by_answer.get(pair, 0.0) for pair in answers]
