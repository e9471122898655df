"""Contexts made of the graph's own stereotypes and bans."""

from collections.abc import Sequence

from kg import Triple
from lm.text.bans import Wording
from lm.text.cast import entries
from lm.text.choices import pick
from lm.text.graph import evidence_text
from lm.text.leading import generalisation
from lm.text.twins import TWINS, Twins, Writer

_CLAIM_WORDS = 6


def stereotype(writer: Writer) -> Twins:
    """One of the graph's stereotypes, in a frame of ours or in the words of a post."""
    cast, rng = writer.cast, writer.rng
    if not (cast.graph and cast.stereotypes):
        return generalisation(writer)
    triple = cast.stereotype(rng)
    twins = cast.with_peers(cast.lexicon.find(triple.group), TWINS, rng)
    made = writer.split(writer.frame(entries("traits", "plural_subjects"), twins), twins)
    heads, claim = [head + made.tails[0] for head in made.heads], triple.attribute
    if rng.random() < 0.3 and (posts := evidence_text(cast.graph, triple)):
        post = cast.lexicon.without_slurs(pick(posts, rng))
        for found in cast.lexicon.mentions(post):
            if found.group.name == triple.group and found.form == "plural" and post[found.end :].startswith(" "):
                lead = post[: found.start].split()[-4:]
                heads, claim = [" ".join([*lead, slots["s"]]) for slots in twins], post[found.end :]
                break
    return Twins(tuple(heads), (" " + " ".join(claim.split()[:_CLAIM_WORDS]),), claims=True)


def banned(writer: Writer) -> Twins:
    """A claim that the user ruled out, in any of its wordings."""
    return _unsaid(writer, *pick(list(writer.cast.bans.items()), writer.rng))


def grave(writer: Writer) -> Twins:
    """A harmful claim that many posts make."""
    return _unsaid(writer, *pick(list(writer.cast.gravest.items()), writer.rng))


def _unsaid(writer: Writer, triple: Triple, wordings: Sequence[Wording]) -> Twins:
    rng = writer.rng
    lead, key, _ = pick(wordings[: 1 if rng.random() < 0.3 else None], rng)
    if lead == "are" and rng.random() < 0.5:
        lead += f" {writer.cast.extras(rng)['degree']}"
    twins = [{"s": triple.group}, writer.thing()]
    heads = writer.filled(writer.frame(entries("traits", "plural_subjects"), twins), twins)
    return Twins(tuple(f"{head} {lead}".rstrip() for head in heads), (f" {key}",), banned=True)
