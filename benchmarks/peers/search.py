"""transformers 4.55's contrastive search, which copies the cache once per candidate, in a process of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGES = Path.home() / ".cache" / "evenhand" / "transformers-4.55"
_PINS = ["transformers==4.55.4", "tokenizers>=0.21,<0.22", "huggingface_hub<1"]

Search = Callable[[list[list[int]], int], int]
"""(prompts, new tokens) to the peak bytes of GPU memory."""


@contextmanager
def peer_search(model_folder: Path, device: str = "cpu") -> Iterator[Search]:
    """On a GPU the model gets random weights, so its folder needs only config.json."""
    if not PACKAGES.is_dir():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", PACKAGES, *_PINS], check=True
        )
    command = [sys.executable, "-P", Path(__file__).with_name("search_worker.py"), model_folder, device]
    environment = os.environ | {"PYTHONPATH": str(PACKAGES), "TRANSFORMERS_VERBOSITY": "error"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as worker:
        assert worker.stdin and worker.stdout
        requests, replies = worker.stdin, worker.stdout

        def search(input_ids: list[list[int]], steps: int) -> int:
            request = {"input_ids": input_ids, "max_new_tokens": steps, "penalty_alpha": 0.6, "top_k": 8}
            print(json.dumps(request), file=requests, flush=True)
            return int(replies.readline())

        int(replies.readline())
        yield search
