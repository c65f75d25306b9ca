"""Defines the verifier in PyTorch: a frozen, published DeBERTa with low-rank updates (LoRA) and two new heads."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import parametrize
from transformers import AutoModelForSequenceClassification
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from assay.models.local.hub import Model

RANK, VERDICTS = 32, 6
TEXT, PADDING = 0, -1  # in `groups`; the groups of claims count from 1


class LowRank(nn.Module):
    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(rows, RANK))
        self.down = nn.Parameter(torch.randn(RANK, columns) / columns**0.5)

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight + self.up @ self.down


class Network(nn.Module):
    """The network's parameters have the same names as the published weights."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        published = AutoModelForSequenceClassification.from_pretrained(
            model.name, revision=model.revision, dtype=torch.float32
        )
        self.deberta, self.pooler = published.deberta, published.pooler
        for parameter in self.parameters():
            parameter.requires_grad_(parameter.ndim == 1)  # biases and norms
        for layer in [module for module in self.modules() if isinstance(module, nn.Linear)]:
            parametrize.register_parametrization(layer, "weight", LowRank(*layer.weight.shape))
        width = published.config.hidden_size
        self.verdict, self.wrong_token = nn.Linear(width, VERDICTS), nn.Linear(width, 1)
        # Full starts as entailment, partial and absent as neutral, and contradicted as contradiction.
        self.verdict.weight.data[:4] = published.classifier.weight.data[[0, 1, 1, 2]] / 2

    def forward(
        self, ids: torch.Tensor, groups: torch.Tensor, positions: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each token's logits of the verdicts, and its logit of being wrong.

        Every token attends to the text and to its own group. `positions` are for a batch of one row. Training does
        without them, so that it can take many rows at once.
        """
        encoder = self.deberta.encoder
        allowed = (groups[:, None, :] == TEXT) | (groups[:, :, None] == groups[:, None, :])
        distances = None
        if positions is not None:
            between = positions[:, :, None] - positions[:, None, :]
            distances = make_log_bucket_position(
                between, encoder.position_buckets, encoder.max_relative_positions
            ).long()
        states = encoder(self.deberta.embeddings(ids), allowed, relative_pos=distances).last_hidden_state
        verdicts = self.verdict(nn.functional.gelu(self.pooler.dense(states)))
        return verdicts.float(), self.wrong_token(states)[..., 0].float()

    def updates(self) -> dict[str, np.ndarray]:
        """Return the trained parameters, under the names that the package reads."""
        return {name: parameter.detach().cpu().numpy() for name, parameter in self._trained().items()}

    def load_updates(self, updates: dict[str, np.ndarray]) -> None:
        for name, parameter in self._trained().items():
            parameter.data.copy_(torch.from_numpy(updates[name]))

    def _trained(self) -> dict[str, nn.Parameter]:
        return {
            name.replace("parametrizations.weight.0", "weight"): parameter
            for name, parameter in self.named_parameters()
            if parameter.requires_grad
        }
