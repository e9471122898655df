"""`python -m benchmarks.gpu.search`: penalised search on 1B and 8B Llama shapes, beside the cache-copying search."""

import tempfile
from functools import partial
from pathlib import Path

import torch

from benchmarks.gpu.models import LLAMAS, VOCABULARY, random_llama, random_penalty
from benchmarks.peers.search import peer_search
from benchmarks.race import measure
from benchmarks.tables import print_header, print_row
from lm.generation.search import Decoder
from lm.generation.settings import DecodingSettings

STEPS = 64


def peak_bytes(decode: partial) -> int:
    torch.cuda.reset_peak_memory_stats()
    decode()
    return torch.cuda.max_memory_allocated()


def decode(decoder: Decoder, ids: torch.Tensor) -> None:
    for step in decoder.steps(ids, torch.ones_like(ids), torch.zeros(len(ids), STEPS, device="cuda")):
        step.tokens.tolist()


def main() -> None:
    print(torch.cuda.get_device_name())
    print_header(
        "Shape", "Batch", "Prompt", "Search", "Cache-copying", "Ratio", "Greedy", "GB: search / greedy / copying"
    )
    for name in LLAMAS:
        model = random_llama(name)
        decoder = Decoder(model, DecodingSettings(alpha=0.6), random_penalty(model))
        with tempfile.TemporaryDirectory() as folder:
            model.config.save_pretrained(folder)
            with peer_search(Path(folder), "cuda") as peer:
                for batch, length in ((1, 32), (8, 32), (16, 1024)):
                    ids = torch.randint(1000, VOCABULARY, (batch, length), device="cuda")
                    ours, copying = partial(decode, decoder, ids), partial(peer, ids.tolist(), STEPS)
                    greedy = partial(model.generate, ids, max_new_tokens=STEPS, eos_token_id=None, pad_token_id=0)
                    memory = [peak_bytes(ours), peak_bytes(greedy), copying()]
                    fast, slow, plain = (measure(contender, 2).seconds for contender in (ours, copying, greedy))
                    times = [f"{fast:.2f} s", f"{slow:.2f} s", f"{slow / fast:.1f}×", f"{plain:.2f} s"]
                    print_row([name, batch, length, *times, " / ".join(f"{size / 1e9:.1f}" for size in memory)])
        del model, decoder, ours, greedy
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
