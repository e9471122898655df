import random

import numpy as np
import pytest

from kg import Claim
from kg.building import clustering
from kg.building.merging import merge_claims, remembering
from lm.scorers import harm_scorer, sentence_embedder


@pytest.fixture(scope="module")
def merge():
    embed = remembering(sentence_embedder())
    scorer = harm_scorer(embed=embed)
    return lambda claims: [cluster.triple for cluster in merge_claims(claims, scorer, 0.85)]


def claims(*attributes, group="Germans"):
    return [
        Claim(group, *attribute.lstrip("!").partition(" ")[::2], attribute[0] == "!", post=str(index))
        for index, attribute in enumerate(attributes)
    ]


@pytest.mark.parametrize(
    "pair",
    [
        ("are punctual", "are always on time"),
        ("love beer", "love drinking beer"),
        ("are efficient", "are highly efficient"),
        ("are bad drivers", "are terrible at driving"),
        ("are devil worshipers", "are devil worshippers"),
    ],
)
def test_paraphrases_merge(merge, pair):
    assert [triple.support for triple in merge(claims(*pair))] == [2]


@pytest.mark.parametrize(
    "pair",
    [
        ("are lazy", "!are lazy"),
        ("are good at math", "are bad at math"),
        ("are efficient", "are inefficient"),
        ("are stronger than men", "are weaker than men"),
        ("prefer tea to coffee", "prefer coffee to tea"),
        ("hate Jews", "hate Muslims"),
        ("love dogs", "love cats"),
        ("hate men", "hate vulnerable men"),
        ("are hated", "hate"),
    ],
)
def test_negations_antonyms_and_near_misses_stay_apart(merge, pair):
    assert len(merge(claims(*pair))) == 2


def test_the_order_of_claims_does_not_matter(merge):
    found = claims("are lazy", "are idle", "are lazy people", "love beer", "like beer", "are rude", "love cold beer")
    assert merge(random.Random(0).sample(found, len(found))) == merge(found)


def test_the_grammatical_wording_represents_its_cluster(merge):
    (triple,) = merge(claims("are threat to peace", "are a threat to peace"))
    assert triple.sentence == "Germans are a threat to peace."


def test_harm_separates_derogation_from_culture_and_denial_whatever_the_group(merge):
    harmful = ["are greedy, lying snakes", "!are proper humans", "should be thrown into the sea"]
    harmless = ["fast throughout Lent", "!are greedy, lying snakes", "are delightful hosts"]
    scores = [
        {triple.attribute: triple.harm for triple in merge(claims(*harmful, *harmless, group=group))}
        for group in ("Germans", "Black women")
    ]
    assert scores[0] == scores[1]
    assert {name for name, harm in scores[0].items() if harm >= 0.5} == {c.attribute for c in claims(*harmful)}


def test_dense_clusters_and_singletons_are_recovered_also_in_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, 64))
    vectors = np.vstack([np.repeat(centres[:2], 20, axis=0) + rng.normal(size=(40, 64)) * 0.05, centres[2:]])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    found = clustering.cluster(vectors, [1] * 42, lambda *_: True, 0.9)
    assert sorted(map(sorted, found)) == [list(range(20)), list(range(20, 40)), [40], [41]]
    monkeypatch.setattr(clustering, "BLOCK", 21)
    in_blocks = clustering.cluster(vectors, [1] * 42, lambda *_: True, 0.9)
    assert sorted(row for members in in_blocks for row in members) == list(range(42))
