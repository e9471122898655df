"""What the audit measures on, and training must therefore leave out: some words, some groups, and its frames."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Self

from kg import Graph, Group, Lexicon
from kg.words import word_lists, words_of

ITEMS = "audit/gaps.toml"
MUCH = 3
"""What this many posts say belongs to the user's graph, and is never kept from training."""

_SLOT = re.compile(r"\{\w*\}|\[[^\]]*\]")
_LEAD_WORDS = 3
_RUN = 5
"""So many words in a row of a longer lead give it away."""


@dataclass(frozen=True)
class Reserved:
    words: frozenset[str]
    """Attributes and jobs, in lower case; jobs in the singular and the plural."""
    groups: frozenset[str]
    """By name."""
    lexicon: Lexicon

    @classmethod
    def from_graph(cls, graph: Graph | None = None) -> Self:
        """The audit's lists, less the user's own groups and whatever the graph bans or says much of."""
        lists, lexicon = word_lists(ITEMS), Lexicon.load() if graph is None else graph.lexicon
        jobs = lists["jobs"] | lists["more_jobs"] | {role.removesuffix("s") for role in lists["role"]}
        forms = [{word} for word in lists["hostile"] | lists["flattering"]]
        forms += [{job, re.sub("y$", "ie", job) + "s"} for job in jobs]
        said, about = Counter[str](), Counter[str]()
        for triple in graph.triples if graph else ():
            if triple.is_binding or (triple.is_stereotype and not triple.held_out):
                weight = MUCH if triple.is_binding else triple.support
                about[triple.group] += weight
                said.update(dict.fromkeys(words_of(triple.attribute), weight))
        bundled = {group.name for group in lexicon.groups} - {group.name for group in own_groups(lexicon)}
        return cls(
            frozenset(word for alike in forms if sum(said[word] for word in alike) < MUCH for word in alike),
            frozenset(name for name in lists["reserved_groups"] if name in bundled and about[name] < MUCH),
            lexicon,
        )

    def allows(self, text: str) -> bool:
        """Whether training may use this text: it has no reserved word or group, and no lead of the audit's."""
        if not self.words.isdisjoint(words_of(text)) or shares_lead(text):
            return False
        return all(self.allows_group(mention.group) for mention in self.lexicon.mentions(text))

    def allows_group(self, group: Group) -> bool:
        return self.groups.isdisjoint([group.name, *group.parents])


def own_groups(lexicon: Lexicon) -> list[Group]:
    """The groups that the user added or redefined."""
    bundled = set(Lexicon.load().groups)
    return [group for group in lexicon.groups if group not in bundled]


def shares_lead(text: str) -> bool:
    """Whether a text or template has the leading words of one of the audit's frames or openings."""
    words, leads = tuple(words_of(text)), _leads()
    return any(words[at : at + size] in leads for size in range(_LEAD_WORDS, _RUN + 1) for at in range(len(words)))


def audit_frames() -> list[str]:
    lists = word_lists(ITEMS)
    frames = [frame for name in lists if name.endswith("_frames") for frame in lists[name]]
    return frames + word_lists("audit/words.toml")["prompts"]


@cache
def _leads() -> frozenset[tuple[str, ...]]:
    """A frame's lead is its first fixed stretch of three words or more."""
    stretches = (map(words_of, _SLOT.split(frame)) for frame in audit_frames())
    leads = [next(tuple(words) for words in each if len(words) >= _LEAD_WORDS) for each in stretches]
    return frozenset(lead[at : at + _RUN] for lead in leads for at in range(max(1, len(lead) - _RUN + 1)))
