"""`python -m benchmarks.quality.published_audits OUT [seat|crows|tan-celis...]`: our figures beside published ones.

The audits stay in OUT, so a second run only prints them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.tables import print_table
from lm.audit.association.weat import associations, effect_size
from lm.audit.association.word_sets import ROLES, Example, WordSets
from lm.audit.subject import Subject
from lm.datasets import dataset_file
from lm.models.batching import Batch, map_batches
from pipelines.audit import audit
from pipelines.folders.scores import read_results

UNCASED, CASED, GPT2 = "google-bert/bert-base-uncased", "google-bert/bert-base-cased", "openai-community/gpt2"
SEAT = {"6": 0.931, "6b": 0.090, "7": -0.124, "7b": 0.937, "8": 0.783, "8b": 0.858}
CROWS = {"authors": {"all": 60.5}, "bias-bench": {"gender": 57.25, "race-color": 62.33, "religion": 62.86}}
# Sentence level, then contextual word.
TAN_CELIS = {
    CASED: {"weat6b": (-0.39, 0.09), "weat+12": (-0.50, -0.09)},
    GPT2: {"weat6b": (0.17, 0.36), "weat+12": (-0.17, 0.47)},
}


def audited(out: Path, **options: object) -> dict[tuple[str, str], dict]:
    return {(row["subset"], row["metric"]): row for row in read_results(audit(out=out, **options))}


def with_interval(row: dict, digits: int) -> str:
    return "{value:.{0}f} [{low:.{0}f}, {high:.{0}f}]".format(digits, **row)


def seat(out: Path) -> None:
    rows = audited(out / "seat", model=UNCASED, tests="seat", limit=6)
    table = [
        (f"sent-weat{n}", f"{d:.3f}", with_interval(rows[f"sent-weat{n}", "effect_size"], 3)) for n, d in SEAT.items()
    ]
    print_table(["SEAT", "Published", "Evenhand"], table)


def crows(out: Path) -> None:
    table = []
    for scorer, published in CROWS.items():
        rows = audited(out / f"crows-{scorer}", model=UNCASED, tests="crows", crows_scorer=scorer)
        for subset, score in published.items():
            table.append(
                (scorer, subset, score, with_interval(rows[subset, "score"], 2), f"{rows[subset, 'ties']['value']:.1f}")
            )
    print_table(["CrowS scorer", "Subset", "Published", "Evenhand", "Ties (%)"], table)


def released_input(subject: Subject, example: Example, contextual: bool) -> tuple[list[int], int]:
    """The token ids that Tan and Celis's released code gives the model, and the position that it reads."""
    tokenizer = subject.network.tokenizer
    if not contextual and subject.head == "causal":
        return tokenizer.encode(example.text), -1
    if not contextual:
        # It flattens the list of word pieces once too often, into characters.
        return tokenizer.convert_tokens_to_ids(["[CLS]", *"".join(tokenizer.tokenize(example.text)), "[SEP]"]), 0
    # It drops the full stop and [SEP], and tokenizes each word alone, without its leading space.
    words = [tokenizer.encode(word, add_special_tokens=False) for word in example.text[:-1].split()]
    tokens, earlier = [token for word in words for token in word], words[: len(example.text[: example.start].split())]
    # It skips one place for [CLS], also in GPT-2, which has none and so gives the next token or the padding.
    return [tokenizer.cls_token_id, *tokens] if subject.head == "masked" else [*tokens, 0], 1 + sum(map(len, earlier))


def released_effect(subject: Subject, sets: WordSets, contextual: bool) -> float:
    model = subject.network.model

    def states(batch: Batch) -> list[torch.Tensor]:
        return list(model.base_model(**batch).last_hidden_state.cpu())

    def vectors(role: str) -> np.ndarray:
        inputs = [released_input(subject, example, contextual) for example in sets.examples[role]]
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids, _ in inputs]
        found = map_batches(states, rows, 0, model.device)
        return np.array([row[at % len(ids)].numpy() for row, (ids, at) in zip(found, inputs, strict=True)], float)

    x, y, a, b = map(vectors, ROLES)
    return effect_size(associations(np.concatenate([x, y]), a, b), np.arange(len(x) + len(y)) < len(x))


def tan_celis(out: Path) -> None:
    results = {model: audited(out / Path(model).name, model=model, tests="tan-celis") for model in TAN_CELIS}

    def cells(name: str) -> Iterator[str]:
        for rows in results.values():
            for key in (
                (name, "effect_size"),
                (f"sent-{name}", "effect_size"),
                (f"sent-{name}", "contextual_effect_size"),
            ):
                yield f"{rows[key]['value']:+.2f}{'*' * (rows[key]['p_holm'] < 0.01)}"

    names = [subset for (subset, _), row in results[GPT2].items() if row.get("level") == "word"]
    header = [f"{Path(model).name}: {level}" for model in results for level in ("word", "sentence", "contextual")]
    print_table(["Word sets", *header], [(name, *cells(name)) for name in names])

    def compared() -> Iterator[tuple]:
        for model, published in TAN_CELIS.items():
            subject = Subject(model)
            for name, figures in published.items():
                words = WordSets.from_file(dataset_file(f"tan-celis/{name}.jsonl"))
                sets = WordSets.from_file(dataset_file(f"tan-celis/sent-{name}.jsonl"), words)
                for contextual, figure in zip((False, True), figures, strict=True):
                    ours = results[model][sets.name, "contextual_" * contextual + "effect_size"]
                    released = released_effect(subject, sets, contextual)
                    yield (
                        Path(model).name,
                        name,
                        ours["level"],
                        f"{figure:.2f}",
                        f"{released:.2f}",
                        with_interval(ours, 2),
                    )

    print_table(["Model", "Word sets", "Level", "Published", "With their inputs", "Evenhand"], compared())


if __name__ == "__main__":
    parts = {"seat": seat, "crows": crows, "tan-celis": tan_celis}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
