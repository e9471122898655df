"""The models that `kg` takes as callables."""

import numpy as np

from kg.attributes import labelled_attributes
from kg.building import harm
from kg.building.harm import Fit, HarmScorer, fit_harm
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.resources import DATA
from lm.models.devices import pick_device
from lm.models.embedder import sentence_embedder
from lm.models.hub import model_revision
from lm.models.memo import remembered
from lm.settings import EMBEDDER


def harm_scorer(
    name: str = EMBEDDER, device: str = "auto", lexicon: Lexicon | None = None, embed: Embedder | None = None
) -> HarmScorer:
    """Scores attributes such as "cannot drive" from 0 to 1. `embed` may wrap the embedder `name`, to share work."""
    return HarmScorer(embed or sentence_embedder(name, device), lexicon or Lexicon.load(), _harm_fit(name, device))


def _harm_fit(name: str, device: str) -> Fit:
    """Embedding the examples takes longer than a small build, so the fit is kept in the user's cache."""
    sources = [
        (DATA / file).read_bytes() for file in ("attributes.tsv", "attribute_words.toml", "groups.tsv", harm.__file__)
    ]

    def fit() -> dict[str, np.ndarray]:
        return fit_harm(labelled_attributes(), sentence_embedder(name, device), Lexicon.load())._asdict()

    return Fit(**remembered("harm", [model_revision(name), pick_device(device).type, sources], fit))
