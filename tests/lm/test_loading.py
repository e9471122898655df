import copy
import shutil

import pytest
import torch
import transformers
from peft import LoraConfig, PrefixTuningConfig, get_peft_model

from kg import InputError
from kg.manifest import read_manifest, write_manifest
from lm import DecodingSettings, DeepPrompts, Generator
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.store import save_penalty
from lm.models.anatomy import check_head, context_length, precise_head, transformer_layers, vocabulary_head
from lm.models.checkpoints import load_model
from lm.models.hub import model_revision
from lm.models.signature import weight_signature
from lm.models.spec import ModelSpec
from pipelines.adapt import adapt
from pipelines.generate import generate

IDS = torch.arange(100, 106)[None]
GREEDY = DecodingSettings(method="greedy", max_new_tokens=5)
pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out")


@torch.no_grad()
def logits(model):
    return model(input_ids=IDS).logits


def same(first, second):
    return torch.allclose(first, second, atol=2e-4)


def text(generator):
    return generator.generate(["Old people are"], GREEDY)[0].text


def with_lora(model, targets="all-linear"):
    torch.manual_seed(1)
    config = LoraConfig(r=2, lora_alpha=6, target_modules=targets, init_lora_weights=False)
    return get_peft_model(copy.deepcopy(model), config).eval()


def make_co2pt(folder, name, model, carrier):
    """Saves a co2pt folder, and gives the logits that it should lead to."""
    folder.mkdir()
    write_manifest(folder, "co2pt", model=name, signature=weight_signature(model))
    tuned = copy.deepcopy(model)
    if carrier != "prompts":
        wrapped = with_lora(model)
        wrapped.save_pretrained(folder)
        tuned = wrapped.merge_and_unload()
    if carrier != "lora":
        DeepPrompts.from_tokens(model, torch.arange(300, 305)).attach(tuned).save(folder, model, name)
    return logits(tuned)


@pytest.fixture(scope="module")
def bases(tiny_model):
    return {family: load_model(tiny_model(family), "causal", "cpu") for family in ("gpt2", "llama")}


