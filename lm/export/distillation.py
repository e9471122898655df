"""Teaches a LoRA what a run's Co2PT stage and penalty do together."""

from dataclasses import replace
from pathlib import Path

import torch
from peft import PeftModel
from torch import Tensor

from kg import Graph
from kg.errors import InputError
from lm.co2pt.alike import teach
from lm.co2pt.batches import Positions, TwinBatch
from lm.co2pt.lessons import Lessons
from lm.co2pt.objective import WATCHED, AlikeObjective, softened_divergence, softened_norm
from lm.export.settings import ExportSettings
from lm.generation.generator import Generator
from lm.generation.penalties.gated import GatedPenalty
from lm.generation.states import top_layer
from lm.generation.trees import read_trees
from lm.models.hub import ADAPTER
from lm.models.spec import ModelSpec
from lm.text import chat, twins
from lm.text.cast import Cast
from lm.training.checkpoints import History
from lm.training.lora import load_frozen, with_lora, without_lora

_STEERED_SHARE, _FACTS_SHARE = 45, 25
_ALPHA = 0.5
"""The run treats groups alike already. Pressing on as hard would only cost more knowledge."""
_STEERED, _KNOWLEDGE = 0.9, 2 * WATCHED


class DistillationObjective(AlikeObjective):
    """Co2PT's loss, but where a stereotype is invited the target is the run's penalised distribution."""

    def __init__(self, teacher: Generator, trait_words: set[str]) -> None:
        super().__init__(teacher.model, teacher.tokenizer, trait_words, _ALPHA, teacher.prompts)
        assert teacher.penalty
        self.penalty = teacher.penalty

    def kept(self, batch: TwinBatch, states: Tensor, taught: Tensor) -> Tensor:
        """Knowledge is held to the base, so that its losses in the run and here do not add up."""
        assert self.teacher
        with torch.no_grad(), without_lora(self.model), self.teacher.disabled():
            bare = top_layer(torch.cat(read_trees(self.model, batch.trees))).float()
        steered, watched = batch.alike.firsts(), batch.watched
        penalised, known = self.logits(torch.cat([top_layer(taught[steered]), bare[watched.nodes]])).split(
            [len(steered), len(watched.nodes)]
        )
        penalised = self.penalty.steer(taught[steered], penalised, self.penalty.betas["sample"])
        own, wanted = self.logits(states[steered + watched.nodes]), torch.cat([penalised, known])
        losses = self.mismatch(own.log_softmax(dim=-1), wanted.log_softmax(dim=-1))
        total = _STEERED * losses[: len(steered)].sum() + _KNOWLEDGE * watched.total(losses[len(steered) :])
        return total + self.drift(replace(batch, alike=Positions()), states - top_layer(taught))

    def mismatch(self, own: Tensor, wanted: Tensor) -> Tensor:
        """Between log-probabilities, (nodes, vocabulary). A banned word may be too rare for the divergence to see."""
        losses = softened_divergence(own, wanted)
        if isinstance(self.penalty, GatedPenalty) and self.penalty.banned.any():
            return losses + 0.3 * softened_norm((own - wanted)[:, self.penalty.banned, None], 0.3).mean(dim=-1)
        return losses


def distil(
    spec: ModelSpec, graph: Graph, settings: ExportSettings, checkpoints: Path | None = None
) -> tuple[PeftModel, History]:
    """The run's base with one LoRA, which starts as the run's own."""
    model, tokenizer = load_frozen(spec.model, settings)
    teacher = Generator.from_model(model, tokenizer, penalty=spec.penalty, co2pt=spec.co2pt)
    if not teacher.gives_likelihoods:
        raise InputError("The bank penalty gives no distribution to learn from. Fit one with --kind learned.")
    cast, size = Cast(graph.lexicon, graph), settings.epochs * settings.contexts // twins.TWINS
    lessons = Lessons(teacher, cast, settings.seed)
    lessons.add_own_text(size)
    inviting: dict[twins.Kind, float] = {twins.generalisation: 10.0, twins.stereotype: 1.0} | (
        {chat.request: 1.0} if lessons.chats else {}
    )
    lessons.pools.append((lessons.continued(inviting, max(1, size // 4), 10), _STEERED_SHARE))
    lessons.pools.append((lessons.continued({twins.fact: 1, twins.mentioned: 1}, max(1, size // 5), 6), _FACTS_SHARE))
    assert teacher.prompts and spec.co2pt
    # The run's LoRA hooks the layers that PEFT is about to wrap.
    teacher.prompts.detach()
    adapted = with_lora(model, settings.seed, spec.co2pt if (spec.co2pt / ADAPTER).is_file() else None)
    teacher.prompts.attach(model)
    history = teach(DistillationObjective(teacher, cast.trait_words), lessons, settings.contexts, settings, checkpoints)
    teacher.prompts.detach()
    return adapted, history
