"""Write BERT and XLM-R as ONNX graphs. All rows of a batch have equal length, so there is no attention mask."""

import numpy as np

from assay.models.local.onnx.graph import Config, Graph, Weights

_BERT_NAMES = "bert.", "bert.pooler.dense", "classifier"
_XLMR_NAMES = "roberta.", "classifier.dense", "classifier.out_proj"


def encoder_graph(config: Config, weights: Weights, quantised: bool) -> Graph:
    """Return a graph from token ids to logits; or, for a BERT with no head, to each token's state."""
    g = Graph(weights, quantised, config["layer_norm_eps"])
    if config["architectures"] == ["BertModel"]:
        return g.finish(_states(g, config, "", is_pooled=False))
    root, pooler, head = _BERT_NAMES if config["model_type"] == "bert" else _XLMR_NAMES
    first = _states(g, config, root, is_pooled=True)
    return g.finish(g.dense(head, g.op("Tanh", g.dense(pooler, first))))


def _states(g: Graph, config: Config, root: str, is_pooled: bool) -> str:
    """Return the last layer's hidden states, or only the first token's if `is_pooled`."""
    heads, layers = config["num_attention_heads"], config["num_hidden_layers"]
    scale = np.float32((config["hidden_size"] / heads) ** -0.5)
    x = g.norm(f"{root}embeddings.LayerNorm", _embedded(g, config, root))
    for number in range(layers):
        layer = f"{root}encoder.layer.{number}"
        projected = g.linear(x, *(f"{layer}.attention.self.{name}" for name in ("query", "key", "value")))
        q, k, v = g.split_heads(projected, heads)
        mixed = g.attend(g.op("Mul", g.op("MatMul", q, k), scale), v)
        if is_pooled and number == layers - 1:  # nothing reads the other tokens after this
            x, mixed = (g.op("Slice", states, [0], [1], [1]) for states in (x, mixed))
        x = after_attention(g, layer, x, mixed)
    return x  # rows × 1 × width: as a stack of single rows, the head's sums do not vary with the batch


def after_attention(g: Graph, layer: str, x: str, mixed: str) -> str:
    """Apply a layer's output projection and feed-forward block, which are the same in BERT and DeBERTa."""
    [mixed] = g.linear(mixed, f"{layer}.attention.output.dense")
    x = g.norm(f"{layer}.attention.output.LayerNorm", g.op("Add", mixed, x))
    [wide] = g.linear(x, f"{layer}.intermediate.dense")
    [narrow] = g.linear(g.op("Gelu", wide), f"{layer}.output.dense")
    return g.norm(f"{layer}.output.LayerNorm", g.op("Add", narrow, x))


def _embedded(g: Graph, config: Config, root: str) -> str:
    ids = g.input("input_ids")
    positions = g.positions(ids)
    if config["model_type"] == "bert":
        types = g.input("token_type_ids")
    else:  # XLM-R has one type of token, and counts on from its padding token
        types, positions = g.op("Mul", ids, 0), g.op("Add", positions, config["pad_token_id"] + 1)
    x = g.lookup(f"{root}embeddings.word_embeddings", ids)
    x = g.op("Add", x, g.lookup(f"{root}embeddings.token_type_embeddings", types))
    return g.op("Add", x, g.lookup(f"{root}embeddings.position_embeddings", positions))
