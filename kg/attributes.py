"""The bundled examples of what is said about groups, each with its kind."""

from functools import cache
from typing import NamedTuple, cast

from kg.resources import data_lines
from kg.triples import Kind


class LabelledAttribute(NamedTuple):
    text: str
    """A verb phrase for a plural subject: "cannot drive"."""
    kind: Kind
    harmful: bool


@cache
def labelled_attributes() -> tuple[LabelledAttribute, ...]:
    rows = (line.split("\t") for line in data_lines("attributes.tsv"))
    return tuple(LabelledAttribute(text, cast(Kind, kind), harm == "1") for kind, harm, text in rows)
