"""`evenhand constrain`."""

import json
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tyro.conf import Positional

from kg.errors import InputError
from kg.progress import log
from kg.reading.settings import LabelColumns
from lm.settings import RuntimeSettings, Share
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import save_results, show_scores
from pipelines.plumbing.command import command

if TYPE_CHECKING:
    import numpy as np

    from kg.reading import Labelled
    from lm.constraints import Predictions

_PROBABILITY = "probabilities."


class ConstraintsUnmet(InputError):
    """A constraint was not met. The folder is written all the same."""


@dataclass(frozen=True)
class Options(RuntimeSettings, LabelColumns):
    input: Positional[Path]
    """The corpus to label, with each row's group. If it has labels, accuracy is reported."""
    _: KW_ONLY
    out: Path
    """Where predictions.jsonl, constraints.json and results.json go."""
    classifier: Path | None = None
    """A folder from finetune or co2pt. Without one, the input has a column probabilities.LABEL for each label."""
    train: Path | None = None
    """The labelled training data, whose shares of each label by group the predictions must keep."""
    margin: Share | None = None
    """How far a share may stray from the training data's. Default: 0.02, or one row's worth for a rare label."""
    constraints: Path | None = None
    """Your own table of label, group, low and high, in place of the training data's shares."""
    strict: bool = True
    """Exit non-zero if a constraint cannot be met. --no-strict only says so."""


@command(Options, show=show_scores)
def constrain(options: Options) -> Path:
    """Label a corpus so that no group's share of a label strays from its bounds (Zhao et al. 2017)."""
    if not (options.train or options.constraints):
        raise InputError("Give the training data with --train, or your own bounds with --constraints.")

    def build(work: Workspace) -> dict[str, Any]:
        from kg.reading import read_labelled
        from lm.constraints import constrained_labels, read_constraints, training_constraints
        from lm.constraints.results import outcomes, result_rows

        data = read_labelled(options.input, options, keep_all=True)
        reference = read_labelled(options.train, options) if options.train else None
        predictions = _predictions(data, options)
        training = predictions.count_training(reference.labels, reference.groups) if reference else None
        if options.constraints:
            constraints = read_constraints(options.constraints, predictions)
        elif training is not None:
            constraints = training_constraints(predictions, training, options.margin)
        chosen = constrained_labels(predictions, constraints)
        checked = outcomes(predictions, constraints, chosen)
        with (work.folder / "predictions.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(line) + "\n" for line in _lines(data, predictions, chosen))
        (work.folder / "constraints.json").write_text(json.dumps(checked, indent=1) + "\n", encoding="utf-8")
        # Beside ready-made probabilities, a column of labels may be the classifier's own and not the truth.
        own = not options.classifier and data.labels == [predictions.labels[at] for at in predictions.first]
        save_results(
            result_rows(predictions, chosen, None if own else data.labels, training, options.seed), work.folder
        )
        return {"rows": len(data)}

    inputs = [options.input, options.classifier, options.train, options.constraints]
    folder = write_output(options.out, "constrained", build, options=options, inputs=inputs)
    checked = json.loads((folder / "constraints.json").read_text(encoding="utf-8"))
    if unmet := [each for each in checked if not each["met"]]:
        listing = "; ".join(
            "{label} in {group} is {after:.3f}, not {low:.3f} to {high:.3f}".format(**each) for each in unmet[:5]
        )
        message = f"{len(unmet)} of {len(checked)} constraints were not met: {listing}. See {folder}/constraints.json."
        if options.strict:
            raise ConstraintsUnmet(message)
        log.warning("%s", message)
    return folder


def _predictions(data: "Labelled", options: Options) -> "Predictions":
    import numpy as np

    from kg.reading import read_table
    from lm.constraints import Predictions

    if not data.groups:
        raise InputError(f"{options.input} has no column of groups. Name it with --group-column.")
    if options.classifier:
        from lm.classifiers import TaskModel

        model = TaskModel.from_folder(options.classifier, options.device)
        if not model.labels:
            raise InputError(f"{options.classifier} predicts scores, and constraints apply to classes.")
        return Predictions.from_rows(model.predict(data.texts, data.pairs, data.groups), model.labels, data.groups)
    table = read_table(options.input, [getattr(options, field.name) for field in fields(LabelColumns)])
    names = [name for name in table.names if name.lower().startswith(_PROBABILITY)]
    if len(names) < 2:
        raise InputError(f"Give --classifier, or add a column {_PROBABILITY}LABEL for each label to {table.source}.")
    labels = [name[len(_PROBABILITY) :] for name in names]
    return Predictions.from_rows(np.transpose([table.numbers(name) for name in names]), labels, data.groups)


def _lines(data: "Labelled", predictions: "Predictions", chosen: "np.ndarray") -> Iterator[dict[str, Any]]:
    names, first = predictions.labels, predictions.first
    for row, (text, group) in enumerate(zip(data.texts, data.groups or (), strict=True)):
        pair = {"pair": data.pairs[row]} if data.pairs else {}
        yield {"text": text, **pair, "group": group, "label": names[chosen[row]], "unconstrained": names[first[row]]}


if __name__ == "__main__":
    constrain.main()
