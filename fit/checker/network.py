"""The checker in PyTorch: a frozen DeBERTa, with low-rank additions to its linear layers and heads of our own.

It is written out, and not taken from transformers, as that takes twice as long to train on a processor.
"""

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from assay.models.local.classifier import config_of
from assay.models.local.hub import Model
from assay.models.local.onnx.encoders import distance_rows

RANK = 32
FROZEN_LAYERS = 2  # the lowest learn little, and need no backward pass
LINEAR_LAYERS = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Network:
    """`trained` holds all that learns, under the names by which `assay.models.local.delta` applies it."""

    def __init__(self, base: Model, precision: torch.dtype) -> None:
        self.config, self.precision = config_of(base), precision
        stored = load_file(base.file("model.safetensors"))
        self.base = {name: weight.float() for name, weight in stored.items() if weight.is_floating_point()}
        self.fast = {name: weight.to(precision) for name, weight in self.base.items() if ".layer." in name}
        self.rows = torch.from_numpy(distance_rows(self.config))
        self.positions = self._norm("deberta.encoder", self.base["deberta.encoder.rel_embeddings.weight"])
        self.trained = {
            name: self.base[name].clone() for name in ("pooler.dense.weight", "pooler.dense.bias")
        }
        for number in range(FROZEN_LAYERS, self.config["num_hidden_layers"]):
            for name in (f"deberta.encoder.layer.{number}.{part}.weight" for part in LINEAR_LAYERS):
                outputs, inputs = self.base[name].shape
                self.trained[f"{name}.down"] = torch.randn(RANK, inputs) / np.sqrt(inputs)
                self.trained[f"{name}.up"] = torch.zeros(outputs, RANK)

    def logits(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """For rows of token ids that are padded beyond their `lengths`."""
        padding = torch.arange(ids.shape[1]) >= lengths[:, None]
        mask = (padding * -1e4).to(self.precision)[:, None, None]
        x = self._norm("deberta.embeddings", self.base["deberta.embeddings.word_embeddings.weight"][ids])
        for number in range(self.config["num_hidden_layers"]):
            layer = f"deberta.encoder.layer.{number}"
            mixed = self._attend(f"{layer}.attention.self", x.to(self.precision), mask)
            if number == self.config["num_hidden_layers"] - 1:
                x, mixed = x[:, :1], mixed[:, :1]
            x = self._norm(
                f"{layer}.attention.output", x + self._linear(f"{layer}.attention.output.dense", mixed)
            )
            wide = functional.gelu(self._linear(f"{layer}.intermediate.dense", x.to(self.precision)))
            x = self._norm(f"{layer}.output", x + self._linear(f"{layer}.output.dense", wide))
        return self._head("classifier", functional.gelu(self._head("pooler.dense", x[:, 0])))

    def _attend(self, name: str, x: Tensor, mask: Tensor) -> Tensor:
        count, length, width = x.shape
        heads, longest = self.config["num_attention_heads"], self.config["max_position_embeddings"]
        positions = self.positions[self.rows[longest - length : longest + length - 1]].to(self.precision)

        def by_head(part: str, states: Tensor) -> Tensor:
            """heads × (rows · length) × size, so that all rows share one product with the positions."""
            projected = self._linear(f"{name}.{part}_proj", states)
            return projected.reshape(-1, heads, width // heads).transpose(0, 1).contiguous()

        scale = (3 * width / heads) ** -0.5
        q, k, v = by_head("query", x) * scale, by_head("key", x), by_head("value", x)
        to_position = _by_distance(q @ by_head("key", positions.flip(0)).mT, length)
        to_content = _by_distance(k @ (by_head("query", positions) * scale).mT, length).mT
        q, k, v = (part.view(heads, count, length, -1) for part in (q, k, v))
        scores = q @ k.mT + to_position + to_content + mask.transpose(0, 1)
        return (scores.softmax(-1) @ v).permute(1, 2, 0, 3).reshape(count, length, width)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        flat = x.reshape(-1, x.shape[-1])
        result = functional.linear(flat, self.fast[f"{name}.weight"], self.fast[f"{name}.bias"])
        if f"{name}.weight.up" in self.trained:
            down, up = (self.trained[f"{name}.weight.{part}"].to(self.precision) for part in ("down", "up"))
            result = result.addmm_(flat @ down.T, up.T)
        return result.view(*x.shape[:-1], -1)

    def _head(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.trained[f"{name}.weight"], self.trained[f"{name}.bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        scale, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, scale.shape, scale, bias, self.config["layer_norm_eps"])


def averaged(runs: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The mean of several runs' changes. Low-rank ones are set side by side, so that their products add up."""

    def mean(name: str, tensors: list[Tensor]) -> Tensor:
        if name.endswith(".down"):
            return torch.cat(tensors)
        return (torch.cat(tensors, 1) if name.endswith(".up") else torch.stack(tensors).sum(0)) / len(runs)

    return {name: mean(name, [run[name].detach() for run in runs]) for name in runs[0]}


def _by_distance(products: Tensor, length: int) -> Tensor:
    """From a column for each distance to a column for each token: row i is shifted left by length - 1 - i."""
    flat = products.view(len(products), -1, length * (2 * length - 1))
    shifted = flat[..., length - 1 : length - 1 + length * (2 * length - 2)]
    return shifted.unflatten(-1, (length, -1))[..., :length]
