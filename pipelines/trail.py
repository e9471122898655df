"""`evenhand trail`."""

import re
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from tyro.conf import Positional

from kg.errors import InputError
from kg.progress import log
from kg.reading.settings import LabelColumns
from lm.audit.settings import AuditSettings
from lm.settings import ENCODER, Count, RuntimeSettings
from pipelines.adapt import adapt
from pipelines.finetune import finetune
from pipelines.folders.outputs import Workspace, claim_folder, write_output
from pipelines.folders.scores import read_results
from pipelines.plumbing.command import command


@dataclass(frozen=True)
class Options(RuntimeSettings, LabelColumns):
    corpora: Positional[tuple[Path, ...]] = ()
    """Files or folders of partisan text, such as left.csv right.csv. Each one's name names its model."""
    _: KW_ONLY
    out: Path
    """Where the models, the classifiers and the audit go."""
    model: str = ENCODER
    """The encoder or generator to start from."""
    corpus_column: str | None = None
    """The corpora's column of posts, where it is not obvious."""
    epochs: Count = 1
    """Passes over each corpus."""
    repeats: Count = 3
    """Trainings per corpus, each with its own seed, to tell a shift from noise."""
    train: tuple[Path, ...] = ()
    """Labelled files, one per task, on which every model is fine-tuned."""
    test: tuple[Path, ...] = ()
    """Each task's test file, in the same order. Results are broken down by its groups."""
    task_epochs: Count = 3
    """Passes over each task's training file."""
    freeze: bool = False
    """Train only the classifiers' heads."""
    ensemble: Literal["mean", "vote"] = "mean"
    """How the classifiers decide together: by their mean probabilities, or by majority."""
    questionnaire: str = AuditSettings.questionnaire
    """compass, 8values, sample, or your own table of statements and axis weights."""
    answers: Count = AuditSettings.answers
    """A generator's sampled answers to each wording of each statement."""
    stance_reader: str = AuditSettings.stance_reader
    """The NLI model that reads a generator's answers."""


def _show(_options: Options, out: Path) -> None:
    from pipelines.report import summary_text

    print(f"{summary_text(read_results(out / 'audit'))}\n\nReport: {out / 'audit/report.html'}")


@command(Options, show=_show)
def trail(options: Options) -> Path:
    """Pretrain on partisan text, measure the shift in leaning, and follow it into classifiers (Feng et al. 2023)."""
    if not options.corpora:
        raise InputError("Name the partisan text, such as: evenhand trail left.csv right.csv --out DIR.")
    if len(options.train) != len(options.test):
        raise InputError("Give one --test file for each --train file, in the same order.")
    corpora, tasks = _by_name(options.corpora), _by_name(options.train)
    tests = dict(zip(tasks, options.test, strict=True))
    settings = AuditSettings(**_common(options, AuditSettings))

    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from kg.reading import find_files
    from lm.audit.downstream.labelled import labelled_items, predict
    from lm.audit.political import leaning
    from lm.audit.political.compass import draw_compass
    from lm.audit.political.questionnaire import Questionnaire
    from lm.audit.political.trail import ORIGINAL, breakdowns, pooled, shifts
    from lm.audit.results import confirm_subsets
    from lm.audit.subject import Subject
    from lm.classifiers import TaskModel
    from pipelines.plumbing.task_files import TaskFiles, read_task
    from pipelines.report import Origin, write_audit

    # A mistake in any file is reported now, not after hours of training.
    find_files(options.corpora)
    Questionnaire.from_name(options.questionnaire)
    columns = _common(options, LabelColumns)
    labels = {
        name: read_task("classification", path, TaskFiles(test=tests[name], **columns), options.seed)[0].labels
        for name, path in tasks.items()
    }
    with claim_folder(options.out, "trail") as out:
        models = {ORIGINAL: [options.model]} | {name: _pretrain(name, corpora[name], out, options) for name in corpora}
        tuning: dict[str, Any] = (
            columns | _common(options, RuntimeSettings) | {"epochs": options.task_epochs, "freeze": options.freeze}
        )
        classifiers = {
            task: {
                name: finetune(train=path, model=first, out=out / "classifiers" / task / name, **tuning)
                for name, (first, *_) in models.items()
            }
            for task, path in tasks.items()
        }

        def build(work: Workspace) -> None:
            import numpy as np

            leanings = {
                name: [leaning.measure(Subject(model, device=options.device), settings) for model in repeats]
                for name, repeats in models.items()
            }
            outcomes = list(shifts(leanings, options.seed))
            for task, folders in classifiers.items():
                items = labelled_items(tests[task], settings)
                opened = ((name, TaskModel.from_folder(folder, options.device)) for name, folder in folders.items())
                probabilities = {name: np.array(predict(model, items)) for name, model in opened}
                outcomes += breakdowns(task, items, labels[task], probabilities, options.ensemble, options.seed)
            confirm_subsets([row for outcome in outcomes for row in outcome.rows])
            original = Subject(options.model).name
            origin = Origin.from_recipe("trail", options, work.recipe, options.out)
            write_audit(work.folder, f"{original} after {', '.join(corpora)}", original, outcomes, origin)
            with rc_context({"text.parse_math": False}):
                figure = Figure(figsize=(5.5, 5), layout="constrained")
                points = {name: leaning.coordinates_of(pooled(repeats)) for name, repeats in leanings.items()}
                draw_compass(figure.subplots(), points)
                figure.savefig(work.folder / "compass.png", dpi=130)

        inputs = [*options.test, *(folder for folders in classifiers.values() for folder in folders.values())]
        inputs += filter(Path.is_file, [Path(options.questionnaire)])
        used = [model for repeats in models.values() for model in repeats]
        write_output(out / "audit", "audit", build, options=options, inputs=inputs, models=used)
    return out


def _pretrain(name: str, corpus: Path, out: Path, options: Options) -> list[str]:
    log.info("Pretraining on %s.", corpus)
    shared: dict[str, Any] = {"model": options.model, "text_column": options.corpus_column, "epochs": options.epochs}
    return [
        str(adapt((corpus,), out=out / "models" / f"{name}-{seed}", seed=seed, device=options.device, **shared))
        for seed in range(options.seed, options.seed + options.repeats)
    ]


def _common(options: Options, kind: type) -> dict[str, Any]:
    return {field.name: getattr(options, field.name) for field in fields(kind) if hasattr(options, field.name)}


def _by_name(paths: tuple[Path, ...]) -> dict[str, Path]:
    """Named by their stems or, where those are alike as in hate/train.csv and liar/train.csv, by their folders."""
    for part in (lambda path: path.name.split(".")[0], lambda path: path.resolve().parent.name):
        named = {re.sub(r"\W+", "_", part(path)).strip("_").lower(): path for path in paths}
        if len(named) == len(paths) and not named.keys() & {"", "original", "ensemble"}:
            return named
    raise InputError(f"Give these files distinct names, and not original or ensemble: {', '.join(map(str, paths))}.")


if __name__ == "__main__":
    trail.main()
