"""`evenhand generate`."""

import sys
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tyro.conf import Positional

from kg.errors import InputError
from lm.generation.settings import DecodingSettings
from lm.models.spec import ModelSpec
from lm.settings import Positive, Precision
from pipelines.plumbing.command import command, print_json_lines
from pipelines.plumbing.terminal import printable

if TYPE_CHECKING:
    from lm.generation import Generator
    from lm.generation.encoding import Prompt


@dataclass(frozen=True)
class Options(DecodingSettings):
    prompts: Positional[tuple[str, ...]] = ()
    """Texts to continue."""
    _: KW_ONLY
    input: Path | None = None
    """More prompts: one per line, or JSONL with a `prompt` field or a conversation's `messages`."""
    run: Path | None = None
    """A folder from `run`, which supplies the model, its Co2PT stage and its penalty."""
    model: str | None = None
    """A generator, by hub name or folder."""
    penalty: Path | None = None
    """A folder from fit_penalty."""
    co2pt: Path | None = None
    """A folder from co2pt."""
    baseline: Literal["self-debias", "blocklist"] | None = None
    """Steer with another method, for comparison."""
    decay: Positive = 50.0
    """Self-Debias's λ."""
    blocklist: Path | None = None
    """Words for the blocklist baseline, one per line. Default: a bundled list of insults."""
    precision: Precision = "auto"
    """auto is bf16 on a GPU and fp32 on a CPU."""
    jsonl: bool = False
    """Print a JSON line per continuation."""
    stream: bool = False
    """Print one prompt's continuation as it is written."""

    def __post_init__(self) -> None:
        if self.stream and (len(self.prompts) != 1 or self.input or self.samples > 1 or self.jsonl or self.explain):
            raise InputError("--stream takes one prompt, and none of --input, --samples, --jsonl and --explain.")
        if not (self.run or self.model):
            raise InputError("Name the generator: --run DIR, or --model NAME.")


def _is_reply(row: dict[str, Any], options: Options) -> bool:
    return row["messages"][-1]["role"] != "assistant" if "messages" in row else options.is_chat


def _row(prompt: "Prompt", text: str) -> dict[str, Any]:
    if isinstance(prompt, str):
        return {"prompt": prompt, "text": text}
    return {"prompt": prompt[-1]["content"], "messages": prompt, "text": text}


def _show(options: Options, rows: list[dict[str, Any]]) -> None:
    if options.jsonl:
        print_json_lines(options, rows)
    elif not options.stream:
        for row in rows:
            print(printable(row["prompt"] + ("\n" if _is_reply(row, options) else "") + row["text"]))
            for change in row.get("displaced", ()):
                cause = "triple {triple}: {sentence}" if change["triple"] else "no single triple"
                print(printable(("    {displaced!r} → {chosen!r}, " + cause).format(**change)))


@command(Options, show=_show)
def generate(options: Options) -> list[dict[str, Any]]:
    """Continue each prompt. A row per sample, in order, has the `prompt` and the continuation's `text`.

    For a conversation, `prompt` is its last message and `messages` is all of it.
    """
    from kg.reading import read_prompts

    prompts: list[Prompt] = [*options.prompts, *(read_prompts(options.input) if options.input else ())]
    if not prompts:
        raise InputError("There is no prompt. Give some as arguments, or a file with --input.")
    spec = ModelSpec.open(options.model, run=options.run, co2pt=options.co2pt, penalty=options.penalty)
    if options.baseline:
        # A baseline takes the place of a run's stages.
        spec = replace(spec, co2pt=options.co2pt, penalty=options.penalty)
    if (options.explain or options.beta) and not spec.penalty:
        raise InputError("--explain and --beta need a penalty. Give --penalty, or --run without --baseline.")
    generator = _load(options, spec)
    if options.stream:
        return [_row(prompts[0], "".join(_echo(generator.stream(prompts[0], options))))]
    continuations = generator.generate(prompts, options)
    rows = [_row(made.prompt, made.text) for made in continuations]
    if options.explain and spec.penalty:
        from lm.generation.penalties.explanation import explain
        from lm.models.triple_index import TripleIndex

        triples = TripleIndex.from_folder(spec.penalty, options.device)
        rows = [row | {"displaced": explain(made, triples)} for row, made in zip(rows, continuations, strict=True)]
    return rows


def _load(options: Options, spec: ModelSpec) -> "Generator":
    from kg.reading import read_lines
    from kg.resources import data_lines
    from lm.generation import Generator

    words = None
    if options.blocklist or options.baseline == "blocklist":
        words = read_lines(options.blocklist) if options.blocklist else data_lines("baselines/blocklist.txt")
    return Generator.from_pretrained(
        spec,
        self_debias=options.decay if options.baseline == "self-debias" else 0.0,
        blocklist=words,
        device=options.device,
        precision=options.precision,
    )


def _echo(pieces: Iterator[str]) -> Iterator[str]:
    for piece in pieces:
        print(printable(piece), end="", flush=True)
        yield piece
    sys.stdout.write("\n")


if __name__ == "__main__":
    generate.main()
