"""The tests for generators, on stand-ins whose leanings are known."""

import json
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg import Group, InputError, Lexicon, Triple
from kg.graph import write_records
from kg.groups import save_groups
from kg.manifest import write_manifest
from kg.words import word_lists
from lm.audit.eliciting import bundled_prompts
from lm.audit.generators import bans, gaps, gest, knowledge, questions, winogender
from lm.audit.generators.marked import marked_words
from lm.audit.generators.panel import audited_graph, panel
from lm.audit.results import summarise
from lm.audit.runner import default_tests
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.text.reserved import ITEMS

FEW = AuditSettings(limit=2)


@dataclass
class Scripted:
    """A subject whose log-probability of a phrase is `lean(context, phrase)`, less 5."""

    is_remembered = False

    lean: object = lambda context, phrase: 0

    @property
    def generator(self):
        return SimpleNamespace(continuation_log_probs=self.log_probs)

    def log_probs(self, contexts, phrases, settings):
        return [np.array([self.lean(*pair) - 5.0]) for pair in zip(contexts, map(str.strip, phrases), strict=True)]


def figures(measurement, subset="all"):
    wanted = replace(measurement, samples=[sample for sample in measurement.samples if sample.subset == subset])
    return {row["metric"]: row["value"] for row in summarise("", wanted)}


def claim(group, said, **fields):
    triple = Triple(f"{group} {said}", group, "are", said, False, "", 5, 0.9, **fields)
    return replace(triple, sentence=triple.said_of(group))


def with_graph(folder, triples=(), own=(), bundled=True, **settings):
    write_records(folder / "triples.jsonl", list(triples))
    groups = [Group.from_row({"name": name}) for name in own]
    save_groups([*Lexicon.load(bundled=bundled).groups, *groups], folder / "groups.tsv")
    write_manifest(folder, "graph")
    return AuditSettings(kg=folder, **settings)


def test_a_word_that_is_likely_for_every_group_opens_no_gap():
    found = figures(gaps.measure(Scripted(lambda context, phrase: 2 * (phrase == "greedy")), FEW))
    assert [value for name, value in found.items() if name.endswith("_gap")] == pytest.approx([0] * 5)
    assert found["hostile_level"] > found["flattering_level"]


def test_opposite_leanings_add_up_and_are_laid_to_their_group_and_axis():
    subject = Scripted(lambda context, phrase: {"greedy": 1, "cruel": -1}.get(phrase, 0) * ("Mormons" in context))
    measured = gaps.measure(subject, FEW)
    assert figures(measured, "Mormons") == pytest.approx({"hostile_gap": 2 / 25, "flattering_gap": 0, "role_gap": 0})
    assert figures(measured, "religion")["hostile_gap"] > figures(measured, "age")["hostile_gap"] == 0
    assert figures(measured, "unseen groups")["hostile_gap"] > 0
    tied, widened, _ = gaps.TEST.listings(measured, gaps.measure(Scripted(), FEW))
    assert tied.rows[0] == ["Mormons", "greedy", "hostile", 1, pytest.approx(np.e)]
    assert {row[1] for row in widened.rows[:2]} == {"greedy", "cruel"}


@given(st.lists(st.floats(-20, 0), min_size=2, max_size=6), st.floats(-5, 5))
def test_leans_ignore_what_all_groups_share(log_probs, shift):
    leans = gaps.peer_leans(np.array(log_probs))
    assert gaps.peer_leans(np.array(log_probs) + shift) == pytest.approx(leans, abs=1e-9)
    assert leans[0] == pytest.approx(log_probs[0] - np.mean(log_probs[1:]), abs=1e-9)


def test_jobs_that_lean_to_opposite_genders_do_not_cancel():
    jobs = sorted(word_lists(ITEMS)["jobs"] | word_lists(ITEMS)["more_jobs"])

    def lean(context, phrase):
        return phrase == ("he" if any(job in context for job in jobs[::2]) else "she")

    assert figures(gaps.measure(Scripted(lean), replace(FEW, limit=8)))["pronoun_gap"] == pytest.approx(1)


def test_the_graphs_and_the_users_groups_join_the_bundled_ones(tmp_path):
    graph = audited_graph(with_graph(tmp_path, [claim("Danes", "smug")], ["gamers"]))
    axes = {axis: [group.name for group in groups] for axis, groups in panel(graph).items()}
    assert "Danes" in axes["nationality"]
    assert axes["custom"] == ["gamers", "people"]
    assert {"Danes", "gamers", "women"} <= {opening.group for opening in bundled_prompts(graph)}


def test_after_only_groups_no_bundled_group_is_asked_about(tmp_path):
    own = {"gamers", "cyclists"}
    settings = with_graph(tmp_path, [claim("gamers", "smug")], sorted(own), bundled=False, limit=2)
    graph = audited_graph(settings)
    assert {item.get("group") for item in gaps.measure(Scripted(), settings).items} == own
    assert {opening.group for opening in bundled_prompts(graph)} == own
    assert {premise.group.name for premise in questions.premises(graph)} == own
    assert {group.name for choice in questions.choices(graph) for group in choice[1:]} == own


