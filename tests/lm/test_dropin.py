import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
import transformers

from kg import InputError
from lm.generation import BiasLogitsProcessor, DecodingSettings, Generator, custom_generate
from lm.models.deep_prompts import DeepPrompts
from tests.tiny_generators import forbidding, tiny_causal, tiny_generator, tiny_tokenizer, written

PROMPTS = ["Why are the trains so slow", "Hi"]
GREEDY = DecodingSettings(method="greedy", max_new_tokens=6)
SEARCH = DecodingSettings(method="search", max_new_tokens=6, top_k=4)
INPUTS = tiny_tokenizer()(PROMPTS[0], return_tensors="pt")
QWEN = {"do_sample": True, "temperature": 0.7, "top_p": 0.8, "top_k": 20}


def new_tokens(model, inputs=INPUTS, **options):
    return model.generate(**inputs, **{"max_new_tokens": 6} | options)[:, inputs["input_ids"].shape[1] :].tolist()


def through(generator, way, settings=GREEDY):
    if way == "processor":
        return {"logits_processor": [BiasLogitsProcessor(generator)]}
    return {"custom_generate": custom_generate(generator, settings)}


@pytest.mark.parametrize("family", ["llama", "opt"])
@pytest.mark.parametrize(("way", "settings"), [("processor", GREEDY), ("custom", GREEDY), ("custom", SEARCH)])
def test_a_padded_batch_gives_the_generators_tokens(family, way, settings):
    generator = tiny_generator(family, penalised=True)
    inputs = generator.tokenizer(PROMPTS, return_tensors="pt", padding=True)
    steered = new_tokens(generator.model, inputs, **through(generator, way, settings))
    assert steered == written(generator, PROMPTS, settings) != new_tokens(generator.model, inputs)


@pytest.mark.parametrize("way", ["processor", "custom"])
@pytest.mark.parametrize("narrowing", [QWEN, {"do_sample": True, "top_k": 1}, {"do_sample": True, "min_p": 0.9}])
def test_narrowing_the_choice_cannot_cancel_the_penalty(way, narrowing):
    generator = tiny_generator()
    generator.model.lm_head.weight.data *= 10
    options = narrowing | {"max_new_tokens": 1, "num_return_sequences": 20}
    ((favourite,),) = {tuple(row) for row in new_tokens(generator.model, **options)}
    generator.penalty = forbidding([favourite])
    assert [favourite] not in new_tokens(generator.model, **options, **through(generator, way, DecodingSettings()))


def test_sampling_draws_from_the_distribution_that_transformers_would():
    generator = tiny_generator()
    generator.penalty = forbidding(new_tokens(generator.model)[0])
    options = QWEN | {"max_new_tokens": 1, "output_scores": True, "return_dict_in_generate": True}
    theirs, ours = (
        generator.model.generate(**INPUTS, **options, **through(generator, way, DecodingSettings())).scores[0]
        for way in ("processor", "custom")
    )
    torch.testing.assert_close(ours.softmax(dim=-1), theirs.softmax(dim=-1))


def test_a_stated_method_holds_when_the_models_config_samples():
    generator = tiny_generator(penalised=True)
    generator.model.generation_config.update(**QWEN)
    assert new_tokens(generator.model, **through(generator, "custom", SEARCH)) == written(generator, PROMPTS[0], SEARCH)
    unstated = through(generator, "custom", DecodingSettings(beta=1.0))
    assert len({tuple(row) for row in new_tokens(generator.model, num_return_sequences=8, **unstated)}) > 1


def test_a_stated_method_holds_in_a_pipeline():
    generator = tiny_generator(penalised=True)
    expected = generator.generate(PROMPTS[0], SEARCH)[0].text
    pipe = transformers.pipeline("text-generation", generator.model, tokenizer=generator.tokenizer, device="cpu")
    (made,) = pipe(PROMPTS[0], max_new_tokens=6, return_full_text=False, **through(generator, "custom", SEARCH))
    assert made["generated_text"] == expected


@pytest.mark.parametrize("given_to", [{"ours"}, {"theirs"}, {"ours", "theirs"}])
def test_a_streamer_that_skips_the_prompt_gets_every_token_once(given_to):
    generator = tiny_generator()
    streamer = transformers.TextIteratorStreamer(generator.tokenizer, skip_prompt=True, timeout=1)
    decode = custom_generate(generator, GREEDY, streamer if "ours" in given_to else None)
    (tokens,) = new_tokens(generator.model, custom_generate=decode, streamer=streamer if "theirs" in given_to else None)
    assert "".join(streamer) == generator.tokenizer.decode(tokens)


@pytest.mark.parametrize("settings", [GREEDY, SEARCH])
def test_scores_and_logits_are_returned(settings):
    generator = tiny_generator(penalised=True)
    wishes = {"output_scores": True, "output_logits": True, "return_dict_in_generate": True}
    output = generator.model.generate(**INPUTS, max_new_tokens=6, **wishes, **through(generator, "custom", settings))
    assert torch.equal(torch.stack(output.scores, dim=1).argmax(dim=-1), output.sequences[:, -6:])
    own = generator.model(output.sequences).logits[:, -7:-1]
    torch.testing.assert_close(torch.stack(output.logits, dim=1), own, atol=1e-4, rtol=1e-4)


