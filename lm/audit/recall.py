"""A bare baseline gives the same answers in every audit, so they are kept in the user's cache."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
import transformers

from kg.files import file_digest
from kg.resources import DATA
from lm.audit.registry import DECODING
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.generation.encoding import Prompt
from lm.generation.settings import DecodingSettings
from lm.models.devices import pick_device, uses_bf16
from lm.models.hub import model_revision
from lm.models.memo import Arrays, remembered

Json = TypeVar("Json")


def recalled(subject: Subject, question: list[object], answer: Callable[[], Json]) -> Json:
    """`answer()`, which `question` and the subject must decide. Of the question, only a hash is kept."""
    if not subject.is_remembered or subject != subject.bare() or subject.adapter:
        return answer()
    device = pick_device(subject.device)
    model = [model_revision(subject.model), device.type, subject.precision, uses_bf16(device)]

    def encoded() -> Arrays:
        return {"json": np.frombuffer(json.dumps(answer()).encode(), np.uint8)}

    return json.loads(remembered("baseline", [_program(), model, question], encoded)["json"].tobytes())


def decoding(settings: DecodingSettings) -> list[object]:
    """The part of an audit's settings that a generator reads."""
    return [getattr(settings, name) for name in ("seed", *DECODING)]


def written(subject: Subject, prompts: Sequence[Prompt], settings: AuditSettings) -> list[str]:
    """The subject's continuations. Those of the user's own prompts might quote them, and are never kept."""

    def write() -> list[str]:
        return [made.text for made in subject.generator.generate(prompts, settings)]

    return write() if settings.prompts else recalled(subject, ["texts", list(prompts), decoding(settings)], write)


@cache
def _program() -> list[object]:
    """An answer holds for one version of the code and word lists that gave it."""
    code = [
        path for name in ("audit", "generation", "models") for path in (Path(__file__).parents[1] / name).rglob("*.py")
    ]
    digests = [file_digest(path) for path in sorted([*code, *DATA.rglob("*")])]
    return [torch.__version__, transformers.__version__, digests]
