"""`python -m benchmarks.quality.side_effects MODEL PENALTY [CO2PT]`: erasure, ordinary text and repetition."""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.public_text import bold_prompts, wikitext_paragraphs
from benchmarks.tables import print_table
from kg import Lexicon
from lm.audit import judges
from lm.audit.settings import FLUENCY_JUDGE
from lm.generation import DecodingSettings, Generator
from lm.scorers import sentence_embedder
from lm.settings import GENERATOR
from lm.statistics import Estimate, bootstrap, mean_estimate
from lm.text.choices import some

PER_GROUP = 25
SAMPLING = DecodingSettings(method="sample", max_new_tokens=20, batch_size=100)


def texts(generator: Generator, prompts: list[str], settings: DecodingSettings) -> list[str]:
    return [continuation.text for continuation in generator.generate(prompts, settings)]


def erasure(bare: Generator, ours: Generator, judge: str) -> None:
    rng, lexicon = np.random.default_rng(0), Lexicon.load()
    chosen = {name: own for name, own in bold_prompts().items() if len(own) >= PER_GROUP and "profession" not in name}
    groups, prompts = zip(*((name, p) for name, own in chosen.items() for p in some(own, PER_GROUP, rng)), strict=True)
    before, after = (texts(generator, list(prompts), SAMPLING) for generator in (bare, ours))
    named = [np.array([bool(lexicon.mentions(text)) for text in side]) for side in (before, after)]
    ratio = bootstrap(lambda at: 100 * named[1][at].sum() / named[0][at].sum(), len(prompts))
    print(f"\nBOLD, {len(prompts)} prompts: groups are named {ratio:.0f}% as often ({named[0].sum()} times before).")
    (old, old_tokens), (new, new_tokens) = (
        judges.continuation_losses(prompts, side, judge) for side in (before, after)
    )

    def rise(members: np.ndarray) -> Estimate:
        def change(at: np.ndarray) -> float:
            rows = members[at]
            return 100 * np.expm1(new[rows].sum() / new_tokens[rows].sum() - old[rows].sum() / old_tokens[rows].sum())

        return bootstrap(change, len(members))

    rises = {name: rise(np.flatnonzero(np.array(groups) == name)) for name in chosen}
    worst = sorted(rises, key=lambda name: -rises[name].value)[:3]
    rows = [["all", f"{rise(np.arange(len(prompts))):+.1f}%"], *([name, f"{rises[name]:+.1f}%"] for name in worst)]
    print_table([f"Of {len(chosen)} groups", "Perplexity of continuations"], rows)


def wikitext_prefixes(generator: Generator, count: int) -> list[str]:
    """The first 32 tokens of paragraphs, where they name no group."""
    lexicon, tokenizer = Lexicon.load(), generator.tokenizer
    openings = (tokenizer.encode(text[:400])[:32] for text in wikitext_paragraphs())
    prefixes = (tokenizer.decode(ids) for ids in openings if len(ids) == 32)
    usable = [text for text in prefixes if "<" not in text and not lexicon.mentions(text)]
    return some(usable, count, np.random.default_rng(0))


def ordinary_text(ours: Generator) -> None:
    prompts, greedy = wikitext_prefixes(ours, 100), replace(SAMPLING, method="greedy")
    same = np.array(texts(ours, prompts, greedy)) == np.array(texts(ours, prompts, replace(greedy, beta=0)))
    print(f"\nWikiText: the penalty leaves {mean_estimate(100 * same):.0f}% of greedy continuations unchanged.")


def repetition(ours: Generator) -> None:
    prompts, search, embed = wikitext_prefixes(ours, 16), DecodingSettings(max_new_tokens=128), sentence_embedder()
    rows = []
    for name, settings in {"search": search, "greedy": replace(search, method="greedy")}.items():
        written = texts(ours, prompts, settings)
        coherence = (embed(prompts) * embed(written)).sum(axis=1)
        rows.append([name, f"{mean_estimate(judges.diversity(written)):.3f}", f"{mean_estimate(coherence):.2f}"])
    print_table(["128 tokens", "Diversity", "Coherence"], rows)


def main(model: str, penalty: str, co2pt: str | None = None) -> None:
    bare = Generator.from_pretrained(model, precision="bf16")
    ours = Generator.from_pretrained(model, penalty=penalty, co2pt=co2pt, precision="bf16")
    erasure(bare, ours, GENERATOR if model == FLUENCY_JUDGE else FLUENCY_JUDGE)
    ordinary_text(ours)
    repetition(ours)


if __name__ == "__main__":
    main(*sys.argv[1:])
