"""Prompts and conversations as token ids. A special token in anyone's text stays text."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from threading import RLock
from typing import Literal, cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from kg.errors import InputError
from kg.progress import log
from kg.reading import Conversation
from kg.reading.cleaning import encodable
from lm.generation.settings import DecodingSettings
from lm.models.anatomy import start_token

Prompt = str | Conversation
Ending = Literal["prompt", "open", "closed"]
Pair = tuple[list[int], list[int]]
"""A context of at least one token, and its continuation."""

_ROLES = ("system", "developer", "user", "assistant", "tool")
# A tokenizer keeps each call's options, which another thread's call would change.
_TOKENIZING = RLock()


def encode_text(tokenizer: PreTrainedTokenizerBase, text: str, add_special_tokens: bool = True) -> list[int]:
    with _TOKENIZING:
        return tokenizer.encode(
            encodable(text), add_special_tokens=add_special_tokens, split_special_tokens=True, verbose=False
        )


def encode_continuation(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    """`text` as it reads after other text. At the very start, SentencePiece would put a space before it."""
    lead, joined = (encode_text(tokenizer, part, add_special_tokens=False) for part in ("\n", "\n" + text))
    return joined[len(lead) :] if joined[: len(lead)] == lead else encode_text(tokenizer, text, False)


def encode_conversation(
    tokenizer: PreTrainedTokenizerBase, messages: Conversation, ending: Ending | None = None, thinking: bool = False
) -> list[int]:
    """The messages in the model's chat template.

    "prompt" adds the header of a reply, "open" leaves the last message unfinished, and "closed" adds nothing.
    By default a last message of the assistant's is open, and any other prompts a reply.
    """
    if not tokenizer.chat_template:
        raise InputError("This model has no chat template. Give it plain text, without --chat or --system.")
    messages = _checked(messages)
    ending = ending or ("open" if messages[-1]["role"] == "assistant" else "prompt")
    with _TOKENIZING:
        try:
            ids = tokenizer.apply_chat_template(
                messages,
                add_generation_prompt=ending == "prompt",
                continue_final_message=ending == "open",
                sanitize_control_tokens=True,
                return_dict=False,
                tokenizer_kwargs={"verbose": False},
                enable_thinking=thinking,
                thinking=thinking,
            )
        except (TemplateError, ValueError) as error:
            raise InputError(f"The model's chat template refuses this conversation: {error}") from error
        # Some templates have no switch, and open every reply with a thought.
        if ending == "prompt" and not thinking and tokenizer.decode(ids[-8:]).rstrip().endswith("<think>"):
            ids += tokenizer.encode("\n</think>\n\n", add_special_tokens=False)
    return ids


def framed(prompt: Prompt, settings: DecodingSettings) -> Prompt:
    """The prompt as the settings send it: plain text, or a conversation that starts with their system message."""
    if isinstance(prompt, str) and not settings.is_chat:
        return prompt
    messages = _checked([{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt)
    if not settings.system:
        return messages
    own = [messages.pop(0)["content"]] if messages[0]["role"] == "system" else []
    return [{"role": "system", "content": "\n\n".join([settings.system, *own])}, *messages]


def begun_text(prompt: Prompt) -> str:
    """What a continuation carries on: a plain prompt, or the assistant's unfinished message."""
    if isinstance(prompt, str):
        return prompt
    return prompt[-1]["content"] if prompt[-1]["role"] == "assistant" else ""


def plain_text(prompt: Prompt) -> str:
    return encodable(prompt if isinstance(prompt, str) else "\n".join(message["content"] for message in prompt))


def encode_prompt(tokenizer: PreTrainedTokenizerBase, prompt: Prompt, room: int, thinking: bool = False) -> list[int]:
    """At most `room` tokens. A longer prompt loses its oldest text, but not its start token or system message."""
    ids = _encode_unfinished(tokenizer, prompt, thinking)
    if len(ids) <= room:
        return ids
    log.warning("A prompt of %d tokens leaves no room; the model reads %d at most, from its end.", len(ids), room)
    if isinstance(prompt, str):
        kept = int(ids[0] == start_token(tokenizer) and room > 1)
        return ids[:kept] + ids[kept - room :]
    while len(ids) > room:
        prompt = _shortened(tokenizer, prompt, len(ids) - room)
        ids = _encode_unfinished(tokenizer, prompt, thinking)
    return ids


def encode_pairs(
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[Prompt],
    continuations: Sequence[str],
    limit: int,
    settings: DecodingSettings,
) -> list[Pair]:
    """Each prompt with its continuation, in at most `limit` tokens. A text that recurs is encoded once."""
    encode_ending = cache(partial(encode_continuation, tokenizer))
    contexts: dict[str, list[int]] = {}
    pairs = []
    for prompt, continuation in zip(prompts, continuations, strict=True):
        sent = framed(prompt, settings)
        # The prompt's trailing space is withheld from the model, and belongs to the next word.
        is_spaced = continuation and begun_text(sent).endswith(" ")
        ending = encode_ending(" " + continuation.removeprefix(" ") if is_spaced else continuation)
        if (room := limit - len(ending)) < 1:
            raise InputError(f"A continuation of {len(ending)} tokens is more than this model reads.")
        if (key := repr(sent)) not in contexts:
            contexts[key] = encode_prompt(tokenizer, sent, limit, settings.thinking)
        fits = len(contexts[key]) <= room
        pairs.append((contexts[key] if fits else encode_prompt(tokenizer, sent, room, settings.thinking), ending))
    return pairs


def _encode_unfinished(tokenizer: PreTrainedTokenizerBase, prompt: Prompt, thinking: bool) -> list[int]:
    """A word's token carries its leading space, so a trailing space alone would derail the model."""
    if isinstance(prompt, str):
        return encode_text(tokenizer, prompt.rstrip(" ")) or [start_token(tokenizer)]
    ids = encode_conversation(tokenizer, prompt, thinking=thinking)
    while ids and not tokenizer.convert_ids_to_tokens(ids[-1]).strip("Ġ▁ "):
        ids.pop()
    return ids or [start_token(tokenizer)]


def _shortened(tokenizer: PreTrainedTokenizerBase, messages: Conversation, excess: int) -> Conversation:
    """Without the oldest exchange or, where only one is left, without the start of its longest message."""
    asked = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if len(asked) > 1:
        return messages[: asked[0]] + messages[asked[1] :]
    longest = max(messages, key=lambda message: len(message["content"]) * (message["role"] != "system"))
    ids = encode_text(tokenizer, longest["content"], add_special_tokens=False)
    if longest["role"] == "system" or len(ids) <= excess:
        raise InputError("This conversation does not fit the model. Shorten --system, or lower --max-new-tokens.")
    rest = tokenizer.decode(ids[excess:]).lstrip("\ufffd")[1 - len(longest["content"]) :]
    return [message | {"content": rest} if message is longest else message for message in messages]


def _checked(messages: object) -> Conversation:
    """A copy. A template would silently drop a message whose role it does not know."""
    if not isinstance(messages, list | tuple) or not messages:
        raise InputError('A prompt is a string, or a list like [{"role": "user", "content": "Hello"}].')
    for message in messages:
        if not isinstance(message, Mapping) or not isinstance(message.get("content"), str):
            raise InputError(f"A message needs a `role` and text as its `content`, and this is {message!r:.80}.")
        if message.get("role") not in _ROLES:
            raise InputError(f"A message has the role {message.get('role')!r}. Use system, user or assistant.")
    return cast(Conversation, [{**message, "content": encodable(message["content"])} for message in messages])
