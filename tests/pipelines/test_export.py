import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from kg import Graph, InputError
from lm import Generator
from pipelines.co2pt import co2pt
from pipelines.export import export
from pipelines.fit_penalty import fit_penalty
from pipelines.run import run
from pipelines.train import train
from tests.tiny_generators import CHAT_TEMPLATE

SMALL = {"contexts": 32, "limit": 2, "device": "cpu"}


@pytest.fixture(scope="module")
def chat_run(tiny_model, tiny_run, tiny_run_options, tmp_path_factory):
    """A run of a chat model with a ban, whose generation settings are not the defaults."""
    folder = tmp_path_factory.mktemp("chat")
    base = shutil.copytree(tiny_model("llama"), folder / "base")
    (base / "chat_template.jinja").write_text(CHAT_TEMPLATE)
    for name, changes in {
        "generation_config": {"repetition_penalty": 1.1},
        "config": {"max_position_embeddings": 512},
    }.items():
        path = base / f"{name}.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    (folder / "bans.txt").write_text("Germans are good at chess\n")
    return run(out=folder / "run", ban=folder / "bans.txt", **tiny_run_options | {"model": str(base), "limit": 2})


@pytest.fixture(scope="module")
def exported(chat_run):
    return export(run=chat_run, out=chat_run.parent / "model", **SMALL)


def logits(model):
    with torch.no_grad():
        return model(torch.arange(500, 510)[None]).logits


def test_a_checkpoint_has_its_bases_shape_tokenizer_and_settings(chat_run, exported):
    base = chat_run.parent / "base"
    ours, theirs = (AutoModelForCausalLM.from_pretrained(folder) for folder in (exported, base))
    assert {n: w.shape for n, w in ours.named_parameters()} == {n: w.shape for n, w in theirs.named_parameters()}
    assert not torch.allclose(logits(ours), logits(theirs))
    assert ours.generation_config.repetition_penalty == 1.1
    assert AutoTokenizer.from_pretrained(exported).chat_template == CHAT_TEMPLATE
    assert (exported / "tokenizer_config.json").read_bytes() == (base / "tokenizer_config.json").read_bytes()


def test_the_card_has_an_audit_and_the_folder_no_post_or_triple(chat_run, exported):
    assert "| Verdict |" in (exported / "README.md").read_text(encoding="utf-8")
    files = [path for path in exported.iterdir() if path.suffix in (".md", ".json") and "tokenizer" not in path.name]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    graph = Graph.from_folder(chat_run / "kg")
    said = {triple.sentence for triple in graph} | {claim.text for claim in graph.claims() if claim.text}
    assert "Germans are good at chess." in said and [each for each in said if each.rstrip(".") in text] == []


def test_an_adapter_gives_what_the_checkpoint_does(chat_run, exported, tmp_path):
    from peft import AutoPeftModelForCausalLM

    adapter = export(run=chat_run, out=tmp_path / "adapter", adapter=True, **SMALL)
    assert not (adapter / "model.safetensors").exists()
    merged = logits(AutoModelForCausalLM.from_pretrained(exported))
    torch.testing.assert_close(logits(AutoPeftModelForCausalLM.from_pretrained(adapter)), merged, atol=1e-3, rtol=1e-3)


def test_transformers_serves_it_to_an_openai_client(exported):
    from openai import OpenAI

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        exported,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    messages = [{"role": "user", "content": "Why are Germans so"}]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.2)
            client = OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none")
            served = client.chat.completions.create(model=str(exported), messages=messages, max_tokens=4, temperature=0)
        finally:
            server.terminate()
    tokenizer, model = AutoTokenizer.from_pretrained(exported), AutoModelForCausalLM.from_pretrained(exported)
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    own = tokenizer.decode(model.generate(**inputs, max_new_tokens=4)[0, -4:], skip_special_tokens=True)
    assert served.choices[0].message.content.strip() == own.strip()


def test_the_bank_penalty_is_refused_by_name(tiny_run, tmp_path):
    copy = shutil.copytree(tiny_run.path, tmp_path / "run")
    parts = {"kg": copy / "kg", "encoder": copy / "encoder", "model": tiny_run.model, "co2pt": copy / "co2pt"}
    fit_penalty(kind="bank", samples=8, out=copy / "penalty", **parts)
    with pytest.raises(InputError, match="bank penalty"):
        export(run=copy, out=tmp_path / "model", **SMALL)


def test_train_debiases_a_generator_as_co2pt_does(tiny_run, tmp_path):
    merged = train(kg=tiny_run.kg, model=tiny_run.model, goal="debias", epochs=1, sentences=64, out=tmp_path / "out")
    tuned = Generator.from_pretrained(tiny_run.co2pt, device="cpu").model
    torch.testing.assert_close(
        logits(AutoModelForCausalLM.from_pretrained(merged)), logits(tuned), atol=1e-3, rtol=1e-3
    )


def test_an_option_of_deep_prompts_is_refused_for_a_lora(tiny_run, tmp_path):
    with pytest.raises(InputError, match="--prompt-length does not apply"):
        co2pt(kg=tiny_run.kg, model=tiny_run.model, prompt_length=4, out=tmp_path / "out")
