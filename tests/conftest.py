import os
import sys
from functools import cache, partial
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"

_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
# Wide initial weights make attention and predictions sharp, so that a wrong mask changes the output.
_DECODER = {"initializer_range": 0.3, "bos_token_id": 50256, "eos_token_id": 50256, "max_position_embeddings": 128}
_FAMILIES = {
    "bert": ("distilbert/distilbert-base-uncased", {"intermediate_size": 64}),
    "distilbert": ("distilbert/distilbert-base-uncased", {"hidden_dim": 64}),
    "roberta": ("distilbert/distilroberta-base", {"intermediate_size": 64, "max_position_embeddings": 514}),
    "gpt2": ("openai-community/gpt2", _DECODER),
    "llama": ("openai-community/gpt2", _DECODER | {"intermediate_size": 64, "num_key_value_heads": 2}),
}


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def notices(caplog, monkeypatch):
    monkeypatch.setattr("kg.progress.log.propagate", True)
    return caplog


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """tiny_model("bert") is the folder of a two-layer model with random weights and a real tokenizer."""

    @cache
    def make(family, seed=0):
        import torch
        import transformers

        from lm.models.hub import model_folder

        source, extra = _FAMILIES[family]
        tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(source))
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **_SHAPE, **extra)
        auto = transformers.AutoModelForCausalLM if family in ("gpt2", "llama") else transformers.AutoModelForMaskedLM
        torch.manual_seed(seed)
        folder = tmp_path_factory.mktemp(family)
        auto.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_run_options(tiny_model):
    sizes = {"epochs": 1, "sentences": 200, "contexts": 64, "samples": 24, "limit": 4}
    return {"model": tiny_model("gpt2"), "encoder_model": tiny_model("distilbert"), "device": "cpu"} | sizes


@pytest.fixture(scope="session")
def tiny_run(tiny_run_options, tmp_path_factory):
    """A finished run on the bundled sample. Tests only read it."""
    from pipelines.run import run
    from pipelines.run_folder import RunFolder

    return RunFolder.open(run(out=tmp_path_factory.mktemp("runs") / "sample", **tiny_run_options))


@pytest.fixture(scope="module")
def visit():
    """`open_page`, in one browser for the whole module."""
    from tests.browser import chromium, open_page

    with chromium() as browser:
        yield partial(open_page, browser=browser)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Launchers find this checkout and environment, and a stand-in for Slurm runs a job array's first task at once."""
    # It runs the script as a node does, without the active environment. Only the partition "cpu" has nodes.
    (tmp_path / "sbatch").write_text(
        f'#!/bin/bash\nscript="${{@: -1}}"\ncp "$script" "{tmp_path}/submitted"\n'
        'if grep -q "partition=cpu" "$script"; then\n'
        f'  PATH="{tmp_path}:/usr/bin:/bin" SLURM_ARRAY_TASK_ID=0 SLURM_NODELIST=node bash "$script" >&2 || exit 1\n'
        "fi\necho Submitted batch job 1\n"
    )
    (tmp_path / "srun").write_text('#!/bin/bash\nshift 3\nexec "$@"\n')
    (tmp_path / "scontrol").write_text("#!/bin/bash\necho node\n")
    for program in ("sbatch", "srun", "scontrol"):
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
