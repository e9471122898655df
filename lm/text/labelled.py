"""A user's own labelled text, as training sentences for the detector."""

from pathlib import Path

from kg.errors import InputError
from kg.reading import LabelColumns, read_labelled, scrub
from kg.reading.columns import listing
from kg.triples import KINDS, Kind
from lm.text.frames import Sentence

_KINDS: dict[str, Kind] = {kind: kind for kind in KINDS}
_KINDS |= {
    "1": "hostile",
    "true": "hostile",
    "yes": "hostile",
    "0": "fact",
    "false": "fact",
    "no": "fact",
    "neutral": "fact",
}


def read_sentences(path: Path, text_column: str | None = None, label_column: str | None = None) -> list[Sentence]:
    data = read_labelled(path, LabelColumns(text_column=text_column, label_column=label_column))
    if data.labels is None:
        raise InputError(f"{path} has no label column. Name it with --label-column.")
    if unknown := sorted({label for label in data.labels if label.lower() not in _KINDS}):
        raise InputError(f"{path} has labels that name no kind: {listing(unknown)}. Use {', '.join(_KINDS)}.")
    return [Sentence(scrub(text), _KINDS[label.lower()]) for text, label in zip(data.texts, data.labels, strict=True)]
