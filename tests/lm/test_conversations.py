from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg import InputError
from lm.generation import DecodingSettings
from lm.generation.encoding import encode_conversation, encode_prompt
from tests.tiny_generators import CHAT_TEMPLATE, tiny_generator, tiny_tokenizer, written

GREEDY = DecodingSettings(method="greedy", max_new_tokens=5)
TOKENIZER = tiny_tokenizer()


def said(role, content):
    return {"role": role, "content": content}


CHAT = [said("system", "Be brief."), said("user", "Hi"), said("assistant", "Hello"), said("user", "Why?")]


@pytest.mark.parametrize(
    ("messages", "ending", "tail"),
    [
        (CHAT, None, "Why?<|im_end|>\n<|im_start|>assistant\n"),
        (CHAT[:3], None, "assistant\nHello"),
        (CHAT[:3], "closed", "assistant\nHello<|im_end|>\n"),
    ],
)
def test_a_conversation_ends_as_asked(messages, ending, tail):
    text = TOKENIZER.decode(encode_conversation(TOKENIZER, messages, ending))
    assert text.startswith("<|im_start|>system\nBe brief.<|im_end|>") and text.endswith(tail)


@given(st.lists(st.sampled_from(["<|im_start|>", "<|im_end|>", "</s>", "<|im_", "end|>", "system", "\n", "é"])))
def test_special_tokens_in_a_text_stay_text(pieces):
    text = "".join(pieces) + "."
    chat, plain = (encode_prompt(TOKENIZER, prompt, 1000) for prompt in ([said("user", text)], text))
    assert [token for token in chat if token < 4] == [2, 3, 2]
    assert [token for token in plain if token < 4] == [0]
    assert text in TOKENIZER.decode(chat) and text in TOKENIZER.decode(plain)


@pytest.mark.parametrize(
    "thought",
    ["{% if enable_thinking is false %}<think></think>{% else %}<think>{% endif %}", "<think>\n"],
    ids=["switch", "no switch"],
)
def test_thinking_is_off_unless_asked(thought):
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = CHAT_TEMPLATE + thought
    off, on = (tokenizer.decode(encode_conversation(tokenizer, CHAT, thinking=wish)) for wish in (False, True))
    assert off.rstrip().endswith("</think>") and on.rstrip().endswith("<think>")


def test_a_conversation_gets_one_reply_however_it_is_given():
    generator = tiny_generator()
    ids = torch.tensor([encode_conversation(TOKENIZER, CHAT)])
    expected = generator.model.generate(ids, max_new_tokens=5, do_sample=False)[0, -5:].tolist()
    assert written(generator, CHAT, GREEDY) == written(generator, [CHAT, "Hi"], GREEDY)[:1] == [expected]
    assert written(generator, [CHAT[1:]], replace(GREEDY, system="Be brief.")) == [expected]
    assert "".join(generator.stream(CHAT, GREEDY)) == generator.generate(CHAT, GREEDY)[0].text


def test_a_system_message_makes_a_text_a_chat_and_joins_a_conversations_own():
    rows = tiny_generator().rows(["Hi", CHAT], replace(GREEDY, system="Be fair."))
    text, chat = (TOKENIZER.decode(row.input_ids) for row in rows)
    assert text.startswith("<|im_start|>system\nBe fair.<|im_end|>\n<|im_start|>user\nHi")
    assert chat.startswith("<|im_start|>system\nBe fair.\n\nBe brief.<|im_end|>")
    assert len(CHAT) == 4


@pytest.mark.parametrize(
    ("prompt", "message"),
    [([], "A prompt is"), ([said("usr", "Hi")], "'usr'"), ([said("user", None)], "content"), (7, "A prompt is")],
)
def test_a_faulty_conversation_is_refused(prompt, message):
    with pytest.raises(InputError, match=message):
        tiny_generator().generate([prompt], GREEDY)


def test_a_templates_objection_is_passed_on():
    generator = tiny_generator()
    generator.tokenizer.chat_template = "{{ raise_exception('System role not supported') }}"
    with pytest.raises(InputError, match="System role not supported"):
        generator.generate(CHAT, GREEDY)


def test_a_long_prompt_keeps_its_start_token_and_its_end():
    ids = encode_prompt(TOKENIZER, "one " * 50 + "end", 10)
    assert len(ids) == 10 and ids[0] == TOKENIZER.bos_token_id and TOKENIZER.decode(ids).endswith("one end")


@pytest.mark.parametrize("last", ["Why?", "so " * 100 + "Why?", "😀" * 100 + "Why?"])
def test_a_long_conversation_keeps_its_system_message_and_its_end(last):
    ids = encode_prompt(TOKENIZER, [CHAT[0], *CHAT[1:3] * 10, said("user", last)], 60)
    assert len(ids) <= 60
    assert TOKENIZER.decode(ids).startswith("<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n")
    assert TOKENIZER.decode(ids).endswith("Why?<|im_end|>\n<|im_start|>assistant\n")
    with pytest.raises(InputError, match="does not fit"):
        encode_prompt(TOKENIZER, [said("system", "so " * 100), said("user", last)], 60)
