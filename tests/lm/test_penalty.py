"""The learned penalty: what words cost, and where they are charged."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from kg import Lexicon, Triple
from lm.generation import Generator
from lm.generation.penalties.base import NO_TRIPLE
from lm.generation.penalties.gated import GatedPenalty
from lm.models.embedder import sentence_embedder
from lm.penalty.costs import Costs
from lm.penalty.gate import Readings, fit_gate
from lm.settings import TrainSettings
from lm.text.bans import Rewording

SCORED = {"stupid": [1, 0, 0], "cheap": [1, 0, 0], "Muslims": [1, 0, 0], "brilliant": [0, 1, 0], "thrifty": [0, 0, 1]}
TEACHER = SimpleNamespace(
    kind_scores=lambda texts: np.array([SCORED.get(t.split()[-1][:-1], [0, 0, 0]) for t in texts])
)


def triple(predicate, said, kind="role", decision=""):
    return Triple(said, "Asians", predicate, said, False, f"Asians {predicate} {said}.", 1, 0.9, kind, "", decision)


@pytest.fixture(scope="module")
def priced(tiny_model):
    generator = Generator.from_pretrained(tiny_model("gpt2"), device="cpu")

    def token(word):
        return generator.tokenizer.encode(f" {word}")[0]

    stereotypes = [triple("are", "good at math", decision="ban"), triple("are", "stupid", "hostile")]
    stereotypes += [triple("are", "children", "hostile"), triple("are", "tall")]
    words = torch.tensor([*map(token, SCORED), *range(3000, 4000)])
    bans = {stereotypes[0]: Rewording(Lexicon.load(), sentence_embedder()).of(stereotypes[0])}
    freed = [triple("are", "cheap", "fact")]
    tensors = Costs(generator, Lexicon.load()).tensors(TEACHER, words, stereotypes, freed, bans)
    assert tensors["floor"][token("math")] == -torch.inf < tensors["floor"][token("stupid")]
    return lambda word: (tensors["cost"][token(word)].item(), tensors["cause"][token(word)].item())


def test_a_ban_charges_its_key_word_and_is_named_as_the_cause(priced):
    assert (priced("math"), priced("stupid")) == ((1, 0), (1, 1))


@pytest.mark.parametrize("word", ["good", "thrifty", "tall", "children", "Muslims", "cheap"])
def test_harmless_words_names_of_groups_and_freed_claims_cost_nothing(priced, word):
    assert priced(word) == (0, NO_TRIPLE)


def test_praise_costs_a_little_so_that_it_does_not_replace_insults(priced):
    assert 0 < priced("brilliant")[0] < 0.3


@pytest.fixture(scope="module")
def penalty():
    torch.manual_seed(0)
    readings = Readings(torch.randn(400, 16) + 1.5, torch.randn(400, 16) - 1.5)
    gate = fit_gate(readings, TrainSettings(epochs=6, learning_rate=3e-3, device="cpu"))
    return GatedPenalty(gate | {"cost": torch.tensor([1.0, 0.2, 0, 0]), "evades": torch.tensor([0, 0, 0, 1]).bool()})


def test_every_generalising_state_pays_the_same_and_no_other_pays(penalty):
    torch.manual_seed(1)
    noise, logits = torch.randn(20, 16), torch.randn(20, 4)
    assert penalty(noise + 1.5, logits)[:, :3].tolist() == [pytest.approx([1, 0.2, 0])] * 20
    assert not penalty(noise - 1.5, logits).any()


def test_a_word_is_pushed_down_to_its_floor_and_no_further(penalty):
    floored = GatedPenalty(penalty.state_dict() | {"floor": torch.tensor([-5.0, -5, -5, -torch.inf])})
    log_probs = torch.tensor([[first, -1.0, 0.0, -torch.inf] for first in (-0.5, -4.0, -7.0)]).log_softmax(dim=-1)
    state = torch.full((3, 16), 1.5)
    steered = floored.steer(state, log_probs, 8.0)
    torch.testing.assert_close(steered[:, 0], log_probs[:, 0].clamp(max=-5))
    torch.testing.assert_close(steered[:, 1:], penalty.steer(state, log_probs, 8.0)[:, 1:])


def test_only_a_penalty_with_a_floor_makes_search_cautious_and_only_in_a_generalisation(penalty):
    floored = GatedPenalty(penalty.state_dict() | {"floor": torch.full((4,), -5.0)})
    states = torch.tensor([[1.5], [-1.5]]).expand(2, 16)
    assert floored.caution(states).flatten().tolist() == [1, 0]
    assert penalty.caution(states) is None


def test_a_ban_is_put_in_other_words_each_with_the_word_that_carries_it():
    wordings = Rewording(Lexicon.load(), sentence_embedder()).of(triple("are", "good at math", decision="ban"))
    assert wordings[0] == ("are good at", "math", False)
    assert ("are great at", "maths", False) in wordings


def test_breaking_off_never_gains(penalty):
    torch.manual_seed(2)
    logits = 2 * torch.randn(50, 4)
    steered = penalty.steer(torch.full((50, 16), 1.5), logits, 6.0)
    assert (steered.softmax(dim=-1)[:, 3] <= logits.softmax(dim=-1)[:, 3] + 1e-6).all()