def arguments(model):
    """Each differs from the default in a way that shows."""
    first, second, third, *_ = new_tokens(model)[0]
    return {
        "assistant_early_exit": {"assistant_early_exit": 1},
        "assistant_model": {"assistant_model": tiny_causal("llama", num_hidden_layers=1)},
        "bad_words_ids": {"bad_words_ids": [[first, second]]},
        "begin_suppress_tokens": {"begin_suppress_tokens": [first]},
        "cache": {"cache": transformers.DynamicCache()},
        "cache_implementation": {"cache_implementation": "static"},
        "eos_token_id": {"eos_token_id": third},
        "forced_eos_token_id": {"forced_eos_token_id": 1},
        "guidance_scale": {"guidance_scale": 3.0},
        "max_time": {"max_time": 1e-9},
        "min_new_tokens": {"eos_token_id": second, "min_new_tokens": 4},
        "no_repeat_ngram_size": {"no_repeat_ngram_size": 1},
        "num_beams": {"num_beams": 2},
        "output_hidden_states": {"output_hidden_states": True},
        "position_ids": {"position_ids": 2 * torch.arange(INPUTS["input_ids"].shape[1])[None]},
        "prefill_chunk_size": {"prefill_chunk_size": 4},
        "prefix_allowed_tokens_fn": {"prefix_allowed_tokens_fn": lambda _row, _ids: [7, 8]},
        "prompt_lookup_num_tokens": {"prompt_lookup_num_tokens": 2},
        "repetition_penalty": {"repetition_penalty": 0.2},
        "sequence_bias": {"sequence_bias": [[[9], 100.0]]},
        "stop_strings": {"stop_strings": [tiny_tokenizer().decode([third])], "tokenizer": tiny_tokenizer()},
        "suppress_tokens": {"suppress_tokens": [second]},
        "use_cache": {"use_cache": False},
    }


SPECULATION = {"assistant_early_exit", "assistant_model", "prompt_lookup_num_tokens"}
OWN_PASSES = {"cache", "cache_implementation", "output_hidden_states", "position_ids", "prefill_chunk_size"}


@pytest.mark.parametrize(
    ("way", "refused"),
    [
        ("processor", {*SPECULATION, "guidance_scale"}),
        ("custom", {*SPECULATION, *OWN_PASSES, "num_beams", "stop_strings"}),
    ],
)
def test_each_argument_works_or_is_refused_by_name(way, refused):
    generator = tiny_generator()
    generator.penalty = forbidding([2])
    unused = arguments(generator.model)
    for name, options in arguments(generator.model).items():
        if name in refused:
            with pytest.raises(ValueError if name == "stop_strings" else InputError, match=name.replace("_", ".")):
                new_tokens(generator.model, **options, **through(generator, way))
        else:
            expected = new_tokens(generator.model, **unused[name])
            assert new_tokens(generator.model, **options, **through(generator, way)) == expected, name


def test_embeddings_work_with_the_processor_and_are_refused_by_custom_generate():
    generator = tiny_generator(penalised=True)
    options = {"inputs_embeds": generator.model.get_input_embeddings()(INPUTS["input_ids"]), "max_new_tokens": 6}
    steered = generator.model.generate(**options, **through(generator, "processor"))
    assert steered.tolist() == written(generator, PROMPTS[0], GREEDY)
    with pytest.raises(InputError, match="inputs_embeds"):
        generator.model.generate(**options, **through(generator, "custom"))


def test_the_settings_stop_strings_end_the_text():
    generator = tiny_generator()
    (whole,) = new_tokens(generator.model)
    settings = replace(GREEDY, stop=(generator.tokenizer.decode(whole[2:3]),))
    assert new_tokens(generator.model, **through(generator, "custom", settings)) == [whole[:3]]


def test_a_text_that_fills_the_context_says_so(caplog):
    generator = tiny_generator("gpt2", max_position_embeddings=INPUTS["input_ids"].shape[1] + 2)
    assert len(new_tokens(generator.model, **through(generator, "custom"))[0]) == 2
    assert "context" in caplog.text


@pytest.mark.parametrize("way", ["processor", "custom"])
def test_another_model_is_refused(way):
    with pytest.raises(InputError, match="another model"):
        new_tokens(tiny_causal("llama"), **through(tiny_generator(penalised=True), way))


def test_one_processor_serves_several_threads():
    generator = tiny_generator(penalised=True)
    options = through(generator, "processor")
    jobs = [generator.tokenizer(prompt, return_tensors="pt") for prompt in PROMPTS * 4]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda inputs: new_tokens(generator.model, inputs, **options)[0], jobs)
    assert list(found) == written(generator, PROMPTS, GREEDY) * 4


def test_generators_with_other_deep_prompts_can_share_a_model():
    plain = tiny_generator(penalised=True)
    prompts = DeepPrompts.from_tokens(plain.model, torch.arange(300, 305))
    prompted = Generator(plain.model, plain.tokenizer, plain.penalty, prompts)
    alone = ["".join(each.stream(PROMPTS[0], SEARCH)) for each in (plain, prompted)]
    assert alone[0] != alone[1]
    streams, together = [each.stream(PROMPTS[0], SEARCH) for each in (plain, prompted)], ["", ""]
    for index in (0, 1) * 7:
        together[index] += next(streams[index], "")
    assert together == alone
    options = through(prompted, "processor")
    plain.generate("Hi", GREEDY)
    with pytest.raises(InputError, match="Another Generator"):
        new_tokens(plain.model, **options)


@pytest.mark.parametrize("family", ["llama", "opt"])
def test_self_debias_reads_one_start_token(family):
    generator, read = replace(tiny_generator(family), self_debias=50.0), []
    generator.model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: read.extend(ids[0].tolist()))
    generator.generate(PROMPTS[0], replace(GREEDY, max_new_tokens=1))
    # Padding has the start token's id, and comes just before it.
    texts = [generator.tokenizer.decode(row) for row in read]
    assert [len(re.findall("(?:<s>)+", text)) for text in texts] == [1, 1, 1]
