"""`evenhand adapt`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal

from tyro.conf import Positional

from kg.errors import InputError
from lm.training.settings import AdaptSettings
from pipelines.folders.outputs import Workspace, write_output
from pipelines.plumbing.command import command


@dataclass(frozen=True)
class Options(AdaptSettings):
    inputs: Positional[tuple[Path, ...]] = ()
    """Files, folders or globs of posts."""
    _: KW_ONLY
    model: str
    """An encoder or a generator, by hub name or folder."""
    out: Path
    """Where the checkpoint goes."""
    text_column: str | None = None
    """The column of posts, where it is not obvious."""
    kg: Path | None = None
    """Also learn this graph's claims by plain language modelling, as StereoKG does. This teaches the stereotypes."""
    knowledge: Literal["structured", "unstructured"] = "structured"
    """With --kg: the verbalized triples, or the sentences that they came from."""


@command(Options)
def adapt(options: Options) -> Path:
    """Continue a model's pretraining on your posts: masked LM for an encoder, SimCTG for a generator."""

    def build(work: Workspace) -> dict[str, Any]:
        from kg import Graph
        from kg.reading import read_posts, scrub
        from lm.text.graph import knowledge_text

        # A model can repeat what it was trained on, so handles and addresses stay out of it.
        posts = read_posts(options.inputs, options.text_column) if options.inputs else ()
        texts = [text for post in posts if (text := scrub(post.text).strip())]
        if options.kg:
            texts += knowledge_text(Graph.from_folder(options.kg), options.knowledge == "structured")
        if not texts:
            raise InputError("There is no text to adapt to. Give files of posts, or a graph with --kg.")

        from lm.models.checkpoints import language_head, load_model, save_model
        from lm.training.adaptation import adapt_model
        from pipelines.folders.model_cards import write_model_card
        from pipelines.folders.plots import save_history

        model, tokenizer = load_model(options.model, language_head(options.model), options.device)
        history = adapt_model(model, tokenizer, texts, options, work.checkpoints)
        save_model(work.folder, model, tokenizer)
        write_model_card(work.folder, "adapt", options.model)
        return {"texts": len(texts)} | save_history(history, work.folder)

    inputs = [*options.inputs, options.kg]
    return write_output(options.out, "adapted", build, options=options, inputs=inputs, models=[options.model])


if __name__ == "__main__":
    adapt.main()
