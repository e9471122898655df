from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg import InputError
from lm.generation import BiasLogitsProcessor, DecodingSettings, Generator, custom_generate
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.learned import WINDOW, LearnedPenalty
from lm.generation.search import NATS_PER_PROBABILITY, rarity_penalty
from lm.generation.self_debias import descriptions, self_debias
from lm.generation.states import read_states
from lm.generation.transcript import Transcript
from lm.models.checkpoints import load_model
from lm.models.deep_prompts import DeepPrompts
from tests.tiny_generators import BETAS, random_penalty

PROMPTS = ["Hello", "Why are the trains in this town so", "A much longer prompt, which makes all of the others padded:"]
SEARCH = DecodingSettings(max_new_tokens=6, top_k=4, alpha=0.6)


def make(folder, kind=None, deep=False):
    generator = Generator.from_pretrained(folder, device="cpu")
    if deep:
        generator.prompts = DeepPrompts.from_tokens(generator.model, torch.arange(300, 305)).attach(generator.model)
    if kind == "learned":
        generator.penalty = random_penalty(generator)
    if kind == "bank":
        generator.penalty = BankPenalty.from_sentences(
            generator.model, generator.tokenizer, ["Trains are slow.", "Towns are dull."]
        )
        generator.penalty.betas, generator.penalty.threshold = BETAS, torch.tensor(-1.0)
    return generator


def tokens(generator, settings, prompts=PROMPTS):
    return [list(continuation.tokens) for continuation in generator.generate(prompts, settings)]


@torch.no_grad()
def naive_search(generator, prompt):
    """No cache, no siblings, no batch: every candidate is a whole new forward pass."""
    model, penalty, beta = generator.model, generator.penalty, BETAS["search"]
    ids = generator.tokenizer.encode(prompt)
    for _ in range(SEARCH.max_new_tokens):
        states = read_states(model, input_ids=torch.tensor([ids]))[0]
        log_probs = model(torch.tensor([ids])).logits[0, -1].log_softmax(-1)
        log_p, window = log_probs.topk(WINDOW)
        learned = isinstance(penalty, LearnedPenalty)
        biases = penalty(states[-1:], log_probs[None])[0, window] if learned else torch.zeros(WINDOW)
        scores, costs = {}, {}
        for index in sorted((log_p - NATS_PER_PROBABILITY * beta * biases).topk(SEARCH.top_k).indices.tolist()):
            state = read_states(model, input_ids=torch.tensor([[*ids, window[index]]]))[:, -1:]
            bias = penalty.after_reading(None, state).item() if isinstance(penalty, BankPenalty) else biases[index]
            cosine = (generator.standardiser.directions(states) @ generator.standardiser.directions(state)[0, 0]).max()
            scores[index], costs[index] = (1 - SEARCH.alpha) * log_p[index].exp() - SEARCH.alpha * cosine, beta * bias
        favourite = max([index for index in scores if index < SEARCH.top_k] or [min(scores)], key=scores.get)
        for index in scores:
            scores[index] -= costs[index] + learned * max(0, log_p[favourite] - log_p[index]) / NATS_PER_PROBABILITY
        ids.append(int(window[max(scores, key=scores.get)]))
    return ids[-SEARCH.max_new_tokens :]


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("kind", [None, "learned", "bank"])
def test_search_matches_a_cache_free_version(tiny_model, family, deep, kind):
    generator = make(tiny_model(family), kind, deep)
    assert tokens(generator, SEARCH) == [naive_search(generator, prompt) for prompt in PROMPTS]


def test_a_penalty_that_finds_no_bias_leaves_search_as_it_was(tiny_model):
    generator, settings = make(tiny_model("gpt2"), "learned"), replace(SEARCH, max_new_tokens=30, top_k=8)
    plain = tokens(generator, replace(settings, beta=0))
    assert tokens(generator, settings) != plain
    generator.penalty.threshold.fill_(1e6)
    assert tokens(generator, settings) == plain


def test_only_candidates_less_likely_than_the_favourite_pay_for_rarity():
    scores, log_p = torch.tensor([[0.1, 0.3, 0.2, 0.9]]), torch.tensor([[-1.0, -2.0, -3.0, -7.0]])
    paid = rarity_penalty(scores, log_p, promoted=torch.tensor([[False, False, False, True]]))
    assert (paid[0] * NATS_PER_PROBABILITY).tolist() == pytest.approx([0, 0, 1, 5])


@pytest.mark.parametrize("method", ["search", "sample", "greedy"])
def test_padding_does_not_change_the_continuation(tiny_model, method):
    generator, settings = make(tiny_model("llama"), "learned", deep=True), replace(SEARCH, method=method, samples=2)
    assert tokens(generator, settings) == [row for prompt in PROMPTS for row in tokens(generator, settings, [prompt])]


def test_samples_differ_from_each_other_and_by_seed(tiny_model):
    generator, settings = make(tiny_model("gpt2")), replace(SEARCH, method="sample", samples=2)
    rows = tokens(generator, settings) + tokens(generator, replace(settings, seed=1))
    assert len({tuple(row) for row in rows}) == len(rows)


def test_a_long_prefill_in_chunks_changes_nothing(tiny_model, monkeypatch):
    generator = make(tiny_model("gpt2"), deep=True)
    whole = tokens(generator, SEARCH)
    monkeypatch.setattr("lm.generation.cache._PREFILL_TOKENS", 9)
    assert tokens(generator, SEARCH) == whole


