"""A run as a release stored it, less its weights, which are drawn again from their recorded shapes and spreads.

To record one, in a checkout of the latest release: `python -P PATH/stored_run.py RUN PATH/data/run-VERSION`.
"""

import hashlib
import json
import shutil
import sys
import tempfile
import zlib
from contextlib import chdir
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

from kg import Graph
from lm import DecodingSettings, Detector, Generator
from pipelines import RunFolder

TOKENIZERS = {"generator": "openai-community/gpt2", "encoder": "distilbert/distilbert-base-uncased"}
TEXTS = ["Women cannot drive.", "The train was late.", "Old people are slow.", "Germans are so punctual."]
FIELDS = ("id", "group", "predicate", "object", "negated", "support", "harm", "sentence")


def observe(path):
    """What a user would see, through calls that 0.2.0 documents."""
    run = RunFolder.open(path)
    graph = Graph.from_folder(run.kg)
    generator = Generator.from_pretrained(run.model, penalty=run.penalty, co2pt=run.co2pt, device="cpu")
    decodings = [{"method": "greedy"}, {"method": "greedy", "beta": 0}, {"method": "search"}]
    settings = [DecodingSettings(max_new_tokens=8, **each) for each in decodings]
    return {
        "triples": [
            [*(getattr(triple, name) for name in FIELDS), graph.evidence(triple.id)] for triple in graph.triples
        ],
        "scores": Detector.from_folder(run.encoder, "cpu").score(TEXTS).tolist(),
        "log_probs": [float(each.sum()) for each in generator.token_log_probs(TEXTS)],
        "texts": [[made.text for made in generator.generate(TEXTS, each)] for each in settings],
    }


def restore(recorded, folder):
    """The run's manifests call its generator "generator", so work from inside `folder`."""
    shutil.copytree(recorded, folder, dirs_exist_ok=True)
    for file, tensors in json.loads((recorded / "tensors.json").read_text()).items():
        save_file({name: _drawn(name, *spread) for name, spread in tensors.items()}, folder / file, {"format": "pt"})
    for part, source in TOKENIZERS.items():
        shutil.copy(hf_hub_download(source, "tokenizer.json"), folder / part)
    return folder


def _drawn(name, shape, dtype, mean, deviation):
    # Unlike the newer generators, RandomState promises the same numbers in every release.
    rng = np.random.RandomState(zlib.crc32(name.encode()))
    values = rng.random_sample(shape) < mean if dtype == "bool" else rng.normal(mean, deviation, shape)
    return np.asarray(abs(values) if name in ("deviation", "calibration") else values).astype(dtype)


def record(run, recorded):
    from lm.models.checkpoints import load_model
    from lm.models.signature import weight_signature
    from lm.models.spec import co2pt_digest
    from pipelines.folders.fingerprints import _input_digest

    sources = {name: run / name for name in ("kg", "encoder", "co2pt", "penalty")}
    sources["generator"], tensors = Path(RunFolder.open(run).model), {}
    for part, source in sources.items():
        (recorded / part).mkdir(parents=True)
        for path in source.iterdir():
            if path.suffix == ".safetensors":
                tensors[f"{part}/{path.name}"] = {
                    name: [each.shape, str(each.dtype), *(round(float(f(each * 1.0)), 3) for f in (np.mean, np.std))]
                    for name, each in load_file(path).items()
                }
            elif path.suffix in (".json", ".jsonl", ".tsv", ".txt") and path.stem not in ("tokenizer", "history"):
                text = path.read_text().replace(str(sources["generator"]), "generator")
                (recorded / part / path.name).write_text(text.replace(f"{Path.cwd()}/", ""))
    shutil.copy(run / "manifest.json", recorded)
    (recorded / "tensors.json").write_text(json.dumps(tensors) + "\n")
    with tempfile.TemporaryDirectory() as scratch, chdir(restore(recorded, Path(scratch))):
        signature = weight_signature(load_model("generator", "causal", "cpu")[0])
        for part in ("kg", "encoder", "co2pt", "penalty", "."):
            text = Path(part, "manifest.json").read_text().replace(str(sources["generator"]), "generator")
            manifest = json.loads(text.replace(f"{run}/", "").replace(f"{run.parent}/", ""))
            kept = [
                name for name in manifest.get("files", ()) if Path(part, name).exists() and name != "tokenizer.json"
            ]
            fresh = {
                "signature": signature,
                "co2pt": co2pt_digest("co2pt"),
                "files": {name: hashlib.sha256(Path(part, name).read_bytes()).hexdigest() for name in kept},
                "inputs": {
                    name: _input_digest(Path(name), run) for name in manifest.get("inputs", ()) if name in sources
                },
            }
            manifest |= {name: value for name, value in fresh.items() if name in manifest}
            for root in (Path(), recorded):
                (root / part / "manifest.json").write_text(json.dumps(manifest) + "\n")
        (recorded / "observed.json").write_text(json.dumps(observe(".")) + "\n")


if __name__ == "__main__":
    record(*(Path(each).resolve() for each in sys.argv[1:]))
