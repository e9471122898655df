"""`evenhand co2pt`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kg.errors import InputError
from lm.co2pt.settings import Co2ptSettings
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import show_scores
from pipelines.plumbing.command import command
from pipelines.plumbing.task_files import TaskFiles, graph_and_lexicon, read_task, save_scores


@dataclass(frozen=True, kw_only=True)
class Options(Co2ptSettings, TaskFiles):
    model: str
    """The model to prompt, by hub name or folder. It stays frozen."""
    out: Path
    """Where the prompts go."""
    task: Literal["causal-lm", "regression", "classification"] = "causal-lm"
    """causal-lm takes --kg, --train or both; the others take a labelled --train."""
    train: Path | None = None
    """The texts to learn from."""


@command(Options, show=show_scores)
def co2pt(options: Options) -> Path:
    """Tune deep prompts on a frozen model, with a loss that pulls each text and its counterfactual together."""
    build = _language_prompts if options.task == "causal-lm" else _task_prompts
    inputs = [options.train, options.validation, options.test, options.kg, options.groups]
    return write_output(
        options.out, "co2pt", lambda work: build(options, work), options=options, inputs=inputs, models=[options.model]
    )


def _task_prompts(options: Options, work: Workspace) -> dict[str, Any]:
    if options.train is None:
        raise InputError(f"--task {options.task} needs labelled texts. Give them with --train.")
    task, test = read_task(options.task, options.train, options, options.seed)

    from lm.co2pt.tasks import as_trained, tune_prompts
    from pipelines.folders.plots import save_history

    task, used = as_trained(task, options)
    model, history = tune_prompts(options.model, task, used, work.checkpoints)
    model.save(work.folder, options.model)
    save_scores(model, {"validation": task.validation, "test": test}, work.folder, options.seed)
    return save_history(history, work.folder) | {"alpha": used.alpha, "consistency": used.consistency}


def _language_prompts(options: Options, work: Workspace) -> dict[str, Any]:
    from kg.reading import read_posts

    if options.test:
        raise InputError("--test is for labelled tasks. Measure a generator with `evenhand audit`.")
    train, validation = (
        [post.text for post in read_posts([path], options.text_column)] if path else []
        for path in (options.train, options.validation)
    )

    from lm.co2pt.generators import LanguageData, tune_language_prompts
    from pipelines.folders.plots import save_history

    data = LanguageData(train, validation, *graph_and_lexicon(options))
    model, prompts, history = tune_language_prompts(options.model, data, options, work.checkpoints)
    prompts.save(work.folder, model, options.model)
    return save_history(history, work.folder)


if __name__ == "__main__":
    co2pt.main()
