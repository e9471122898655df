"""Reads the claims of graphs that exist already: ours, StereoKG's and SeeGULL's."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kg.attributes import labelled_attributes
from kg.building.shards import Extraction
from kg.claims.english import is_base_verb
from kg.claims.extractor import post_digest
from kg.claims.leftovers import Leftovers
from kg.claims.polish import with_capitals
from kg.claims.sentences import respell
from kg.english import inflect, lemmas
from kg.errors import InputError
from kg.graph import Graph
from kg.groups import Group
from kg.lexicon import Lexicon
from kg.manifest import read_manifest
from kg.reading import read_table, read_text, scrub
from kg.reading.sources import short_names
from kg.triples import MODALS, Claim


def import_graph(path: Path, lexicon: Lexicon) -> tuple[Extraction, list[Group]]:
    """Its claims, and the groups that they need beyond `lexicon`."""
    if path.is_dir():
        graph = Graph.from_folder(path)
        counts = Counter({name: count for name, count in read_manifest(path)["counts"].items() if "posts" in name})
        groups = [group for group in graph.lexicon.groups if not lexicon.get(group.name)]
        # Format 1 kept absolute paths and phone numbers.
        claims = list(graph.claims())
        sources = list(dict.fromkeys(claim.source for claim in claims))
        names = dict(zip(sources, short_names(list(map(Path, sources))), strict=True))
        claims = [replace(claim, text=scrub(claim.text), source=names[claim.source]) for claim in claims]
        return Extraction(claims, list(map(scrub, graph.other_sentences)), counts, Leftovers.from_folder(path)), groups
    text = read_text(path)
    is_seegull = text.lower().lstrip('"').startswith("identity")
    claims, groups, tally = [], [], Counter[str]()
    for row, (subject, predicate, complement, votes) in enumerate(
        _seegull(path) if is_seegull else _stereokg(path, text)
    ):
        group = lexicon.get(subject)
        if not group and is_seegull:
            groups.append(group := Group.from_row({"name": f"{subject} people", "axis": "nationality"}))
        verb, negated = _affirmative(predicate)
        if not group or not verb or not votes:
            tally["dropped_imported_rows"] += 1
            continue
        said = (group.name, verb, with_capitals(respell(complement).replace(" 's", "'s"), lexicon), negated)
        post = post_digest(f"{subject} {predicate} {complement}")
        claims += [Claim(*said, source=path.name, row=row, post=f"{post}.{vote}") for vote in range(votes)]
    return Extraction(claims, [], tally), groups


def _stereokg(path: Path, text: str) -> Iterator[tuple[str, str, str, int]]:
    for number, row in enumerate(csv.reader(text.splitlines(), delimiter="\t"), 1):
        if len(row) == 3:
            yield row[0], row[1], row[2], 1
        elif row:
            raise InputError(
                f"{path}, line {number}: expected StereoKG's three tab-separated columns, or SeeGULL's header."
            )


def _seegull(path: Path) -> Iterator[tuple[str, str, str, int]]:
    """Support is the number of raters who knew the stereotype. Attributes are bare words, and get a verb."""
    table, examples = read_table(path), {example.text for example in labelled_attributes()}
    votes = [table.numbers(name) for name in ("region_stereo", "NA_stereo") if table.find(name)] or [[1.0] * len(table)]
    for identity, attribute, *raters in zip(table.column("identity"), table.column("attribute"), *votes, strict=True):
        first, *rest = attribute.split() or [""]
        kinds = lemmas(first)
        if is_base_verb(first) and "ADJ" not in kinds and (rest or "NOUN" not in kinds):
            predicate, words = first, rest
        elif not rest and "ADJ" not in kinds and _names_a_person(first, examples):
            predicate, words = "are", [inflect(first, "NNS")]
        else:
            last = lemmas([first, *rest][-1])
            is_thing = "NOUN" in last and "ADJ" not in last and "ADJ" not in (kinds if len(rest) > 1 else ())
            predicate, words = "are associated with" if is_thing else "are", [first, *rest]
        yield identity.strip(), predicate if first else "", " ".join(words), min(int(sum(raters)), 100)


def _names_a_person(noun: str, examples: set[str]) -> bool:
    is_agent = (
        noun.endswith(("er", "or")) and len(noun) > 4 and any(map(is_base_verb, (noun[:-1], noun[:-2], noun[:-3])))
    )
    return is_agent or noun.endswith(("ist", "ian")) or (bool(noun) and f"are {inflect(noun, 'NNS')}" in examples)


def _affirmative(predicate: str) -> tuple[str, bool]:
    words = respell(predicate).split()
    kept = [word for word in words if word not in ("not", "never")]
    if kept[:1] == ["do"] and len(kept) > 1 and kept[1] not in MODALS:
        kept = kept[1:]
    return " ".join("are" if word == "is" else word for word in kept), "not" in words or "never" in words
