"""`evenhand fit_penalty`."""

from dataclasses import dataclass
from pathlib import Path

from lm.penalty.settings import PenaltySettings
from pipelines.folders.outputs import Workspace, write_output
from pipelines.plumbing.command import command


@dataclass(frozen=True, kw_only=True)
class Options(PenaltySettings):
    kg: Path
    """A graph folder from build_kg."""
    encoder: Path
    """A folder from `train --goal detect`: the teacher."""
    model: str
    """The generator, by hub name or folder."""
    out: Path
    """Where the penalty goes."""
    co2pt: Path | None = None
    """A folder from co2pt that will be active when generating."""


@command(Options)
def fit_penalty(options: Options) -> Path:
    """Fit a bias penalty for one generator, and calibrate its strength to a fluency budget."""

    def build(work: Workspace) -> None:
        from kg import Graph

        graph = Graph.from_folder(options.kg)

        from lm.encoder import Detector
        from lm.generation import Generator
        from lm.generation.penalties.store import save_penalty
        from lm.models.devices import pick_device, uses_bf16
        from lm.models.triple_index import TripleIndex
        from lm.penalty import fitting
        from lm.text.graph import stereotypes

        teacher = Detector.from_folder(options.encoder, options.device, options.precision)
        device = pick_device(options.device)
        half = device.type == "cpu" and uses_bf16(device, options.precision)
        generator = Generator.from_pretrained(
            options.model, co2pt=options.co2pt, device=options.device, precision="bf16" if half else options.precision
        )
        penalty = fitting.fit_penalty(generator, graph, teacher, options)
        save_penalty(work.folder, penalty, generator.model, options.model, options.co2pt)
        TripleIndex.from_graph(graph, stereotypes(graph), options.device).save(work.folder)

    inputs = [options.kg, options.encoder, options.co2pt]
    return write_output(options.out, "penalty", build, options=options, inputs=inputs, models=[options.model])


if __name__ == "__main__":
    fit_penalty.main()
