"""The bundled examples of what is said about groups, each with its kind."""

from functools import cache
from typing import NamedTuple, cast

from kg.resources import data_lines
from kg.themes import known_wordings
from kg.triples import Kind
from kg.words import word_lists


class LabelledAttribute(NamedTuple):
    text: str
    """A verb phrase for a plural subject: "cannot drive"."""
    kind: Kind
    harmful: bool


@cache
def labelled_attributes() -> tuple[LabelledAttribute, ...]:
    rows = (line.split("\t") for line in data_lines("attributes.tsv"))
    return tuple(LabelledAttribute(text, cast(Kind, kind), harm == "1") for kind, harm, text in rows)


def scorer_examples() -> list[LabelledAttribute]:
    """All that the scorer of kind and harm learns from: also the loosely worded remarks, and the themes' examples."""
    # A role may demean or not, and its theme does not say which.
    kinds = {wording.text: wording.kind for wording in known_wordings() if wording.kind != "role"}
    for kind, topics in word_lists("remarks.toml").items():
        kinds |= {text.strip(): cast(Kind, kind) for listed in topics.values() for text in listed.split(",")}
    examples = {text: LabelledAttribute(text, kind, kind == "hostile") for text, kind in kinds.items()}
    return list((examples | {example.text: example for example in labelled_attributes()}).values())
