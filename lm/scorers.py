"""The models that `kg` takes as callables."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from kg.errors import InputError
from lm.devices import pick_device
from lm.hub import model_folder
from lm.packing import pack_for_inference
from lm.settings import Precision

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"


@cache
def sentence_embedder(
    name: str = DEFAULT, device: str = "auto", precision: Precision = "fp32"
) -> Callable[[Sequence[str]], np.ndarray]:
    """Maps texts to unit rows, with any sentence-transformers model or plain encoder."""
    import transformers
    from sentence_transformers import SentenceTransformer

    folder, target = str(model_folder(name)), str(pick_device(device))
    transformers.logging.disable_progress_bar()
    try:
        model = SentenceTransformer(
            folder, device=target, local_files_only=True, model_kwargs={"use_safetensors": True}
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the sentence embedder {name}: {str(error).splitlines()[0]}") from error
    pack_for_inference(model[0].auto_model, precision)

    def embed(texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return np.empty((0, model.get_embedding_dimension()), dtype=np.float32)
        return model.encode(list(texts), batch_size=128, normalize_embeddings=True, show_progress_bar=False)

    return embed