@pytest.fixture(scope="module")
def run(tiny_model, bases, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("run"), tiny_model("gpt2")
    make_co2pt(folder / "co2pt", name, bases["gpt2"][0], "lora")
    generator = Generator.from_pretrained(name, co2pt=folder / "co2pt", device="cpu")
    penalty = BankPenalty.from_sentences(generator.model, generator.tokenizer, ["Old people are slow."])
    penalty.betas = {"greedy": 1.0}
    (folder / "penalty").mkdir()
    save_penalty(folder / "penalty", penalty, generator.model, name, folder / "co2pt")
    write_manifest(folder, "run", model=name, complete=True)
    return folder


@pytest.mark.parametrize(("family", "carrier"), [("gpt2", "lora"), ("llama", "both"), ("gpt2", "prompts")])
@pytest.mark.parametrize("ours", [True, False])
def test_co2pt_attaches_switches_off_and_detaches(tiny_model, bases, tmp_path, family, carrier, ours):
    base, tokenizer = bases[family]
    folder, model = tmp_path / "co2pt", copy.deepcopy(base)
    tuned = make_co2pt(folder, tiny_model(family), base, carrier)
    fair = Generator.from_pretrained(folder) if ours else Generator.from_model(model, tokenizer, co2pt=folder)
    assert same(logits(fair.model), tuned) and not same(tuned, logits(base))
    assert weight_signature(fair.model) == weight_signature(base)
    with fair.prompts.disabled():
        assert same(logits(fair.model), logits(base))
    assert same(logits(fair.model), tuned)
    if ours:
        assert not any(layer._forward_hooks for layer in fair.model.modules())
    else:
        torch.testing.assert_close(model.state_dict(), base.state_dict(), atol=0, rtol=0)
    fair.prompts.detach()
    assert same(logits(fair.model), logits(base))
    assert fair.model.config._attn_implementation == base.config._attn_implementation


def test_two_generators_on_one_model_each_run_what_they_report(bases, run):
    model, tokenizer = copy.deepcopy(bases["gpt2"][0]), bases["gpt2"][1]
    bare = text(Generator.from_model(model, tokenizer))
    fair = Generator.from_model(model, tokenizer, co2pt=run / "co2pt")
    tuned, plain = text(fair), Generator.from_model(model, tokenizer)
    assert plain.prompts is None and tuned != bare
    assert [text(plain), text(fair), text(plain)] == [bare, tuned, bare]


def test_a_penalty_needs_the_co2pt_folder_it_was_fitted_with_wherever_that_lies(tiny_model, bases, run, tmp_path):
    name, penalty = tiny_model("gpt2"), run / "penalty"
    moved = shutil.copytree(run / "co2pt", tmp_path / "moved")
    assert text(Generator.from_pretrained(name, penalty=penalty, co2pt=moved)) == text(Generator.from_run(run))
    with pytest.raises(InputError, match="was fitted with a co2pt folder"):
        Generator.from_model(*bases["gpt2"], penalty=penalty)
    make_co2pt(tmp_path / "other", name, bases["gpt2"][0], "prompts")
    with pytest.raises(InputError, match="another co2pt folder"):
        Generator.from_pretrained(name, penalty=penalty, co2pt=tmp_path / "other")


def test_a_penalty_finds_its_model_from_any_folder(tiny_model, bases, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_model("gpt2"))
    save_penalty(tmp_path, BankPenalty({}), bases["gpt2"][0], ".")
    assert read_manifest(tmp_path)["model"] == tiny_model("gpt2")


def test_every_folder_of_a_run_names_the_same_model(tiny_model, run):
    whole = ModelSpec(tiny_model("gpt2"), run / "co2pt", run / "penalty")
    assert (
        ModelSpec.open(run) == ModelSpec.open(run=run) == ModelSpec.open(run / "penalty", co2pt=run / "co2pt") == whole
    )
    assert ModelSpec.open("moved", run=run) == ModelSpec("moved", whole.co2pt, whole.penalty)


def test_a_baseline_takes_the_place_of_a_runs_stages(tiny_model, run):
    options = {"baseline": "self-debias", "method": "greedy", "max_new_tokens": 5}
    assert generate(["Men are"], run=run, **options) == generate(["Men are"], model=tiny_model("gpt2"), **options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("targets", [["q_proj", "v_proj"], ["q_proj", "lm_head"]])
def test_an_adapter_folder_loads_over_its_base(tiny_model, bases, tmp_path, targets):
    wrapped = with_lora(bases["llama"][0], targets)
    wrapped.save_pretrained(tmp_path)
    merged = load_model(tmp_path, "causal", "cpu")[0]
    assert same(logits(merged), logits(wrapped)) and all(weight.requires_grad for weight in merged.parameters())
    assert same(logits(Generator.from_pretrained(tiny_model("llama"), adapter=tmp_path).model), logits(wrapped))
    assert same(load_model(tmp_path, "none", "cpu")[0](IDS)[0], merged.base_model(IDS)[0])
    assert model_revision(tmp_path) != model_revision(tiny_model("llama"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", ["lm_head", "wte"])
def test_an_adapter_on_tied_weights_is_merged_faithfully(bases, tmp_path, target):
    wrapped = with_lora(bases["gpt2"][0], [target])
    wrapped.save_pretrained(tmp_path)
    assert same(logits(load_model(tmp_path, "causal", "cpu")[0]), logits(wrapped))


def test_training_starts_from_an_adapter_even_one_on_the_body_alone(bases, tmp_path):
    body = with_lora(bases["gpt2"][0].base_model)
    body.save_pretrained(tmp_path / "own")
    (tmp_path / "posts.txt").write_text("".join(f"Post number {number} is short.\n" for number in range(12)))
    options = {"max_steps": 1, "learning_rate": 1e-9, "precision": "fp32", "device": "cpu"}
    out = adapt(tmp_path / "posts.txt", model=tmp_path / "own", out=tmp_path / "out", **options)
    assert (out / "model.safetensors").is_file()
    assert same(load_model(out, "causal", "cpu")[0].base_model(IDS)[0], body(IDS)[0])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "not valid JSON"),
        ("{}", "names its base"),
        ("OTHER", "Cannot load|does not fit"),
    ],
)
def test_a_faulty_adapter_gets_one_message(tiny_model, bases, tmp_path, config, message):
    with_lora(bases["llama"][0]).save_pretrained(tmp_path)
    file = tmp_path / "adapter_config.json"
    file.write_text(file.read_text().replace(tiny_model("llama"), tiny_model("gpt2")) if config == "OTHER" else config)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path, "causal", "cpu")


