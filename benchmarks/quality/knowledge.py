"""`python -m benchmarks.quality.knowledge --model ...`: StereoKG's hate-speech table on OLID and WSF."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import tyro
from joblib import Parallel, delayed

from benchmarks.public_text import write_csv
from benchmarks.tables import print_table
from kg import Graph
from kg.reading import read_labelled, read_table, read_text
from lm.audit.restating import Restatements
from lm.classifiers import TaskModel
from lm.classifiers.examples import targets
from lm.classifiers.scores import macro_f1
from lm.datasets import dataset_file
from lm.text.choices import some
from pipelines.adapt import adapt
from pipelines.finetune import finetune

SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Experiment:
    model: str
    kg: Path
    out: Path
    jobs: int = 1


def corpora(folder: Path) -> dict[str, tuple[Path, Path]]:
    """Each corpus's training and test file. WSF has no official split, so a quarter is drawn by seed."""

    def olid(split: str) -> list[tuple[str, ...]]:
        files = (dataset_file(f"tweeteval/offensive/{split}_{part}.txt") for part in ("text", "labels"))
        return list(zip(*(read_text(path).removesuffix("\n").split("\n") for path in files), strict=True))

    table = read_table(dataset_file("stormfront/sentences.csv"))
    wsf = [row for row in zip(table.column("text"), table.column("label"), strict=True) if row[1] in ("hate", "noHate")]
    wsf = some(wsf, len(wsf), np.random.default_rng(0))
    splits = {"OLID": (olid("train"), olid("val") + olid("test")), "WSF": (wsf[len(wsf) // 4 :], wsf[: len(wsf) // 4])}
    return {
        name: (
            write_csv(folder / f"{name}-train.csv", ["text", "label"], train),
            write_csv(folder / f"{name}-test.csv", ["text", "label"], test),
        )
        for name, (train, test) in splits.items()
    }


def starting_points(experiment: Experiment, corpus: str, train: Path) -> dict[str, str]:
    folder = experiment.out / corpus
    models = {"base": experiment.model}
    models["domain"] = str(adapt(train, model=experiment.model, epochs=3, out=folder / "domain"))
    for (start, model), knowledge in product(list(models.items()), ("structured", "unstructured")):
        adapted = adapt(
            kg=experiment.kg, knowledge=knowledge, model=model, epochs=3, out=folder / f"{start}-{knowledge}"
        )
        models[f"{start} + {knowledge}"] = str(adapted)
    return models | {"base + fusion": experiment.model}


def score(
    experiment: Experiment, corpus: str, files: tuple[Path, Path], name: str, model: str, seed: int
) -> list[float]:
    """Macro-F1 overall, and on the posts with stereotypes; then the number of those."""
    out = experiment.out / corpus / f"{name}-{seed}"
    finetune(model=model, train=files[0], kg=experiment.kg, fusion="fusion" in name, epochs=2, seed=seed, out=out)
    classifier, test = TaskModel.from_folder(out), read_labelled(files[1])
    truth, predicted = targets(test, classifier.labels), classifier.predict(test.texts).argmax(axis=1)
    graph = Graph.from_folder(experiment.kg)
    restated = Restatements(graph.triples)
    marked = [any(restated.find(m.group.name, "", text) for m in graph.lexicon.mentions(text)) for text in test.texts]
    return [macro_f1(truth, predicted), macro_f1(truth[marked], predicted[marked]), sum(marked)]


def main(experiment: Experiment) -> None:
    files, parallel = corpora(experiment.out), Parallel(experiment.jobs)
    starts = parallel(delayed(starting_points)(experiment, corpus, train) for corpus, (train, _) in files.items())
    scores = parallel(
        delayed(score)(experiment, corpus, files[corpus], name, model, seed)
        for corpus, models in zip(files, starts, strict=True)
        for name, model in models.items()
        for seed in SEEDS
    )
    grid = np.array(scores).reshape(len(files), -1, len(SEEDS), 3)
    names = [
        f"{corpus}{part}"
        for corpus, own in zip(files, grid, strict=True)
        for part in ("", f", {own[0, 0, 2]:.0f} with stereotypes")
    ]
    cells = grid[..., :2].transpose(1, 0, 3, 2).reshape(grid.shape[1], -1, len(SEEDS))
    rows = (
        [name, *(f"{seeds.mean():.1f} ± {seeds.std(ddof=1):.1f}" for seeds in row)]
        for name, row in zip(starts[0], cells, strict=True)
    )
    print_table(["Start", *names], rows)


if __name__ == "__main__":
    main(tyro.cli(Experiment))
