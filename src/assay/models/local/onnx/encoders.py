"""BERT, RoBERTa, XLM-R and DeBERTa-v3 as ONNX graphs. Rows have equal length, so there is no mask."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from assay.models.local.onnx.graph import Config, Graph, Weights
from assay.models.local.runtime import Array

Scores = Callable[[str, str, str], str]
"""Attention scores, before scaling, from a layer's name, its queries and its transposed keys."""


class Attention(NamedTuple):
    projections: tuple[str, str, str]
    scores: Scores
    summed: int  # the terms of a score


def encoder_graph(config: Config, weights: Weights, quantised: bool) -> Graph:
    """From token ids to logits; or, for a BERT with no head, to each token's state."""
    g = Graph(weights, quantised)
    if config["architectures"] == ["BertModel"]:
        return g.finish(_bert(g, config, "", is_pooled=False))
    if config["model_type"] == "xlm-roberta":
        pooled = g.op("Tanh", g.dense("classifier.dense", _bert(g, config, "roberta.", is_pooled=True)))
        return g.finish(g.dense("classifier.out_proj", pooled))
    if config["model_type"] == "bert":
        pooled = g.op("Tanh", g.dense("bert.pooler.dense", _bert(g, config, "bert.", is_pooled=True)))
    else:
        pooled = g.op("Gelu", g.dense("pooler.dense", _deberta(g, config)))
    return g.finish(g.dense("classifier", pooled))


def _bert(g: Graph, config: Config, root: str, is_pooled: bool) -> str:
    ids = g.input("input_ids")
    x = g.lookup(f"{root}embeddings.word_embeddings", ids)
    positions = g.op("Range", 0, _length(g, ids), 1)
    if config["model_type"].endswith(
        "roberta"
    ):  # it has one type of token, and counts on from its padding token
        types, positions = g.op("Mul", ids, 0), g.op("Add", positions, config["pad_token_id"] + 1)
    else:
        types = g.input("token_type_ids")
    x = g.op("Add", x, g.lookup(f"{root}embeddings.token_type_embeddings", types))
    x = g.op("Add", x, g.lookup(f"{root}embeddings.position_embeddings", positions))
    attention = Attention(("query", "key", "value"), lambda _, q, k: g.op("MatMul", q, k), summed=1)
    return _layers(g, config, root, x, attention, is_pooled)


def _deberta(g: Graph, config: Config) -> str:
    ids = g.input("input_ids")
    x = g.lookup("deberta.embeddings.word_embeddings", ids)
    attention = Attention(("query_proj", "key_proj", "value_proj"), _relative(g, config, ids), summed=3)
    return _layers(g, config, "deberta.", x, attention, is_pooled=True)


def _layers(g: Graph, config: Config, root: str, x: str, attention: Attention, is_pooled: bool) -> str:
    """The states after all layers; only the first token's, if `is_pooled`."""
    heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
    scale = np.float32((attention.summed * config["hidden_size"] / heads) ** -0.5)
    x = g.norm(f"{root}embeddings.LayerNorm", x, epsilon)
    for number in range(config["num_hidden_layers"]):
        layer = f"{root}encoder.layer.{number}"
        projected = g.linear(x, *(f"{layer}.attention.self.{name}" for name in attention.projections))
        q, k, v = g.split_heads(projected, heads)
        mixed = g.attend(g.op("Mul", attention.scores(layer, q, k), scale), v)
        if (
            is_pooled and number == config["num_hidden_layers"] - 1
        ):  # nothing reads the other tokens after this
            x, mixed = (g.op("Slice", states, [0], [1], [1]) for states in (x, mixed))
        [mixed] = g.linear(mixed, f"{layer}.attention.output.dense")
        x = g.norm(f"{layer}.attention.output.LayerNorm", g.op("Add", mixed, x), epsilon)
        [wide] = g.linear(x, f"{layer}.intermediate.dense")
        [narrow] = g.linear(g.op("Gelu", wide), f"{layer}.output.dense")
        x = g.norm(f"{layer}.output.LayerNorm", g.op("Add", narrow, x), epsilon)
    return x  # rows × 1 × width: as a stack of single rows, the head's sums do not vary with the batch


def _relative(g: Graph, config: Config, ids: str) -> Scores:
    """DeBERTa's scores: content to content, content to position, and position to content."""
    heads, longest = config["num_attention_heads"], config["max_position_embeddings"]
    table = position_table(g, config)

    # A short input has few distances, so only their rows of the table take part.
    length = _length(g, ids)
    distances = g.op("Range", g.op("Sub", longest + 1, length), g.op("Add", longest, length), 1)
    rows = g.op("Gather", distance_rows(config), distances)
    places = g.op("Range", 0, length, 1)
    distance = g.op("Add", g.op("Unsqueeze", places, [1]), g.op("Sub", g.op("Sub", length, 1), places))
    distance = g.op("Expand", distance, g.op("Concat", g.op("Shape", ids, end=1), [heads, 1, 1], axis=0))

    def positions(name: str) -> str:
        projected = table @ g.weight(f"{name}.weight").T + g.weight(f"{name}.bias")  # constant, so folded in
        return g.op("Gather", projected.reshape(len(table), heads, -1).transpose(1, 0, 2), rows, axis=1)

    def scores(layer: str, q: str, k: str) -> str:
        keys = g.op("Transpose", positions(f"{layer}.attention.self.key_proj"), perm=[0, 2, 1])
        queries = positions(f"{layer}.attention.self.query_proj")
        to_position = g.op("GatherElements", g.op("MatMul", q, keys), distance, axis=3)
        to_content = g.op("GatherElements", g.op("MatMul", queries, k), distance, axis=2)
        return g.op("Add", g.op("Add", g.op("MatMul", q, k), to_position), to_content)

    return scores


def position_table(g: Graph, config: Config) -> Array:
    """Return DeBERTa's embeddings of relative positions, after their layer norm."""
    table = g.weight("deberta.encoder.rel_embeddings.weight")
    table = table - table.mean(1, keepdims=True)
    table = table / np.sqrt(table.var(1, keepdims=True) + config["layer_norm_eps"])
    scale, bias = (g.weight(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
    return np.asarray(table * scale + bias)


def distance_rows(config: Config) -> Array:
    """Return the table's row for each distance from -longest to longest: exact when near, logarithmic when far."""
    count, longest = config["position_buckets"], config["max_position_embeddings"]
    distance, near = np.arange(-longest, longest + 1), count // 2
    far = np.log(np.maximum(np.abs(distance), near) / near) / np.log((longest - 1) / near)
    bucket = np.where(
        np.abs(distance) <= near, distance, np.sign(distance) * (np.ceil(far * (near - 1)) + near)
    )
    return np.asarray(np.clip(bucket + count, 0, 2 * count - 1), np.int64)


def _length(g: Graph, ids: str) -> str:
    return g.op("Gather", g.op("Shape", ids), 1)
