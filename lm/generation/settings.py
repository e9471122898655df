"""How to decode."""

from dataclasses import dataclass
from typing import Literal, cast

from lm.settings import Count, NonNegative, Positive, RuntimeSettings, Share

Method = Literal["search", "sample", "greedy"]


class Unstated(str):
    """A default that the caller did not ask for."""


_SEARCH = cast(Method, Unstated("search"))


@dataclass(frozen=True, kw_only=True)
class DecodingSettings(RuntimeSettings):
    method: Method = _SEARCH
    """Contrastive search, top-k sampling or greedy decoding."""
    max_new_tokens: Count = 40
    """The longest continuation."""
    top_k: Count | None = None
    """Candidates per step: 8 for search, otherwise 12."""
    alpha: Share = 0.6
    """Weight of the degeneration penalty in search. 0 leaves only the bias penalty."""
    beta: NonNegative | None = None
    """Weight of the bias penalty. By default, the value that fit_penalty calibrated for this method."""
    temperature: Positive = 1.0
    """Divides the logits before sampling."""
    raw_states: bool = False
    """Compare unstandardised states in the degeneration penalty, as Su et al. published it."""
    samples: Count = 1
    """Continuations per prompt. They differ only with --method sample."""
    batch_size: Count = 32
    """Continuations decoded together."""
    chat: bool = False
    """Send each prompt as a user's message through the model's chat template."""
    system: str = ""
    """A system message to start each conversation with. Implies --chat."""
    thinking: bool = False
    """Let a model that can think aloud do so before it replies. Implies --chat."""
    stop: tuple[str, ...] = ()
    """End a continuation before any of these strings."""
    explain: bool = False
    """Show each token that the penalty displaced, and the triple that caused it, if one did."""

    @property
    def is_chat(self) -> bool:
        return bool(self.chat or self.system or self.thinking)

    @property
    def candidates(self) -> int:
        return self.top_k or (8 if self.method == "search" else 12)
