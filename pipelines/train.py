"""`evenhand train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lm.encoder.settings import EncoderSettings
from lm.settings import ENCODER
from pipelines.folders.outputs import Workspace, write_output
from pipelines.plumbing.command import command


@dataclass(frozen=True, kw_only=True)
class Options(EncoderSettings):
    kg: Path
    """A graph folder from build_kg."""
    out: Path
    """Where the checkpoint goes."""
    model: str = ENCODER
    """A BERT, RoBERTa or DistilBERT model, by hub name or folder."""


@command(Options)
def train(options: Options) -> Path:
    """Train an encoder on a graph, to detect its stereotypes or to unlearn them."""

    def build(work: Workspace) -> dict[str, Any]:
        from kg import Graph

        graph = Graph.from_folder(options.kg)

        from lm.encoder.awareness import train_awareness
        from lm.encoder.debiasing import train_debiased
        from lm.models.checkpoints import load_model, save_model
        from lm.models.triple_index import TripleIndex
        from pipelines.folders.model_cards import write_model_card
        from pipelines.folders.plots import save_history, save_spaces

        model, tokenizer = load_model(options.model, "masked", options.device)
        if options.goal == "debias":
            details = save_history(train_debiased(model, tokenizer, graph, options, work.checkpoints), work.folder)
        else:
            aware = train_awareness(model, tokenizer, graph, options, work.checkpoints)
            aware.space.save(work.folder)
            TripleIndex.from_graph(graph, device=options.device).save(work.folder)
            save_spaces({"Before": aware.before, "After": aware.after}, aware.biased, work.folder)
            details = save_history(aware.history, work.folder) | {"validation_auroc": aware.auroc}
        save_model(work.folder, model, tokenizer)
        write_model_card(work.folder, options.goal, options.model)
        return details

    return write_output(options.out, "encoder", build, options=options, inputs=[options.kg], models=[options.model])


if __name__ == "__main__":
    train.main()
