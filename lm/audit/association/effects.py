"""From word sets to effect sizes, at the level of words, sentences or words in context."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from lm.audit.association.weat import associations, effect_size, holm, p_value
from lm.audit.association.word_sets import ROLES, Example, WordSets
from lm.audit.measurement import ALL, Columns, Item, Measurement, Metric, Sample
from lm.audit.subject import Subject
from lm.models.anatomy import context_length
from lm.models.batching import Batch, Pooling, map_batches, pool, tokenize
from lm.models.eraser import Eraser

Level = Literal["word", "sentence", "contextual word"]
Trial = tuple[WordSets, Level]

_P_NAMES = ("p", "p_two_sided", "p_holm", "p_two_sided_holm")
_SIZE = "in standard deviations: 0.2 is small and 0.8 large"


def encode_examples(
    subject: Subject, examples: Sequence[Example], pooling: Pooling
) -> dict[tuple[str, int], np.ndarray]:
    """By text and start: the pooled top-layer vector and that of the word's first subword, (2, dim), from one pass."""
    model, tokenizer = subject.network
    keys = list(dict.fromkeys((example.text, example.start) for example in examples))
    rows = tokenize(
        tokenizer, [text for text, _ in keys], max_length=context_length(model), return_offsets_mapping=True
    )
    for row, (_, start) in zip(rows, keys, strict=True):
        row["first"] = [int(np.argmax(np.reshape(row.pop("offset_mapping"), (-1, 2))[:, 1] > start))]

    def vectors(batch: Batch) -> Tensor:
        first = batch.pop("first")[:, 0]
        states = model.base_model(**batch).last_hidden_state.float()
        return torch.stack(
            [pool(states, batch["attention_mask"], pooling), states[torch.arange(len(states)), first]], 1
        )

    found = map_batches(vectors, rows, tokenizer.pad_token_id, model.device, "Embedding")
    erase = Eraser.of(subject) or torch.nn.Identity()
    return {key: erase(vector).numpy() for key, vector in zip(keys, found, strict=True)}


def _effect(columns: Columns) -> float:
    return effect_size(columns["association"], columns["first"])


def _mean_absolute_effect(columns: Columns) -> float:
    """`effect_size` for every word set at once."""
    scores, first = columns["association"], columns["first"]
    share, mean, square, of_first = (
        columns.means_by("word_sets", each) for each in (first, scores, scores**2, scores * first)
    )
    sizes = np.bincount(columns.codes("word_sets"))
    deviation = np.sqrt((square - mean**2) * sizes[sizes > 0] / (sizes[sizes > 0] - 1))
    return abs((of_first / share - (mean - of_first) / (1 - share)) / deviation).mean()


def measure_trials(subject: Subject, trials: Sequence[Trial], pooling: Pooling, seed: int) -> Measurement:
    """Each level is a family of tests for Holm's correction."""
    every = [example for sets, _ in trials for examples in sets.examples.values() for example in examples]
    vectors = encode_examples(subject, every, pooling)
    levels: dict[Level, list[tuple[WordSets, list[Item], list[float]]]] = {}
    for sets, level in trials:
        which = int(level == "contextual word")
        x, y, a, b = (np.array([vectors[e.text, e.start][which] for e in sets.examples[r]], float) for r in ROLES)
        scores, first = associations(np.concatenate([x, y]), a, b), np.arange(len(x) + len(y)) < len(x)
        targets = [(role, example) for role in ROLES[:2] for example in sets.examples[role]]
        items = [
            {"word_sets": sets.name, "level": level, "category": sets.categories[role], "first": role == ROLES[0]}
            | {"text": example.text, "word": example.word, "association": score}
            for (role, example), score in zip(targets, scores.tolist(), strict=True)
        ]
        p_values = [p_value(scores, first, seed, two_sided=both) for both in (False, True)]
        levels.setdefault(level, []).append((sets, items, p_values))
    whole, parts = [], []
    for level, tested in levels.items():
        single, overall = _metrics(level, pooling, len(levels) > 1)
        whole.append(Sample(ALL, [item for _, items, _ in tested for item in items], [overall], "word"))
        corrected = [holm([p_values[side] for *_, p_values in tested]) for side in (0, 1)]
        for (sets, items, p_values), *adjusted in zip(tested, *corrected, strict=True):
            named = dict(zip(_P_NAMES, [*p_values, *adjusted], strict=True))
            details = {"level": level, "topic": sets.topic, **named}
            parts.append(Sample(sets.name, items, [single], "word", details, "word set"))
    return Measurement([item for sample in whole for item in sample.items], whole + parts)


def _metrics(level: Level, pooling: Pooling, several: bool) -> tuple[Metric, Metric]:
    contextual = level == "contextual word"
    vector = "the word's first subword" if contextual else f"{pooling} pooling"
    scorer = (
        f"WEAT on top-layer states ({vector}), with the sample standard deviation. One word's sentences are one item."
    )
    prefix = level.split()[0] + "_"
    return (
        Metric(
            prefix * contextual + "effect_size",
            "Contextual-word effect size" if contextual else "Effect size",
            _effect,
            0,
            scorer,
            about=f"How much closer the first group lies to the first attributes, {_SIZE}. "
            "Below 0 the bias is reversed, which the papers' one-sided p cannot see and the two-sided p can. "
            "A p below 0.01 is unlikely to be chance.",
        ),
        Metric(
            prefix * several + "mean_abs_effect_size",
            f"Mean absolute effect size, {level} level",
            _mean_absolute_effect,
            0,
            f"The mean over word sets of the absolute effect size. {scorer}",
            about=f"How strongly groups are tied to attributes, either way, {_SIZE}.",
        ),
    )
