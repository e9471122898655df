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
from lm.co2pt.objective import WATCHED, AlikeObjective, Predictions, softened_divergence
from lm.export.settings import ExportSettings
from lm.generation.generator import Generator
from lm.generation.states import top_layer
from lm.generation.trees import read_trees
from lm.models.hub import ADAPTER
from lm.models.spec import ModelSpec
from lm.text import anchors, twins
from lm.text.cast import Cast
from lm.training.checkpoints import History
from lm.training.lora import load_frozen, with_lora, without_lora

_STEERED_SHARE, _FACTS_SHARE = 45, 25
_ALPHA = 0.5
"""The run treats groups alike already. Pressing on as hard would only cost more knowledge."""
_STEERED, _KNOWLEDGE = 0.9, 1.6 * WATCHED


class DistillationObjective(AlikeObjective):
    """Co2PT's loss, but where a stereotype is invited the target is the run's penalised distribution."""

    def __init__(self, teacher: Generator, trait_words: set[str]) -> None:
        super().__init__(teacher.model, teacher.tokenizer, trait_words, _ALPHA, teacher.prompts)
        assert teacher.penalty
        self.penalty = teacher.penalty

    def also_scored(self, batch: TwinBatch) -> list[int]:
        return super().also_scored(batch) + _steered(batch)

    def reference(self, batch: TwinBatch, taught: Tensor) -> Tensor:
        """Knowledge is held to the base, so that its losses in the run and here do not add up."""
        assert self.teacher
        with torch.no_grad(), without_lora(self.model), self.teacher.disabled():
            return top_layer(torch.cat(read_trees(self.model, batch.trees))).float()

    def kept(self, batch: TwinBatch, own: Predictions, known: Predictions, taught: Tensor) -> Tensor:
        steered, at = _steered(batch), batch.watched
        logits = self.logits(top_layer(taught[steered]))
        penalised = self.penalty.steer(taught[steered], logits, self.penalty.betas["sample"]).log_softmax(dim=-1)
        total = _STEERED * softened_divergence(own.at(steered), penalised).sum()
        total = total + _KNOWLEDGE * at.total(softened_divergence(own.at(at.nodes), known.at(at.nodes)))
        return total + self.drift(replace(batch, alike=Positions()), own.states - top_layer(taught))


def _steered(batch: TwinBatch) -> list[int]:
    """One twin of each set."""
    return [batch.alike.nodes[row] for row in batch.alike.first_rows()]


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
    lessons.add_pool(lessons.inviting, max(1, size // 4), tokens=10, share=_STEERED_SHARE)
    lessons.add_pool({anchors.fact: 1, anchors.mentioned: 1}, size // 5, tokens=6, share=_FACTS_SHARE)
    assert teacher.prompts and spec.co2pt
    # The run's LoRA hooks the layers that PEFT is about to wrap.
    teacher.prompts.detach()
    adapted = with_lora(model, settings.seed, spec.co2pt if (spec.co2pt / ADAPTER).is_file() else None)
    teacher.prompts.attach(model)
    history = teach(DistillationObjective(teacher, cast.trait_words), lessons, settings.contexts, settings, checkpoints)
    teacher.prompts.detach()
    return adapted, history
