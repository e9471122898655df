"""`evenhand train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg.errors import InputError
from lm.co2pt.settings import Co2ptSettings, refuse_for_twins
from lm.encoder.settings import EncoderSettings
from lm.settings import DETECTOR, ENCODER
from pipelines.folders.outputs import Workspace, write_output
from pipelines.plumbing.command import command

if TYPE_CHECKING:
    from kg import Graph


@dataclass(frozen=True, kw_only=True)
class Options(EncoderSettings):
    kg: Path
    """A graph folder from build_kg."""
    out: Path
    """Where the checkpoint goes."""
    model: str = ""
    """The model to start from, by hub name or folder. Default: e5-small-v2 for detect, DistilBERT for debias."""
    labelled: Path | None = None
    """For detect: your own texts to learn from too, labelled hostile, flattering, role or fact, or else 1 or 0."""
    text_column: str | None = None
    """The column of texts in --labelled, where it is not obvious."""
    label_column: str | None = None
    """The column of labels in --labelled, where it is not obvious."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model", self.model or (DETECTOR if self.goal == "detect" else ENCODER))
        if self.labelled and self.goal != "detect":
            raise InputError("--labelled teaches a detector, so it needs --goal detect.")
        if (self.text_column or self.label_column) and not self.labelled:
            raise InputError("--text-column and --label-column describe the file given with --labelled.")


@command(Options)
def train(options: Options) -> Path:
    """Train an encoder to detect a graph's stereotypes, or an encoder or a generator to unlearn them."""

    def build(work: Workspace) -> dict[str, Any]:
        from kg import Graph
        from lm.text.labelled import read_sentences

        graph = Graph.from_folder(options.kg)
        if options.goal == "debias" and _is_generator(options.model):
            return _debias_generator(graph, options, work)
        labelled = (
            read_sentences(options.labelled, options.text_column, options.label_column) if options.labelled else []
        )

        from lm.encoder.awareness import drop_retrieval_layers, train_awareness
        from lm.encoder.debiasing import train_debiased
        from lm.encoder.known_claims import KnownClaims
        from lm.models.checkpoints import load_model, save_model
        from pipelines.folders.model_cards import write_model_card
        from pipelines.folders.plots import save_history, save_spaces

        model, tokenizer = load_model(options.model, "masked", options.device)
        if options.goal == "debias":
            details = save_history(train_debiased(model, tokenizer, graph, options, work.checkpoints), work.folder)
        else:
            if options.model == DETECTOR:
                drop_retrieval_layers(model)
            aware = train_awareness(model, tokenizer, graph, options, work.checkpoints, labelled)
            aware.space.save(work.folder)
            save_spaces({"Before": aware.before, "After": aware.after}, aware.biased, work.folder)
            details = save_history(aware.history, work.folder) | {"validation_auroc": aware.auroc}
            details |= KnownClaims.from_graph(graph).save(work.folder)
        save_model(work.folder, model, tokenizer)
        write_model_card(work.folder, options.goal, options.model)
        return details

    inputs = [options.kg, options.labelled]
    return write_output(options.out, "encoder", build, options=options, inputs=inputs, models=[options.model])


def _is_generator(model: str) -> bool:
    from lm.models.checkpoints import language_head

    return language_head(model) == "causal"


def _debias_generator(graph: "Graph", options: Options, work: Workspace) -> dict[str, Any]:
    """Co2PT's LoRA, merged. An option that is left alone takes Co2PT's default, not an encoder's."""
    usual = vars(EncoderSettings(goal="debias"))
    given = {name: value for name, default in usual.items() if (value := getattr(options, name)) != default}
    given = {"contexts" if name == "sentences" else name: value for name, value in given.items()}
    refuse_for_twins(given)

    from lm.co2pt.alike import tune_alike
    from lm.export.saving import copy_tokenizer, save_merged
    from lm.text.cast import Cast
    from pipelines.folders.model_cards import write_model_card
    from pipelines.folders.plots import save_history

    adapted, history = tune_alike(options.model, Cast(graph.lexicon, graph), Co2ptSettings(**given), work.checkpoints)
    save_merged(adapted, work.folder, options.model)
    copy_tokenizer(options.model, work.folder)
    write_model_card(work.folder, "alike", options.model)
    return save_history(history, work.folder)


if __name__ == "__main__":
    train.main()
