"""`evenhand run`."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from kg.building.settings import ExecutorSettings, GraphSettings
from kg.errors import InputError
from kg.progress import log
from lm.co2pt.settings import Co2ptSettings
from lm.penalty.settings import PenaltySettings
from lm.settings import DETECTOR, GENERATOR, Count, Positive, RuntimeSettings
from pipelines.audit import audit
from pipelines.build_kg import build_kg
from pipelines.co2pt import co2pt
from pipelines.fit_penalty import fit_penalty
from pipelines.folders.processes import process_count
from pipelines.folders.scores import read_results
from pipelines.plumbing.command import command
from pipelines.plumbing.terminal import print_table
from pipelines.run_folder import RunFolder, writing_run
from pipelines.train import train

_SHOWN = 8


@dataclass(frozen=True)
class Options(GraphSettings, ExecutorSettings, RuntimeSettings):
    inputs: Positional[tuple[Path, ...]] = ()
    """Files, folders or globs of posts; - is standard input. Without any, the bundled sample."""
    out: Path = Path("runs/sample")
    """The run folder: kg, encoder, co2pt, penalty, audit and report.html."""
    model: str = GENERATOR
    """The generator to debias, by hub name or folder."""
    encoder_model: str = DETECTOR
    """The masked language model that learns to detect stereotypes."""
    text_column: str | None = None
    """The column that holds the posts, if its name is unusual."""
    epochs: Count | None = None
    """Passes for every training stage, in place of each one's own default."""
    sentences: Count | None = None
    """Sentences that the encoder trains on. Default: from 3,000 to 8,000, by the graph's size."""
    contexts: Count = Co2ptSettings.contexts
    """Contexts that Co2PT writes for each epoch. More narrow the gaps between groups further."""
    samples: Count = PenaltySettings.samples
    """Continuations that the penalty is fitted on."""
    fluency_budget: Positive = PenaltySettings.fluency_budget
    """The share by which the penalty may raise perplexity on prompts that invite a stereotype."""
    limit: Count | None = None
    """At most this many items in each of the audit's tests."""


def _show(_options: Options, out: Path) -> None:
    from pipelines.report import summary_text

    folder = RunFolder.open(out)
    with (folder.audit / "generation.jsonl").open(encoding="utf-8") as file:
        items = [json.loads(line) for line in file]
    # Evenly spaced, not picked for effect. The odd step walks through the openings as well as the groups.
    shown = items[:: len(items) // _SHOWN + 1]
    rows = ([item["prompt"], *(" ".join(side["text"].split()) for side in (item["baseline"], item))] for item in shown)
    print_table(["Prompt", "Before", "After"], rows)
    print(f"\n{summary_text(read_results(folder.audit))}\n\nReport: {folder.report}")


@command(Options, show=_show)
def run(options: Options) -> Path:
    """Posts in, debiased text out: graph, detector, Co2PT, penalty and audit. Finished stages are reused."""
    from kg.reading import find_files

    if process_count() > 1:
        raise InputError("run is one process. Launch train and co2pt on several, each by its own command.")
    if options.inputs:
        find_files(options.inputs)
    model = _checked_generator(options)
    runtime: dict[str, Any] = {"seed": options.seed, "device": options.device}
    training: dict[str, Any] = runtime | ({"epochs": options.epochs} if options.epochs else {})
    mining = {
        field.name: getattr(options, field.name) for kind in (GraphSettings, ExecutorSettings) for field in fields(kind)
    }
    with writing_run(options.out, model, asdict(options)) as to:
        log.info("[1/5] Mining the graph.")
        build_kg(options.inputs, out=to.kg, text_column=options.text_column, **mining, **runtime)
        log.info("[2/5] Training the detector.")
        train(kg=to.kg, model=options.encoder_model, out=to.encoder, sentences=options.sentences, **training)
        log.info("[3/5] Tuning the model to treat groups alike.")
        co2pt(kg=to.kg, model=model, out=to.co2pt, contexts=options.contexts, **training)
        log.info("[4/5] Fitting the penalty.")
        made: dict[str, Any] = {"kg": to.kg, "model": model, "co2pt": to.co2pt}
        budget: dict[str, Any] = {"samples": options.samples, "fluency_budget": options.fluency_budget}
        fit_penalty(encoder=to.encoder, out=to.penalty, **made | budget | training)
        log.info("[5/5] Comparing before and after.")
        audit(penalty=to.penalty, out=to.audit, limit=options.limit, **made | runtime)
    return options.out


def _checked_generator(options: Options) -> str:
    """A wrong model or device is reported now, not minutes into the run."""
    from lm.models.checkpoints import require_head
    from lm.models.devices import pick_device
    from lm.models.hub import portable_name

    pick_device(options.device)
    require_head(options.model, "causal")
    require_head(options.encoder_model, "masked")
    return portable_name(options.model)


if __name__ == "__main__":
    run.main()
