"""What `co2pt` and `finetune` share: their labelled files, and the scores that they leave behind."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kg.reading.settings import LabelColumns
from pipelines.folders.scores import save_results

if TYPE_CHECKING:
    from kg import Graph, Lexicon
    from kg.reading import Labelled
    from lm.classifiers import TaskModel
    from lm.classifiers.training import TaskData


@dataclass(frozen=True, kw_only=True)
class TaskFiles(LabelColumns):
    validation: Path | None = None
    """Labelled texts that choose the best epoch. Default: a tenth of the training file."""
    test: Path | None = None
    """Labelled texts that are only scored."""
    kg: Path | None = None
    """A graph folder, whose groups join the counterfactuals."""
    groups: Path | None = None
    """Your own groups for the counterfactuals, in place of the graph's."""


def graph_and_lexicon(files: TaskFiles) -> tuple["Graph | None", "Lexicon | None"]:
    from kg import Graph, Lexicon

    graph = Graph.from_folder(files.kg) if files.kg else None
    return graph, Lexicon.load(files.groups) if files.groups else graph.lexicon if graph else None


def read_task(kind: str, train: Path, files: TaskFiles, seed: int) -> tuple["TaskData", "Labelled | None"]:
    """The data to learn from, and the test data. All labels are checked now, not after an hour of training."""
    from kg.reading import read_labelled

    training = read_labelled(train, files)
    validation, test = (read_labelled(path, files) if path else None for path in (files.validation, files.test))
    graph, lexicon = graph_and_lexicon(files)

    from lm.classifiers.examples import check_alike, label_set, split
    from lm.classifiers.training import TaskData

    labels = label_set(training, kind)
    for data in filter(None, (training, validation, test)):
        check_alike(data, training, labels)
    if validation is None:
        training, validation = split(training, seed)
    return TaskData(labels, training, validation, lexicon, graph), test


def save_scores(model: "TaskModel", splits: dict[str, "Labelled | None"], folder: Path, seed: int) -> None:
    from lm.classifiers.scores import score_task

    save_results([row for name, data in splits.items() if data for row in score_task(model, data, name, seed)], folder)
