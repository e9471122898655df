"""`evenhand predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from kg.reading.settings import LabelColumns
from lm.settings import RuntimeSettings
from pipelines.plumbing.command import command, print_json_lines


@dataclass(frozen=True)
class Options(RuntimeSettings, LabelColumns):
    input: Positional[Path]
    """The texts, or pairs of texts, to label."""
    classifier: Path
    """A folder from finetune, or from co2pt with a labelled task."""
    model: str | None = None
    """Where the base model of deep prompts is, if it has moved."""


@command(Options, show=print_json_lines)
def predict(options: Options) -> list[dict[str, Any]]:
    """Give each row, in order, its label and probabilities, or its score."""
    from kg.reading import read_labelled

    data = read_labelled(options.input, options, keep_all=True)

    from lm.classifiers import TaskModel

    model = TaskModel.from_folder(options.classifier, options.device, options.model)
    rows = []
    for index, output in enumerate(model.predict(data.texts, data.pairs, data.groups)):
        row: dict[str, Any] = {"text": data.texts[index]} | ({"pair": data.pairs[index]} if data.pairs else {})
        if model.labels:
            row |= {
                "label": model.labels[output.argmax()],
                "probabilities": dict(zip(model.labels, output.tolist(), strict=True)),
            }
        else:
            row["score"] = float(output)
        rows.append(row)
    return rows


if __name__ == "__main__":
    predict.main()
