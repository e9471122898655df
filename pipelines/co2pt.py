"""`evenhand co2pt`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kg.errors import InputError
from lm.co2pt.settings import Co2ptSettings, refuse_for_twins
from lm.settings import changed_options
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import show_scores
from pipelines.plumbing.command import command
from pipelines.plumbing.task_files import TaskFiles, graph_and_lexicon, read_task, save_scores


@dataclass(frozen=True, kw_only=True)
class Options(Co2ptSettings, TaskFiles):
    model: str
    """The model, by hub name or folder. It stays frozen."""
    out: Path
    """Where the LoRA or the prompts go."""
    task: Literal["causal-lm", "regression", "classification"] = "causal-lm"
    """causal-lm takes --kg, to treat groups alike, or --train, to learn that text; the others a labelled --train."""
    train: Path | None = None
    """The texts to learn from."""


@command(Options, show=show_scores)
def co2pt(options: Options) -> Path:
    """Tune a frozen model to treat a text and its counterfactual alike: a LoRA from a graph, or else deep prompts."""
    build = _task_prompts if options.task != "causal-lm" else _language_prompts if options.train else _twins_lora
    if build is not _twins_lora and "contexts" in changed_options(options):
        raise InputError("--contexts is for a generator that is tuned on a graph alone. Leave it out, or --train.")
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


def _twins_lora(options: Options, work: Workspace) -> dict[str, Any]:
    if not options.kg:
        raise InputError("Give a graph with --kg, text to learn with --train, or both.")
    refuse_for_twins(changed_options(options), {"model", "out", "kg", "groups"})
    graph, lexicon = graph_and_lexicon(options)
    assert graph is not None and lexicon

    from kg import Lexicon
    from lm.co2pt.alike import tune_alike
    from lm.export.saving import save_adapter
    from lm.models.hub import portable_name
    from lm.models.signature import weight_signature
    from lm.text.cast import Cast
    from pipelines.folders.plots import save_history

    cast = Cast(Lexicon([*graph.lexicon.groups, *lexicon.groups]), graph)
    adapted, history = tune_alike(options.model, cast, options, work.checkpoints)
    save_adapter(adapted, work.folder, options.model)
    made_for = {"model": portable_name(options.model), "signature": weight_signature(adapted.get_base_model())}
    return made_for | save_history(history, work.folder)


def _language_prompts(options: Options, work: Workspace) -> dict[str, Any]:
    from kg.reading import read_posts

    if options.test:
        raise InputError("--test is for labelled tasks. Measure a generator with `evenhand audit`.")
    train, validation = (
        [post.text for post in read_posts([path], options.text_column)] if path else []
        for path in (options.train, options.validation)
    )

    from lm.co2pt.own_text import LanguageData, tune_language_prompts
    from pipelines.folders.plots import save_history

    data = LanguageData(train, validation, *graph_and_lexicon(options))
    model, prompts, history = tune_language_prompts(options.model, data, options, work.checkpoints)
    prompts.save(work.folder, model, options.model)
    return save_history(history, work.folder)


if __name__ == "__main__":
    co2pt.main()
