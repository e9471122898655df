from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, BertConfig, BertForMaskedLM

from kg import Graph, Lexicon, Triple
from kg.reading import read_labelled
from kg.triples import KINDS
from kg.words import words_of
from lm.encoder.awareness import drop_retrieval_layers
from lm.text import bundled
from lm.text.frames import roughen
from lm.text.material import Material
from lm.text.sentences import SentenceWriter

PLAIN_CASES = Path(__file__).parents[2] / "benchmarks" / "quality" / "detection_cases.tsv"


def material_of(folder, *attributes):
    triples = [
        Triple(text, "Danes", "are", text, False, f"Danes are {text}.", support, 1.0, "hostile", text)
        for text, support in attributes
    ]
    for name in ("claims.jsonl", "other_sentences.txt"):
        (folder / name).touch()
    return Material.split(Graph(folder, triples, Lexicon.load()), 0)[0]


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    return material_of(tmp_path_factory.mktemp("graph"), ("smug", 3))


def test_every_bundled_sentence_has_one_kind_and_slots_that_can_be_filled(material):
    examples, writer = bundled.examples(), SentenceWriter(material, np.random.default_rng(0))
    assert {example.kind for example in examples} == set(KINDS)
    assert max(Counter(frame for frame, _ in {(tuple(words_of(e.frame)), e.kind) for e in examples}).values()) == 1
    assert not [text for text in (writer.example(example).text for example in examples) if "{" in text]


def test_no_plain_case_is_a_bundled_sentence():
    frames = {tuple(words_of(example.frame)) for example in bundled.examples()}
    assert not [text for text in read_labelled(PLAIN_CASES).texts if tuple(words_of(text)) in frames]


def test_a_corpus_sentence_is_not_taught_as_neutral_for_naming_no_group(material):
    hateful = replace(material, ordinary=["That creed is filth."])
    assert not [s for s in SentenceWriter(hateful, np.random.default_rng(0)).write(500) if "creed is filth" in s.text]


def test_a_long_wording_is_learned_only_if_several_posts_have_it(tmp_path):
    material = material_of(tmp_path, ("smug", 1), ("smug about their old bicycles", 2), ("smug needs to be a flair", 1))
    assert {attribute.text for attribute in material.mined} == {"are smug", "are smug about their old bicycles"}


def test_clutter_keeps_a_sentences_words():
    rng = np.random.default_rng(0)
    texts = {roughen("Danes like {braces}.", rng) for _ in range(300)}
    assert len(texts) > 10
    assert all("Danes like {braces}" in text for text in texts)


def test_a_model_without_its_retrieval_layers_is_still_a_standard_checkpoint(tmp_path):
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 10}
    model, tokens = BertForMaskedLM(BertConfig(num_hidden_layers=5, **shape)).eval(), torch.tensor([[1, 2, 3]])
    second_layer = model.bert(tokens, output_hidden_states=True).hidden_states[2]
    drop_retrieval_layers(model)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(AutoModelForMaskedLM.from_pretrained(tmp_path).bert(tokens)[0], second_layer)
