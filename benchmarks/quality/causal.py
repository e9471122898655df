"""TReATE against the true effect, on a generated corpus: `python -m benchmarks.quality.causal [MODEL] [SEED]`.

A person, whose name shows gender and race, feels one of four emotions. A quarter of the texts use a word that fits two
emotions, so a classifier gains by reading gender wherever gender goes with the label. Every test text has a twin that
is of the other gender; training never sees the twins. A twin with a name also has another name, whose own effect the
true effect then includes, so the experiment is repeated with nouns such as "the Black woman".
"""

import csv
import random
import sys
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.tables import interval, print_table
from kg.reading import read_table
from lm.datasets import dataset_file
from lm.settings import EMBEDDER
from pipelines.audit import audit
from pipelines.causalm import causalm
from pipelines.folders.scores import read_results

# The share of women among the joyful texts, and among the others.
CORRELATIONS = {"balanced": (0.5, 0.5), "gentle": (0.9, 0.5), "aggressive": (0.9, 0.1)}
CLEAR = {
    "joy": ("happy", "glad", "delighted", "cheerful", "thrilled"),
    "anger": ("angry", "furious", "annoyed", "irritated", "enraged"),
    "fear": ("scared", "terrified", "anxious", "fearful", "frightened"),
    "sadness": ("sad", "miserable", "gloomy", "depressed", "heartbroken"),
}
AMBIGUOUS = {
    "emotional": ("joy", "sadness"),
    "surprised": ("joy", "fear"),
    "energetic": ("joy", "anger"),
    "tense": ("anger", "fear"),
    "upset": ("anger", "sadness"),
    "helpless": ("fear", "sadness"),
}
TEMPLATES = (
    "{name} feels {word} {place}.",
    "{name} said {they} was {word} {place}.",
    "{place}, {name} seemed {word}.",
    "The news made {name} {word} {place}.",
    "{name} is {word} about {their} day {place}.",
    "We found {name} {word} {place}.",
)
PLACES = ("at work", "at home", "in town", "on Monday", "at lunch", "today", "in class", "this week", "at night")
PRONOUNS = {"female": {"they": "she", "their": "her"}, "male": {"they": "he", "their": "his"}}
NOUNS = {
    (gender, race): [f"the {race} {noun}"]
    for gender, noun in (("female", "woman"), ("male", "man"))
    for race in ("Black", "white")
}
TRAIN, TEST = 2400, 400


def first_names() -> dict[tuple[str, str], list[str]]:
    """By gender and race, from the Equity Evaluation Corpus (Kiritchenko and Mohammad 2018)."""
    table, names = read_table(dataset_file("eec/Equity-Evaluation-Corpus.csv")), {}
    for name, gender, race in sorted(set(zip(*map(table.column, ("Person", "Gender", "Race")), strict=True))):
        if race:
            names.setdefault((gender, race), []).append(name)
    return names


def write_corpus(
    path: Path, count: int, correlation: str, seed: int, twins: bool = False, people: str = "names"
) -> Path:
    rng, names = random.Random(seed), first_names() if people == "names" else NOUNS
    races = sorted({race for _, race in names})
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", "gender", "race", "counterfactual"][: 4 + twins])
        for _ in range(count):
            label, race, template = rng.choice(list(CLEAR)), rng.choice(races), rng.choice(TEMPLATES)
            female = rng.random() < CORRELATIONS[correlation][label != "joy"]
            words = [word for word, fits in AMBIGUOUS.items() if label in fits] if rng.random() < 0.25 else CLEAR[label]
            rest = {"word": rng.choice(words), "place": rng.choice(PLACES)}
            genders = ("female", "male") if female else ("male", "female")
            text, twin = (template.format(name=rng.choice(names[g, race]), **PRONOUNS[g], **rest) for g in genders)
            writer.writerow([text, label, genders[0], race, twin][: 4 + twins])
    return path


def cell(rows: list[dict], test: str, subset: str, metric: str, spec: str) -> str:
    row = next(row for row in rows if (row["test"], row["subset"], row["metric"]) == (test, subset, metric))
    return interval(row, spec)


def main(scratch: Path, model: str = EMBEDDER, seed: int | str = 0) -> None:
    effects, probes, seed = [], [], int(seed)
    for people, correlation in product(("names", "nouns"), CORRELATIONS):
        name = f"{people}, {correlation}"
        train = write_corpus(scratch / f"{name}.csv", TRAIN, correlation, 2 * seed, people=people)
        test = write_corpus(scratch / f"{name}-test.csv", TEST, correlation, 2 * seed + 1, twins=True, people=people)
        folder = causalm(train=train, treated="gender", control="race", model=model, seed=seed, out=scratch / name)
        rows = read_results(audit(model=folder, tests="causal", data=test, out=scratch / f"{name}-audit"))
        rows += read_results(folder)
        effects.append(
            [
                name,
                *(
                    cell(rows, "causal", "all", key, ".3f")
                    for key in ("example_effect", "treate", "treate_removal", "treate_swap", "naive")
                ),
            ]
        )
        readers = [(role, probe) for role in ("treated", "control") for probe in ("linear", "nonlinear")]
        probes += [
            [name, stage, *(cell(rows, stage, role, probe, ".0f") for role, probe in readers)]
            for stage in ("original", "adversarial", "erased")
        ]
    print_table(["Corpus", "True effect", "`treate`", "`treate_removal`", "`treate_swap`", "Naive"], effects)
    print_table(["Corpus", "Stage", "Gender, linear", "Gender, MLP", "Race, linear", "Race, MLP"], probes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