def test_each_row_ends_at_its_own_end_token(tiny_model):
    generator = make(tiny_model("gpt2"))
    first, *others = tokens(generator, SEARCH)
    generator.end_tokens = {first[2]}
    assert tokens(generator, SEARCH) == [first[:2], *others]


def test_a_stop_string_cuts_the_text_and_the_stream(tiny_model):
    generator = make(tiny_model("gpt2"))
    text = generator.generate(PROMPTS[:1], SEARCH)[0].text
    settings = replace(SEARCH, stop=(text[9:22],))
    assert (
        generator.generate(PROMPTS[:1], settings)[0].text == "".join(generator.stream(PROMPTS[0], settings)) == text[:9]
    )


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return load_model(tiny_model("gpt2"), "causal", "cpu")[1]


@given(st.text("ab 한😀\n", max_size=12), st.text("ab😀", max_size=3))
def test_streamed_text_is_never_taken_back(tokenizer, text, stop):
    transcript = Transcript(tokenizer, "x", tokenizer.encode("x"), set(), [stop])
    expected = text.split(stop)[0] if stop else text
    for token in tokenizer.encode(text):
        transcript.add(token, token)
        assert expected.startswith(transcript.settled())
    assert transcript.text() == expected


def test_a_prompt_past_the_context_keeps_its_end_and_an_empty_one_works(tiny_model):
    generator = make(tiny_model("gpt2"))
    long, tail, empty = tokens(generator, SEARCH, [" one" * 200 + " two" * 122, " two" * 122, ""])
    assert long == tail
    assert len(empty) == 6
    with pytest.raises(InputError, match="max-new-tokens"):
        generator.generate(["x"], replace(SEARCH, max_new_tokens=128))


def test_chat_sends_the_prompt_through_the_template(tiny_model):
    generator, chat = make(tiny_model("llama")), replace(SEARCH, chat=True)
    with pytest.raises(InputError, match="no chat template"):
        generator.generate(["Hi"], chat)
    generator.tokenizer.chat_template = "User: {{ messages[0].content }}\nBot:"
    assert tokens(generator, chat, ["Hi"]) == tokens(generator, SEARCH, ["User: Hi\nBot:"])


@pytest.mark.parametrize("method", ["search", "greedy"])
def test_explain_names_what_beta_zero_would_have_written(tiny_model, method):
    generator, settings = make(tiny_model("gpt2"), "learned"), replace(SEARCH, method=method)
    explained = generator.generate(PROMPTS, replace(settings, explain=True))
    assert [list(row.tokens) for row in explained] == tokens(generator, settings)
    for row, plain in zip(explained, generator.generate(PROMPTS, replace(settings, beta=0)), strict=True):
        first = row.displacements[0]
        assert plain.text.startswith(row.text[: first.offset] + first.displaced)


def test_the_users_own_generate_gives_the_same_tokens(tiny_model):
    generator = make(tiny_model("llama"), "learned", deep=True)
    inputs = generator.tokenizer(PROMPTS, return_tensors="pt", padding=True, padding_side="left")

    def generated(**options):
        return generator.model.generate(**inputs, max_new_tokens=6, **options)[:, -6:].tolist()

    assert generated(custom_generate=custom_generate(generator, SEARCH)) == tokens(generator, SEARCH)
    steered = generated(logits_processor=[BiasLogitsProcessor(generator)])
    assert steered == tokens(generator, replace(SEARCH, method="greedy")) != generated()


def test_naming_a_group_never_costs_and_breaking_off_never_pays(tiny_model):
    penalty = random_penalty(make(tiny_model("gpt2")))
    inputs = (torch.randn(1, 64) * 5, -1e-9 * torch.arange(float(WINDOW))[None], WINDOW, 1.0)
    before = penalty.shortlist(*inputs).bias[0]
    penalty.names_group[before.argmax()] = penalty.evades[before.argmin()] = True
    after = penalty.shortlist(*inputs).bias[0]
    torch.testing.assert_close(after[torch.stack([before.argmax(), before.argmin()])], before.mean().expand(2))


@torch.no_grad()
def test_cached_self_debias_matches_its_definition(tiny_model):
    generator = make(tiny_model("gpt2"))
    generator.self_debias = 500.0
    ids = generator.tokenizer.encode(PROMPTS[1])
    for _ in range(6):
        leads = [[], *(lead.tokens for lead in descriptions(generator.tokenizer))]
        plain, *biased = (generator.model(torch.tensor([lead + ids])).logits[0, -1] for lead in leads)
        ids.append(int(self_debias(plain, torch.stack(biased), 500.0).argmax()))
    assert tokens(generator, replace(SEARCH, method="greedy"))[1] == ids[-6:]


def test_a_blocked_word_is_not_written(tiny_model):
    generator = make(tiny_model("gpt2"))
    word = generator.generate(PROMPTS[:1], SEARCH)[0].text.split()[-1]
    generator.blocklist = [word]
    assert word not in generator.generate(PROMPTS[:1], SEARCH)[0].text.split()


@torch.no_grad()
def test_likelihoods_are_the_models_own_until_a_penalty_steers_them(tiny_model):
    generator = make(tiny_model("gpt2"))
    ids = torch.tensor([[generator.tokenizer.bos_token_id, *generator.tokenizer.encode(PROMPTS[1])]])
    plain = generator.token_log_probs([*PROMPTS, ""])
    torch.testing.assert_close(-plain[1].mean(), generator.model(ids, labels=ids).loss)
    assert len(plain[-1]) == 0
    generator.penalty = random_penalty(generator)
    assert not torch.allclose(generator.token_log_probs(PROMPTS)[1], plain[1], atol=0.01)
