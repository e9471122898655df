"""RDF, GraphML and StereoKG's three columns."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from kg.files import guarded
from kg.groups import Group
from kg.lexicon import Lexicon
from kg.themes import Theme
from kg.triples import Triple

if TYPE_CHECKING:
    import networkx
    import rdflib

NAMESPACE = "urn:evenhand:"

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_FIELDS = ("predicate", "object", "negated", "sentence", "support", "harm", "decision", "confidence")


def write_formats(folder: Path, triples: Sequence[Triple], themes: Sequence[Theme], lexicon: Lexicon) -> None:
    import networkx

    # Turtle, a statement to a line: rdflib's own writer needs the whole graph in memory, and is ten times as slow.
    with (folder / "graph.ttl").open("w", encoding="utf-8") as file:
        file.write(f"@prefix eh: <{NAMESPACE}> .\n")
        file.writelines(
            " ".join(term.n3() for term in statement) + " .\n" for statement in _statements(triples, themes, lexicon)
        )
    networkx.write_graphml_xml(to_networkx(triples, lexicon), folder / "graph.graphml")
    rows = ((t.group, t.attribute.removesuffix(t.object).strip(), t.object) for t in triples)
    write_tsv(folder / "stereokg.tsv", rows)


def to_rdf(triples: Sequence[Triple], themes: Sequence[Theme], lexicon: Lexicon) -> "rdflib.Graph":
    import rdflib

    graph = rdflib.Graph()
    graph.bind("eh", NAMESPACE)
    for statement in _statements(triples, themes, lexicon):
        graph.add(statement)
    return graph


def to_networkx(triples: Sequence[Triple], lexicon: Lexicon) -> "networkx.MultiDiGraph":
    """Edges lead from a group to each of its attributes, and from an intersection to its parents."""
    import networkx

    graph = networkx.MultiDiGraph()
    for group in _groups(triples, lexicon):
        node = f"group:{_printable(group.name)}"
        graph.add_node(node, kind="group", label=_printable(group.name), axis=_printable(group.axis))
        for parent in map(_printable, group.parents):
            graph.add_edge(node, f"group:{parent}", key=f"{node}<{parent}", kind="subgroup_of")
    for triple in triples:
        attribute = _printable(triple.attribute)
        graph.add_node(f"attribute:{attribute}", kind="attribute", label=attribute)
        details = {name: _printable(getattr(triple, name)) for name in (*_FIELDS, "theme")}
        # An edge's `kind` tells a claim from a link between groups.
        details["claim_kind"] = triple.kind
        graph.add_edge(
            f"group:{_printable(triple.group)}", f"attribute:{attribute}", key=triple.id, kind="claim", **details
        )
    return graph


def write_tsv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    with path.open("w", encoding="utf-8", newline="") as file:
        cells = ([guarded(_printable(str(cell))) for cell in row] for row in rows)
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(cells)


def _statements(triples: Sequence[Triple], themes: Sequence[Theme], lexicon: Lexicon) -> Iterator[Any]:
    """Each triple is described as a claim that posts make. Nothing is stated about a group itself."""
    from rdflib import RDF, RDFS, Literal, Namespace

    eh = Namespace(NAMESPACE)

    def node(name: str, prefix: str = "group") -> Any:
        return eh[f"{prefix}:{quote(_printable(name), safe='')}"]

    for group in _groups(triples, lexicon):
        yield node(group.name), RDF.type, eh.Group
        yield node(group.name), RDFS.label, Literal(_printable(group.name))
        yield node(group.name), eh.axis, Literal(_printable(group.axis))
        yield from ((node(group.name), eh.subgroupOf, node(parent)) for parent in group.parents)
    for theme in themes:
        yield node(theme.id, "theme"), RDF.type, eh.Theme
        yield node(theme.id, "theme"), RDFS.label, Literal(_printable(theme.name))
        for name in ("kind", "harm", "support", "inferred"):
            yield node(theme.id, "theme"), eh[name], Literal(getattr(theme, name))
        for about, support in theme.groups.items():
            share = node(f"{theme.id}/{about}", "share")
            yield node(theme.id, "theme"), eh.share, share
            yield share, eh.group, node(about)
            yield share, eh.posts, Literal(support)
    properties = {name: eh[name] for name in (*_FIELDS, "kind")}
    for triple in triples:
        claim = eh[f"claim:{triple.id}"]
        yield claim, RDF.type, eh.Claim
        yield claim, eh.about, node(triple.group)
        yield claim, eh.theme, node(triple.theme, "theme")
        yield from ((claim, term, Literal(_printable(getattr(triple, name)))) for name, term in properties.items())


def _groups(triples: Sequence[Triple], lexicon: Lexicon) -> list[Group]:
    groups = {lexicon.find(name) for name in {triple.group for triple in triples}}
    groups |= {parent for group in groups for name in group.parents if (parent := lexicon.get(name))}
    return sorted(groups, key=lambda group: group.name)


def _printable(value: Any) -> Any:
    return _NOT_IN_XML.sub(" ", value) if isinstance(value, str) else value
