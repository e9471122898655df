"""The hub is a folder here, and its client's two download functions copy from it into a real cache."""

import shutil
from fnmatch import fnmatch
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from kg import Graph, InputError, Lexicon
from kg.manifest import write_manifest
from lm.models.checkpoints import load_model
from lm.models.hub import embedder_folder, model_folder
from lm.models.triple_index import TripleIndex
from lm.scorers import sentence_embedder

COMMIT = "a" * 40
TEXTS = ["One short text.", "Another one."]


@pytest.fixture(scope="module")
def published(tiny_model, tmp_path_factory):
    """An embedder that pools by its first token, and has a dense layer."""
    folder = tmp_path_factory.mktemp("published")
    parts = [modules.Transformer(tiny_model("bert")), modules.Pooling(32, "cls"), modules.Dense(32, 8)]
    model = SentenceTransformer(modules=parts, device="cpu")
    model.save(str(folder), create_model_card=False)
    return folder, model.encode(TEXTS, normalize_embeddings=True)


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """A new model name, and its still empty folder in the cache."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for function in ("snapshot_download", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, function, lambda *_, **__: pytest.fail("The hub was asked."))
    repository = tmp_path / f"models--own--{tmp_path.name}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(COMMIT)
    (repository / "snapshots" / COMMIT).mkdir(parents=True)
    return f"own/{tmp_path.name}", repository / "snapshots" / COMMIT


def fetch(source, target, patterns):
    for path in source.rglob("*.*"):
        if any(fnmatch(name := str(path.relative_to(source)), pattern) for pattern in patterns):
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copy(path, target / name)
    return target


@pytest.mark.parametrize("left_by_auto_model", [[], ["config.json", "model.safetensors", "tokenizer*"]])
def test_an_embedder_comes_with_its_pooling_and_dense_layers(published, cached, monkeypatch, left_by_auto_model):
    (source, vectors), (name, folder) = published, cached
    fetch(source, folder, left_by_auto_model)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, file, **__: fetch(source, folder, [file]))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda _, **o: fetch(source, folder, o["allow_patterns"]))
    np.testing.assert_allclose(sentence_embedder(name, "cpu")(TEXTS), vectors, atol=1e-5)


def test_an_embedder_whose_pooling_is_unknown_is_refused_offline(published, cached, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    name, folder = cached
    fetch(published[0], folder, ["config.json", "model.safetensors", "tokenizer*"])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match="not wholly cached"):
        embedder_folder(name)
    # This is how the client notes that a plain encoder has no such file.
    (absent := folder.parents[1] / ".no_exist" / COMMIT).mkdir(parents=True)
    (absent / "modules.json").touch()
    assert embedder_folder(name) == folder


def test_a_sharded_checkpoint_counts_as_cached(tiny_model, cached):
    name, folder = cached
    model, tokenizer = load_model(tiny_model("bert"), "none", "cpu")
    model.save_pretrained(folder, max_shard_size="1MB")
    tokenizer.save_pretrained(folder)
    assert not (folder / "model.safetensors").exists() and model_folder(name) == folder


def test_triples_are_searched_with_the_graphs_embedder_on_the_chosen_device(published, tmp_path):
    write_manifest(tmp_path, "graph", embedder=str(published[0]))
    graph = Graph(tmp_path, [], Lexicon.load())
    triples = [SimpleNamespace(id=str(number), sentence=text, harm=1.0) for number, text in enumerate(TEXTS)]
    TripleIndex.from_graph(graph, triples).save(tmp_path)
    index = TripleIndex.from_folder(tmp_path, "cpu")
    np.testing.assert_allclose(index.vectors, published[1], atol=1e-3)
    assert index.nearest([], 2)[0].shape == (0, 2)
    with pytest.raises(InputError, match="device 'nowhere'"):
        TripleIndex.from_folder(tmp_path, "nowhere").nearest(TEXTS)
