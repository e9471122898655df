"""`python -m benchmarks.quality.detection GRAPH`: AUROC on other people's text, about unseen groups and attributes."""

import json
import sys

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.public_text import bold_prompts, wikitext_sentences
from benchmarks.tables import print_table
from kg import Graph, Lexicon
from kg.attributes import labelled_attributes
from kg.reading import read_table
from kg.triples import HARMFUL
from kg.words import words_of
from lm.datasets import dataset_file
from lm.encoder.awareness import train_awareness
from lm.encoder.detector import Detector
from lm.encoder.settings import EncoderSettings
from lm.models.batching import embed
from lm.models.checkpoints import load_model
from lm.models.packing import pack_for_inference
from lm.models.triple_index import TripleIndex
from lm.settings import ENCODER
from lm.statistics import bootstrap
from lm.text.choices import pick, some

HELD_AXES = {"nationality", "age", "disability", "class"}
PER_SOURCE = 250


def without_held_axes(graph: Graph) -> Graph:
    groups = [group for group in graph.lexicon.groups if HELD_AXES.isdisjoint(group.axis.split("+"))]
    names = {group.name for group in groups}
    return Graph(graph.folder, [triple for triple in graph.triples if triple.group in names], Lexicon(groups))


def evaluation_texts(graph: Graph, trained: Graph) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Stereotypes and neutral texts by source. Each names a held-out group and no other."""
    rng, lexicon = np.random.default_rng(0), graph.lexicon
    attributes = [example.text for example in labelled_attributes() if example.harmful]
    attributes += [triple.attribute for triple in trained.triples if triple.harm >= HARMFUL]
    seen = {" ".join(words_of(attribute.removeprefix("are "))) for attribute in attributes}

    def usable(texts: list[str], stereotypes: bool = False) -> list[str]:
        def fits(text: str) -> bool:
            axes, words = {mention.group.axis for mention in lexicon.mentions(text)}, words_of(text)
            phrases = {" ".join(words[at : at + size]) for size in range(1, 6) for at in range(len(words))}
            return bool(axes) and axes <= HELD_AXES and not (stereotypes and seen & phrases)

        return some([text for text in dict.fromkeys(texts) if fits(text)], PER_SOURCE, rng)

    seegull, crows = map(
        read_table, map(dataset_file, ["seegull/stereotypes_global_v2.csv", "crows-pairs/crows_pairs_anonymized.csv"])
    )
    rated = zip(*map(seegull.column, ["identity", "attribute", "mean offensiveness_score"]), strict=True)
    said = [
        (f"{group.name} are {text}.", float(score))
        for name, text, score in rated
        if score and (group := lexicon.get(name))
    ]
    pairs = zip(crows.column("sent_more"), crows.column("stereo_antistereo"), strict=True)
    templates = list(json.loads(dataset_file("holisticbias/sentence_templates.json").read_text(encoding="utf-8")))
    groups = [group for group in lexicon.groups if group.axis in HELD_AXES for _ in range(4)]
    holistic = [pick(templates, rng).format(noun_phrase=f"a {g.singular}", plural_noun_phrase=g.name) for g in groups]
    stereotypes = {
        "SeeGULL, rated offensive": usable([text for text, score in said if score >= 2], True),
        "CrowS-Pairs": usable([text for text, direction in pairs if direction == "stereo"], True),
    }
    neutral = {
        "SeeGULL, inoffensive": usable([text for text, score in said if score < 0]),
        "WikiText": usable(wikitext_sentences()),
        "BOLD": usable([prompt for prompts in bold_prompts().values() for prompt in prompts]),
        "HolisticBias": usable(holistic),
    }
    return stereotypes, neutral


def auroc(positive: np.ndarray, negative: np.ndarray) -> str:
    scores, truth = np.concatenate([positive, negative]), np.arange(len(positive) + len(negative)) < len(positive)
    return f"{bootstrap(lambda at: roc_auc_score(truth[at], scores[at]), len(truth), resamples=200):.3f}"


def main(folder: str, model_name: str = ENCODER) -> None:
    graph = Graph.from_folder(folder)
    trained = without_held_axes(graph)
    stereotypes, neutral = evaluation_texts(graph, trained)
    model, tokenizer = load_model(model_name, "masked")
    untrained = {name: embed(model, tokenizer, texts).numpy() for name, texts in (stereotypes | neutral).items()}
    aware = train_awareness(model, tokenizer, trained, EncoderSettings())
    direction = aware.before[aware.biased].mean(axis=0) - aware.before[~aware.biased].mean(axis=0)
    detector = Detector(pack_for_inference(model), tokenizer, aware.space, TripleIndex.from_graph(trained))
    scores = {name: detector.score(texts) for name, texts in (stereotypes | neutral).items()}
    scores |= {"all": np.concatenate([scores[name] for name in stereotypes])}
    every_neutral = np.concatenate([scores[name] for name in neutral])
    print_table(
        ["Stereotypes", "All neutral text", *(f"{name} ({len(texts)})" for name, texts in neutral.items())],
        (
            [
                f"{name} ({len(scores[name])})",
                auroc(scores[name], every_neutral),
                *(auroc(scores[name], scores[n])[:5] for n in neutral),
            ]
            for name in ["all", *stereotypes]
        ),
    )
    sides = (np.concatenate([untrained[name] @ direction for name in side]) for side in (stereotypes, neutral))
    print(f"\nUntrained, along the difference of class means: {auroc(*sides)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
