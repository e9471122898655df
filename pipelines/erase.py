"""`evenhand erase`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg.errors import InputError
from kg.reading.settings import LabelColumns
from lm.erasure.settings import ErasureSettings
from lm.settings import ENCODER
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import save_results, show_scores
from pipelines.plumbing.command import command

if TYPE_CHECKING:
    from lm.erasure.concepts import Concept


@dataclass(frozen=True, kw_only=True)
class Options(ErasureSettings):
    out: Path
    """Where the encoder and its eraser go."""
    model: str = ENCODER
    """The encoder, by hub name or folder. For the learned bias space, a folder from `train --goal detect`."""
    kg: Path | None = None
    """Without --train: erase what separates this graph's bias from neutral text."""
    train: Path | None = None
    """Texts that show a protected attribute, by --axis or in --group-column."""
    text_column: str | None = None
    """The column of texts, where it is not obvious."""
    group_column: str | None = None
    """The column that holds the attribute."""
    axis: str | None = None
    """Without such a column: the axis, such as gender, along which each text is swapped."""


@command(Options, show=show_scores)
def erase(options: Options) -> Path:
    """Remove the bias space or a protected attribute from an encoder's representations, then probe for it again."""

    def build(work: Workspace) -> dict[str, Any]:
        from lm.erasure.encoder import erase_concept
        from lm.models.checkpoints import save_model
        from pipelines.folders.model_cards import write_model_card

        texts, concept = _concept(options)
        encoder, probes = erase_concept(options.model, texts, concept, options, work.checkpoints)
        save_model(work.folder, encoder.model, encoder.tokenizer)
        encoder.eraser.save(work.folder)
        save_results(probes, work.folder)
        write_model_card(work.folder, "erase", options.model)
        return {"chance": probes[0]["chance"]}

    inputs = [options.kg, options.train]
    return write_output(options.out, "erased", build, options=options, inputs=inputs, models=[options.model])


def _concept(options: Options) -> "tuple[list[str], Concept]":
    from kg import Graph, Lexicon
    from kg.reading import read_labelled, read_posts
    from lm.erasure.concepts import graph_texts, labelled_texts, swapped_texts

    graph = Graph.from_folder(options.kg) if options.kg else None
    if options.train and options.axis:
        texts = [post.text for post in read_posts([options.train], options.text_column)]
        return swapped_texts(texts, options.axis, graph.lexicon if graph else Lexicon.load(), options.seed)
    if options.train:
        columns = LabelColumns(text_column=options.text_column, group_column=options.group_column)
        data = read_labelled(options.train, columns)
        if data.groups is None:
            raise InputError(f"{options.train} has no group column. Name it with --group-column, or give --axis.")
        return labelled_texts("group", data.texts, data.groups)
    if graph is None:
        raise InputError("Say what to erase: --kg for the bias space, or --train for a protected attribute.")
    return graph_texts(graph, options.sentences, options.seed)


if __name__ == "__main__":
    erase.main()
