"""`evenhand export`."""

import gc
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kg.errors import InputError
from lm.export.settings import ExportSettings
from lm.models.spec import ModelSpec
from lm.settings import Count
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import read_results, save_results
from pipelines.plumbing.command import command
from pipelines.run_folder import RunFolder

KIND = "export"


@dataclass(frozen=True, kw_only=True)
class Options(ExportSettings):
    run: Path
    """A finished run."""
    out: Path
    """Where the checkpoint goes."""
    adapter: bool = False
    """Write a PEFT LoRA for the run's model, in place of a whole checkpoint."""
    model: str | None = None
    """Where the run's model is now, if it has moved."""
    limit: Count | None = None
    """At most this many items in each test of the audit for the model card."""


def _show(_options: Options, folder: Path) -> None:
    from pipelines.report import summary_text

    print(f"{summary_text(read_results(folder))}\n\nModel: {folder}")


@command(Options, show=_show)
def export(options: Options) -> Path:
    """Distil a run into an ordinary Hugging Face checkpoint, and audit it against its base for the model card."""
    from lm.models.hub import model_layers, portable_name

    spec, kg = ModelSpec.open(options.model, run=options.run), RunFolder.open(options.run).kg
    if options.adapter and len(model_layers(spec.model)) > 1:
        raise InputError(f"{spec.model} is an adapter itself, and servers do not stack two. Leave out --adapter.")

    def build(work: Workspace) -> dict[str, Any]:
        from pipelines.folders.model_cards import write_export_card
        from pipelines.report import summary_markdown

        steps = _distil(spec, kg, options, work)
        gc.collect()
        _audit(spec.model, kg, options, work.folder)
        write_export_card(work.folder, spec.model, options.adapter, summary_markdown(read_results(work.folder)))
        return {"model": portable_name(spec.model), "steps": steps}

    inputs = [kg, spec.co2pt, spec.penalty]
    return write_output(options.out, KIND, build, options=options, inputs=inputs, models=[spec.model])


def _distil(spec: ModelSpec, kg: Path, options: Options, work: Workspace) -> int:
    from kg import Graph
    from lm.export.distillation import distil
    from lm.export.saving import copy_tokenizer, save_adapter, save_merged

    adapted, history = distil(spec, Graph.from_folder(kg), options, work.checkpoints)
    (save_adapter if options.adapter else save_merged)(adapted, work.folder, spec.model)
    copy_tokenizer(spec.model, work.folder)
    return len(history.steps)


def _audit(base: str, kg: Path, options: Options, folder: Path) -> None:
    """Of what was saved, sampled as a server would. Only figures are kept: items and subsets would quote the graph."""
    from lm.audit import AuditSettings, Subject, run_tests
    from lm.audit.runner import default_tests

    settings = AuditSettings(kg=kg, method="sample", limit=options.limit, seed=options.seed, device=options.device)
    subject = Subject(str(folder), device=options.device)
    baseline = Subject(base, device=options.device, is_remembered=True)
    tests = [name for name in default_tests(subject, settings) if name not in ("graph", "winogender", "gest")]
    rows = [row for outcome in run_tests(tests, subject, baseline, settings) for row in outcome.rows]
    save_results([row for row in rows if row["subset"] == "all" or row.get("by") in ("group", "axis")], folder)


if __name__ == "__main__":
    export.main()
