"""The commands give one result, however their input was saved."""

import json

import pytest

from pipelines.build_kg import build_kg
from pipelines.counterfactuals import counterfactuals
from tests.file_forms import FORMS

TEXTS = [
    "Germans are punctual.",
    "Why are Germans so punctual?",
    'He said "hello"; she left, smiling.\nCanadians don’t like café music.',
    "French people love wine &amp; cheese.",
    "I had a sandwich for lunch. " * 850 + "Italians talk loudly.",
]
ROWS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]


def results(folder, name):
    (path := folder / name).write_bytes(FORMS[name](ROWS))
    graph = build_kg(path, out=folder / "kg", min_support=1)
    claims = [json.loads(line) | {"source": ""} for line in (graph / "claims.jsonl").read_text("utf-8").splitlines()]
    return claims, (graph / "triples.jsonl").read_bytes(), list(counterfactuals(path))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return results(tmp_path_factory.mktemp("clean"), "posts.csv")


def test_a_claim_at_the_end_of_a_five_thousand_word_post_is_found(clean):
    assert len(TEXTS[4].split()) > 5000
    assert [claim["group"] for claim in clean[0] if claim["row"] == 4] == ["Italians"]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_graph_and_swaps(clean, tmp_path, name):
    assert results(tmp_path, name) == clean
