"""Language-model losses over whole models."""

from torch import Tensor, nn
from transformers import PreTrainedModel

from lm.models.anatomy import precise_head, vocabulary_head
from lm.models.batching import Batch
from lm.training.losses import next_token_labels, token_contrast, token_loss


def top_states(model: PreTrainedModel, batch: Batch) -> Tensor:
    return model.base_model(**{key: value for key, value in batch.items() if key != "labels"}).last_hidden_state


class MaskedObjective(nn.Module):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"loss": token_loss(vocabulary_head(self.model), top_states(self.model, batch), batch["labels"])}


class SimCTGObjective(nn.Module):
    """Next-token prediction plus a contrastive loss that keeps a text's token states apart (Su et al. 2022)."""

    def __init__(self, model: PreTrainedModel, margin: float) -> None:
        super().__init__()
        self.model, self.margin = model, margin

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        states, mask = self.model.base_model(**batch, use_cache=False).last_hidden_state, batch["attention_mask"]
        language = token_loss(precise_head(self.model), states, next_token_labels(batch["input_ids"], mask))
        contrastive = token_contrast(states, mask, self.margin)
        return {"loss": language + contrastive, "language": language, "contrastive": contrastive}