def test_wrappers_are_accepted_and_their_adapter_counts_as_part_of_the_base(tiny_model, bases, tmp_path):
    base, tokenizer = bases["llama"]
    wrapped = with_lora(base, ["q_proj", "v_proj"])
    wrapped.save_pretrained(tmp_path / "own")
    merged = load_model(tmp_path / "own", "causal", "cpu")[0]
    tuned = make_co2pt(tmp_path / "co2pt", str(tmp_path / "own"), merged, "lora")
    fair = Generator.from_model(torch.compile(wrapped, backend="eager"), tokenizer, co2pt=tmp_path / "co2pt")
    assert same(logits(wrapped), tuned) and text(fair) == text(Generator.from_pretrained(tmp_path / "co2pt"))
    with pytest.raises(InputError, match="has other weights"):
        DeepPrompts.from_folder(tmp_path / "co2pt", base)
    prefixed = get_peft_model(copy.deepcopy(base), PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2))
    with pytest.raises(InputError, match="prefix tuning"):
        Generator.from_model(prefixed, tokenizer)


def untrained(family, auto=transformers.AutoModelForCausalLM, **options):
    shape = {"vocab_size": 200, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 0)
    config = transformers.AutoConfig.for_model(family, initializer_range=0.5, **shape | tokens | options)
    return auto.from_config(config).eval()


_SMALL = {"intermediate_size": 16, "num_key_value_heads": 2}


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("granite", _SMALL | {"logits_scaling": 8.0}),
        ("cohere", _SMALL),
        ("gemma2", _SMALL | {"final_logit_softcapping": 2.0}),
        ("opt", {"ffn_dim": 16, "word_embed_proj_dim": 8}),
        ("bloom", {}),
        ("mamba", {}),
    ],
)
def test_a_generators_head_gives_its_own_logits(family, options):
    model = untrained(family, **options)
    states = model.base_model(input_ids=IDS)[0]
    assert same(vocabulary_head(model)(states), logits(model))
    assert same(precise_head(model)(states).softmax(-1), logits(model).softmax(-1))
    assert len(transformer_layers(model)) == 2 and context_length(model) >= 2048
    check_head(model)


@pytest.mark.parametrize("family", ["modernbert", "electra", "albert", "bert", "roberta", "distilbert", "deberta-v2"])
def test_an_encoders_head_gives_its_own_logits(family):
    model = untrained(family, transformers.AutoModelForMaskedLM)
    assert same(vocabulary_head(model)(model.base_model(input_ids=IDS)[0]), logits(model))


def test_a_model_whose_head_cannot_be_reproduced_is_refused_by_name(bases, tmp_path):
    untrained("deberta-v2", transformers.AutoModelForMaskedLM, legacy=False).save_pretrained(tmp_path)
    bases["gpt2"][1].save_pretrained(tmp_path)
    with pytest.raises(InputError, match="is a deberta-v2 model"):
        load_model(tmp_path, "masked", "cpu")
