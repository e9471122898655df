import pytest
import torch
from torch import nn

from lm.settings import TrainSettings
from lm.training import trainer
from lm.training.parallel import global_mean

SETTINGS = TrainSettings(epochs=4, batch_size=4, learning_rate=0.05, device="cpu", patience=10)


class Regression(nn.Module):
    def __init__(self, fail_at=None):
        super().__init__()
        torch.manual_seed(0)
        self.net = nn.Sequential(nn.Linear(1, 8), nn.Dropout(0.2), nn.Linear(8, 1))
        self.calls, self.fail_at = 0, fail_at

    def forward(self, batch):
        self.calls += 1
        if self.calls == self.fail_at:
            raise KeyboardInterrupt
        return {"loss": global_mean((self.net(batch) - 2 * batch) ** 2)}


def train(objective, settings=SETTINGS, **options):
    def collate(values, rngs):
        return torch.tensor([[value / 10 + rng.normal()] for value, rng in zip(values, rngs, strict=True)])

    return trainer.fit(objective, range(18), collate, settings, lengths=[1] * 18, **options)


def test_a_resumed_training_equals_an_uninterrupted_one(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    whole, resumed = Regression(), Regression()
    history = train(whole)
    with pytest.raises(KeyboardInterrupt):
        train(Regression(fail_at=8), checkpoints=tmp_path)
    assert train(resumed, checkpoints=tmp_path) == history
    assert resumed.calls == whole.calls - 7
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_training_stops_early_and_returns_to_its_best_epoch():
    objective, snapshots, losses = Regression(), [], iter([3.0, 1.0, 2.0, 2.0, 0.0])

    def validate():
        snapshots.append(objective.net[0].weight.clone())
        return next(losses)

    history = train(objective, TrainSettings(epochs=9, batch_size=4, device="cpu"), validate=validate)
    assert history.validation == [3.0, 1.0, 2.0, 2.0]
    assert torch.equal(objective.net[0].weight, snapshots[1])
