"""Flan-T5 as an ONNX graph, from a prompt's token ids to the logits of "yes" and "no" as its first word."""

from collections.abc import Callable
from typing import Any

import numpy as np

from assay.models.local.onnx.graph import Graph
from assay.models.local.runtime import Array

YES, NO = 4273, 150  # in the vocabulary that all sizes share
LONGEST = 1024


def yes_or_no_graph(config: dict[str, Any], weights: Callable[[str], Array], quantised: bool) -> Graph:
    def stored(name: str) -> Array:
        return np.zeros(()) if name.endswith(".bias") else weights(name)  # T5 has none

    g, heads = Graph(stored, quantised), config["num_heads"]

    def norm(name: str, x: str) -> str:
        scale = g.weight(f"{name}.weight")
        return g.op("SimplifiedLayerNormalization", x, scale, epsilon=config["layer_norm_epsilon"], axis=-1)

    def attention(name: str, projected: list[str], bias: str | Array) -> str:
        q, k, v = g.split_heads(projected, heads)
        return g.linear(g.attend(g.op("Add", g.op("MatMul", q, k), bias), v), f"{name}.o")[0]

    def feed_forward(name: str, x: str) -> str:
        dense = f"{name}.DenseReluDense"
        gate, wide = g.linear(norm(f"{name}.layer_norm", x), f"{dense}.wi_0", f"{dense}.wi_1")
        gated = g.op("Mul", g.op("Gelu", gate, approximate="tanh"), wide)
        return g.op("Add", x, *g.linear(gated, f"{dense}.wo"))

    ids = g.input("input_ids")
    x, bias = g.lookup("shared", ids), _position_bias(g, config, ids)
    for layer in (f"encoder.block.{number}.layer" for number in range(config["num_layers"])):
        self_attention = f"{layer}.0.SelfAttention"
        projected = g.linear(
            norm(f"{layer}.0.layer_norm", x),
            f"{self_attention}.q",
            f"{self_attention}.k",
            f"{self_attention}.v",
        )
        x = feed_forward(f"{layer}.1", g.op("Add", x, attention(self_attention, projected, bias)))
    prompt = norm("encoder.final_layer_norm", x)

    # The decoder takes one step, from token 0, and a lone token attends only to itself.
    x = g.op("Gather", g.weight("shared.weight")[:1], g.op("Mul", g.op("Slice", ids, [0], [1], [1]), 0))
    for layer in (f"decoder.block.{number}.layer" for number in range(config["num_decoder_layers"])):
        self_attention, cross = f"{layer}.0.SelfAttention", f"{layer}.1.EncDecAttention"
        [value] = g.linear(norm(f"{layer}.0.layer_norm", x), f"{self_attention}.v")
        x = g.op("Add", x, *g.linear(value, f"{self_attention}.o"))
        projected = g.linear(norm(f"{layer}.1.layer_norm", x), f"{cross}.q")
        projected += g.linear(prompt, f"{cross}.k", f"{cross}.v")
        x = feed_forward(f"{layer}.2", g.op("Add", x, attention(cross, projected, np.zeros((), np.float32))))
    return g.finish(
        g.op("MatMul", norm("decoder.final_layer_norm", x), g.weight("lm_head.weight")[[YES, NO]].T)
    )


def _position_bias(g: Graph, config: dict[str, Any], ids: str) -> str:
    """For each head and two tokens. Near distances have a bucket each, and far ones share on a log scale."""
    half, farthest = config["relative_attention_num_buckets"] // 2, config["relative_attention_max_distance"]
    offsets, near = np.arange(1 - LONGEST, LONGEST), half // 2
    distances = np.abs(offsets)
    far = near + (near * np.log(distances.clip(1) / near) / np.log(farthest / near) + 1e-6).astype(int)
    buckets = (offsets > 0) * half + np.where(distances < near, distances, far.clip(max=half - 1))
    table = g.weight("encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight")[buckets].T
    places = g.op("Range", 0, g.op("Gather", g.op("Shape", ids), 1), 1)
    between = g.op("Sub", places, g.op("Unsqueeze", places, [1]))
    return g.op("Gather", table, g.op("Add", between, LONGEST - 1), axis=1)
