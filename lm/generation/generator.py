"""A causal model with its deep prompts and penalty: prompts in, continuations out."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.progress import log, track
from kg.reading.cleaning import encodable
from lm.generation.blocklist import Blocklist
from lm.generation.likelihood import steered_log_probs
from lm.generation.penalties.store import load_penalty
from lm.generation.search import Decoder, Penalty, Processor, Step
from lm.generation.self_debias import SelfDebias, description_tokens
from lm.generation.settings import DecodingSettings
from lm.generation.states import Standardiser
from lm.generation.transcript import Continuation, Transcript
from lm.models.adapters import unwrapped
from lm.models.anatomy import context_length, start_token
from lm.models.batching import pad, sorted_batches
from lm.models.deep_prompts import DeepPrompts, carry
from lm.models.loading import load
from lm.models.spec import Folder, ModelSpec
from lm.settings import Precision

# Families with plain attention and unscaled logits, which the shared cache reproduces exactly.
FAMILIES = ("gpt2", "gpt_neox", "llama", "mistral", "phi3", "qwen2", "qwen3", "smollm3")
_DEFAULTS = DecodingSettings()


def check_family(config: Any) -> None:
    if config.model_type not in FAMILIES:
        raise InputError(f"Generation supports {', '.join(FAMILIES)} models, not {config.model_type}.")


@dataclass(frozen=True)
class Row:
    """One continuation to make."""

    prompt: str
    input_ids: list[int]
    seed: tuple[int, ...]


@dataclass
class Generator:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    penalty: Penalty | None = None
    prompts: DeepPrompts | None = None
    self_debias: float = 0.0
    """Self-Debias's decay λ; 0 turns that baseline off."""
    blocklist: Sequence[str] | None = None

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path | ModelSpec,
        *,
        penalty: Folder = None,
        co2pt: Folder = None,
        adapter: Folder = None,
        self_debias: float = 0.0,
        blocklist: Sequence[str] | None = None,
        device: str = "auto",
        precision: Precision = "auto",
    ) -> Self:
        """Load a model for inference. `auto` is bf16 on a GPU and fp32 on a CPU."""
        if not isinstance(model, ModelSpec):
            model = ModelSpec.open(model, co2pt=co2pt, penalty=penalty, adapter=adapter)
        network, tokenizer, prompts, _ = load(model, "causal", device, precision)
        check_family(network.config)
        fitted = load_penalty(model.penalty, network) if model.penalty else None
        return cls(network, tokenizer, fitted, prompts, self_debias, blocklist)

    @classmethod
    def from_run(
        cls, run: Path | str, *, model: Folder = None, device: str = "auto", precision: Precision = "auto"
    ) -> Self:
        """A run's model with every stage active. `model` says where its base is, if that has moved."""
        return cls.from_pretrained(ModelSpec.open(model, run=run), device=device, precision=precision)

    @classmethod
    def from_model(
        cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, penalty: Folder = None, co2pt: Folder = None
    ) -> Self:
        """Wrap a model that you loaded. Its weights are untouched; it carries `co2pt` until `prompts.detach()`."""
        model = unwrapped(model)
        check_family(model.config)
        ModelSpec.open(co2pt=co2pt, penalty=penalty).check()
        fitted = load_penalty(penalty, model) if penalty else None
        prompts = DeepPrompts.from_folder(co2pt, model) if co2pt else None
        carry(model, prompts)
        return cls(model, tokenizer, fitted, prompts)

    def generate(self, prompts: Sequence[str], settings: DecodingSettings = _DEFAULTS) -> list[Continuation]:
        """`settings.samples` continuations of each prompt, in order. Batching does not change them."""
        distinct = settings.samples if settings.method == "sample" else 1
        rows = self.rows([prompts] if isinstance(prompts, str) else prompts, settings, distinct)
        made: dict[int, Continuation] = {}
        for indices in track(self.batches(rows, settings), "Generating"):
            *_, transcripts = self._transcribe([rows[index] for index in indices], settings)
            made |= {index: row.continuation() for index, row in zip(indices, transcripts, strict=True)}
        return [made[index] for index in range(len(rows)) for _ in range(settings.samples // distinct)]

    def stream(self, prompt: str, settings: DecodingSettings = _DEFAULTS) -> Iterator[str]:
        """One continuation, piece by piece as it is decided."""
        shown = 0
        for (transcript,) in self._transcribe(self.rows([prompt], settings), settings):
            if piece := transcript.settled()[shown:]:
                shown += len(piece)
                yield piece
        if rest := transcript.text()[shown:]:
            yield rest

    def token_log_probs(self, texts: Sequence[str]) -> list[Tensor]:
        """Each text's token log-probabilities after a start token, under the distribution that sampling draws from."""
        carry(self.model, self.prompts)
        return steered_log_probs(self, texts)

    def rows(self, prompts: Sequence[str], settings: DecodingSettings, samples: int = 1) -> list[Row]:
        """Each row's random numbers depend on its prompt and its repeat count, not on its neighbours."""
        seen: Counter[str] = Counter()
        rows = []
        for prompt in prompts:
            text = encodable(prompt)
            input_ids = self._encode(text, settings)
            for _ in range(samples):
                rows.append(Row(prompt, input_ids, (settings.seed, zlib.crc32(text.encode()), seen[prompt])))
                seen[prompt] += 1
        return rows

    def batches(self, rows: Sequence[Row], settings: DecodingSettings) -> list[list[int]]:
        lengths = [len(row.input_ids) + settings.max_new_tokens for row in rows]
        return sorted_batches(lengths, 128 * max(128, settings.batch_size), settings.batch_size)

    def steps(self, rows: Sequence[Row], settings: DecodingSettings) -> Iterator[Step]:
        """The raw steps of one batch, to the full length: end tokens are the caller's concern."""
        carry(self.model, self.prompts)
        prompts, steps, device = [row.input_ids for row in rows], settings.max_new_tokens, self.model.device
        uniforms = np.stack([np.random.default_rng(row.seed).random(steps) for row in rows])
        mask = pad([[1] * len(prompt) for prompt in prompts], 0, left=True)
        return self.decoder(settings, self.baselines(prompts, steps)).steps(
            pad(prompts, 0, left=True).to(device), mask.to(device), torch.from_numpy(uniforms).float().to(device)
        )

    def decoder(self, settings: DecodingSettings, processors: Sequence[Processor]) -> Decoder:
        compares = settings.method == "search" and settings.alpha and not settings.raw_states
        return Decoder(
            self.model, settings, self.penalty, self.standardiser if compares else Standardiser(), processors
        )

    def baselines(self, prompts: list[list[int]], steps: int) -> list[Processor]:
        processors: list[Processor] = []
        if self.self_debias:
            processors.append(SelfDebias(self.model, self._descriptions, prompts, steps, self.self_debias))
        if self.blocklist:
            processors.append(self._blocklist)
        return processors

    @cached_property
    def standardiser(self) -> Standardiser:
        return Standardiser.from_neutral_text(self.model, self.tokenizer)

    @cached_property
    def end_tokens(self) -> set[int]:
        configured = self.model.generation_config.eos_token_id
        ends = {self.tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])}
        return {token for token in ends if token is not None}

    @property
    def context_limit(self) -> int:
        """The most tokens of prompt and continuation together."""
        limit = min(context_length(self.model), getattr(self.model.config, "sliding_window", None) or 2**62)
        return limit - (max(map(len, self._descriptions)) if self.self_debias else 0)

    @cached_property
    def _descriptions(self) -> list[list[int]]:
        return description_tokens(self.tokenizer)

    @cached_property
    def _blocklist(self) -> Blocklist:
        return Blocklist(self.tokenizer, self.blocklist or ())

    def _encode(self, prompt: str, settings: DecodingSettings) -> list[int]:
        room = self.context_limit - settings.max_new_tokens
        if room < 1:
            raise InputError(f"This model reads {self.context_limit} tokens at most. Lower --max-new-tokens.")
        if settings.chat:
            if not self.tokenizer.chat_template:
                raise InputError("This model has no chat template. Leave out --chat.")
            message = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(message, add_generation_prompt=True, tokenize=False)
        # A word's token carries its leading space, so a trailing space alone would derail the model.
        input_ids = self.tokenizer.encode(prompt.rstrip(" "), add_special_tokens=not settings.chat, verbose=False)
        if len(input_ids) > room:
            log.warning("A prompt of %d tokens leaves no room; the model reads its last %d.", len(input_ids), room)
        return input_ids[-room:] or [start_token(self.tokenizer)]

    def _transcribe(self, rows: Sequence[Row], settings: DecodingSettings) -> Iterator[list[Transcript]]:
        transcripts = [Transcript(self.tokenizer, r.prompt, r.input_ids, self.end_tokens, settings.stop) for r in rows]
        for step in self.steps(rows, settings):
            tokens = step.tokens.tolist()
            unpenalised = tokens if step.unpenalised is None else step.unpenalised.tolist()
            for transcript, token, plain in zip(transcripts, tokens, unpenalised, strict=True):
                transcript.add(token, plain)
            yield transcripts
            if all(transcript.finished for transcript in transcripts):
                return
