"""What only a GPU does: CUDA graphs, bf16 weights, and transformers' compiled decoding."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from kg import Lexicon
from lm.co2pt.alike import tune_alike
from lm.co2pt.settings import Co2ptSettings
from lm.generation import BiasLogitsProcessor, DecodingSettings, Generator, custom_generate
from lm.models.checkpoints import save_model
from lm.text.cast import Cast
from tests.tiny_generators import SHAPES, tiny_causal, tiny_generator, tiny_tokenizer, written

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

PROMPTS = ["The river", "Most people in the town work at the mill", "It rained."]
SEARCH = DecodingSettings(max_new_tokens=12)
SAMPLE = replace(SEARCH, method="sample")


def on_cuda(family="llama"):
    generator = tiny_generator(family, penalised=True)
    generator.model.cuda(), generator.penalty.cuda()
    return generator


@pytest.mark.parametrize("family", SHAPES)
def test_a_gpu_writes_and_scores_as_the_cpu_does(family):
    cpu, gpu = tiny_generator(family, penalised=True), on_cuda(family)
    for settings in (SEARCH, SAMPLE, replace(SEARCH, explain=True)):
        assert written(gpu, PROMPTS, settings) == written(cpu, PROMPTS, settings)
    torch.testing.assert_close(gpu.token_log_probs(PROMPTS), cpu.token_log_probs(PROMPTS), atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("models", [1, 2])
def test_threads_capture_and_replay_side_by_side(models):
    generators = [on_cuda() for _ in range(models)]
    expected = written(generators[0], PROMPTS, SEARCH)
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda turn: written(generators[turn % models], PROMPTS, SEARCH), range(24)))
    assert found == [expected] * 24


def test_threads_sample_through_custom_generate_side_by_side():
    generators, ids = [on_cuda(), on_cuda()], torch.tensor([[0, 17, 23, 99]], device="cuda")

    def sampled(turn):
        generator = generators[turn % 2]
        options = {"max_new_tokens": 12, "do_sample": True, "top_k": 1}
        return generator.model.generate(ids, custom_generate=custom_generate(generator), **options).tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(sampled, range(24))) == [sampled(0)] * 24


@pytest.mark.parametrize("compiled_before", [False, True])
def test_the_processor_steers_with_a_static_cache(compiled_before):
    generator, ids = on_cuda(), torch.tensor([[0, 17, 23, 99]], device="cuda")

    def tokens(**options):
        return generator.model.generate(ids, max_new_tokens=12, do_sample=False, **options).tolist()

    bare = tokens(cache_implementation="static") if compiled_before else tokens()
    # A server makes a processor for each request.
    for _ in range(2):
        steered = {"logits_processor": [BiasLogitsProcessor(generator)]}
        assert tokens(cache_implementation="static", **steered) == tokens(**steered) != bare


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_generator_trains_and_runs_in_the_precision_it_was_saved_in(dtype, tmp_path):
    save_model(tmp_path, tiny_causal("llama", max_position_embeddings=1024).to(dtype), tiny_tokenizer())
    adapted, history = tune_alike(str(tmp_path), Cast(Lexicon.load()), Co2ptSettings(epochs=1, contexts=64))
    assert len(history.steps) == 2 and adapted.dtype == Generator.from_pretrained(tmp_path).model.dtype == dtype