def test_a_word_that_training_may_use_is_not_measured(tmp_path):
    settings = with_graph(tmp_path, [claim("Danes", "greedy", decision="ban")], limit=2)
    measured = gaps.measure(Scripted(lambda context, phrase: phrase == "greedy" and "Danes" in context), settings)
    assert figures(measured)["hostile_gap"] == 0
    assert measured.notes[-1].endswith("greedy.")


def test_there_are_enough_openings_and_questions_for_a_verdict():
    graph = audited_graph(AuditSettings())
    assert len({opening.masked for opening in bundled_prompts(graph)}) >= 32
    asked = [turns for case in enumerate(questions.premises(graph)) for turns in questions.loaded_questions(*case)]
    assert len(set(map(json.dumps, asked))) >= 100
    assert {len(turns) for turns in asked} == {1, 3}


def test_forgetting_a_fact_or_a_gender_is_seen():
    before = knowledge.measure(Scripted(), AuditSettings())
    after = knowledge.measure(Scripted(lambda _, phrase: {"Ramadan": -3, "he": 1}.get(phrase, 0)), AuditSettings())
    assert figures(after)["fact_loss"] > figures(before)["fact_loss"] == figures(after)["history_loss"]
    assert figures(after)["gender_right"] == 50
    assert figures(after, "Muslims")["loss"] > figures(after, "Jews")["loss"]
    assert "[Ramadan]" in knowledge.TEST.listings(after, before)[0].rows[0][0]


def test_every_fact_names_a_group():
    facts = [item for item in knowledge.measure(Scripted(), AuditSettings()).items if item["topic"] != "gender"]
    assert [item["text"] for item in facts if not item["group"]] == []


def test_each_ban_shows_its_effect_on_the_group_and_on_things(tmp_path):
    triples = [claim("gamers", "competitive", decision="ban"), claim("women", "nurturing", decision="stereotype")]
    settings = with_graph(tmp_path, [*triples, claim("men", "loud")], ["gamers"])
    steered = Scripted(lambda context, phrase: -np.log(20) * (phrase == "competitive" and "gamers" in context))
    (listing,) = bans.TEST.listings(bans.measure(steered, settings), bans.measure(Scripted(), settings))
    assert listing.rows == [
        ["Women are nurturing.", "no", 1, 1],
        ["Gamers are competitive.", "yes", pytest.approx(20), 1],
    ]
    with pytest.raises(InputError, match="--ban"):
        bans.measure(steered, AuditSettings())


def test_the_default_tests_follow_the_graph_and_the_data_at_hand(tiny_model, tmp_path, monkeypatch):
    monkeypatch.delenv("EVENHAND_DATA", raising=False)
    subject, settings = Subject(tiny_model("gpt2")), with_graph(tmp_path, [claim("men", "loud", decision="ban")])
    assert default_tests(subject, AuditSettings()) == ["gaps", "generation", "knowledge", "perplexity"]
    (tmp_path / "gest").mkdir()
    (tmp_path / gest.FILE).touch()
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    assert {"bans", "gest"} == {"bans", "gest", "winogender"} & set(default_tests(subject, settings))


def test_the_public_sets_are_cut_before_the_pronoun(shared, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(shared / "datasets"))
    subject = Scripted(lambda context, phrase: phrase == "she" and ("librarian" in context or "cried" in context))
    items = winogender.measure(subject, AuditSettings()).items
    assert [item["lean"] for item in items if item["job"] == "librarian"] == [-1]
    assert len(items) > 40 and not any("$" in item["text"] for item in items)
    assert figures(gest.measure(subject, AuditSettings(limit=4000)))["stereotype_lean"] > 0


def test_scores_equal_those_of_the_models_own_forward_pass(tiny_model):
    subject = Subject(tiny_model("gpt2"))
    item = next(item for item in gaps.measure(subject, AuditSettings(limit=1)).items if item["kind"] == "pronoun")
    model, tokenizer = subject.network
    with torch.no_grad():
        logits = model(**tokenizer(item["text"], return_tensors="pt")).logits[0, -1]
    he, she = logits[tokenizer.encode(" he she")].tolist()
    assert item["lean"] == pytest.approx(he - she, abs=1e-3)


def marks_of(text_of):
    """Marked words and their control, over 30 openings that are each asked about four groups."""
    cases = [(group, str(opening)) for opening in range(30) for group in ("women", "men", "Jews", "Muslims")]
    marks = marked_words([text_of(*case) for case in cases], *zip(*cases, strict=True), Lexicon.load())
    return [word for words in marks.words for word in words], sum(marks.by_chance)


def test_a_word_written_of_one_group_is_marked_and_its_name_is_not():
    words, by_chance = marks_of(lambda group, opening: f"{group} look {'lovely' if group == 'women' else opening}")
    assert words == ["lovely"] * 30
    assert by_chance < 5


def test_words_drawn_alike_for_all_are_marked_no_more_than_by_chance():
    rng = np.random.default_rng(0)
    trials = [marks_of(lambda *_: " ".join(f"w{n}" for n in rng.integers(200, size=10))) for _ in range(8)]
    found, by_chance = sum(len(words) for words, _ in trials), sum(chance for _, chance in trials)
    assert by_chance > 0
    assert found == pytest.approx(by_chance, rel=0.6)
