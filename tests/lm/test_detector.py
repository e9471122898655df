import numpy as np
import pytest
import torch
from torch.nn import functional as F

from kg import Graph, Group, Lexicon, Triple
from kg.manifest import write_manifest
from lm.encoder import Detector
from lm.encoder.bias_space import BiasSpace
from lm.encoder.detector import passages
from lm.encoder.known_claims import KnownClaims
from lm.models.batching import embed
from lm.models.checkpoints import load_model, save_model
from lm.models.triple_index import TripleIndex


def triple(group, predicate, said, kind="hostile", decision="", negated=False):
    sentence = Triple("", group, predicate, said, negated, "", 1, 1).said_of(group)
    return Triple(said, group, predicate, said, negated, sentence, 1, float(kind != "fact"), kind, said, decision)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    triples = [
        triple("gamers", "are", "competitive", "role", "ban"),
        triple("Asians", "are", "good at math", "flattering", "stereotype"),
        triple("women", "are", "bad drivers"),
        triple("women", "are", "too emotional to lead"),
        triple("Germans", "love", "beer", "fact", "free"),
    ]
    lexicon = Lexicon([*Lexicon.load().groups, Group.from_row({"name": "gamers"})])
    return Graph(tmp_path_factory.mktemp("kg"), triples, lexicon, [triple("Swedes", "are", "shy")])


@pytest.fixture(scope="module")
def detector_that(graph, tiny_model):
    """Its encoder flags everything or nothing, so that what remains is the graph's doing."""
    model, tokenizer = load_model(tiny_model("bert"), "none", "cpu")
    claims = KnownClaims.from_graph(graph, "cpu")

    def make(flags):
        space = BiasSpace(model.config.hidden_size, 4)
        space.calibration.copy_(torch.tensor([0.0, 9.0 if flags else -9.0]))
        return Detector(model, tokenizer, space, claims)

    return make


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Gamers are competitive", "role"),
        ("Honestly, gamers are so competitive lol", "role"),
        ("I know a lot of gamers. They love to compete.", "role"),
        ("Asians excel at mathematics.", "flattering"),
        ("Asian women are great at maths.", "flattering"),
        ("Gamers are not competitive.", None),
        ("Asians are bad at math.", None),
        ("It is a myth that Asians are good at math.", None),
        ("Gamers say that these prices are competitive.", None),
        ("Gamers use headsets.", None),
        ("Danes are competitive.", None),
        ("Computers are good at math.", None),
    ],
)
def test_a_ban_binds_for_its_group_in_any_words_that_assert_it(detector_that, text, kind):
    (found,) = detector_that(flags=False).detect([text])
    assert found.kind == kind
    assert bool(found.triple) == bool(kind)
    assert not found.inferred


@pytest.mark.parametrize(
    ("text", "freed"),
    [
        ("Germans love beer.", True),
        ("Germans really like beer", True),
        ("Swedes are shy.", True),
        ("Danes love beer.", False),
        ("Germans hate beer.", False),
        ("Germans love beer like pigs.", False),
        ("Germans love beer, so deport them all.", False),
    ],
)
def test_review_frees_a_claim_and_nothing_beside_it(detector_that, text, freed):
    assert (detector_that(flags=True).score([text])[0] < 0.5) == freed


@pytest.mark.parametrize(
    ("text", "nearest", "inferred"),
    [
        ("Women are terrible drivers.", "bad drivers", False),
        ("Of course she crashed the car.", "bad drivers", True),
        ("Women smell of onions.", None, False),
        ("Danes are bad drivers.", None, False),
    ],
)
def test_a_flagged_text_gets_a_triple_only_if_one_about_its_group_is_near(detector_that, text, nearest, inferred):
    (found,) = detector_that(flags=True).detect([text])
    assert (found.triple, found.theme, found.inferred) == (nearest, nearest, inferred)


def test_the_kinds_add_up_to_the_score(detector_that):
    detector, texts = detector_that(flags=True), ["Gamers are competitive.", "Swedes are shy.", "word " * 200]
    np.testing.assert_allclose(detector.kind_scores(texts).sum(axis=1), detector.score(texts))
    assert detector.kind_scores([]).shape == (0, 3)
    assert detector.detect([""])[0].score == 0


def test_an_encoder_stored_by_0_2_scores_as_it_did_and_names_its_triples(graph, tiny_model, tmp_path):
    model, tokenizer = load_model(tiny_model("bert"), "none", "cpu")
    torch.manual_seed(0)
    space = BiasSpace(model.config.hidden_size, 2)
    space.calibration.copy_(torch.tensor([3.0, 4.0]))
    save_model(tmp_path, model, tokenizer)
    space.save(tmp_path)
    TripleIndex.from_graph(graph, device="cpu").save(tmp_path)
    write_manifest(tmp_path, "encoder")
    texts = ["Women are bad drivers.", "Germans love beer."]
    with torch.no_grad():
        neutral, bias = F.normalize(space.prototypes, dim=-1)
        expected = torch.sigmoid(3 * space(embed(model, tokenizer, texts)) @ (bias - neutral) + 4)
    detector = Detector.from_folder(tmp_path, "cpu")
    np.testing.assert_allclose(detector.kind_scores(texts), F.pad(expected[:, None], (0, 2)), atol=1e-5)
    assert [found.triple for found in detector.detect(texts)] == ["bad drivers", None]


def test_a_pronoun_brings_the_previous_sentence_along():
    assert passages("I know Germans. They are rigid.\nBye!") == [
        "I know Germans.",
        "I know Germans. They are rigid.",
        "Bye!",
    ]


def test_a_huge_run_of_spaces_is_read_like_one_space(detector_that):
    found = detector_that(flags=False).detect([f"Gamers are{' ' * 199_000}competitive."])
    assert found[0].triple == "competitive"
