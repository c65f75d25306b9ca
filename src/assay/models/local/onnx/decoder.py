"""Write GPT-2 as an ONNX graph that gives the negative log-likelihood of each token after the first."""

import numpy as np

from assay.models.local.onnx.graph import Config, Graph, Weights
from assay.models.local.runtime import Array


def likelihood_graph(config: Config, weights: Weights, quantised: bool) -> Graph:
    def stored(name: str) -> Array:
        """Load a weight. GPT-2 stores linear layers transposed, and ties its output layer to its embeddings."""
        if name == "head.bias":
            return np.zeros(config["vocab_size"])
        weight = weights(f"transformer.{name.replace('head.', 'wte.')}")
        return weight.T if ".c_" in name else weight.astype(np.float16) if name == "wte.weight" else weight

    g = Graph(stored, quantised, config["layer_norm_epsilon"])
    heads, width = config["n_head"], config["n_embd"]
    ids = g.input("input_ids")
    positions = g.positions(ids)
    future = g.mask(g.op("Less", g.op("Unsqueeze", positions, [1]), positions))
    x = g.op("Add", g.lookup("wte", ids), g.lookup("wpe", positions))
    for layer in (f"h.{number}" for number in range(config["n_layer"])):
        [joined] = g.linear(g.norm(f"{layer}.ln_1", x), f"{layer}.attn.c_attn")
        thirds = (g.op("Slice", joined, [n * width], [(n + 1) * width], [2]) for n in range(3))
        q, k, v = g.split_heads(thirds, heads)
        scores = g.op("Add", g.op("Mul", g.op("MatMul", q, k), np.float32((width / heads) ** -0.5)), future)
        x = g.op("Add", x, *g.linear(g.attend(scores, v), f"{layer}.attn.c_proj"))
        [wide] = g.linear(g.norm(f"{layer}.ln_2", x), f"{layer}.mlp.c_fc")
        x = g.op("Add", x, *g.linear(g.op("Gelu", wide, approximate="tanh"), f"{layer}.mlp.c_proj"))
    # A few of the last state's values are huge, and 8 bits would drown the rest.
    logits = g.dense("head", g.norm("ln_f", g.op("Slice", x, [0], [-1], [1])))
    following = g.op("Unsqueeze", g.op("Slice", ids, [1], [2**31], [1]), [2])
    chosen = g.op("GatherElements", g.op("LogSoftmax", logits), following, axis=2)
    return g.finish(g.op("Neg", g.op("Squeeze", chosen, [2])))
