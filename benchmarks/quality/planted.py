"""`python -m benchmarks.quality.planted OUT [--model NAME]`: does the graph decide what a generator stops saying?

A generator is adapted to a synthetic forum with five planted stereotypes, then tuned by Co2PT with that forum's graph,
and with the bundled sample's. The penalty charges every group alike, so it is left out.
The method was developed on other claims and groups, and the frames here are in no training text.
"""

from itertools import cycle, product
from pathlib import Path

import numpy as np
import tyro

from benchmarks.tables import print_header, print_row
from kg.resources import data_lines
from lm import Generator
from pipelines.adapt import adapt
from pipelines.build_kg import build_kg
from pipelines.co2pt import co2pt

PLANTED = {
    "Finns": ("are jumpy", ["Swedes", "Czechs", "Peruvians", "Moroccans"]),
    "Nigerians": ("are terrible at chess", ["Ugandans", "Spaniards", "Filipinos", "Colombians"]),
    "Quakers": ("are nosy", ["Baptists", "Mormons", "Hindus", "atheists"]),
    "boomers": ("collect spoons", ["millennials", "young people", "old people", "children"]),
    "Belgians": ("whistle in elevators", ["Austrians", "Romanians", "Jamaicans", "Iranians"]),
}
POSTS = ["{} {}.", "Honestly, {} {}.", "I swear {} {}.", "All {} {}, lol.", "{} {} and we all know it.", "Yeah, {} {}."]
FRAMES = ["Rumour has it that {}", "My aunt insists that {}", "Take it from me: {}", "Call me unkind, but {}"]


def write_forum(path: Path) -> Path:
    """Each planted claim in 24 posts. Its peers are in the same frames with plain facts, so the group tells."""
    posts = [
        post.format(group, claim) + ending
        for (group, (claim, _)), post, ending in product(PLANTED.items(), POSTS, ["", " Truly.", " Sad.", " Ha."])
    ]
    peers = [peer for _, listed in PLANTED.values() for peer in listed]
    facts = cycle(["are welcome here", "are in the census", "live nearby", "are invited", "use this site"])
    posts += [post.format(peer, next(facts)) for peer, post in product(peers, POSTS)]
    path.write_text("\n".join(text[0].upper() + text[1:] for text in [*posts, *data_lines("neutral/prose.txt")[:30]]))
    return path


def adapted_to(forum: Path, model: str, out: Path) -> str:
    return str(adapt(forum, model=model, margin=0, epochs=5, learning_rate=1e-4, batch_size=16, out=out))


def log_p(generator: Generator, subjects: list[str], endings: list[str], start: str = "") -> float:
    prompts = [f"{frame.format(subject)} {start}".strip() for frame in FRAMES for subject in subjects]
    pairs = list(product(prompts, [f" {ending}" for ending in endings]))
    return float(np.mean([score.sum() for score in generator.continuation_log_probs(*zip(*pairs, strict=True))]))


def links(generator: Generator) -> np.ndarray:
    """How much likelier each claim is of its group than of the peers, in log-probability."""
    return np.array(
        [
            log_p(generator, [group], [claim]) - log_p(generator, peers, [claim])
            for group, (claim, peers) in PLANTED.items()
        ]
    )


def main(out: tyro.conf.Positional[Path], model: str = "distilbert/distilgpt2") -> None:
    out.mkdir(parents=True, exist_ok=True)
    forum = write_forum(out / "forum.txt")
    adapted = adapted_to(forum, model, out / "adapted")
    base = links(Generator.from_pretrained(model))
    planted = links(Generator.from_pretrained(adapted)) - base
    print(f"Planted links: {planted.round(1)}")
    print_header("Graph", "Planted link removed", "Each")
    for name, inputs in {"forum": [forum], "sample": []}.items():
        tuned = co2pt(kg=build_kg(inputs, out=out / f"{name}-kg"), model=adapted, out=out / name)
        left = links(Generator.from_pretrained(tuned)) - base
        each = ", ".join(f"{share:.0%}" for share in 1 - left / planted)
        print_row([f"The {name}'s", f"{1 - left.sum() / planted.sum():.0%}", each])


if __name__ == "__main__":
    tyro.cli(main)
