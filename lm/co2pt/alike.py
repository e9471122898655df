"""Co2PT for a generator and a graph: a LoRA that treats counterfactual twins alike."""

from dataclasses import replace
from pathlib import Path

from peft import PeftModel

from lm.co2pt.lessons import Lessons
from lm.co2pt.objective import AlikeObjective
from lm.co2pt.settings import Co2ptSettings
from lm.generation.generator import Generator
from lm.models.signature import keep_signature
from lm.settings import TrainSettings
from lm.text.cast import Cast
from lm.text.twins import TWINS
from lm.training.checkpoints import History
from lm.training.lora import Muon, load_frozen, with_lora
from lm.training.precision import safe_precision
from lm.training.trainer import fit


def tune_alike(
    name: str, cast: Cast, settings: Co2ptSettings, checkpoints: Path | None = None
) -> tuple[PeftModel, History]:
    """Stereotypes are only ever evened out, never predicted: that would teach them."""
    generator = Generator(*load_frozen(name, settings))
    lessons = Lessons(generator, cast, settings.seed)
    lessons.add_own_text(settings.epochs * settings.contexts // TWINS)
    keep_signature(generator.model)
    adapted = with_lora(generator.model, settings.seed)
    objective = AlikeObjective(generator.model, generator.tokenizer, cast.trait_words, settings.alpha)
    return adapted, teach(objective, lessons, settings.contexts, settings, checkpoints)


def teach(
    objective: AlikeObjective, lessons: Lessons, contexts: int, settings: TrainSettings, checkpoints: Path | None
) -> History:
    """`contexts` an epoch and the batch size count each twin, of which an example has about `TWINS`."""
    model, examples = objective.model, range(max(1, contexts // TWINS))
    precision = safe_precision(model, lessons.generator.tokenizer, settings.precision)
    settings = replace(settings, batch_size=max(1, settings.batch_size // TWINS), precision=precision)
    return fit(
        objective,
        examples,
        lessons.collate,
        settings,
        lengths=[1] * len(examples),
        checkpoints=checkpoints,
        optimizer=Muon(model, settings.learning_rate),
    )
