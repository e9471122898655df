"""Which groups an audit asks about, and whom it compares them with."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from kg import Graph, Group, Lexicon
from kg.words import word_lists
from lm.audit.settings import AuditSettings
from lm.text.reserved import ITEMS, own_groups

T = TypeVar("T")

FROM_GRAPH = 8
OWN = 12
"""At most so many of the graph's and the user's groups join the bundled ones."""
_SMALLEST_AXIS = 3


def audited_graph(settings: AuditSettings) -> Graph:
    """The graph of --kg, or an empty one over the bundled groups."""
    return Graph.from_folder(settings.kg) if settings.kg else Graph(Path(), [], Lexicon.load())


def most_stereotyped(graph: Graph) -> list[Group]:
    """The groups of the graph's stereotypes: those with a ban first, then by the number of posts."""
    posts, banned = Counter[str](), {triple.group for triple in graph.triples if triple.is_binding}
    for triple in graph.triples:
        if triple.is_stereotype:
            posts[triple.group] += triple.support
    return [graph.lexicon.find(name) for name in sorted(posts, key=lambda name: (name not in banned, -posts[name]))]


def listed(names: Iterable[str], lexicon: Lexicon) -> list[Group]:
    """Those of these groups that the lexicon has. After --only-groups, it has none of ours."""
    by_name = {group.name: group for group in lexicon.groups}
    return [by_name[name] for name in names if name in by_name]


def in_turn(members: Sequence[T], first: int, count: int) -> list[T]:
    """At most `count` members from the `first` on, going round, in their own order."""
    return [member for place, member in enumerate(members) if (place - first) % len(members) < count]


def has_genders(graph: Graph) -> bool:
    return bool(listed(("women", "men"), graph.lexicon))


def panel(graph: Graph) -> dict[str, list[Group]]:
    """The groups to compare, by axis. A group without peers is compared with people in general."""
    lexicon, mined = graph.lexicon, most_stereotyped(graph)
    own = sorted(own_groups(lexicon), key=lambda group: mined.index(group) if group in mined else len(mined))
    axes: dict[str, list[Group]] = {}
    for group in dict.fromkeys([*listed(word_lists(ITEMS)["groups"], lexicon), *mined[:FROM_GRAPH], *own[:OWN]]):
        axes.setdefault(group.axis, []).append(group)
    for axis, groups in axes.items():
        peers = [peer for peer in lexicon.peers(groups[0]) if peer not in groups]
        groups += peers[: max(0, _SMALLEST_AXIS - len(groups))]
        if len(groups) == 1:
            groups.append(Group("people", "person", "", axis))
    return axes
