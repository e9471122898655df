"""The detector's and the penalty's training, which no peer has. Each baseline does only a part of the stage's work."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.fixtures import finished_run
from benchmarks.peers.scoring import stock_judged_samples
from benchmarks.peers.training import stock_trainer
from benchmarks.race import Race, both
from kg import Graph
from lm.settings import DETECTOR
from lm.text.cast import Cast
from lm.text.leading import generalisation
from lm.text.material import Material
from lm.text.sentences import SentenceWriter
from lm.text.twins import Writer
from pipelines.fit_penalty import fit_penalty
from pipelines.train import train


def races(scratch: Path) -> Iterator[Race]:
    made, rng = finished_run(), np.random.default_rng(0)
    graph = Graph.from_folder(made.kg)
    material, _ = Material.split(graph, seed=0)
    for size in (50, 500):
        texts = [sentence.text for sentence in SentenceWriter(material, rng).write(size)]
        peers = {"Trainer, masked LM alone": partial(stock_trainer, DETECTOR, texts)}
        yield Race("train", size, "sentences", *both(train, scratch, kg=made.kg, epochs=1, sentences=size), peers)
    writer = Writer(Cast(graph.lexicon, graph), rng)
    for size in (8, 80):
        prompts = [writer.draw({generalisation: 1}).texts()[0] for _ in range(size)]
        ours = both(fit_penalty, scratch, kg=made.kg, encoder=made.encoder, model=made.model, samples=size)
        peers = {"pipelines, sampling and judging alone": partial(stock_judged_samples, prompts)}
        yield Race("fit_penalty", size, "samples", *ours, peers)
