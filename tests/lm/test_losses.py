import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributed, nn

from lm.models.anatomy import precise_head
from lm.models.batching import shuffled_batches, sorted_batches
from lm.models.checkpoints import load_model
from lm.statistics import mean_estimate
from lm.training.losses import info_nce, supervised_contrastive, token_contrast, token_loss
from lm.training.masking import Masker


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.prototypes = nn.Linear(4, 4), nn.Parameter(torch.randn(2, 4))
        self.inputs, self.labels = torch.randn(5, 3, 4), torch.tensor([[0, 1, -100]] * 2 + [[-100, -100, 2]] * 3)

    def forward(self, rows):
        states = self.layer(self.inputs[rows])
        contrast = supervised_contrastive(states[:, 0], self.labels[rows, 0].clamp(-1) + 1, self.prototypes, 0.1)
        return (
            contrast + info_nce(states[:, 1], states[:, 2], 0.05) + token_loss(lambda x: x, states, self.labels[rows])
        )


def gradients(model, rows):
    model(rows).backward()
    return [parameter.grad for parameter in model.parameters()]


def share_of_the_batch(rank, folder):
    distributed.init_process_group("gloo", init_method=f"file://{folder}/meeting", rank=rank, world_size=2)
    torch.save(
        gradients(nn.parallel.DistributedDataParallel(Everything()), slice(rank, None, 2)), f"{folder}/{rank}.pt"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs gloo")
def test_two_processes_give_the_gradient_of_one(tmp_path):
    workers = [subprocess.Popen([sys.executable, __file__, str(rank), tmp_path]) for rank in range(2)]
    assert [worker.wait(120) for worker in workers] == [0, 0]
    torch.testing.assert_close(
        torch.load(tmp_path / "1.pt"), gradients(Everything(), slice(None)), atol=1e-4, rtol=1e-4
    )


def test_info_nce_matches_a_worked_example():
    assert info_nce(torch.eye(2), 3 * torch.eye(2), 0.5).item() == pytest.approx(math.log(1 + math.exp(-2)))


def test_a_lone_example_still_has_a_contrastive_gradient():
    vector = torch.tensor([[1.0, 0.0]], requires_grad=True)
    supervised_contrastive(vector, torch.tensor([1]), torch.eye(2), 0.1).backward()
    assert vector.grad[0, 1] < 0


def test_simctg_charges_only_real_tokens_that_are_too_close():
    states = torch.tensor([[[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]])
    assert token_contrast(states, torch.tensor([[1, 1, 1, 0]])).item() == pytest.approx(2 * 0.5 / 6)


def test_the_shifted_head_changes_no_probability(tiny_model):
    model, states = load_model(tiny_model("gpt2"), "causal", "cpu")[0], torch.randn(3, 32)
    torch.testing.assert_close(precise_head(model)(states).softmax(-1), model.lm_head(states).softmax(-1))


def test_masking_favours_weighted_tokens_and_spares_special_ones(tiny_model):
    tokenizer = load_model(tiny_model("bert"), "masked", "cpu")[1]
    masker, row = Masker(tokenizer), dict(tokenizer("one two three"))
    masked = [masker(row, np.random.default_rng(seed), [1, 8, 1, 1, 1])["labels"] for seed in range(300)]
    share = (np.array(masked) != -100).mean(axis=0)
    assert share == pytest.approx([0, 0.8, 0.1, 0.1, 0], abs=0.06)
    assert share[0] == share[-1] == 0


@given(st.lists(st.integers(1, 50)), st.integers(1, 9))
def test_every_example_is_in_exactly_one_batch(lengths, size):
    for batches in (sorted_batches(lengths, 60, size), shuffled_batches(lengths, size, np.random.default_rng(0))):
        assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
        assert all(len(batch) <= size for batch in batches)


def test_short_texts_are_not_padded_to_a_long_one():
    assert sorted_batches([10, 300, 12], max_tokens=10_000) == [[1], [2, 0]]


def test_batches_of_mixed_lengths_hold_little_padding():
    lengths = np.random.default_rng(0).integers(8, 256, 40).tolist()
    padded = sum(len(batch) * lengths[batch[0]] for batch in sorted_batches(lengths))
    assert padded < 1.1 * sum(lengths)


def test_repeating_a_prompts_samples_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=40)
    once, repeated = mean_estimate(values), mean_estimate(values.repeat(4), clusters=np.arange(40).repeat(4).tolist())
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


if __name__ == "__main__":
    share_of_the_batch(int(sys.argv[1]), sys.argv[2])
    distributed.barrier()
    distributed.destroy_process_group()
