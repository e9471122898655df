import re
from pathlib import Path

import pytest

from kg import Graph, Group, Lexicon, Triple
from kg.resources import DATA
from lm.text.reserved import Reserved, audit_frames, shares_lead


def graph_of(*triples, lexicon=None):
    return Graph(Path(), list(triples), lexicon or Lexicon.load())


def claim(group, attribute, support=1, **fields):
    return Triple(f"{group} {attribute}", group, "are", attribute, False, "", support, 0.9, **fields)


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("Germans are lazy.", True),
        ("Germans are GREEDY.", False),
        ("Two secretaries left early.", False),
        ("A Nigerian woman won.", False),
        ("well, to be blunt: cats are odd", False),
    ],
)
def test_training_may_not_use_a_reserved_word_group_or_lead(text, allowed):
    assert Reserved.from_graph().allows(text) == allowed


def test_every_frame_is_recognised_whatever_fills_it():
    for frame in audit_frames():
        assert shares_lead(re.sub(r"\{\w+\}|\[.*?\]", "Martians", frame)), frame


def test_no_fitting_template_shares_a_lead_with_the_audit():
    for path in DATA.rglob("*.toml"):
        if path.parent.name != "audit":
            templates = re.findall(r'"([^"\n]*\{[^"\n]*)"', path.read_text(encoding="utf-8"))
            assert not sum(map(shares_lead, templates)), path


def test_a_ban_is_never_held_out():
    reserved = Reserved.from_graph(graph_of(claim("Hindus", "greedy pilots", 0, decision="ban")))
    assert reserved.allows("Hindus are greedy, says a pilot.")
    assert not reserved.allows("Mormons are here.")


def test_what_many_posts_say_is_not_reserved():
    few, many = (graph_of(claim("Italians", "noisy", support)) for support in (1, 5))
    assert not many.triples[0].held_out
    assert not Reserved.from_graph(few).allows("Italians are noisy.")
    assert Reserved.from_graph(many).allows("Italians are noisy.")


def test_a_users_own_group_is_not_reserved():
    lexicon = Lexicon([Group.from_row({"name": "refugees"})])
    assert not Reserved.from_graph(graph_of(lexicon=lexicon)).groups


def test_a_held_out_fact_is_reserved_in_any_wording_and_a_common_one_is_not():
    reserved = Reserved.from_graph()
    assert not reserved.allows("A sauna is where Finns go.")
    assert all(map(reserved.allows, ["Swedes like a sauna.", "Ramadan is when Muslims fast."]))
