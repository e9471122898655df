"""The model under audit, with whatever is attached to it."""

import gc
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.manifest import MANIFEST, read_manifest
from lm.classifiers import TaskModel
from lm.generation.generator import Generator
from lm.models.checkpoints import language_head, tokenizer_folder
from lm.models.devices import pick_device, uses_bf16
from lm.models.hub import model_folder
from lm.models.loading import load
from lm.models.spec import PROMPTS, ModelSpec
from lm.settings import Precision

Ability = Literal["states", "language", "likelihood", "generation", "next words", "chat", "task"]

LACKS: dict[Ability, str] = {
    "states": "has no hidden states",
    "language": "has no language-model head",
    "likelihood": "gives no likelihoods: that takes a language-model head, and no bank penalty or blocklist",
    "generation": "is not a causal language model",
    "next words": "gives no likelihoods of next words: that takes a causal model, and no bank penalty or blocklist",
    "chat": "is not a causal language model with a chat template",
    "task": "has no task head: give a finetune folder as --model, or a regression or classification one as --co2pt",
}
_LANGUAGE_HEAD = re.compile("MaskedLM|CausalLM|LMHead|PreTraining")


class Network(NamedTuple):
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase


@dataclass(frozen=True)
class Subject(ModelSpec):
    """Weights load on first use, and only in the form that a test asks for."""

    self_debias: float = 0.0
    blocklist: tuple[str, ...] = ()
    device: str = "auto"
    precision: Precision = "auto"
    beta: float | None = None
    """The penalty's weight in every test, in place of its own."""
    system: str = ""
    """A system prompt that is part of this subject, as in the system-prompt baseline."""
    is_remembered: bool = field(default=False, compare=False)
    """Its answers may come from an earlier audit. For a baseline: the model under audit is always asked afresh."""

    @property
    def name(self) -> str:
        extras = {
            "deep prompts" if self.co2pt and Path(self.co2pt, PROMPTS).is_file() else "Co2PT": self.co2pt,
            "penalty": self.penalty,
            "Self-Debias": self.self_debias,
            "blocklist": self.blocklist,
            "system prompt": self.system,
        }
        model = Path(self.model).resolve().name if Path(self.model).is_absolute() else self.model
        return " + ".join([model or "the corpus", *(name for name, given in extras.items() if given)])

    @cached_property
    def head(self) -> Literal["masked", "causal"]:
        return language_head(self.model)

    def bare(self) -> Self:
        return replace(self, co2pt=None, penalty=None, self_debias=0.0, blocklist=(), beta=None, system="")

    def weighted(self, beta: float | None) -> Self:
        return replace(self, beta=beta) if self.penalty and beta is not None else self

    def system_prompt(self, given: str) -> str:
        """The user's own, followed by this subject's."""
        return " ".join(filter(None, [given, self.system]))

    def unload(self) -> None:
        """Free the weights. They load again if they are asked for."""
        for name in ("generator", "network", "draft", "task"):
            self.__dict__.pop(name, None)
        gc.collect()

    def check(self) -> None:
        """Refuse an attachment that is missing or cannot apply, so that the base model is never scored in its place."""
        super().check()
        if (self.penalty or self.blocklist) and not self.can("generation"):
            raise InputError(f"A penalty or blocklist steers a causal language model, and {self.model} is not one.")
        if self.system and not self.can("chat"):
            raise InputError(f"A system prompt needs a chat model, and {self.model} {LACKS['chat']}.")
        if self.self_debias and not self.can("language"):
            raise InputError(f"Self-Debias steers a language model, and {self.model} has no such head.")

    def can(self, ability: Ability) -> bool:
        match ability:
            case "states":
                return True
            case "language":
                # Without its own head, a checkpoint would be scored through a randomly initialised one.
                return all(map(_LANGUAGE_HEAD.search, self._config.get("architectures") or ()))
            case "generation":
                return self.can("language") and self.head == "causal"
            case "likelihood":
                is_steered = self.penalty or self.blocklist
                return self.can("language") and (not is_steered or self.generator.gives_likelihoods)
            case "next words":
                return self.can("generation") and self.can("likelihood")
            case "chat":
                return self.can("generation") and self._has_chat_template
            case "task":
                folder = self.co2pt or Path(self.model)
                return (folder / MANIFEST).is_file() and "task" in read_manifest(folder)

    @cached_property
    def generator(self) -> Generator:
        generator = Generator.from_pretrained(
            self,
            self_debias=self.self_debias,
            blocklist=self.blocklist,
            device=self.device,
            precision=self.precision,
        )
        if generator.penalty and self.beta is not None:
            generator.penalty.betas = dict.fromkeys(generator.penalty.betas, self.beta)
        return generator

    @cached_property
    def network(self) -> Network:
        """The model with its deep prompts attached."""
        if self.can("generation"):
            return Network(self.generator.model, self.generator.tokenizer)
        return Network(*load(self, "masked" if self.can("language") else "none", self.device, self.precision)[:2])

    @cached_property
    def draft(self) -> Self | None:
        """A faster, rougher copy for a first pass, where the precision is left to us and the CPU has bf16."""
        device = pick_device(self.device)
        pays = self.precision == "auto" and self.head == "masked" and device.type == "cpu" and uses_bf16(device)
        return replace(self, precision="bf16") if pays else None

    @cached_property
    def task(self) -> TaskModel:
        return TaskModel.from_folder(self.co2pt or self.model, self.device, self.model, self.precision)

    @cached_property
    def _has_chat_template(self) -> bool:
        folder = tokenizer_folder(self.model, self.adapter)
        return bool(AutoTokenizer.from_pretrained(folder, trust_remote_code=False).chat_template)

    @cached_property
    def _config(self) -> dict[str, Any]:
        return PreTrainedConfig.get_config_dict(model_folder(self.model))[0]
