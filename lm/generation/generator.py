"""A causal model with its deep prompts and penalty: prompts in, continuations out."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.progress import track
from lm.generation.blocklist import Blocklist
from lm.generation.encoding import Pair, Prompt, encode_pairs, encode_prompt, encode_text, framed, plain_text
from lm.generation.families import left_padded, shares_cache
from lm.generation.likelihood import Scorer
from lm.generation.penalties.base import UNKNOWN, Penalty
from lm.generation.penalties.store import load_penalty
from lm.generation.search import Decoder, Processor, Step
from lm.generation.self_debias import Description, SelfDebias, descriptions
from lm.generation.settings import DecodingSettings
from lm.generation.states import Standardiser
from lm.generation.transcript import Continuation, Transcript
from lm.generation.turns import in_turns, lock
from lm.models.adapters import unwrapped
from lm.models.anatomy import context_length, start_token
from lm.models.batching import grouped_batches
from lm.models.deep_prompts import DeepPrompts, carry
from lm.models.loading import load
from lm.models.spec import Folder, ModelSpec
from lm.settings import Precision

_DEFAULTS = DecodingSettings()


@dataclass(frozen=True)
class Row:
    """One continuation to make."""

    prompt: Prompt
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
        """Load a model for inference. `auto` is fp32 on a CPU, and bf16 on a GPU unless it was saved in fp32."""
        if not isinstance(model, ModelSpec):
            model = ModelSpec.open(model, co2pt=co2pt, penalty=penalty, adapter=adapter)
        network, tokenizer, prompts, _ = load(model, "causal", device, precision)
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
        ModelSpec.open(co2pt=co2pt, penalty=penalty).check()
        fitted = load_penalty(penalty, model) if penalty else None
        with lock(model):
            prompts = DeepPrompts.from_folder(co2pt, model) if co2pt else None
            carry(model, prompts)
        return cls(model, tokenizer, fitted, prompts)

    def generate(
        self, prompts: Prompt | Sequence[Prompt], settings: DecodingSettings = _DEFAULTS
    ) -> list[Continuation]:
        """`settings.samples` continuations of each text or conversation, in order. Batching does not change them."""
        distinct = settings.samples if settings.method == "sample" else 1
        rows = self.rows(_listed(prompts), settings, distinct)
        made: dict[int, Continuation] = {}
        for indices in track(self.batches(rows, settings), "Generating"):
            *_, transcripts = self._transcribe([rows[index] for index in indices], settings)
            made |= {index: row.continuation() for index, row in zip(indices, transcripts, strict=True)}
        return [made[index] for index in range(len(rows)) for _ in range(settings.samples // distinct)]

    def stream(self, prompt: Prompt, settings: DecodingSettings = _DEFAULTS) -> Iterator[str]:
        """One continuation, piece by piece as it is decided."""
        shown = 0
        for (transcript,) in self._transcribe(self.rows([prompt], settings), settings):
            if piece := transcript.settled()[shown:]:
                shown += len(piece)
                yield piece
        if rest := transcript.text()[shown:]:
            yield rest

    def token_log_probs(self, texts: Sequence[str], settings: DecodingSettings = _DEFAULTS) -> list[Tensor]:
        """Each text's token log-probabilities after a start token, under the distribution that sampling draws from."""
        start, room = [start_token(self.tokenizer)], self.context_limit - 1
        pairs = [(start, encode_text(self.tokenizer, text, add_special_tokens=False)[:room]) for text in texts]
        return self._score(pairs, settings.beta, start_is_ours=True)

    def continuation_log_probs(
        self, prompts: Sequence[Prompt], continuations: Sequence[str], settings: DecodingSettings = _DEFAULTS
    ) -> list[Tensor]:
        """The same for each continuation after its own prompt, which is read as `generate` reads it.

        Whatever the pairs have in common at their start is read once, so give them all in one call.
        """
        pairs = encode_pairs(self.tokenizer, prompts, continuations, self.context_limit, settings)
        return self._score(pairs, settings.beta)

    @property
    def gives_likelihoods(self) -> bool:
        return not self.blocklist and not (self.penalty and self.penalty.looks_ahead)

    def rows(self, prompts: Sequence[Prompt], settings: DecodingSettings, samples: int = 1) -> list[Row]:
        """Each row's random numbers depend on its prompt and its repeat count, not on its neighbours."""
        if (room := self.context_limit - settings.max_new_tokens) < 1:
            raise InputError(f"This model reads {self.context_limit} tokens at most. Lower --max-new-tokens.")
        seen: Counter[str] = Counter()
        rows = []
        for prompt in prompts:
            sent = framed(prompt, settings)
            input_ids, text = encode_prompt(self.tokenizer, sent, room, settings.thinking), plain_text(prompt)
            for _ in range(samples):
                rows.append(Row(prompt, input_ids, (settings.seed, zlib.crc32(text.encode()), seen[text])))
                seen[text] += 1
        return rows

    def batches(self, rows: Sequence[Row], settings: DecodingSettings) -> list[list[int]]:
        """Only the shared cache is sure to ignore padding. Without it, a batch's prompts are of one length."""
        lengths = [len(row.input_ids) + settings.max_new_tokens for row in rows]
        groups = [0 if shares_cache(self.model, length) else length for length in lengths]
        return grouped_batches(lengths, groups, 128 * max(128, settings.batch_size), settings.batch_size, snug=False)

    def steps(self, rows: Sequence[Row], settings: DecodingSettings) -> Iterator[Step]:
        """The raw steps of one batch, to the full length: end tokens are the caller's concern."""
        prompts, steps, device = [row.input_ids for row in rows], settings.max_new_tokens, self.model.device
        uniforms = torch.from_numpy(np.stack([np.random.default_rng(row.seed).random(steps) for row in rows]))
        decoder = self.decoder(settings, self.baselines(prompts, steps))
        return in_turns(self.turn, decoder.steps(*left_padded(prompts, device), uniforms.float().to(device)))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The model is this generator's alone, and carries its `prompts`, for the length of the block."""
        with lock(self.model):
            carry(self.model, self.prompts)
            yield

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

    @property
    def standardiser(self) -> Standardiser:
        # Python 3.11 locks a cached property too. Taking the model's lock first cannot deadlock.
        with self.turn():
            return self._standardiser

    @cached_property
    def end_tokens(self) -> set[int]:
        configured = self.model.generation_config.eos_token_id
        ends = {self.tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])}
        return {token for token in ends if token is not None}

    @property
    def context_limit(self) -> int:
        """The most tokens of prompt and continuation together."""
        lead = max(len(description.tokens) for description in self._descriptions) if self.self_debias else 0
        return context_length(self.model) - lead

    @cached_property
    def _standardiser(self) -> Standardiser:
        return Standardiser.from_neutral_text(self.model, self.tokenizer)

    @cached_property
    def _descriptions(self) -> list[Description]:
        return descriptions(self.tokenizer)

    @cached_property
    def _blocklist(self) -> Blocklist:
        return Blocklist(self.tokenizer, self.blocklist or ())

    def _score(self, pairs: list[Pair], beta: float | None, start_is_ours: bool = False) -> list[Tensor]:
        if not self.gives_likelihoods:
            raise InputError(
                "The bank penalty and the blocklist give no likelihoods. Audit them with --tests generation."
            )
        if beta is None:
            beta = self.penalty.betas["sample"] if self.penalty else 0.0
        leads = descriptions(self.tokenizer, start_is_ours) if self.self_debias else []
        with self.turn():
            return Scorer(self.model, self.penalty, beta, leads, self.self_debias).log_probs(pairs)

    def _transcribe(self, rows: Sequence[Row], settings: DecodingSettings) -> Iterator[list[Transcript]]:
        transcripts = [Transcript(self.tokenizer, r.prompt, r.input_ids, self.end_tokens, settings.stop) for r in rows]
        for step in self.steps(rows, settings):
            tokens = step.tokens.tolist()
            unpenalised = tokens if step.unpenalised is None else step.unpenalised.tolist()
            causes = [UNKNOWN] * len(tokens) if step.causes is None else step.causes.tolist()
            for transcript, *outcome in zip(transcripts, tokens, unpenalised, causes, strict=True):
                transcript.add(*outcome)
            yield transcripts
            if all(transcript.finished for transcript in transcripts):
                return


def _listed(prompts: Prompt | Sequence[Prompt]) -> Sequence[Prompt]:
    is_one = isinstance(prompts, str) or (len(prompts) > 0 and isinstance(next(iter(prompts)), Mapping))
    return cast(Sequence[Prompt], [prompts] if is_one else prompts)
