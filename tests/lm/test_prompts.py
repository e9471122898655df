import pytest
import torch

from kg import InputError
from lm.prompts import DeepPrompts
from lm.runtime.batching import embed
from lm.runtime.models import load_model
from lm.runtime.packing import pack_for_inference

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


def test_prompts_refuse_another_model_of_the_same_shape(tiny_model, tmp_path):
    model, _, prompts = prompted(tiny_model("gpt2"))
    prompts.save(tmp_path, model, "tiny")
    with pytest.raises(InputError, match="was made for the model tiny"):
        DeepPrompts.from_folder(tmp_path, load_model(tiny_model("gpt2", seed=1), "causal", "cpu")[0])
