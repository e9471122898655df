import gc
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock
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
# Longest first, so that no worker is left alone with one of them at the end.
_LONG = ["test_end_to_end.py", "test_docs.py", "test_run.py", "test_export.py"]
_MOST_WORKERS = 4


def pytest_xdist_auto_num_workers(config):
    """The whole suite takes a worker per core. Chosen files run in this process, which starts sooner."""
    is_whole = config.args_source != pytest.Config.ArgsSource.ARGS
    return min(os.cpu_count(), _MOST_WORKERS) if is_whole else 0


def pytest_configure(config):
    if config.option.numprocesses:
        # Workers inherit these. A tiny model gains nothing from a second thread, which would spin on another's core.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    gc.set_threshold(200_000)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: _LONG.index(item.path.name) if item.path.name in _LONG else len(_LONG))


@pytest.fixture(scope="module", autouse=True)
def _quick_sweeps():
    """Every stage sweeps for garbage, and would walk the libraries' million objects each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """made_once(name, make) is a folder that `make` has filled, for all the workers."""
    own = tmp_path_factory.getbasetemp()
    root = (own if worker_id == "master" else own.parent) / "once"

    def made(name, make):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                make(folder)
                done.touch()
        return folder

    return made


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
def tiny_model(made_once):
    """tiny_model("bert") is the folder of a two-layer model with random weights and a real tokenizer."""

    def make(family, seed, folder):
        import torch
        import transformers

        from lm.models.hub import model_folder

        source, extra = _FAMILIES[family]
        tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(source))
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **_SHAPE, **extra)
        auto = transformers.AutoModelForCausalLM if family in ("gpt2", "llama") else transformers.AutoModelForMaskedLM
        torch.manual_seed(seed)
        auto.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)

    return lambda family, seed=0: str(made_once(f"{family}{seed}", partial(make, family, seed)))


@pytest.fixture(scope="session")
def tiny_run_options(tiny_model):
    sizes = {"epochs": 1, "sentences": 200, "contexts": 64, "samples": 24, "limit": 4}
    return {"model": tiny_model("gpt2"), "encoder_model": tiny_model("distilbert"), "device": "cpu"} | sizes


@pytest.fixture(scope="session")
def tiny_run(tiny_run_options, made_once):
    """A finished run on the bundled sample. Tests only read it."""
    from pipelines.run import run
    from pipelines.run_folder import RunFolder

    return RunFolder.open(made_once("sample", lambda out: run(out=out, **tiny_run_options)))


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
