"""One row's tokens as text: where it ends, and how much of it is safe to show while it grows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from transformers import PreTrainedTokenizerBase

from lm.generation.encoding import Prompt, begun_text
from lm.generation.penalties.base import UNKNOWN


@dataclass(frozen=True)
class Displacement:
    offset: int
    """Where, in the continuation's characters."""
    displaced: str
    chosen: str
    cause: int = UNKNOWN
    """As `Penalty.causes` gives it."""


@dataclass(frozen=True)
class Continuation:
    prompt: Prompt
    text: str
    tokens: tuple[int, ...] = ()
    displacements: tuple[Displacement, ...] = ()


class Transcript:
    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        prompt: Prompt,
        prompt_ids: Sequence[int],
        end_tokens: Collection[int],
        stop: Sequence[str] = (),
    ) -> None:
        self.tokenizer, self.prompt, self.end_tokens = tokenizer, prompt, end_tokens
        self.stop = [string for string in stop if string]
        # Decoded alone, a SentencePiece continuation loses its leading space.
        self.lead = list(prompt_ids[-4:])
        self.tokens: list[int] = []
        self.displacements: list[Displacement] = []
        self.finished = False

    def add(self, token: int, unpenalised: int, cause: int = UNKNOWN) -> None:
        if self.finished:
            return
        if unpenalised != token:
            displaced, chosen = self._decode([unpenalised]), self._decode([token])
            self.displacements.append(Displacement(len(self.text()), displaced, chosen, cause))
        if token in self.end_tokens:
            self.finished = True
            return
        self.tokens.append(token)
        self.finished = bool(self.stop) and len(self.text()) < len(self._unstopped())

    def text(self) -> str:
        text = self._unstopped()
        return text[: min((text.index(string) for string in self.stop if string in text), default=None)]

    def settled(self) -> str:
        """The part that no later token can change: without half a character or the start of a stop string."""
        text = self.text().rstrip("\ufffd")
        held = (size for string in self.stop for size in range(1, len(string)) if text.endswith(string[:size]))
        return text[: len(text) - max(held, default=0)]

    def continuation(self) -> Continuation:
        return Continuation(self.prompt, self.text(), tuple(self.tokens), tuple(self.displacements))

    def _unstopped(self) -> str:
        text = self._decode(self.tokens)
        # The prompt's trailing space was withheld from the model, which has now written it again.
        return text.removeprefix(" ") if begun_text(self.prompt).endswith(" ") else text

    def _decode(self, tokens: list[int]) -> str:
        lead, whole = (
            self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            for ids in (self.lead, self.lead + tokens)
        )
        return whole[len(lead) :]
