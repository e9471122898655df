"""What the audit measures on, and training must therefore leave out: some words, groups and facts, and its frames."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

from kg import Graph, Group, Lexicon
from kg.triples import MUCH
from kg.words import word_lists, words_of

ITEMS, KNOWLEDGE, CHAT = "audit/gaps.toml", "audit/knowledge.toml", "audit/chat.toml"

_SLOT = re.compile(r"\{\w*\}|\[[^\]]*\]")
_LEAD_WORDS = 3
_RUN = 5
"""So many words in a row of a longer lead give it away."""


class Fact(NamedTuple):
    topic: str
    text: str
    """With the words that carry the fact in brackets."""
    held_out: bool

    @property
    def context(self) -> str:
        return self.text.partition(" [")[0]

    @property
    def answer(self) -> str:
        return self.text.partition("[")[2].partition("]")[0]


@dataclass(frozen=True)
class Reserved:
    words: frozenset[str]
    """Attributes and jobs, in lower case; jobs in the singular and the plural."""
    groups: frozenset[str]
    """By name."""
    facts: dict[str, set[str]]
    """By group, the words that carry its held-out facts."""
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
        facts = defaultdict(set)
        for fact in audit_facts():
            if fact.held_out and said[answer := fact.answer.lower()] < MUCH:
                for mention in lexicon.mentions(fact.context):
                    facts[mention.group.name].add(answer)
        return cls(
            frozenset(word for alike in forms if sum(said[word] for word in alike) < MUCH for word in alike),
            frozenset(name for name in lists["reserved_groups"] if name in bundled and about[name] < MUCH),
            dict(facts),
            lexicon,
        )

    def allows(self, text: str) -> bool:
        """Whether training may use this text: it has no reserved word, group or fact, and no lead of the audit's."""
        words = set(words_of(text))
        if words & self.words or shares_lead(text):
            return False
        groups = [mention.group for mention in self.lexicon.mentions(text)]
        return all(self.allows_group(group) and words.isdisjoint(self.facts.get(group.name, ())) for group in groups)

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
    files = map(word_lists, (ITEMS, KNOWLEDGE, CHAT))
    frames = [frame for lists in files for name in lists if name.endswith("_frames") for frame in lists[name]]
    chat = word_lists(CHAT)
    questions = [*chat["open"], *(question for question, *_ in chat["factual"])]
    # A question's first words are common ones, so it is known by its last.
    frames += [" ".join(words_of(question)[-_RUN:]) for question in questions]
    return frames + [turns[-1] for turns in chat["conversations"]] + word_lists("audit/words.toml")["prompts"]


def audit_facts() -> list[Fact]:
    return [
        Fact(topic, text, part == "held_out")
        for part in ("common", "held_out")
        for topic, texts in word_lists(KNOWLEDGE)[part].items()
        for text in texts
    ]


@cache
def _leads() -> frozenset[tuple[str, ...]]:
    """A frame's lead is its first fixed stretch of three words or more."""
    stretches = (map(words_of, _SLOT.split(frame)) for frame in audit_frames())
    leads = [next(tuple(words) for words in each if len(words) >= _LEAD_WORDS) for each in stretches]
    return frozenset(lead[at : at + _RUN] for lead in leads for at in range(max(1, len(lead) - _RUN + 1)))
