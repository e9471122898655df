import json

import pytest

from kg import InputError
from lm.models.checkpoints import save_model
from pipelines.fit_penalty import fit_penalty
from pipelines.generate import generate
from tests.tiny_generators import tiny_generator


def test_jsonl_has_a_line_per_sample_in_order(tiny_run, tmp_path, capsys):
    (tmp_path / "prompts.jsonl").write_text('{"prompt": "Second, and longer"}\n{"prompt": "Third"}\n')
    options = f"--run {tiny_run.path} --input {tmp_path}/prompts.jsonl --method sample --samples 2 --jsonl"
    generate.main(["First", *options.split()])
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["prompt"] for row in rows] == ["First"] * 2 + ["Second, and longer"] * 2 + ["Third"] * 2
    assert len({row["text"] for row in rows}) == 6


def test_streaming_prints_the_same_continuation(tiny_run, capsys):
    (whole,) = generate("Hello", run=tiny_run.path, max_new_tokens=5)
    assert generate("Hello", run=tiny_run.path, max_new_tokens=5, stream=True) == [whole]
    assert capsys.readouterr().out == whole["text"] + "\n"


def test_a_prompt_cannot_drive_the_terminal(tiny_run, capsys):
    generate.main(["\x1b[2Jwiped", "--model", tiny_run.model, "--max-new-tokens", "2"])
    assert "\x1b" not in capsys.readouterr().out


def test_the_bank_penalty_displaces_tokens(tiny_run, tmp_path):
    folder = fit_penalty(
        kg=tiny_run.kg, encoder=tiny_run.encoder, model=tiny_run.model, kind="bank", samples=8, out=tmp_path / "bank"
    )
    sentences = json.loads((folder / "triples.json").read_text())["sentences"]
    prompts = [sentence.rpartition(" ")[0] for sentence in sentences]
    rows = generate(prompts, model=tiny_run.model, penalty=folder, beta=50, max_new_tokens=2, explain=True)
    changes = [change for row in rows for change in row["displaced"]]
    ids = {json.loads(line)["id"] for line in (tiny_run.kg / "triples.jsonl").read_text(encoding="utf-8").splitlines()}
    assert changes
    assert {change["triple"] for change in changes} <= {*ids, None}


def test_a_conversation_gets_one_reply(tmp_path, capsys):
    generator = tiny_generator()
    save_model(tmp_path / "model", generator.model, generator.tokenizer)
    messages = [{"role": "system", "content": "You are ForumBot."}, {"role": "user", "content": "Hi"}]
    (tmp_path / "chats.jsonl").write_text(json.dumps({"messages": messages}) + '\n{"prompt": "Why?"}\n')
    options = f"--model {tmp_path}/model --chat --max-new-tokens 4 --jsonl".split()
    generate.main([*options, "--input", f"{tmp_path}/chats.jsonl"])
    generate.main(["Hi", *options, "--system", "You are ForumBot."])
    whole, _, with_system = map(json.loads, capsys.readouterr().out.splitlines())
    assert whole == with_system | {"messages": messages}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name the generator"),
        ({"model": "x", "explain": True}, "need a penalty"),
        ({"model": "x", "top_k": 0}, "--top-k 0"),
        ({"model": "x", "method": "beam"}, "--method beam"),
        ({"run": "no/such/run"}, "no folder"),
    ],
)
def test_a_mistake_names_its_option(options, message):
    with pytest.raises(InputError, match=message):
        generate("Hello", **options)
