"""Co2PT for a generator, and export, against PEFT with the stock Trainer on the same tokens. Times include loading."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.fixtures import finished_run
from benchmarks.peers.training import stock_lora
from benchmarks.race import Contender, Race, both
from kg import Graph
from lm.co2pt.lessons import Lessons
from lm.export.distillation import distil
from lm.export.settings import ExportSettings
from lm.models.devices import pick_device, uses_bf16
from lm.models.spec import ModelSpec
from pipelines.co2pt import co2pt
from pipelines.export import export


def races(scratch: Path) -> Iterator[Race]:
    run = finished_run()
    for contexts in (40, 400):
        yield from lora_races(run.path, scratch, epochs=1, contexts=contexts)


def lora_races(run: Path, scratch: Path, teacher: bool = False, **size: int) -> Iterator[Race]:
    """At their default size, unless one is given. With `teacher`, a second peer also runs the model that it matches."""
    spec, graph = ModelSpec.open(run=run), Graph.from_folder(run / "kg")

    def tune(**options: str) -> tuple[Contender, Contender]:
        return both(co2pt, scratch, kg=run / "kg", model=spec.model, **size, **options)

    def distil_at(**options: Any) -> Contender:
        return partial(distil, spec, graph, ExportSettings(**size, **options))

    yield _race("co2pt, a generator", spec.model, *tune(), tune(precision="fp32")[0], teacher, co2pt.options, size)
    whole = both(export, scratch, run=run, limit=1, **size)[1]
    name = "export (the command also saves and audits)"
    yield _race(name, spec.model, distil_at(), whole, distil_at(precision="fp32"), teacher, ExportSettings, size)


def _race(
    feature: str,
    model: str,
    ours: Contender,
    command: Contender,
    exact: Contender,
    teacher: bool,
    defaults: Any,
    size: dict[str, int],
) -> Race:
    """The peer gets the texts that we trained on, ready made, and makes as many updates. We write them as we go."""
    updates: list[list[tuple[int, ...]]] = []
    collate = Lessons.collate

    def recorded(*arguments: Any) -> Any:
        batch = collate(*arguments)
        updates.append(list(batch.paths))
        return batch

    def recording() -> None:
        with patch.object(Lessons, "collate", recorded):
            ours()

    def peer(half: bool, taught: bool = False) -> Callable[[], None]:
        return lambda: stock_lora(model, [text for texts in updates for text in texts], len(updates), half, taught)

    peers: dict[str, Contender] = {"PEFT, fp32": peer(False)}
    if half := uses_bf16(pick_device()):
        peers |= {"PEFT, bf16": peer(True), "ours, fp32": exact}
    if teacher:
        peers["PEFT with a teacher"] = peer(half, True)
    epochs, contexts = (size.get(name, getattr(defaults, name)) for name in ("epochs", "contexts"))
    return Race(feature, epochs * contexts, "contexts", recording, command, peers)
