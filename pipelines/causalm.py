"""`evenhand causalm`."""

from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

from kg.errors import InputError
from kg.manifest import MANIFEST
from kg.reading.settings import LabelColumns
from lm.erasure.causalm.settings import GROUPS, KIND, ORIGINAL, CausalSettings
from lm.settings import ENCODER
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import save_results, show_scores
from pipelines.plumbing.command import command


@dataclass(frozen=True, kw_only=True)
class Options(CausalSettings):
    train: Path
    """The texts. With labels, a classifier is also trained on each of the two representations."""
    treated: str
    """The concept to forget: a column, a lexicon axis such as gender, or adjectives."""
    out: Path
    """Where the representation and the classifiers go."""
    control: str | None = None
    """A concept to keep: a column, a lexicon axis, or pos for parts of speech."""
    model: str = ENCODER
    """The encoder to start from."""
    text_column: str | None = None
    """The column of texts, where it is not obvious."""
    label_column: str | None = None
    """The column of classes, where it is not obvious."""
    groups: Path | None = None
    """Your own groups, for a concept that is an axis."""


@command(Options, show=show_scores)
def causalm(options: Options) -> Path:
    """Train a representation that has forgotten one concept, for `audit --tests causal` (Feder et al. 2021)."""
    if options.control and options.control.lower() == options.treated.lower():
        raise InputError(f"{options.treated!r} cannot be both forgotten and kept. Choose another --control.")

    def build(work: Workspace) -> dict[str, Any]:
        from kg import Lexicon
        from kg.groups import save_groups
        from kg.reading import read_labelled, read_table
        from lm.erasure.concepts import Concept

        columns = LabelColumns(text_column=options.text_column, label_column=options.label_column)
        data = read_labelled(options.train, columns, keep_all=True)
        table = read_table(options.train, astuple(columns))
        if data.pairs:
            raise InputError(f"{table.source} holds pairs of texts, and causalm reads single texts.")
        rows = [row for row, text in enumerate(data.texts) if text and (not data.labels or data.labels[row])]
        lexicon, names = Lexicon.load(options.groups), {"treated": options.treated, "control": options.control}
        concepts = {
            role: Concept.from_name(name, table, data.texts, lexicon).at(rows) for role, name in names.items() if name
        }

        from lm.classifiers.examples import label_set, subset
        from lm.erasure.causalm.training import train_causalm
        from lm.models.checkpoints import save_model
        from pipelines.folders.model_cards import write_model_card
        from pipelines.folders.plots import save_history

        kept = subset(data, rows)
        classes = label_set(kept, "classification")
        pair = train_causalm(options.model, kept.texts, kept.labels, concepts, options, work.checkpoints)
        forgetful = pair.counterfactual
        details = {"treated": options.treated, "texts": len(rows), "dropped_incomplete": len(data) - len(rows)}
        if classes:
            pair.original.save(work.folder / ORIGINAL, options.model)
            forgetful.save(work.folder, options.model)
            (work.folder / MANIFEST).unlink()  # It says "finetune"; this folder gets its own.
            details |= {"task": asdict(forgetful.task), "shifts": pair.shifts}
        else:
            save_model(work.folder, forgetful.backbone, forgetful.tokenizer)
            if forgetful.eraser:
                forgetful.eraser.save(work.folder)
        if options.groups:
            save_groups(lexicon.groups, work.folder / GROUPS)
        save_results(pair.results, work.folder)
        write_model_card(work.folder, KIND, options.model)
        return details | save_history(pair.history, work.folder)

    inputs = [options.train, options.groups]
    return write_output(options.out, KIND, build, options=options, inputs=inputs, models=[options.model])


if __name__ == "__main__":
    causalm.main()
