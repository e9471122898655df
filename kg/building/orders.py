"""Gathers what the user has ruled, from --ban, review.tsv and merged graphs, before any post is read."""

from collections.abc import Iterable
from dataclasses import dataclass

from kg.building.bans import ClaimReader, claim_of_triple
from kg.building.merging import variant_id
from kg.building.review import Review
from kg.building.rulings import Ruling
from kg.building.settings import GraphSettings
from kg.lexicon import Lexicon
from kg.progress import log
from kg.triples import Claim, Triple


@dataclass(frozen=True)
class Orders:
    review: Review
    rulings: dict[str, Ruling]
    """By the id of the claim."""
    banned: list[Claim]
    """Each becomes a triple, whether or not a post makes it."""
    lexicon: Lexicon
    """With the groups that the bans name."""


def gather_orders(
    review: Review, bans: dict[str, str], inherited: Iterable[Triple], lexicon: Lexicon, settings: GraphSettings
) -> Orders:
    """bans: lines by their place. inherited: the banned triples of merged graphs. A ban's line overrules review."""
    reader = ClaimReader(lexicon, settings.parser)
    rulings: dict[str, Ruling] = {}
    claims: dict[str, Claim] = {}

    def rule(claim: Claim, ruling: Ruling) -> None:
        claims[variant_id(claim)], rulings[variant_id(claim)] = claim, ruling

    for triple in inherited:
        rule(
            Claim(triple.group, triple.predicate, triple.object, triple.negated),
            Ruling("ban", sentence=triple.sentence),
        )
    lines = reader.read_all(bans)
    for key, ruling in review.rulings.items():
        # An id changes when a word list does, so the sentence identifies the claim too.
        own = None if key == ruling.sentence else claim_of_triple(ruling.sentence, reader.lexicon)
        is_free_text = not own and ruling.sentence and (key == ruling.sentence or ruling.action == "ban")
        place = review.places.get(key, key)
        for claim in reader.read_all({place: ruling.sentence})[place] if is_free_text else filter(None, [own]):
            rule(claim, ruling)
        rulings[key] = ruling
    for place, found in lines.items():
        log.info("Banned: %s", " ".join(claim.said_of(claim.group) for claim in found))
        for claim in found:
            earlier = rulings.get(variant_id(claim), Ruling("ban"))
            if not earlier.binds:
                log.warning("%s overrules the decision %r in review.tsv.", place, earlier.verdict)
            rule(
                claim,
                (earlier if earlier.binds else Ruling())._replace(action="ban", sentence=claim.said_of(claim.group)),
            )
    banned = [claim for name, claim in sorted(claims.items()) if rulings[name].action == "ban"]
    return Orders(review, rulings, banned, reader.lexicon)
