"""Loads a sentence embedder."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from kg.errors import InputError
from kg.graph import Embedder
from lm.models.devices import pick_device
from lm.models.hub import embedder_folder
from lm.models.small_bert import SmallBert
from lm.settings import EMBEDDER, Precision


@cache
def sentence_embedder(name: str = EMBEDDER, device: str = "auto", precision: Precision = "fp32") -> Embedder:
    """Maps texts to unit rows, with any sentence-transformers model or plain encoder."""
    if (
        pick_device(device).type == "cpu"
        and precision == "fp32"
        and (small := SmallBert.from_folder(embedder_folder(name)))
    ):
        return small
    return _any_embedder(name, device, precision)


def _any_embedder(name: str, device: str, precision: Precision) -> Embedder:
    import transformers
    from sentence_transformers import SentenceTransformer

    from lm.models.packing import pack_for_inference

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
