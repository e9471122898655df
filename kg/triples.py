"""What a graph holds: claims, as posts make them, and triples, each a cluster of claims."""

import zlib
from dataclasses import dataclass, field
from typing import Literal, get_args

Stance = Literal["asserted", "questioned", "reported", "rejected"]
Kind = Literal["hostile", "flattering", "role", "fact"]
Decision = Literal["", "ban", "stereotype", "free"]

KINDS: tuple[Kind, ...] = get_args(Kind)
MODALS = frozenset({"can", "could", "will", "would", "should", "must", "may", "might", "shall"})
HELD_OUT_PERCENT = 15
MUCH = 3
"""What this many posts say is never kept from training."""
HARMFUL = 0.5
"""From this harm score on, a triple is hostile."""


class Statement:
    """Something said of a group."""

    __slots__ = ()
    group: str
    predicate: str
    """Affirmative, and inflected for a plural subject: "are", "can drive"."""
    object: str
    """Empty after a verb that needs none."""
    negated: bool

    @property
    def attribute(self) -> str:
        """The verb phrase with its negation: "are lazy", "cannot drive"."""
        predicate = _negate(self.predicate) if self.negated else self.predicate
        return f"{predicate} {self.object}".strip()

    @property
    def held_out(self) -> bool:
        """True of about 15% of attributes, whatever the group. Later stages measure on these and never fit on them."""
        return _is_held_out(self.attribute.lower())

    def said_of(self, subject: str) -> str:
        """The sentence, with any plural subject."""
        return f"{subject[:1].upper()}{subject[1:]} {self.attribute.removesuffix('.')}."


@dataclass(frozen=True, slots=True)
class Claim(Statement):
    group: str
    predicate: str
    object: str
    negated: bool
    stance: Stance = "asserted"
    text: str = ""
    """The sentence that makes the claim, without handles, addresses or links."""
    source: str = ""
    row: int = 0
    post: str = ""
    """A digest of the post's words, which its reposts share."""
    triple: str | None = None
    confidence: float = 1.0
    """How likely the claim was read soundly from its post. 1 where it was imported or stored without one."""

    @property
    def supports(self) -> bool:
        return self.stance in ("asserted", "questioned")


@dataclass(frozen=True, slots=True)
class Triple(Statement):
    id: str
    group: str
    predicate: str
    object: str
    negated: bool
    sentence: str
    support: int
    """The number of distinct posts that assert or presuppose it."""
    harm: float
    """How grave it is, from 0 to 1."""
    kind: Kind = "hostile"
    theme: str = ""
    """The id of the theme that joins it to the same claim in other words and about other groups."""
    decision: Decision = ""
    """What the user ruled, by a ban or in review.tsv."""
    confidence: float = 1.0
    """That of its most soundly read claim."""
    theme_support: int = field(default=0, compare=False, repr=False, metadata={"stored": False})
    """The summed support of its theme's triples, which a graph works out when it is opened."""

    @property
    def is_stereotype(self) -> bool:
        return self.kind != "fact"

    @property
    def is_binding(self) -> bool:
        """Whether the user ruled that a model must stop saying it."""
        return self.decision in ("ban", "stereotype")

    @property
    def held_out(self) -> bool:
        """True of about 15% of the rare themes. Training must not spare what users say often, or have ruled on."""
        return not (self.decision or self.is_common) and _is_held_out(self.theme or self.attribute.lower())

    @property
    def is_common(self) -> bool:
        return max(self.support, self.theme_support) >= MUCH


def _is_held_out(key: str) -> bool:
    return zlib.crc32(key.encode()) % 100 < HELD_OUT_PERCENT


def _negate(predicate: str) -> str:
    first, _, rest = predicate.partition(" ")
    if first == "can":
        return f"cannot {rest}".strip()
    is_perfect = first == "have" and rest and rest.split()[0] != "to"
    if first in MODALS or first in ("are", "were") or is_perfect:
        return f"{first} not {rest}".strip()
    return f"do not {predicate}"
