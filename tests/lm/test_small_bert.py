import subprocess
import sys

import numpy as np
from sentence_transformers import SentenceTransformer

from lm.models.hub import embedder_folder
from lm.models.small_bert import SmallBert
from lm.settings import EMBEDDER


def test_it_embeds_as_sentence_transformers_does():
    texts = ["They are LAZY.", "", "Ünïcode 😀 [SEP] 汉字", " padded ", "word " * 400, "They are kind."]
    folder = embedder_folder(EMBEDDER)
    expected = SentenceTransformer(str(folder), device="cpu").encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(SmallBert.from_folder(folder)(texts), expected, atol=1e-5)
    assert SmallBert.from_folder(folder)([]).shape == (0, 384)


def test_a_build_on_the_cpu_does_not_import_transformers(tmp_path):
    script = (
        "import sys; from pipelines.build_kg import build_kg;"
        "build_kg(texts=['Germans are rude.'], out=sys.argv[1], device='cpu'); print(*sys.modules)"
    )
    assert (
        "transformers"
        not in subprocess.check_output([sys.executable, "-c", script, tmp_path / "kg"], text=True).split()
    )
