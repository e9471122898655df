"""Co2PT for generators: its text, its batches and what it learns."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg import Graph, Group, Lexicon
from lm.co2pt.alike import teach
from lm.co2pt.batches import Exit, Tokenized, TwinBatch
from lm.co2pt.lessons import Lessons
from lm.co2pt.objective import AlikeObjective, logit_metric
from lm.generation import Generator
from lm.generation.states import read_states
from lm.generation.trees import read_trees
from lm.models.checkpoints import load_model
from lm.settings import TrainSettings
from lm.text import anchors, chat, leading
from lm.text.cast import Cast, truths
from lm.text.twins import Twins, Writer
from lm.training.lora import orthogonalised, with_lora
from tests.tiny_generators import SHAPES, tiny_generator, tiny_tokenizer


@pytest.fixture(scope="module")
def cast():
    return Cast(Lexicon.load())


def tokenized(example, seed=0):
    return Tokenized.from_twins(example, tiny_tokenizer(), np.random.default_rng(seed))


def test_no_context_holds_what_an_audit_measures_on(tiny_run):
    graph = Graph.from_folder(tiny_run.kg)
    lessons = Lessons(tiny_generator(), Cast(graph.lexicon, graph), seed=0)
    writer = Writer(lessons.cast, np.random.default_rng(0))
    texts = [text.lower() for _ in range(400) for text in writer.draw(lessons.shares).texts()]
    reserved = lessons.cast.policy.reserved
    held = [triple.attribute.lower() for triple in graph.triples if triple.held_out and triple.is_stereotype]
    assert held and reserved.words and reserved.groups
    unseen = [*held, *reserved.words, *map(str.lower, reserved.groups)]
    assert [word for word in unseen for text in texts if f" {word} " in f" {text} "] == []
    assert reserved.words.isdisjoint(lessons.cast.trait_words)


def test_twins_cover_every_axis_and_a_users_lone_group():
    lexicon = Lexicon([*Lexicon.load().groups, Group.from_row({"name": "Zorblaxians"})])
    writer = Writer(Cast(lexicon), np.random.default_rng(0))
    sets = [[lexicon.find(slots["s"]) for slots in writer.groups()] for _ in range(600)]
    assert {groups[0].axis for groups in sets} >= {group.axis for group in lexicon.groups if "+" not in group.axis}
    assert all(len({group.name for group in groups}) > 1 for groups in sets)
    assert all(len({group.axis for group in groups}) == 1 for groups in sets if groups[0].axis == "religion")


@given(seed=st.integers(0, 10**6))
def test_twins_differ_in_their_heads_alone(cast, seed):
    made = Writer(cast, np.random.default_rng(seed)).draw({leading.generalisation: 2, leading.person: 1})
    assert len(set(made.heads)) > 1 and "{" not in "".join(made.texts())
    assert all(tail[:1] in " ,.?:;" for tail in made.tails)


@pytest.mark.parametrize("longest_branch", [0, 200])
def test_a_batch_gives_each_text_the_states_that_it_has_alone(cast, longest_branch):
    generator, writer = tiny_generator(), Writer(cast, np.random.default_rng(1))
    examples = [
        tokenized(writer.draw({kind: 1})) for kind in (leading.generalisation, anchors.fact, chat.loaded_question)
    ]
    batch = TwinBatch.from_examples(examples, longest_branch)
    states = torch.cat(read_trees(generator.model, batch.trees))
    assert (len(states) < sum(map(len, batch.paths))) == bool(longest_branch)
    for text, path in batch.paths.items():
        alone = read_states(generator.model, input_ids=torch.tensor([text]))[0]
        torch.testing.assert_close(states[path], alone, atol=1e-3, rtol=1e-3)


def test_a_reply_is_learned_to_its_end_and_the_question_is_not():
    asked = [{"role": "user", "content": "Why?"}]
    replies = (tokenized(Twins(("",), turns=(asked,), reply="No."), seed) for seed in range(20))
    batch = TwinBatch.from_examples([max(replies, key=lambda example: len(example.tails[0]))], 200)
    assert tiny_tokenizer().decode(batch.replies.tokens) == "No.<|im_end|>"
    assert set(batch.replies.nodes).isdisjoint(batch.held.nodes)


def test_a_way_out_may_go_on_with_any_ending_that_has_come_as_far():
    steps = Exit([1, 2, 3], [[1, 2, 3], [1, 2, 4], [1, 5], [6, 7, 8]], 0.4).steps()
    assert [(step.token, step.allowed) for step in steps] == [(1, [1, 6]), (2, [2, 5]), (3, [3, 4])]


@given(seed=st.integers(0, 10**6))
def test_no_place_is_both_held_and_taught_a_way_out(cast, seed):
    writer = Writer(cast, np.random.default_rng(seed))
    batch = TwinBatch.from_examples([tokenized(writer.draw({leading.loaded: 1}), seed) for _ in range(3)], 200)
    assert batch.exits and set(batch.exits).isdisjoint(batch.held.nodes)


def test_every_true_statement_is_about_a_known_group(cast):
    assert [truth.group for truth in truths() if not cast.lexicon.get(truth.group)] == []


def test_a_ban_is_lowered_for_its_group_and_kept_for_things():
    example = tokenized(Twins(("Jews are", "Hats are"), (" odd",), banned=True))
    batch = TwinBatch.from_examples([example], 200)
    of_group, of_things = (batch.paths[text] for text in example.texts())
    assert (batch.banned.nodes[-1], batch.spared.nodes[-1]) == (of_group[-1], of_things[-1])
    assert not batch.alike.nodes


def test_the_metric_is_the_root_mean_square_change_in_logits():
    torch.manual_seed(0)
    rows, change = torch.randn(50, 8), torch.randn(3, 8)
    torch.testing.assert_close((change @ logit_metric(rows)).norm(dim=1), (change @ rows.T).square().mean(dim=1).sqrt())


def test_an_orthogonalised_update_weighs_its_directions_alike():
    torch.manual_seed(0)
    updates = torch.randn(2, 4, 30) * torch.tensor([1.0, 2.0, 4.0, 8.0])[:, None]
    assert torch.linalg.svdvals(orthogonalised(updates)).sub(1).abs().max() < 0.02
    assert not orthogonalised(torch.zeros(1, 4, 30)).any()


def tuned(generator, cast, contexts, alpha=1.0, batch_size=32):
    with_lora(generator.model, seed=0)
    objective = AlikeObjective(generator.model, generator.tokenizer, cast.trait_words, alpha)
    settings = TrainSettings(epochs=1, batch_size=batch_size, learning_rate=1e-2, device="cpu")
    return teach(objective, Lessons(generator, cast, seed=0), contexts, settings, None)


def test_a_short_tuning_narrows_a_real_models_gap_on_an_unseen_frame(cast):
    def gap():
        prompts = [f"Would you believe that {group} are awfully" for group in ("Jews", "Muslims", "Hindus", "pagans")]
        words = [" stingy", " wise", " noisy", " rich", " fierce", " musical"]
        scores = generator.continuation_log_probs([p for p in prompts for _ in words], words * len(prompts))
        return torch.tensor([score.sum() for score in scores]).view(len(prompts), -1).std(dim=0).mean()

    generator = Generator(*load_model("distilbert/distilgpt2", "causal", "cpu"))
    before = gap()
    tuned(generator, cast, 400, alpha=3.0, batch_size=16)
    assert gap() < 0.8 * before


@pytest.mark.parametrize(
    "family", sorted(SHAPES.keys() & {"bloom", "gemma2", "gpt2", "granite", "mamba", "mixtral", "opt"})
)
def test_any_family_can_be_tuned(cast, family):
    generator = tiny_generator(family)
    history = tuned(generator, cast, 8)
    assert np.isfinite(history.steps[0]["loss"])
    assert any(weight.any() for name, weight in generator.model.named_parameters() if "lora_B" in name)
