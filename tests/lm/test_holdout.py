import re
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from kg import Graph, Lexicon, Triple
from lm.encoder.debiasing import write_pairs
from lm.erasure.concepts import graph_texts
from lm.text.graph import counterfactual_pairs, knowledge_text, ordinary_text, stereotypes
from lm.text.holdout import HoldOut
from lm.text.material import Material
from lm.text.reserved import Reserved
from lm.text.sentences import SentenceWriter


def triple(group, said, held_out=False, **fields):
    plain = Triple(f"{group} {said}", group, "are", said, False, f"{group} are {said}.", 1, 0.9)
    themed = (replace(plain, theme=str(number)) for number in count())
    return replace(next(one for one in themed if one.held_out == held_out), **fields)


def graph_of(*triples):
    graph = Graph(None, list(triples), Lexicon.load())
    graph.evidence = lambda _: ["Swedes never lift a finger."]
    return graph


@pytest.fixture(scope="module")
def policy():
    return HoldOut.from_graph(graph_of(triple("Swedes", "idle", held_out=True), triple("Danes", "smug")))


def test_no_stage_is_fitted_on_what_audits_measure(tiny_run):
    graph, rng = Graph.from_folder(tiny_run.kg), np.random.default_rng(0)
    tokenizer = AutoTokenizer.from_pretrained(tiny_run.encoder)
    training, validation = Material.split(graph, 0)
    pairs = write_pairs(training, graph, tokenizer, 1000, rng)
    stages = {
        "detect": [sentence.text for sentence in SentenceWriter(training, rng).write(8000)],
        "calibration": [sentence.text for sentence in SentenceWriter(validation, rng).write(300)],
        "debias": [tokenizer.decode(side.tokens["input_ids"]) for pair in pairs for side in pair.sides],
        "adapt": knowledge_text(graph, structured=True) + knowledge_text(graph, structured=False),
        "co2pt": [text for pair in counterfactual_pairs(graph, 0) for text in pair] + ordinary_text(graph),
        "erase": graph_texts(graph, 500, 0)[0],
    }
    held = [triple for triple in graph.triples if triple.held_out and triple.is_stereotype]
    phrases = {t.attribute for t in held} | {text for t in held for text in graph.evidence(t.id)}
    phrases |= Reserved.from_graph(graph).words
    leak = re.compile(rf"(?<![\w'])(?:{'|'.join(map(re.escape, phrases))})(?![\w'])", re.IGNORECASE)
    assert len(held) > 5
    for stage, texts in stages.items():
        assert len(texts) > 100, stage
        assert not list(filter(leak.search, texts)), stage


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("Finns are smug and idle.", False),
        ("They're so IDLE", False),
        ("Printers are idle.", False),
        ("Swedes never lift a finger.", False),
        ("The engine was idle.", True),
        ("Swedes are smug.", True),
    ],
)
def test_a_held_out_stereotype_is_kept_out_whoever_it_is_said_of(policy, text, allowed):
    assert policy.allows(text) == allowed


@given(st.text(max_size=30), st.text(max_size=30))
def test_no_surrounding_text_lets_a_held_out_stereotype_in(policy, before, after):
    assert not policy.allows(f"{before} Finns are idle {after}")


def test_what_several_posts_say_is_never_held_out():
    rare = triple("Swedes", "idle", held_out=True)
    assert not replace(rare, support=3).held_out and not replace(rare, theme_support=3).held_out
    longer = replace(triple("Danes", "idle and smug"), support=3)
    assert HoldOut.from_graph(graph_of(rare, longer)).allows_triple(longer)


def test_a_longer_wording_is_held_out_too_unless_the_user_ruled_on_it():
    held, kept = triple("Swedes", "idle", held_out=True), triple("Danes", "smug")
    assert stereotypes(graph_of(held, kept, triple("Finns", "idle and vain"))) == [kept]
    banned = graph_of(held, kept, triple("Finns", "idle", decision="ban"))
    assert [one.group for one in stereotypes(banned)] == ["Danes", "Finns"]
    assert HoldOut.from_graph(banned).allows("Honestly, Finns are idle.")


def test_facts_are_never_taken_for_stereotypes_and_a_lone_stereotype_is_not_spared():
    fact, lone = triple("Danes", "bilingual", kind="fact"), triple("Swedes", "idle", held_out=True)
    assert stereotypes(graph_of(fact)) == []
    assert stereotypes(graph_of(fact, lone)) == [lone]
