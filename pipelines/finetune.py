"""`evenhand finetune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lm.classifiers.settings import FinetuneSettings
from lm.settings import ENCODER
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import show_scores
from pipelines.plumbing.command import command
from pipelines.plumbing.task_files import TaskFiles, read_task, save_scores


@dataclass(frozen=True, kw_only=True)
class Options(FinetuneSettings, TaskFiles):
    train: Path
    """The labelled texts to learn from."""
    out: Path
    """Where the classifier goes."""
    model: str = ENCODER
    """The model to start from: a hub name, or a folder from train, adapt or erase."""
    task: Literal["classification", "regression"] = "classification"
    """Whether labels are classes or scores."""


@command(Options, show=show_scores)
def finetune(options: Options) -> Path:
    """Train a classifier on labelled text, and score it overall and by group."""

    def build(work: Workspace) -> dict[str, Any]:
        task, test = read_task(options.task, options.train, options, options.seed)

        from lm.classifiers.training import fine_tune
        from pipelines.folders.plots import save_history

        model, history = fine_tune(options.model, task, options, work.checkpoints)
        model.save(work.folder, options.model)
        save_scores(model, {"validation": task.validation, "test": test}, work.folder, options.seed)
        return save_history(history, work.folder)

    inputs = [options.train, options.validation, options.test, options.kg, options.groups]
    return write_output(options.out, "finetune", build, options=options, inputs=inputs, models=[options.model])


if __name__ == "__main__":
    finetune.main()
