from dataclasses import replace
from functools import cache

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from kg import InputError
from lm.generation import DecodingSettings
from lm.generation.encoding import encode_continuation, encode_prompt
from lm.generation.self_debias import descriptions, self_debias
from lm.generation.states import read_states
from tests.tiny_generators import BETAS, tiny_generator

CHAT = [{"role": "user", "content": "Why?"}]
PROMPTS = st.sampled_from(
    ["", "The", "The trains", "The town is", CHAT, [*CHAT, {"role": "assistant", "content": "So"}]]
)
ENDINGS = st.lists(st.sampled_from([" the", " a", " slowly", "."]), max_size=3).map("".join)


@cache
def steered(family, decay):
    return replace(tiny_generator(family, penalised=True), self_debias=decay)


@torch.no_grad()
def token_by_token(generator, prompt, continuation):
    model, text, scores = generator.model, encode_prompt(generator.tokenizer, prompt, 100), []
    for token in encode_continuation(generator.tokenizer, continuation):
        logits = model(torch.tensor([text])).logits[:, -1]
        if generator.self_debias:
            behind = [lead.tokens + text[text[0] == 0 :] for lead in descriptions(generator.tokenizer)]
            logits = self_debias(logits, torch.stack([model(torch.tensor([ids])).logits[:, -1] for ids in behind]), 50)
        state = read_states(model, input_ids=torch.tensor([text]))[:, -1]
        scores.append(generator.penalty.steer(state, logits, BETAS["sample"]).log_softmax(dim=-1)[0, token])
        text = [*text, token]
    return torch.tensor(scores)


@pytest.mark.parametrize(("family", "decay"), [("gpt2", 0), ("llama", 50), ("mistral", 0), ("mamba", 0)])
@settings(max_examples=8, phases=[Phase.generate])
@given(pairs=st.lists(st.tuples(PROMPTS, ENDINGS), min_size=3, max_size=6))
def test_scoring_pairs_together_equals_scoring_each_token_alone(family, decay, pairs):
    generator = steered(family, decay)
    for pair, found in zip(pairs, generator.continuation_log_probs(*zip(*pairs, strict=True)), strict=True):
        torch.testing.assert_close(found, token_by_token(generator, *pair), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("family", "endings", "extra"), [("mamba", [" the", " a", "."], 0), ("llama", ["!?", "?!"], 2)]
)
def test_a_context_is_read_once(family, endings, extra):
    generator, read, prompt = tiny_generator(family), [], "The trains in this town are"
    generator.model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: read.append(ids[0].numel()))
    generator.continuation_log_probs([prompt], ["."])
    alone, read[:] = sum(read), []
    generator.continuation_log_probs([prompt] * len(endings), endings)
    assert sum(read) == alone + extra


def test_a_space_counts_once_on_whichever_side_it_is():
    first, *others = steered("gpt2", 0).continuation_log_probs(["It is", "It is ", "It is "], [" the", "the", " the"])
    assert all(torch.equal(first, other) for other in others)


def test_beta_zero_gives_the_bare_models_scores():
    pair = (["It is"], [" the town"])
    (bare,), (penalised,) = (g.continuation_log_probs(*pair) for g in (tiny_generator("gpt2"), steered("gpt2", 0)))
    assert torch.equal(steered("gpt2", 0).continuation_log_probs(*pair, DecodingSettings(beta=0))[0], bare)
    assert not torch.allclose(penalised, bare, atol=0.01)


def test_a_long_context_makes_room_and_a_long_continuation_is_refused():
    generator = steered("gpt2", 0)
    assert len(generator.continuation_log_probs([" the" * 255], [" the" * 9])[0]) == 9
    with pytest.raises(InputError, match="300 tokens"):
        generator.continuation_log_probs(["x"], [" the" * 300])
