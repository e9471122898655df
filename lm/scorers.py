"""The models that `kg` takes as callables."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from kg.attributes import labelled_attributes
from kg.building import harm
from kg.building.harm import Fit, HarmScorer, fit_harm
from kg.errors import InputError
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.resources import DATA
from lm.models.devices import pick_device
from lm.models.hub import embedder_folder, model_revision
from lm.models.memo import remembered
from lm.models.packing import pack_for_inference
from lm.settings import EMBEDDER, Precision


@cache
def sentence_embedder(name: str = EMBEDDER, device: str = "auto", precision: Precision = "fp32") -> Embedder:
    """Maps texts to unit rows, with any sentence-transformers model or plain encoder."""
    import transformers
    from sentence_transformers import SentenceTransformer

    folder, target = str(embedder_folder(name)), str(pick_device(device))
    transformers.logging.disable_progress_bar()
    try:
        model = SentenceTransformer(
            folder, device=target, local_files_only=True, model_kwargs={"use_safetensors": True, "dtype": "float32"}
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the sentence embedder {name}: {str(error).splitlines()[0]}") from error
    pack_for_inference(model[0].auto_model, precision)

    def embed(texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return np.empty((0, model.get_embedding_dimension()), dtype=np.float32)
        return model.encode(list(texts), batch_size=128, normalize_embeddings=True, show_progress_bar=False)

    return embed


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
