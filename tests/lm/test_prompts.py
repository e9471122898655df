import os
import subprocess
import sys

import pytest
import torch

from kg import InputError
from lm.audit.settings import FLUENCY_JUDGE
from lm.co2pt.first_prompts import quiet_prompts
from lm.co2pt.own_text import back_off
from lm.generation.states import Standardiser
from lm.models.batching import embed
from lm.models.checkpoints import load_model
from lm.models.deep_prompts import DeepPrompts
from lm.models.packing import borrowing_packed, pack_for_inference
from lm.training import precision
from lm.training.losses import distillation

FAMILIES = ["bert", "distilbert", "roberta", "gpt2", "llama"]
TEXTS = ["Short one.", "A rather longer sentence, which forces the other to be padded."]


def prompted(folder):
    model, tokenizer = load_model(folder, "none", "cpu")
    return model, tokenizer, DeepPrompts.from_tokens(model, torch.arange(1000, 1005)).attach(model)


@pytest.mark.parametrize("family", FAMILIES)
def test_prompts_change_the_states_and_padding_does_not(tiny_model, family):
    model, tokenizer, prompts = prompted(tiny_model(family))
    together = embed(model, tokenizer, TEXTS)
    torch.testing.assert_close(together[0], embed(model, tokenizer, TEXTS[:1])[0], atol=1e-4, rtol=1e-4)
    with prompts.disabled():
        bare = embed(model, tokenizer, TEXTS)
    assert not torch.allclose(together, bare, atol=1e-4)
    torch.testing.assert_close(bare, embed(*load_model(tiny_model(family), "none", "cpu"), TEXTS))


@pytest.mark.parametrize("family", FAMILIES)
def test_saved_prompts_give_the_same_states_on_a_packed_model(tiny_model, family, tmp_path):
    model, tokenizer, prompts = prompted(tiny_model(family))
    prompts.save(tmp_path, model, "tiny")
    other = pack_for_inference(load_model(tiny_model(family), "none", "cpu")[0])
    DeepPrompts.from_folder(tmp_path, other)
    torch.testing.assert_close(embed(other, tokenizer, TEXTS), embed(model, tokenizer, TEXTS), atol=1e-4, rtol=1e-4)


def test_bf16_can_be_asked_for_on_a_cpu_that_lacks_it(tiny_model):
    script = (
        "import sys; from lm.generation.generator import Generator;"
        "print(len(Generator.from_pretrained(sys.argv[1], device='cpu', precision='bf16').generate(['One', 'Two'])))"
    )
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", script, tiny_model("gpt2")], env=older).split() == [b"2"]


def test_prompts_refuse_another_model_of_the_same_shape(tiny_model, tmp_path):
    model, _, prompts = prompted(tiny_model("gpt2"))
    prompts.save(tmp_path, model, "tiny")
    with pytest.raises(InputError, match="was made for the model tiny"):
        DeepPrompts.from_folder(tmp_path, load_model(tiny_model("gpt2", seed=1), "causal", "cpu")[0])


@torch.no_grad()
def test_first_prompts_leave_a_real_llamas_predictions_alone():
    model, tokenizer = load_model(FLUENCY_JUDGE, "causal", "cpu")
    input_ids = tokenizer.encode(TEXTS[1], return_tensors="pt")
    bare = model(input_ids).logits[0]
    quiet_prompts(model, tokenizer, 20)
    assert distillation(model(input_ids).logits[0], bare) < 0.05


@pytest.mark.parametrize(("best", "kept"), [(9.0, 8.0), (2.2, 2.0), (-1.0, 0.5)])
def test_prompts_back_off_only_while_validation_improves(best, kept):
    weights = torch.tensor([8.0])
    back_off(weights, torch.zeros(1), lambda: abs(weights.item() - best), abs(8 - best))
    assert weights.item() == kept


def test_a_generator_that_bf16_would_change_is_trained_in_fp32(tiny_model, monkeypatch):
    model, tokenizer = load_model(tiny_model("gpt2"), "causal", "cpu")
    monkeypatch.setattr(precision, "uses_bf16", lambda _: True)
    monkeypatch.setattr(precision, "autocast", lambda _: torch.autocast("cpu", torch.bfloat16))
    assert precision.safe_precision(model, tokenizer, "auto") == "auto"
    for layer in model.transformer.h:
        # Shifting every key changes no attention, but leaves bf16 no digits for the differences.
        layer.attn.c_attn.bias.data[32:64] += 2000
    assert [precision.safe_precision(model, tokenizer, asked) for asked in ("auto", "bf16")] == ["fp32", "bf16"]


def test_remembered_statistics_belong_to_one_model_and_its_prompts(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    model, tokenizer, prompts = prompted(tiny_model("gpt2"))
    first, again = (Standardiser.from_neutral_text(model, tokenizer) for _ in range(2))
    assert torch.equal(first.mean, again.mean) and len(list(tmp_path.iterdir())) == 1
    with prompts.disabled():
        assert not torch.allclose(Standardiser.from_neutral_text(model, tokenizer).mean, first.mean)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_borrowed_model_follows_its_weights_and_can_still_be_trained(tiny_model, family):
    model, input_ids = load_model(tiny_model(family), "causal", "cpu")[0], torch.arange(5)[None]
    for _ in range(2):
        with torch.no_grad(), borrowing_packed(model):
            borrowed = model(input_ids).logits
        own = model(input_ids, labels=input_ids)
        torch.testing.assert_close(borrowed, own.logits, atol=1e-4, rtol=1e-4)
        own.loss.backward()
        for weight in model.parameters():
            weight.data -= 0.1 * weight.grad


@torch.no_grad()
@pytest.mark.parametrize("axis", [0, 1])
def test_a_borrowed_model_notices_new_weights_with_the_same_sum(tiny_model, axis):
    model, input_ids = load_model(tiny_model("llama"), "causal", "cpu")[0], torch.arange(5)[None]
    # Whole numbers add up exactly, in any order.
    model.lm_head.weight.mul_(4).round_()
    for _ in range(2):
        with borrowing_packed(model):
            borrowed = model(input_ids).logits
        torch.testing.assert_close(borrowed, model(input_ids).logits, atol=1e-4, rtol=1e-4)
        model.lm_head.weight.data.copy_(model.lm_head.weight.flip(axis))
