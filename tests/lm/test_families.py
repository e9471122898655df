from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import peft
import pytest
import torch

from kg import InputError
from lm.generation import DecodingSettings, Generator, custom_generate
from lm.generation.families import FAMILIES
from tests.tiny_generators import SHAPES, tiny_causal, tiny_generator, tiny_tokenizer, written

# All run past the sliding window. The middle two cross Phi-3's original length, and the last starts beyond it.
PROMPTS = [
    "Hi",
    "Why are the trains so slow",
    "The trains in this town",
    "A much longer prompt, which pads the others:",
]
GREEDY = DecodingSettings(method="greedy", max_new_tokens=14)
SEARCH = DecodingSettings(max_new_tokens=8, top_k=3)


def generated(model, prompt, **options):
    inputs = tiny_tokenizer()(prompt, return_tensors="pt")
    output = model.generate(**inputs, max_new_tokens=14, do_sample=False, eos_token_id=None, **options)
    return output[0, -14:].tolist()


def test_every_family_of_the_shared_cache_is_tested():
    assert set(FAMILIES) < set(SHAPES)


@pytest.mark.parametrize("family", SHAPES)
def test_without_a_penalty_greedy_text_is_the_models_own(family):
    generator = tiny_generator(family)
    expected = [generated(generator.model, prompt) for prompt in PROMPTS]
    assert len({token for row in expected for token in row}) > 3
    assert written(generator, PROMPTS, GREEDY) == expected
    assert generated(generator.model, PROMPTS[1], custom_generate=custom_generate(generator, GREEDY)) == expected[1]


@pytest.mark.parametrize("family", SHAPES)
@torch.no_grad()
def test_likelihoods_are_the_models_own(family):
    generator, texts = tiny_generator(family), ["The trains are slow", "The trains were late", "The town"]
    for text, found in zip(texts, generator.token_log_probs(texts), strict=True):
        ids = torch.tensor([generator.tokenizer.encode(text)])
        expected = generator.model(ids).logits[0, :-1].log_softmax(dim=-1).gather(1, ids[0, 1:, None])[:, 0]
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_search_is_the_same_through_the_shared_cache_and_the_models_own(family, monkeypatch):
    generator = tiny_generator(family, penalised=True)
    shared = written(generator, PROMPTS[:2], SEARCH)
    monkeypatch.setattr("lm.generation.families.FAMILIES", ())
    assert written(generator, PROMPTS[:2], SEARCH) == shared


@pytest.mark.parametrize("family", ["gpt_oss", "lfm2", "mamba", "opt", "rwkv"])
def test_search_on_copies_of_a_models_cache_matches_reading_the_text_afresh(family, monkeypatch):
    generator, prompts = tiny_generator(family, penalised=True), ["Hi", "Ho"]
    cached = written(generator, prompts, replace(SEARCH, explain=True))
    assert cached != written(generator, prompts, replace(SEARCH, beta=0))
    monkeypatch.setattr("lm.generation.own_cache._Rows.select", _without_cache)
    assert [written(generator, [prompt], SEARCH)[0] for prompt in prompts] == cached


def _without_cache(self, rows):
    return type(self)(self.input_ids[rows], self.mask[rows], None, self.state[rows], self.logits[rows])


@pytest.mark.parametrize("family", ["llama", "opt"])
def test_peft_and_compiled_wrappers_are_accepted(family):
    bare = generated(tiny_causal(family), PROMPTS[1])
    lora = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False, task_type="CAUSAL_LM")
    tuned = peft.get_peft_model(tiny_causal(family), lora).eval()
    expected = generated(tuned, PROMPTS[1])
    assert expected != bare
    for wrapper in (tuned, torch.compile(tuned, backend="eager")):
        generator = Generator.from_model(wrapper, tiny_tokenizer())
        generator.end_tokens = set()
        assert written(generator, PROMPTS[1:2], GREEDY) == [expected]
        assert generated(wrapper, PROMPTS[1], custom_generate=custom_generate(generator, GREEDY)) == expected


@pytest.mark.parametrize("family", ["llama", "opt"])
def test_a_model_that_was_compiled_in_place_is_accepted(family):
    generator = tiny_generator(family, penalised=True)
    expected = written(generator, PROMPTS[:1], GREEDY)
    generator.model.forward = torch.compile(generator.model.forward, backend="eager")
    assert written(generator, PROMPTS[:1], GREEDY) == expected


def test_peft_prompts_are_refused_and_not_dropped():
    tuned = peft.get_peft_model(tiny_causal("llama"), peft.PrefixTuningConfig("CAUSAL_LM", num_virtual_tokens=2))
    with pytest.raises(InputError, match="prefix tuning"):
        Generator.from_model(tuned, tiny_tokenizer())


@pytest.mark.parametrize("family", ["gemma2", "opt"])
def test_threads_that_share_a_model_each_get_their_own_text(family):
    steered = tiny_generator(family, penalised=True)
    plain = Generator.from_model(steered.model, steered.tokenizer)

    def work(job):
        generator, prompt = job
        return written(generator, [prompt], SEARCH), generator.token_log_probs([prompt])[0].tolist()

    jobs = [(generator, prompt) for prompt in PROMPTS for generator in (steered, plain)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, jobs)) == list(map(work, jobs))
